"""The LLMs of Wang et al. 2024, by name."""

from datetime import date

from absa_bench import Task, UsageError
from absa_bench_plugins.llms.hosted.options import OPENAI_URL, HostedLLM
from absa_bench_plugins.llms.local.options import LocalLLM
from absa_bench_plugins.toolkit.checkpoints import ModelName

_RETIRED = {
    "gpt-3.5-turbo": date(2026, 10, 23),
    "gpt-3.5-turbo-0125": date(2026, 10, 23),
    "gpt-3.5-turbo-1106": date(2026, 9, 28),
    "gpt-3.5-turbo-0613": date(2024, 9, 13),
    "gpt-3.5-turbo-0301": date(2024, 9, 13),
}


class Llama7B(LocalLLM):
    """The first LLaMA's 7B base model (Touvron et al. 2023)."""

    model: ModelName = "huggyllama/llama-7b"


class Llama13B(LocalLLM):
    """The first LLaMA's 13B base model, the paper's default."""

    model: ModelName = "huggyllama/llama-13b"


class Llama30B(LocalLLM):
    """The first LLaMA's 30B base model."""

    model: ModelName = "huggyllama/llama-30b"


class GPTJ(LocalLLM):
    """GPT-J (Wang and Komatsuzaki 2021)."""

    model: ModelName = "EleutherAI/gpt-j-6B"


class Baichuan2(LocalLLM):
    """Baichuan 2's 7B base model, loaded as a Llama, so that none of its own code runs."""

    model: ModelName = "baichuan-inc/Baichuan2-7B-Base"


class ChatGPT(HostedLLM):
    """A chat model at OpenAI. The paper's gpt-3.5-turbo is retired, so name the `model` yourself."""

    def check(self, task: Task) -> None:
        if self.url == OPENAI_URL and self.model in _RETIRED:
            raise UsageError(
                f"{self.model} is retired: OpenAI's date for shutting it down was {_RETIRED[self.model]}."
                " Its published figures can be quoted but not run again. Name a current `model` (in table7,"
                " `--set components.chatgpt.model=NAME`), or leave it out with `--only`"
            )
        super().check(task)
