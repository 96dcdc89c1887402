"""What all the cells of a run share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

from absa_bench.execution.generation import Generator
from absa_bench.execution.progress import Progress
from absa_bench.execution.spending import Budget
from absa_bench.storage.cache import cache_folder
from absa_bench.storage.keys import Keys
from absa_bench.storage.store import Store


@dataclass(frozen=True)
class Services:
    store: Store
    keys: Keys
    progress: Progress
    generator: Generator
    _held: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, progress: bool, budget: Budget, folder: Path | None = None) -> Self:
        """The caller closes the store."""
        store, keys, bars = Store(folder or cache_folder()), Keys(), Progress(progress)
        return cls(store, keys, bars, Generator(store, keys, bars, budget))

    def hold[T](self, key: str, make: Callable[[], T]) -> T:
        """What `make` gives, kept until another key is asked for."""
        if key not in self._held:
            self._held.clear()
            self._held[key] = make()
        return cast(T, self._held[key])

    def release(self) -> None:
        self._held.clear()
        self.generator.unload()
