from collections.abc import Sequence

from pydantic import PositiveFloat, PositiveInt

from absa_bench import Context, Example, Extra, Head, Query
from absa_bench_plugins.finetune.tagger import Tagger
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.fine_tuned import DevEvery
from absa_bench_plugins.toolkit.trained import Share

_TAUGHT_FOR_EACH_LABELLED = 4


class SelfTrained(Tagger):
    """A tagger that learns from the pool and from another head's labels for the unlabelled text."""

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

    def examples(self, context: Context) -> Sequence[Example]:
        """The teacher labels no more than the steps can read, and the pool is repeated to keep its share."""
        labelled = super().examples(context)
        known = {example.text for example in labelled}
        texts = [text for text in dict.fromkeys(context.task.unlabelled) if text not in known]
        chosen = context.random("taught").sample(texts, min(len(texts), self.steps * self.batch_size // 2))
        queries = [Query(f"unlabelled-{at}", text) for at, text in enumerate(chosen)]
        answers = self.teacher.predict(queries, context.fit(self.teacher, context.seed)) if queries else ()
        taught = [Example(each.id, each.text, own.labels) for each, own in zip(queries, answers, strict=True)]
        repeats = max(1, round(len(taught) / _TAUGHT_FOR_EACH_LABELLED / len(labelled)))
        return [*list(labelled) * repeats, *taught]
