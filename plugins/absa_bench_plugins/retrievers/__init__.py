"""Retrievers: ways to choose a query's demonstrations from the pool."""

from absa_bench import hookimpl
from absa_bench_plugins.toolkit.trials import ENCODER, LLM, Trials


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
        "set-bsr": f"{__name__}.set_bsr:SetBSR",
    }


@hookimpl
def absa_bench_trials() -> Trials:
    ranked = ENCODER | {"scorer": LLM, "wording": {}, "shortlist": 3, "epochs": 1}
    return dict.fromkeys(["dense", "instructor", "set-bsr"], ENCODER) | {
        "bert-pt": {"model": "google-bert/bert-base-uncased", "steps": 1},
        "epr": ranked,
        "udr": ranked | {"rounds": 2},
        "multi-perspective": ENCODER | {"epochs": 1, "tagger": "pattern"},
    }
