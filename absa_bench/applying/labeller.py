"""A fitted system that labels whole reviews."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from weakref import finalize

from absa_bench.applying.choosing import choose
from absa_bench.applying.exports import (
    MANIFEST,
    Exported,
    Fit,
    Recipe,
    pinned,
    read_export,
    write_export,
)
from absa_bench.applying.step import label
from absa_bench.components import Head, Trainable
from absa_bench.errors import AbsaBenchError, UsageError
from absa_bench.examples import Label, Prediction, Query, locate, sentence_spans
from absa_bench.execution.material import Material
from absa_bench.execution.opening import ExecutorChoice, open_site
from absa_bench.execution.site import Site, pieces
from absa_bench.execution.spending import Budget
from absa_bench.registry import Registry
from absa_bench.reporting.results import Results
from absa_bench.specs.building import build_one
from absa_bench.specs.layers import Overrides, overridden
from absa_bench.storage.files import is_taken
from absa_bench.storage.keys import digest

_LONGEST_PIECE = 1000
_LEAST_QUERIES = 50


@dataclass(frozen=True)
class Labelled:
    """A review's labels, with offsets into all of it."""

    labels: tuple[Label, ...] = ()
    flags: tuple[str, ...] = ()
    error: str | None = None


class Labeller:
    def __init__(self, recipe: Recipe, site: Site, sources: Iterable[Path], opened: ExitStack) -> None:
        self.recipe, self.services, self._site = recipe, site.services, site
        self.head = build_one(Registry(), Head, recipe.options)
        self.sources = list(sources)
        """The files and folders that it was made from."""
        self.close = finalize(self, opened.pop_all().close)
        """Free its models and workers now, rather than when it is dropped."""
        self._fits: list[Fit] = []

    def predict(self, texts: Iterable[str | Query]) -> list[Labelled]:
        """One result for each review. One that fails has an `error`, and stops no other."""
        if isinstance(texts, str):
            raise UsageError("predict takes a list of texts")
        reviews = [each if isinstance(each, Query) else Query("", _as_text(each)) for each in texts]
        parts = [list(self._pieces(review)) for review in reviews]
        distinct = list(dict.fromkeys(query for own in parts for _, query in own))
        answers = dict(zip(distinct, self._ask(distinct) if distinct else (), strict=True))
        return [_joined([(start, query.text, answers[query]) for start, query in own]) for own in parts]

    def export(self, folder: str | Path) -> Exported:
        """Save it to a new folder, which `load` and `predict` take on any machine."""
        if is_taken(folder := Path(folder).expanduser()):
            raise UsageError(f"{folder} already exists; delete it, or choose another folder")
        # One prediction shows which of its fitted parts it needs.
        trial = self.recipe.task.pool[0].query if self.recipe.task.pool else Query("", "It works.")
        if error := self.predict([trial])[0].error:
            raise AbsaBenchError(f"{self.recipe.name} cannot predict: {error}")
        if len({digest(fit.component, fit.seed, fit.options) for fit in self._fits}) < len(self._fits):
            raise UsageError(f"two parts of {self.recipe.name} could be confused; give each a `name`")
        needed = {
            "options": pinned(self.head, self.services.keys.facts),
            "task": replace(self.recipe.task, train=(), unlabelled=()),
            "fits": self._fits,
        }
        return write_export(self.recipe.model_copy(update=needed), folder)

    @cached_property
    def identity(self) -> str:
        """Differs between any two that could label differently."""
        return digest(
            self.services.keys.component(self.head), self.recipe.task, self.recipe.seed, self.recipe.fits
        )

    @cached_property
    def workers(self) -> int:
        """How many share its work. Finding out checks that it can run there."""
        material = Material(self.recipe.task)
        for part in self.head.walk(fitted=bool(self.recipe.fits)):
            self.services.generator.budget.check(part)
            if not (self.recipe.fits and isinstance(part, Trainable)):
                self._site.check(part, material.task(part.extras()))
        return self._site.width([self.head])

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
        cuts = pieces(len(queries), self.workers, _LEAST_QUERIES)
        calls = [(self.head, self.identity, self.head, self.recipe, queries[cut]) for cut in cuts]
        results = self._site.gather(label, calls)
        self._fits = results[0][1]
        return [answer for answers, _ in results for answer in answers]


def load(
    source: str | Path | Results,
    *,
    system: str | None = None,
    dataset: str | None = None,
    set: Overrides = (),
    max_cost: float | None = None,
    executor: ExecutorChoice = "local",
    progress: bool = True,
) -> Labeller:
    """An exported system, or a run's: its only one, its best on dev or in cross-validation, or `system`.

    `set` changes the system's options, such as `llm.base_url`. `max_cost` replaces the run's cap on spending.
    """
    place = source if isinstance(source, Results) else Path(source).expanduser()
    with ExitStack() as opened:
        site = opened.enter_context(open_site(Registry(), executor, progress, Budget(max_cost)))
        if isinstance(place, Path) and (place / MANIFEST).is_file():
            recipe, sources = read_export(place), [place / name for name in (MANIFEST, "fitted", "files")]
            site.services.generator.budget.limit_to(recipe.max_cost)
            if system not in (None, recipe.name):
                raise UsageError(f"{place} holds one system, '{recipe.name}'")
        else:
            choice = choose(place, system, dataset, site)
            recipe, sources = choice.recipe, choice.sources
        recipe.options = overridden(recipe.options, set)
        return Labeller(recipe, site, sources, opened)


def export(
    source: str | Path | Results,
    folder: str | Path,
    *,
    system: str | None = None,
    dataset: str | None = None,
    executor: ExecutorChoice = "local",
) -> Exported:
    """Save a run's system, chosen as by `load`, to a new folder."""
    with closing(load(source, system=system, dataset=dataset, executor=executor)) as labeller:
        return labeller.export(folder)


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
        for each in locate(text, answer.labels):
            if each.start is None or each.end is None:
                labels.append(each)
            else:
                labels.append(
                    replace(
                        each,
                        aspect=text[each.start : each.end],
                        start=start + each.start,
                        end=start + each.end,
                    )
                )
    return Labelled(tuple(labels), tuple(flags))
