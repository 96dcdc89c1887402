"""The worker's end: it runs one step at a time, on a thread that can stop to wait for the caller."""

import pickle
import platform
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from queue import SimpleQueue
from threading import RLock, Thread
from typing import Any, cast

from absa_bench.components import Component
from absa_bench.errors import UsageError
from absa_bench.execution.remote.messages import Callback, Failure, Listing, dumps, listing, loads, unwrapped
from absa_bench.execution.remote.proxies import worker_services
from absa_bench.execution.services import Services
from absa_bench.storage.cache import cache_folder
from absa_bench.storage.files import write_files, writing_to
from absa_bench.storage.keys import digest
from absa_bench.storage.locks import locked
from absa_bench.storage.sources import source_digest


class Handler:
    def __init__(self) -> None:
        self._inbox: SimpleQueue[bytes] = SimpleQueue()
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._origins: dict[str, str] = {}
        self._services = worker_services(self._call_back, self._origins)
        self._round, self._calling = 0, RLock()
        Thread(target=self._serve, daemon=True).start()

    def __call__(self, message: bytes) -> bytes:
        self._inbox.put(message)
        return self._outbox.get()

    def _serve(self) -> None:
        while True:
            content = self._inbox.get()
            try:
                answer = dumps(self._step(*loads(content, self._fetched)), self._origin)
            except BaseException as error:
                answer = pickle.dumps(Failure.of(error))
            with self._calling:
                self._outbox.put(answer)

    def _step(
        self, round: int, expected: list[tuple[Component, str]], step: Callable[..., Any], *arguments: Any
    ) -> Any:
        if round != self._round:
            self._round = round
            self._services.release()
        for part, key in expected:
            if self._services.keys.component(part) != key:
                raise UsageError(
                    f"{part.label} is not the same on the worker {platform.node()} as elsewhere. All need the"
                    " same plugin code, libraries, models and kind of device;"
                    f" it has {self._services.keys.facts(part)}"
                )
        return step(self._services, *arguments)

    def _call_back(self, method: str, *arguments: Any) -> Any:
        with self._calling:  # A component may have threads of its own.
            self._outbox.put(dumps(Callback(method, arguments), self._origin))
            return unwrapped(loads(self._inbox.get(), self._fetched))

    def _origin(self, value: Any) -> bytes | None:
        if isinstance(value, str | Path) and (origin := self._origins.get(str(value))):
            return pickle.dumps(Path(origin) if isinstance(value, Path) else origin)
        return None

    def _fetched(self, reference: bytes) -> str | Path:
        """The caller's own path if this machine has the same files there, or else a copy."""
        path, files = cast(tuple[str | Path, Listing | None], pickle.loads(reference))
        if files is None or listing(Path(path)) == files:
            return path
        copy = cache_folder() / "shipped" / digest(str(path), files) / Path(path).name
        if str(copy) not in self._origins:
            with locked(cache_folder() / "locks" / copy.parent.name), writing_to(copy):
                self._download(str(path), files, copy)
            self._origins[str(copy)] = str(path)
        return copy if isinstance(path, Path) else str(copy)

    def _download(self, path: str, files: Listing, copy: Path) -> None:
        """It goes on from wherever an earlier one stopped."""
        for name, (size, _) in files.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            with (copy / name).open("ab") as file:
                while file.tell() < size:
                    if not file.write(self._call_back("read", path, name, file.tell())):
                        raise UsageError(f"{path} changed during the run")


def greet(services: Services, code: str, plugins: Mapping[str, bytes]) -> None:
    """Make sure that the harness is the caller's, and take its local plugins."""
    if code != harness_digest():
        raise UsageError(f"the worker {platform.node()} has another version of absa-bench; install the same")
    folder = cache_folder() / "shipped" / digest({name: content.hex() for name, content in plugins.items()})
    write_files({folder / name: content for name, content in plugins.items()})
    sys.path.insert(0, str(folder))


def ping(services: Services) -> None:
    pass


def harness_digest() -> str:
    return source_digest("absa_bench.execution.runner")
