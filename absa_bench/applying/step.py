"""The step that labels texts, wherever it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from absa_bench.applying.exports import Fit, Recipe, portable
from absa_bench.components import Head, Retriever, Trainable
from absa_bench.errors import StorageError, UnavailableError, UsageError, explain
from absa_bench.examples import Example, Prediction, Query
from absa_bench.execution.context import StoredContext
from absa_bench.execution.material import Material
from absa_bench.execution.services import Services


def label(
    services: Services, identity: str, head: Head, recipe: Recipe, queries: Sequence[Query]
) -> tuple[list[Prediction | str], list[Fit]]:
    """A prediction or an error for each query, and the fitted parts that have been used."""
    unfitted = _Applying(services, Material(recipe.task), head.extras(), recipe.seed, recipe=recipe)
    context = services.hold(identity, lambda: unfitted.fit(head, recipe.seed))
    return _ask(head, queries, context), list(context.used.values())


def _ask(head: Head, queries: Sequence[Query], context: StoredContext) -> list[Prediction | str]:
    """A batch that fails is halved, down to the texts at fault."""
    try:
        return [Prediction(each.labels, each.flags) for each in context.predict(head, queries)]
    except StorageError, UnavailableError:
        raise
    except Exception as error:
        if len(queries) == 1:
            return [explain(error)]
    middle = len(queries) // 2
    return [*_ask(head, queries[:middle], context), *_ask(head, queries[middle:], context)]


@dataclass(frozen=True, kw_only=True)
class _Applying(StoredContext):
    """Takes fitted parts from an export, notes which are used, and keeps selections out of the cache."""

    recipe: Recipe
    used: dict[str, Fit] = field(default_factory=dict)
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
