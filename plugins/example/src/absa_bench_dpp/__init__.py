from absa_bench import hookimpl


@hookimpl
def absa_bench_retrievers() -> dict[str, str]:
    return {"dpp": "absa_bench_dpp.retriever:DPP"}
