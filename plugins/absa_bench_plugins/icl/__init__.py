"""The in-context head: retrieve demonstrations, prompt an LLM, parse its reply."""

from absa_bench import hookimpl
from absa_bench_plugins.toolkit.trials import LLM, Trials


@hookimpl
def absa_bench_heads() -> dict[str, str]:
    return {"icl": f"{__name__}.head:InContext"}


@hookimpl
def absa_bench_trials() -> Trials:
    return {"icl": {"llm": LLM, "retriever": "bm25", "shots": 2}}
