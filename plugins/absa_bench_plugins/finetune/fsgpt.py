from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from absa_bench import Example
from absa_bench_plugins.finetune.head import FineTuned, Learner
from absa_bench_plugins.toolkit.checkpoints import ModelName

_MARKER_TOKENS = 40


class FSGPT(FineTuned):
    """GPT-2 trained as a plain language model on reviews followed by their labels (Hosseini-Asl et al. 2022).

        <|endoftext|> <|review|> TEXT <|endofreview|> <|term|> soup positive , staff negative <|endofterm|> <|endoftext|>

    The loss covers the whole line. To predict, the model continues it from `<|term|>`, greedily.
    """  # noqa: E501

    needs = "a causal language model"

    model: ModelName = "openai-community/gpt2"
    epochs: PositiveInt = 200
    """Passes over the examples."""
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 5e-5
    dev_every: PositiveInt | None = 1000
    max_length: Annotated[int, Field(ge=8)] = 176
    """The most tokens of a review that the model reads."""
    max_tokens: PositiveInt = 80
    """The most tokens in an answer."""

    @property
    def longest_row(self) -> int:
        return self.max_length + self.max_tokens + _MARKER_TOKENS

    def learner(self) -> Learner:
        from absa_bench_plugins.finetune.continuing import Continuing

        return Continuing(self)

    def step_count(self, examples: Sequence[Example]) -> int:
        return self.steps_in(self.epochs, examples)
