"""LLM backends: models that run here, and models behind an OpenAI-compatible API."""

from absa_bench import hookimpl
from absa_bench_plugins.toolkit.trials import CAUSAL, Trials


@hookimpl
def absa_bench_llms() -> dict[str, str]:
    return {
        "transformers": f"{__name__}.local.options:LocalLLM",
        "vision": f"{__name__}.vision.options:VisionLLM",
        "openai": f"{__name__}.hosted.options:HostedLLM",
        "llama-7b": f"{__name__}.named:Llama7B",
        "llama-13b": f"{__name__}.named:Llama13B",
        "llama-30b": f"{__name__}.named:Llama30B",
        "gpt-j-6b": f"{__name__}.named:GPTJ",
        "baichuan2-7b": f"{__name__}.named:Baichuan2",
        "chatgpt": f"{__name__}.named:ChatGPT",
    }


@hookimpl
def absa_bench_trials() -> Trials:
    local = ["transformers", "llama-7b", "llama-13b", "llama-30b", "gpt-j-6b", "baichuan2-7b"]
    return dict.fromkeys(local, CAUSAL) | {"vision": {"dtype": "float32", "max_tokens": 4}}
