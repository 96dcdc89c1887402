"""Datasets as cells see them: the pool drawn, the test split cut, and one file dealt into folds."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

from absa_bench.components import Dataset
from absa_bench.datafiles.jsonl import example_row
from absa_bench.errors import UsageError
from absa_bench.examples import Example, Query, Span, Split, locate, sentences, text_identity
from absa_bench.execution.material import Material
from absa_bench.scoring import Task
from absa_bench.specs.schema import Pool
from absa_bench.storage.keys import Once, digest


@dataclass(frozen=True, eq=False)
class Data:
    splits: dict[str, Split]
    material: Material
    test: tuple[Example, ...]
    pool_select: str
    folds: tuple[Data, ...] = ()
    """If there are any, they share out the test examples, and no cell is fitted on `material`."""

    @property
    def task(self) -> Task:
        return self.material.whole

    @property
    def learnt_from(self) -> list[Example]:
        """The pool, or those of all the folds."""
        return list(dict.fromkeys(example for part in self.folds or [self] for example in part.task.pool))

    @cached_property
    def queries(self) -> tuple[Query, ...]:
        return tuple(example.query for example in self.test)

    @cached_property
    def aspects(self) -> list[list[tuple[Span, str]]]:
        """Each test example's aspects that are in its text, with their polarities."""
        return [
            [
                (Span(label.start, label.end), label.polarity)
                for label in locate(example.text, example.labels)
                if label.start is not None and label.end is not None
            ]
            for example in self.test
        ]

    @cached_property
    def spans(self) -> list[list[Span]]:
        return [[span for span, _ in own] for own in self.aspects]

    @cached_property
    def digests(self) -> dict[str, str]:
        """Those of the labelled parts leave out the pictures, so that text-only cells have the same."""
        parts = {"pool": self.task.pool, "training": self.task.train + self.task.dev, "test": self.test}
        pictures = [example.picture for example in (*parts["training"], *self.test)]
        found = {name: digest([*map(example_row, part)]) for name, part in parts.items()}
        if self.folds:
            found["pool"] = digest([fold.digests["pool"] for fold in self.folds])
        return (
            found
            | ({"pictures": digest(pictures)} if any(pictures) else {})
            | {"queries": digest(self.queries)}
        )

    @cached_property
    def spans_digest(self) -> str:
        return digest([[(span.start, span.end) for span in own] for own in self.spans])


class Loader:
    """Loads each dataset once, and draws each pool once."""

    def __init__(self, pool: Pool | None, folds: int, limit: int | None) -> None:
        self._pool, self._folds, self._limit = pool, folds, limit
        self._splits: Once[dict[str, Split]] = Once()
        self._data: dict[tuple[str, int, bool], Data] = {}

    def data(self, dataset: Dataset, seed: int, pictures: bool) -> Data:
        splits = self.splits(dataset, pictures)
        crossed = "all" in splits
        key = dataset.label, seed if crossed else (self._pool or Pool()).seed_for(seed), pictures
        if key not in self._data:
            self._data[key] = (self._crossed if crossed else self._held_out)(dataset, splits, seed)
        return self._data[key]

    def splits(self, dataset: Dataset, pictures: bool = False) -> dict[str, Split]:
        def load() -> dict[str, Split]:
            if pictures:
                return dict(dataset.with_pictures(self.splits(dataset)))
            return {name: dataset.match.restricted(each) for name, each in dataset.load().items()}

        return self._splits((dataset.label, pictures), load)

    def _held_out(self, dataset: Dataset, splits: dict[str, Split], seed: int) -> Data:
        train, dev, test, more = (_examples(splits, name) for name in ("train", "dev", "test", "unlabelled"))
        if not test:
            raise UsageError(f"{dataset.label} has no test examples")
        pool = self._pool or Pool()
        task = Task(pool.draw(train, seed), dev, dataset.match, train, _without_test_text(train + more, test))
        return Data(splits, Material(task), test[: self._limit], pool.select)

    def _crossed(self, dataset: Dataset, splits: dict[str, Split], seed: int) -> Data:
        """Each seed deals the folds anew. Copies of a text stay in one fold."""
        examples, more, pool = (
            _examples(splits, "all"),
            _examples(splits, "unlabelled"),
            self._pool or Pool(size=None),
        )
        texts = list(dict.fromkeys(text_identity(example.text) for example in examples))
        if len(texts) < self._folds:
            raise UsageError(
                f"{dataset.label} has {len(texts)} different texts, too few for {self._folds} `folds`"
            )
        dealt = {
            text: at % self._folds
            for at, text in enumerate(Random(f"folds {seed}").sample(texts, len(texts)))
        }
        select, scored = f"{self._folds}-fold", examples[: self._limit]

        def learning_without(fold: int | None) -> tuple[Material, tuple[Example, ...]]:
            inside = {example: dealt[text_identity(example.text)] == fold for example in examples}
            train, test = (
                tuple(each for each in examples if inside[each] is wanted) for wanted in (False, True)
            )
            task = Task(
                pool.draw(train, seed), (), dataset.match, train, _without_test_text(train + more, test)
            )
            return Material(task), tuple(filter(inside.__getitem__, scored))

        folds = tuple(Data(splits, *learning_without(fold), select) for fold in range(self._folds))
        return Data(splits, learning_without(None)[0], scored, select, folds)


def _examples(splits: dict[str, Split], name: str) -> tuple[Example, ...]:
    return splits.get(name, Split(())).examples


def _without_test_text(examples: tuple[Example, ...], test: tuple[Example, ...]) -> tuple[str, ...]:
    """The texts that are not a test text, and have none among their sentences."""
    held_out = {text_identity(example.text) for example in test}
    return tuple(
        example.text
        for example in examples
        if held_out.isdisjoint(map(text_identity, {example.text, *sentences(example.text)}))
    )
