"""LLM backends: models that run here, and models behind an OpenAI-compatible API."""

from absa_bench import hookimpl


@hookimpl
def absa_bench_llms() -> dict[str, str]:
    return {
        "transformers": f"{__name__}.local.options:LocalLLM",
        "openai": f"{__name__}.hosted.options:HostedLLM",
    }
