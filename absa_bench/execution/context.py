"""The context that components run in: fitting and selecting, through the store."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Self, cast

from absa_bench.components import LLM, Details, Extra, Head, ImageEncoder, Retriever, Trainable
from absa_bench.errors import AbsaBenchError
from absa_bench.examples import Example, Picture, Prediction, Query, Reply, Request, text_identity
from absa_bench.execution.effort import Effort
from absa_bench.execution.material import Material, fit_key
from absa_bench.execution.services import Services
from absa_bench.scoring import Task
from absa_bench.storage.keys import digest

if TYPE_CHECKING:
    from absa_bench.storage.features import Features


@dataclass(frozen=True)
class StoredContext:
    """Implements `components.Context`, where its members are documented."""

    services: Services
    material: Material
    extras: frozenset[Extra]
    seed: int
    folder: Path = Path()
    resume_folder: Path = Path()
    fitted: Details = field(default_factory=dict)
    fit_seconds: float = 0.0
    """Its parts' included, whichever run computed them."""
    effort: Effort | None = None
    """Of the fit that is under way, if one is."""

    @cached_property
    def task(self) -> Task:
        return self.material.task(self.extras)

    @cached_property
    def _kept(self) -> dict[object, Any]:
        return {}

    def keep[T](self, load: Callable[[], T]) -> T:
        if (source := getattr(load, "__code__", None)) not in self._kept:
            self._kept[source] = load()
        return cast(T, self._kept[source])

    def random(self, *about: object) -> Random:
        return Random(digest(self.seed, about))

    def progress[T](self, items: Sequence[T], description: str) -> Iterator[T]:
        with self.services.progress.bar(description, len(items)) as advance:
            for item in items:
                yield item
                advance()

    def generate(self, llm: LLM, requests: Sequence[Request]) -> list[Reply]:
        return self.services.generator.generate(llm, requests)

    def features(self, encoder: ImageEncoder, pictures: Sequence[Picture]) -> Features:
        from absa_bench.storage.features import Features

        store, key = self.services.store, self.services.keys.component(encoder)
        features = Features(store.root / "features" / key, pictures)
        if features.missing():
            with store.lock(key):
                missing = features.missing()
                pairs = zip(
                    self.progress(missing, f"encoding with {encoder.label}"),
                    encoder.encode(missing),
                    strict=True,
                )
                for picture, vectors in pairs:
                    features.put(picture, vectors)
        return features

    def fit(self, component: Trainable, seed: int) -> Self:
        if undeclared := component.extras() - self.extras:
            raise AbsaBenchError(f"to fit {component.label}, add '{min(undeclared)}' to `learns_from`")
        own = replace(self, extras=component.extras(), seed=seed, fitted={})
        key = self._fit_key(component, seed)

        def fit_into(folder: Path, resume_folder: Path) -> Details:
            with Effort(resume_folder) as effort:
                fitted = component.fit(
                    replace(own, folder=folder, resume_folder=resume_folder, effort=effort)
                )
            return {"fitted": fitted or {}, "seconds": effort.parts | {key: effort.own}}

        with self.effort.paused() if self.effort else nullcontext():
            folder, stored = self.services.store.fitted(key, fit_into)
        if self.effort:
            self.effort.parts |= stored["seconds"]
        return replace(
            own, folder=folder, fitted=stored["fitted"], fit_seconds=sum(stored["seconds"].values())
        )

    def select(
        self, retriever: Retriever, seed: int, queries: Sequence[Query], k: int
    ) -> list[list[Example]]:
        rows = self.services.store.remember(
            "selections",
            self._selection_key(retriever, seed, queries, k),
            lambda: self.fit(retriever, seed)._select_without_copies(retriever, queries, k),
        )
        return [[self.task.pool[index] for index in row] for row in rows]

    def predict(self, head: Head, queries: Sequence[Query]) -> list[Prediction]:
        """For the harness, in the head's own context."""
        if len(predictions := list(head.predict(queries, self))) != len(queries):
            raise AbsaBenchError(f"{head.use} gave {len(predictions)} predictions for {len(queries)} texts")
        return predictions

    def _fit_key(self, component: Trainable, seed: int) -> str:
        return fit_key(self.services.keys, component, self.material, seed)

    def _selection_key(self, retriever: Retriever, seed: int, queries: Sequence[Query], k: int) -> str:
        return digest(self._fit_key(retriever, seed), queries, k)

    def _select_without_copies(
        self, retriever: Retriever, queries: Sequence[Query], k: int
    ) -> list[list[int]]:
        """Ask for as many more than `k` as the pool has copies of the query, then leave those out."""
        pool = [text_identity(example.text) for example in self.task.pool]
        texts = [text_identity(query.text) for query in queries]
        copies = Counter(pool)
        by_count = defaultdict(list)
        for position, text in enumerate(texts):
            by_count[min(k + copies[text], len(pool))].append(position)
        rows: list[list[int]] = [[] for _ in queries]
        for count, positions in by_count.items():
            chosen = self.checked_select(retriever, [queries[position] for position in positions], count)
            for position, row in zip(positions, chosen, strict=True):
                rows[position] = [index for index in row if pool[index] != texts[position]][:k]
        return rows

    def checked_select(self, retriever: Retriever, queries: Sequence[Query], k: int) -> list[list[int]]:
        rows = [[int(index) for index in row] for row in retriever.select(queries, k, self)]
        valid = set(range(len(self.task.pool)))
        if len(rows) != len(queries) or any(not len(row) == len(valid & set(row)) == k for row in rows):
            raise AbsaBenchError(f"{retriever.label} did not give {k} distinct pool indices for each query")
        return rows
