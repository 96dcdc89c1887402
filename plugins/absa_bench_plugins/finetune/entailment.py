"""Polarity as inference: does the review imply, contradict or leave open that its aspect is good?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from absa_bench import LLM, Context, Details, Head, Prediction, Query, Request, Task, Trainable, UsageError
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.fine_tuned import in_batches
from absa_bench_plugins.toolkit.trained import BERT_FAMILY, Adaptable, Share

MEANINGS = {"entailment": "positive", "neutral": "neutral", "contradiction": "negative"}


class JudgeOptions(Adaptable):
    model: ModelName = "FacebookAI/roberta-large-mnli"
    """A BERT or RoBERTa whose classes are entailment, neutral and contradiction."""
    hypothesis: Annotated[str, Field(pattern=r"\{aspect\}")] = "The {aspect} is good."
    """What a positive review implies."""
    adapted_layers: PositiveInt | None = 12
    steps: PositiveInt = 60
    batch_size: PositiveInt = 8
    """Aspects in a step."""
    learning_rate: PositiveFloat = 5e-4
    warmup: Share = 0.1

    @property
    def classes(self) -> list[str]:
        names = self.checkpoint.settings().get("id2label", {})
        return [names[index].lower() for index in sorted(names, key=int)]


class Entailment(JudgeOptions, Head):
    """Another head finds the aspects. A model of inference, trained on the pool's, gives their polarities."""

    aspects: Head
    """The head that finds them."""

    def check(self, task: Task) -> None:
        if not any(example.labels for example in task.pool):
            raise UsageError(f"{self.label} has no labelled aspects to train on")
        super().check(task)
        if self.checkpoint.settings().get("model_type") not in BERT_FAMILY or {*self.classes} != {*MEANINGS}:
            raise UsageError(
                f"{self.use} needs a BERT or RoBERTa with the classes {', '.join(MEANINGS)},"
                f" and {self.model} is none"
            )

    def fit(self, context: Context) -> Details:
        parts = {"aspects": self.aspects, "polarity": self._stage}
        return {name: context.fit(part, context.seed).fitted for name, part in parts.items()}

    def requests(self, queries: Sequence[Query], context: Context) -> Iterable[tuple[LLM, list[Request]]]:
        return self.aspects.requests(queries, context.fit(self.aspects, context.seed))

    def predict(self, queries: Sequence[Query], context: Context) -> list[Prediction]:
        from absa_bench_plugins.finetune.judging import Judge
        from absa_bench_plugins.toolkit.weights import restore_weights

        def load() -> Judge:
            judge = Judge(self, context.task.pool)
            restore_weights(judge.model, context.fit(self._stage, context.seed).folder)
            return judge

        found = list(self.aspects.predict(queries, context.fit(self.aspects, context.seed)))
        pairs = [
            (query.text, label) for query, own in zip(queries, found, strict=True) for label in own.labels
        ]
        polarities = iter(in_batches(context.keep(load).polarities, pairs, context, self.label))
        return [
            replace(own, labels=tuple(replace(label, polarity=next(polarities)) for label in own.labels))
            for own in found
        ]

    @property
    def _stage(self) -> _Judging:
        return _Judging(**self.model_dump(include={*JudgeOptions.model_fields}))


class _Judging(JudgeOptions, Trainable):
    """Stored by itself, so that systems that find their aspects differently share it."""

    kind: ClassVar = "stage"

    def fit(self, context: Context) -> Details:
        from absa_bench_plugins.finetune.judging import Judge
        from absa_bench_plugins.toolkit.training import seeded, train
        from absa_bench_plugins.toolkit.weights import save_weights

        pool = context.task.pool
        pairs = [(example.text, label) for example in pool for label in example.labels]
        with seeded(context, self.placement, "new layers"):
            judge = Judge(self, pool)
        record = train(judge.model, pairs, judge.loss, self, context, steps=self.steps)
        save_weights(judge.model, context.folder)
        return {"aspects": len(pairs), **record}
