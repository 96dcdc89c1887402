"""The in-context head: retrieve demonstrations, prompt an LLM, parse its reply."""

from absa_bench import hookimpl


@hookimpl
def absa_bench_heads() -> dict[str, str]:
    return {"icl": f"{__name__}.head:InContext"}
