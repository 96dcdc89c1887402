"""Workers of one size, each driven by a thread. One that dies is replaced, and its step is run again."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from absa_bench.errors import AbsaBenchError, UsageError, WorkerLostError, explain
from absa_bench.execution.remote.host import Host
from absa_bench.execution.remote.worker import Handler, ping
from absa_bench.executors import Cluster, Worker

_TRIES = 3

log = logging.getLogger(__name__)


@dataclass
class _Errand:
    step: tuple[Any, ...]
    future: Future[Any] = field(default_factory=Future)
    tries: int = 0


class Crew:
    def __init__(self, cluster: Cluster, gpus: int, greeted: Callable[[Worker], Host]) -> None:
        self.gpus, self._cluster, self._greeted = gpus, cluster, greeted
        self._size = cluster.capacity(gpus)
        self._errands: SimpleQueue[_Errand | None] = SimpleQueue()
        self._workers: list[Worker] = []
        self._ready: set[Host] = set()
        self._lock, self._closed = Lock(), False
        self._threads = self._unfit = 0

    def submit(self, steps: list[tuple[Any, ...]]) -> list[Future[Any]]:
        errands = [*map(_Errand, steps)]
        for errand in errands:
            self._errands.put(errand)
        while self._threads < min(self._size, len(errands)):
            self._threads += 1
            Thread(target=self._drive, daemon=True).start()
        return [errand.future for errand in errands]

    @property
    def is_waiting(self) -> bool:
        """Whether no worker is up."""
        return not self._ready

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for _ in range(self._threads):
            self._errands.put(None)
        for worker in self._workers:
            worker.stop()

    def _drive(self) -> None:
        """A thread takes work only once its worker is up, so that one kept waiting holds nothing up."""
        while not self._closed:
            try:
                worker, host = self._start()
            except Exception as error:
                self._give_up(error)
                return
            self._ready.add(host)
            self._work(host)
            self._ready.discard(host)
            worker.stop()

    def _start(self) -> tuple[Worker, Host]:
        for tries in range(1, _TRIES + 1):
            with self._lock:
                if self._closed:
                    break
                self._workers.append(worker := self._cluster.start(Handler, self.gpus))
            try:
                return worker, self._greeted(worker)
            except Exception as error:
                worker.stop()
                if tries == _TRIES or not isinstance(error, WorkerLostError):
                    raise
        raise WorkerLostError("the run has ended")

    def _work(self, host: Host) -> None:
        """Until the worker dies, or the crew is closed."""
        while (errand := self._errands.get()) and not self._closed:
            try:
                host.run(errand.step[0], [], ping)
            except WorkerLostError:  # It died while idle, which is not this step's doing.
                self._errands.put(errand)
                return
            if not (errand.tries or errand.future.set_running_or_notify_cancel()):
                continue
            errand.tries += 1
            try:
                errand.future.set_result(host.run(*errand.step))
            except WorkerLostError as error:
                if errand.tries == _TRIES or self._closed:
                    errand.future.set_exception(AbsaBenchError(f"{errand.tries} workers died on it: {error}"))
                else:
                    log.warning("a worker died, and its step will run again: %s", error)
                    self._errands.put(errand)
                return
            except Exception as error:
                errand.future.set_exception(error)

    def _give_up(self, error: Exception) -> None:
        """The others carry on. If there are none, every step fails for this reason."""
        with self._lock:
            self._unfit += 1
            last = self._unfit == self._threads
        if self._closed:
            return
        if not last:
            log.warning("a worker cannot start: %s", explain(error))
            return
        self._size = self._threads
        while errand := self._errands.get():
            if errand.tries or errand.future.set_running_or_notify_cancel():
                errand.future.set_exception(UsageError(f"no worker can start: {explain(error)}"))
