"""A fitted system that labels whole reviews."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self
from weakref import finalize

from absa_bench.applying.choosing import choose
from absa_bench.applying.exports import (
    MANIFEST,
    Exported,
    Fit,
    Recipe,
    pinned,
    portable,
    read_export,
    write_export,
)
from absa_bench.components import Head, Retriever, Trainable
from absa_bench.errors import AbsaBenchError, StorageError, UnavailableError, UsageError, explain
from absa_bench.examples import Example, Label, Prediction, Query, locate, sentence_spans
from absa_bench.execution.context import Material, Services, StoredContext
from absa_bench.execution.spending import Budget
from absa_bench.registry import Registry
from absa_bench.reporting.results import Results
from absa_bench.specs.building import build_one
from absa_bench.specs.layers import Overrides, overridden
from absa_bench.storage.keys import digest

_LONGEST_PIECE = 1000


@dataclass(frozen=True)
class Labelled:
    """A review's labels, with offsets into all of it."""

    labels: tuple[Label, ...] = ()
    flags: tuple[str, ...] = ()
    error: str | None = None


class Labeller:
    def __init__(self, recipe: Recipe, services: Services, sources: Iterable[Path]) -> None:
        self.recipe, self.services = recipe, services
        self.head = build_one(Registry(), Head, recipe.options)
        self.sources = list(sources)
        """The files and folders that it was made from."""
        self._fits: dict[str, Fit] = {}

    def predict(self, texts: Iterable[str | Query]) -> list[Labelled]:
        """One result for each review. One that fails has an `error`, and stops no other."""
        if isinstance(texts, str):
            raise UsageError("predict takes a list of texts")
        reviews = [each if isinstance(each, Query) else Query("", _as_text(each)) for each in texts]
        pieces = [list(self._pieces(review)) for review in reviews]
        distinct = list(dict.fromkeys(query for own in pieces for _, query in own))
        answers = dict(zip(distinct, self._ask(distinct) if distinct else (), strict=True))
        return [_joined([(start, query.text, answers[query]) for start, query in own]) for own in pieces]

    def export(self, folder: str | Path) -> Exported:
        """Save it to a new folder, which `load` and `predict` take on any machine."""
        if (folder := Path(folder).expanduser()).exists() and not (
            folder.is_dir() and not any(folder.iterdir())
        ):
            raise UsageError(f"{folder} already exists; delete it, or choose another folder")
        # One prediction shows which of its fitted parts it needs.
        trial = self.recipe.task.pool[0].query if self.recipe.task.pool else Query("", "It works.")
        if error := self.predict([trial])[0].error:
            raise AbsaBenchError(f"{self.recipe.name} cannot predict: {error}")
        needed = {
            "options": pinned(self.head, self.services.keys.facts),
            "task": replace(self.recipe.task, train=(), unlabelled=()),
            "fits": list(self._fits.values()),
        }
        return write_export(self.recipe.model_copy(update=needed), folder)

    @property
    def identity(self) -> str:
        """Differs between any two that could label differently."""
        return digest(
            self.services.keys.component(self.head), self.recipe.task, self.recipe.seed, self.recipe.fits
        )

    @cached_property
    def _context(self) -> StoredContext:
        material, seed = Material(self.recipe.task), self.recipe.seed
        for part in self.head.walk():
            self.services.generator.budget.check(part)
            if not (self.recipe.fits and isinstance(part, Trainable)):
                part.check(material.task(part.extras()))
        return _Applying(
            self.services, material, self.head.extras(), seed, recipe=self.recipe, used=self._fits
        ).fit(self.head, seed)

    @cached_property
    def _longest_whole(self) -> int:
        """A review that is longer than any that the system was shown is split into sentences."""
        return max((len(example.text) for example in self.recipe.task.pool), default=0)

    def _pieces(self, review: Query) -> Iterator[tuple[int, Query]]:
        """Each with its offset. A post with an image is one piece."""
        whole = review.picture or len(review.text) <= self._longest_whole
        spans = [(0, len(review.text))] if whole else sentence_spans(review.text, _LONGEST_PIECE)
        for start, end in spans:
            if (text := review.text[start:end]).strip():
                yield start, replace(review, id=text, text=text)

    def _ask(self, queries: Sequence[Query]) -> list[Prediction | str]:
        """A prediction or an error for each. A batch that fails is halved, down to the texts at fault."""
        context = self._context
        try:
            if len(predictions := list(self.head.predict(queries, context))) != len(queries):
                raise AbsaBenchError(
                    f"{self.head.use} gave {len(predictions)} predictions for {len(queries)} texts"
                )
            return list(predictions)
        except (StorageError, UnavailableError):
            raise
        except Exception as error:
            if len(queries) == 1:
                return [explain(error)]
        return [*self._ask(queries[: len(queries) // 2]), *self._ask(queries[len(queries) // 2 :])]


def load(
    source: str | Path | Results,
    *,
    system: str | None = None,
    dataset: str | None = None,
    set: Overrides = (),
    max_cost: float | None = None,
    progress: bool = True,
) -> Labeller:
    """An exported system, or a run's: its only one, its best on dev or in cross-validation, or `system`.

    `set` changes the system's options, such as `llm.base_url`. `max_cost` replaces the run's cap on spending.
    """
    place = source if isinstance(source, Results) else Path(source).expanduser()
    services = Services.open(progress, Budget(max_cost))
    if isinstance(place, Path) and (place / MANIFEST).is_file():
        recipe, sources = read_export(place), [place / name for name in (MANIFEST, "fitted", "files")]
        services.generator.budget.limit_to(recipe.max_cost)
        if system not in (None, recipe.name):
            raise UsageError(f"{place} holds one system, '{recipe.name}'")
    else:
        choice = choose(place, system, dataset, services)
        recipe, sources = choice.recipe, choice.sources
    recipe.options = overridden(recipe.options, set)
    labeller = Labeller(recipe, services, sources)
    finalize(labeller, services.store.close)
    return labeller


def export(
    source: str | Path | Results, folder: str | Path, *, system: str | None = None, dataset: str | None = None
) -> Exported:
    """Save a run's system, chosen as by `load`, to a new folder."""
    return load(source, system=system, dataset=dataset).export(folder)


@dataclass(frozen=True, kw_only=True)
class _Applying(StoredContext):
    """Takes fitted parts from an export, notes which are used, and keeps selections out of the cache."""

    recipe: Recipe
    used: dict[str, Fit]
    contexts: dict[tuple[str, int], Self] = field(default_factory=dict)

    def fit(self, component: Trainable, seed: int) -> Self:
        if (key := (repr(component), seed)) not in self.contexts:
            if not self.recipe.fits:
                own = super().fit(component, seed)
            elif fit := self.recipe.fit_of(component, seed):
                own = replace(
                    self, extras=component.extras(), seed=seed, folder=fit.folder, fitted=fit.details
                )
            else:
                raise UsageError(
                    f"{component.label} was fitted with other options; export a run that has these"
                )
            self.contexts[key] = own
        own = self.contexts[key]
        name = type(component).__qualname__
        self.used[str(own.folder)] = Fit(
            component=name, seed=seed, options=portable(component), details=own.fitted, folder=own.folder
        )
        return own

    def select(
        self, retriever: Retriever, seed: int, queries: Sequence[Query], k: int
    ) -> list[list[Example]]:
        rows = self.fit(retriever, seed)._select_without_copies(retriever, queries, k)
        return [[self.task.pool[index] for index in row] for row in rows]


def _as_text(value: object) -> str:
    """A data frame's blanks are None, NaN or NA."""
    return value if isinstance(value, str) else "" if str(value) in ("None", "nan", "<NA>") else str(value)


def _joined(pieces: list[tuple[int, str, Prediction | str]]) -> Labelled:
    labels: list[Label] = []
    flags: dict[str, None] = {}
    for start, text, answer in pieces:
        if isinstance(answer, str):
            return Labelled(error=answer)
        flags |= dict.fromkeys(answer.flags)
        for label in locate(text, answer.labels):
            if label.start is None or label.end is None:
                labels.append(label)
            else:
                labels.append(
                    replace(
                        label,
                        aspect=text[label.start : label.end],
                        start=start + label.start,
                        end=start + label.end,
                    )
                )
    return Labelled(tuple(labels), tuple(flags))
