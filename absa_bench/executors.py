"""Executors say where work runs. They supply processes that pass messages; the harness does the rest."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from absa_bench.components import Component

Handler = Callable[[bytes], bytes]


class Worker(Protocol):
    def call(self, message: bytes) -> bytes:
        """Its handler's answer, once it has started. If it has died, raise `WorkerLostError`."""

    def stop(self) -> None:
        """Kill it. This may come from another thread during a `call`, and more than once."""


class Cluster(Protocol):
    def capacity(self, gpus: int) -> int:
        """How many workers with that many GPUs each can run at once."""

    def start(self, make_handler: Callable[[], Handler], gpus: int) -> Worker:
        """A process that sees only its own GPUs, and calls `make_handler`, which can be pickled, once."""


class Executor(Component):
    kind = "executor"

    @abstractmethod
    def connect(self) -> AbstractContextManager[Cluster | None]:
        """None is this process."""
