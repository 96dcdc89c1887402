"""What the fine-tuned heads share: the examples they learn from, selection on dev, saving and predicting."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from random import Random
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import PositiveInt

from absa_bench import Context, Details, Example, Extra, Head, Match, Prediction, Query, Task, UsageError
from absa_bench_plugins.toolkit.trained import Trained

if TYPE_CHECKING:
    from torch import Tensor, nn


AT_ONCE = 128

DevEvery = PositiveInt | Literal["epoch"] | None


def in_batches[T, U](
    predict: Callable[[Sequence[T]], list[U]], items: Sequence[T], context: Context, label: str
) -> list[U]:
    starts = context.progress(range(0, len(items), AT_ONCE), f"predicting with {label}")
    return [answer for at in starts for answer in predict(items[at : at + AT_ONCE])]


class Learner(ABC):
    """A method's loaded model."""

    module: nn.Module

    @abstractmethod
    def loss(self, batch: list[Example], random: Random) -> Tensor: ...

    @abstractmethod
    def predict(self, queries: Sequence[Query]) -> list[Prediction]: ...

    def dev_f1(self, examples: Sequence[Example], match: Match) -> float:
        """It may also set what is tuned rather than trained, such as a threshold."""
        queries = [example.query for example in examples]
        starts = range(0, len(queries), AT_ONCE)
        return match.score(
            examples, [one for at in starts for one in self.predict(queries[at : at + AT_ONCE])]
        ).f1

    def tune(self, examples: Sequence[Example], match: Match) -> None:  # noqa: B027
        """Called after a training that never asked for `dev_f1`."""

    def own_rates(self) -> dict[nn.Module, float]:
        """Parts of the model that have their own learning rate."""
        return {}


class FineTuned(Trained, Head):
    prepares_examples: ClassVar[bool] = False
    """Whether a learner serves only the examples that it was made for."""

    train_on: Literal["pool", "all"] = "pool"
    """The pool, or the whole training split."""
    dev_every: DevEvery = None
    """Score dev each epoch or each so many steps, and keep the best weights. Without dev, the last."""

    @abstractmethod
    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        """The pretrained model with any new layers, ready for these examples."""

    @abstractmethod
    def step_count(self, examples: Sequence[Example]) -> int: ...

    def examples(self, context: Context) -> Sequence[Example]:
        return self.labelled(context.task)

    def prepare(self, learner: Learner, context: Context) -> Details:
        """Any training that comes before the labels."""
        return {}

    @property
    def learns_from(self) -> set[Extra]:
        return {"all labels"} if self.train_on == "all" else set()

    def check(self, task: Task) -> None:
        if not self.labelled(task):
            raise UsageError(f"{self.label} has no examples to train on")
        super().check(task)

    def fit(self, context: Context) -> Details:
        from absa_bench_plugins.toolkit.training import seeded, train
        from absa_bench_plugins.toolkit.weights import save_weights

        examples, match = self.examples(context), context.task.match
        dev = context.task.dev if self.dev_every else ()
        with seeded(context, self.placement, "new layers"):
            learner = self.learner([example.query for example in (*examples, *dev)], context)
        prepared = self.prepare(learner, context)
        record = train(
            learner.module,
            examples,
            learner.loss,
            self,
            context,
            steps=self.step_count(examples),
            dev_score=(lambda: learner.dev_f1(dev, match)) if dev else None,
            dev_every=self.dev_every if isinstance(self.dev_every, int) else self.steps_in(1, examples),
            own_rates=learner.own_rates(),
        )
        if not dev:
            learner.tune(examples, match)
        save_weights(learner.module, context.folder)
        return {"examples": len(examples), **prepared, **record}

    def predict(self, queries: Sequence[Query], context: Context) -> list[Prediction]:
        return in_batches(self.trained(queries, context).predict, queries, context, self.label)

    def trained(self, queries: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.toolkit.weights import restore_weights

        def load() -> Learner:
            learner = self.learner(queries, context)
            restore_weights(learner.module.eval(), context.folder)
            return learner

        return load() if self.prepares_examples else context.keep(load)

    def labelled(self, task: Task) -> Sequence[Example]:
        return task.train if self.train_on == "all" else task.pool


class ByEpochs(FineTuned):
    epochs: PositiveInt
    """Passes over the examples."""

    def step_count(self, examples: Sequence[Example]) -> int:
        return self.steps_in(self.epochs, examples)
