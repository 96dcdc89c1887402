from collections.abc import Sequence
from typing import ClassVar

from pydantic import PositiveFloat, PositiveInt

from absa_bench import Context, Example, Extra, Head, Query, Task, UsageError, sentences
from absa_bench_plugins.finetune.tagger import Tagger
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.fine_tuned import DevEvery
from absa_bench_plugins.toolkit.trained import Share

_TAUGHT_FOR_EACH_LABELLED = 4


class SelfTrained(Tagger):
    """A tagger that learns from the pool and from another head's labels for the unlabelled text."""

    only_for_fitting: ClassVar = frozenset({"teacher"})

    teacher: Head
    """The head that labels it."""
    model: ModelName = "FacebookAI/roberta-base"
    steps: PositiveInt = 200
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 5e-5
    warmup: Share = 0.1
    dev_every: DevEvery = None

    @property
    def learns_from(self) -> set[Extra]:
        return super().learns_from | {"unlabelled text"}

    def check(self, task: Task) -> None:
        super().check(task)
        if not self._new_texts(task):
            raise UsageError(
                f"{self.label} has no text beyond its labelled examples; give the dataset `unlabelled`"
            )

    def examples(self, context: Context) -> Sequence[Example]:
        """The teacher labels no more than the steps can read, and the pool is repeated to keep its share."""
        labelled, texts = super().examples(context), self._new_texts(context.task)
        chosen = context.random("taught").sample(texts, min(len(texts), self.steps * self.batch_size // 2))
        queries = [Query(f"unlabelled-{at}", text) for at, text in enumerate(chosen)]
        answers = self.teacher.predict(queries, context.fit(self.teacher, context.seed))
        taught = [Example(each.id, each.text, own.labels) for each, own in zip(queries, answers, strict=True)]
        repeats = max(1, round(len(taught) / _TAUGHT_FOR_EACH_LABELLED / len(labelled)))
        return [*list(labelled) * repeats, *taught]

    def _new_texts(self, task: Task) -> list[str]:
        """A review that is longer than any labelled one is split into sentences."""
        known = {example.text for example in self.labelled(task)}
        longest = max(map(len, known))
        pieces = (
            each for text in task.unlabelled for each in (sentences(text) if len(text) > longest else [text])
        )
        return [text for text in dict.fromkeys(pieces) if text not in known]
