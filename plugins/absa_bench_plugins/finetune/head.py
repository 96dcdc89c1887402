"""What the fine-tuned heads share: the examples they learn from, selection on dev, saving and predicting."""

from abc import abstractmethod
from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import PositiveInt

from absa_bench import Context, Details, Example, Extra, Head, Prediction, Query, Task, UsageError
from absa_bench_plugins.toolkit.trained import Trained

if TYPE_CHECKING:
    from torch import Tensor, nn


_AT_ONCE = 256


class Learner(Protocol):
    """A method's loaded model."""

    @property
    def module(self) -> "nn.Module": ...

    def loss(self, batch: list[Example], random: Random) -> "Tensor": ...

    def predict(self, texts: Sequence[str]) -> list[Prediction]: ...


class FineTuned(Trained, Head):
    train_on: Literal["pool", "all"] = "pool"
    """The pool, or the whole training split."""
    dev_every: PositiveInt | None = None
    """Score dev after each so many steps, and keep the best weights. With null or no dev split, the last."""

    @abstractmethod
    def learner(self) -> Learner:
        """The pretrained model, with any new layers."""

    @abstractmethod
    def step_count(self, examples: Sequence[Example]) -> int: ...

    def examples(self, context: Context) -> Sequence[Example]:
        return self._labelled(context.task)

    def prepare(self, learner: Learner, context: Context) -> Details:
        """Any training that comes before the labels."""
        return {}

    @property
    def learns_from(self) -> set[Extra]:
        return {"all labels"} if self.train_on == "all" else set()

    def check(self, task: Task) -> None:
        if not self._labelled(task):
            raise UsageError(f"{self.label} has no examples to train on")
        super().check(task)

    def fit(self, context: Context) -> Details:
        from absa_bench_plugins.toolkit.training import seeded, train
        from absa_bench_plugins.toolkit.weights import save_weights

        with seeded(context, self.placement, "new layers"):
            learner = self.learner()
        prepared, examples, dev = self.prepare(learner, context), self.examples(context), context.task.dev

        def dev_f1() -> float:
            return context.task.match.score(dev, learner.predict([example.text for example in dev])).f1

        record = train(
            learner.module,
            examples,
            learner.loss,
            self,
            context,
            steps=self.step_count(examples),
            dev_score=dev_f1 if dev and self.dev_every else None,
            dev_every=self.dev_every or 1,
        )
        save_weights(learner.module, context.folder)
        return {"examples": len(examples), **prepared, **record}

    def predict(self, queries: Sequence[Query], context: Context) -> list[Prediction]:
        from absa_bench_plugins.toolkit.weights import restore_weights

        learner = self.learner()
        restore_weights(learner.module.eval(), context.folder)
        texts = [query.text for query in queries]
        starts = context.progress(range(0, len(texts), _AT_ONCE), f"predicting with {self.label}")
        return [prediction for at in starts for prediction in learner.predict(texts[at : at + _AT_ONCE])]

    def _labelled(self, task: Task) -> Sequence[Example]:
        return task.train if self.train_on == "all" else task.pool
