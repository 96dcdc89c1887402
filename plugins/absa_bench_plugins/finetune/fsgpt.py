from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from absa_bench import Context, Query
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.fine_tuned import ByEpochs, DevEvery, Learner

_MARKER_TOKENS = 40


class FSGPT(ByEpochs):
    """GPT-2 trained as a plain language model on reviews followed by their labels (Hosseini-Asl et al. 2022).

        <|endoftext|> <|review|> TEXT <|endofreview|> <|term|> soup positive , staff negative <|endofterm|> <|endoftext|>

    The loss covers the whole line. To predict, the model continues it from `<|term|>`, greedily.
    """  # noqa: E501

    needs = "a causal language model"

    model: ModelName = "openai-community/gpt2"
    epochs: PositiveInt = 200
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 5e-5
    dev_every: DevEvery = 1000
    max_length: Annotated[int, Field(ge=8)] = 176
    """The most tokens of a review that the model reads."""
    max_tokens: PositiveInt = 80
    """The most tokens in an answer."""

    @property
    def longest_row(self) -> int:
        return self.max_length + self.max_tokens + _MARKER_TOKENS

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.finetune.continuing import Continuing

        return Continuing(self)
