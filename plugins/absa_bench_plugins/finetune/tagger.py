"""The fine-tuned BERT of Wang et al. 2024: FT-ALL, FT-CP, and FT-CP with ADD, DELETE or SWAP."""

from collections.abc import Sequence
from typing import Any

from pydantic import PositiveFloat, PositiveInt, model_validator

from absa_bench import Context, Details, Example, Query, locate
from absa_bench_plugins.finetune.augmentation import Edit, augmented
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.fine_tuned import DevEvery, FineTuned, Learner
from absa_bench_plugins.toolkit.trained import Adaptable, Share

_FOR_ALL_LABELS = {"steps": 1500, "batch_size": 32, "learning_rate": 2e-5, "dev_every": 100}


class Tagger(Adaptable, FineTuned):
    """An encoder and a linear layer that tag each word as outside, beginning or inside, with a polarity.

    The defaults suit a pool. With `train_on: all` they are those of Li et al. 2019: 1,500 steps of 32
    examples at 2e-5, with dev scored every 100.
    """

    model: ModelName = "google-bert/bert-base-uncased"
    steps: PositiveInt = 250
    """The budget, whatever the number of examples."""
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 5e-5
    dev_every: DevEvery = 50
    dropout: Share = 0.1
    """Before the linear layer."""
    augment: Edit | None = None
    """Also train on copies with words added, deleted or swapped, never those of an aspect."""
    copies: PositiveInt = 4
    """Augmented copies of each example."""
    edit_rate: Share = 0.1
    """The share of words that add inserts and that delete drops."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_all_labels(cls, options: Any) -> Any:
        on_all = isinstance(options, dict) and options.get("train_on") == "all"
        return _FOR_ALL_LABELS | options if on_all else options

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.finetune.tagging import Tagging

        return Tagging(self)

    def step_count(self, examples: Sequence[Example]) -> int:
        return self.steps

    def examples(self, context: Context) -> Sequence[Example]:
        examples = super().examples(context)
        if not self.augment:
            return examples
        return [*examples, *augmented(examples, self.augment, self.copies, self.edit_rate, context.random())]

    def prepare(self, learner: Learner, context: Context) -> Details:
        labels = [label for each in super().examples(context) for label in locate(each.text, each.labels)]
        return {"aspects_not_in_text": sum(label.start is None for label in labels)}
