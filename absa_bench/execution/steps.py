"""The steps of a run. Each takes the services of wherever it runs, and arguments that can travel there."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from absa_bench.components import LLM, Head
from absa_bench.errors import AbsaBenchError
from absa_bench.examples import Query, Request, Span
from absa_bench.execution.context import StoredContext
from absa_bench.execution.material import Material, fit_key
from absa_bench.execution.outcomes import Outcome, plain_outcome
from absa_bench.execution.services import Services


@dataclass(frozen=True)
class Learner:
    """A head, with what it learns from."""

    head: Head
    material: Material
    seed: int

    def fitted(self, services: Services) -> StoredContext:
        """The latest is held, and with it any model that it has loaded."""
        unfitted = StoredContext(services, self.material, self.head.extras(), self.seed)
        key = fit_key(services.keys, self.head, self.material, self.seed)
        return services.hold(key, lambda: unfitted.fit(self.head, self.seed))


def prepare(
    services: Services, learner: Learner, queries: Sequence[Query]
) -> list[tuple[LLM, list[Request]]]:
    """Fit it, and say what it is going to ask."""
    return list(learner.head.requests(queries, learner.fitted(services)))


def answer(services: Services, llm: LLM, requests: Sequence[Request]) -> None:
    services.generator.prefetch(llm, requests)


def predict(
    services: Services, learner: Learner, queries: Sequence[Query], spans: list[list[Span]] | None
) -> tuple[Any, bool]:
    """A plain outcome, and whether it may be stored. With `spans`, their polarities are asked for too."""
    head, context = learner.head, learner.fitted(services)
    started = time.perf_counter()
    services.generator.provisional = False
    predictions, polarities = context.predict(head, queries), None
    if spans is not None:
        polarities = [list(own) for own in head.classify(queries, spans, context)]
        if list(map(len, polarities)) != list(map(len, spans)):
            raise AbsaBenchError(f"{head.use} did not give one polarity for each aspect")
    seconds = {"fit": context.fit_seconds, "predict": time.perf_counter() - started}
    outcome = Outcome(predictions, context.fitted, seconds, polarities)
    return plain_outcome(outcome), not services.generator.provisional
