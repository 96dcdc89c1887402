"""Where steps run. This class runs them in this process; `remote` has the one that uses a cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from absa_bench.components import Component
from absa_bench.errors import AbsaBenchError, StorageError
from absa_bench.execution.services import Services
from absa_bench.scoring import Task

Call = tuple[Component, *tuple[Any, ...]]
"""The component that does the work, then a step's arguments."""


class Site:
    def __init__(self, services: Services) -> None:
        self.services = services

    def width(self, components: Sequence[Component]) -> int:
        """How many calls that use these can run at once."""
        return 1

    def map[T](self, step: Callable[..., T], calls: Sequence[Call]) -> Iterator[tuple[int, T | Exception]]:
        """The index of each call with its result or its error, as it ends. A `StorageError` stops all."""
        for index, (_, *arguments) in enumerate(calls):
            try:
                result: T | Exception = step(self.services, *arguments)
            except StorageError:
                raise
            except Exception as error:
                result = error
            except SystemExit as error:
                result = AbsaBenchError(f"it tried to end the process ({error!r})")
            yield index, result

    def gather[T](self, step: Callable[..., T], calls: Sequence[Call]) -> list[T]:
        """The results in order, unless one is an error."""
        results = {}
        for index, result in self.map(step, calls):
            if isinstance(result, Exception):
                raise result
            results[index] = result
        return [results[index] for index in range(len(calls))]

    def check(self, component: Component, task: Task) -> None:
        component.check(task)

    def release(self) -> None:
        """Free the models that earlier steps loaded."""
        self.services.release()


def pieces(size: int, count: int, least: int) -> list[slice]:
    """Up to `count` nearly equal stretches of a sequence, none shorter than `least` unless it is alone."""
    count = max(1, min(count, size // least))
    return [slice(size * at // count, size * (at + 1) // count) for at in range(count)]
