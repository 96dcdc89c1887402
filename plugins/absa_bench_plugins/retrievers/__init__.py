"""Retrievers: ways to choose a query's demonstrations from the pool."""

from absa_bench import hookimpl


@hookimpl
def absa_bench_retrievers() -> dict[str, str]:
    return {
        "random": f"{__name__}.random:Random",
        "bm25": f"{__name__}.bm25:BM25",
        "dense": f"{__name__}.dense:Dense",
        "bert-pt": f"{__name__}.bert_pt:BertPT",
        "instructor": f"{__name__}.instructor:Instructor",
        "epr": f"{__name__}.epr:EPR",
        "udr": f"{__name__}.udr:UDR",
        "multi-perspective": f"{__name__}.multi_perspective:MultiPerspective",
    }
