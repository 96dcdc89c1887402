"""The caller's end of one worker: it sends a step, and serves the worker's callbacks until the step ends."""

import pickle
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Lock
from typing import Any

from absa_bench.components import LLM, Component, Details
from absa_bench.errors import AbsaBenchError
from absa_bench.examples import Reply, Request
from absa_bench.execution.remote.messages import (
    CHUNK_BYTES,
    Callback,
    Failure,
    dumps,
    listing,
    loads,
    unwrapped,
)
from absa_bench.execution.services import Services
from absa_bench.executors import Worker
from absa_bench.storage import fits
from absa_bench.storage.files import names_a_file, writing_to


class Host:
    def __init__(self, worker: Worker, services: Services, asking: Lock) -> None:
        self._worker, self._services, self._asking = worker, services, asking
        self._offered: set[str] = set()
        self._entered: dict[int, tuple[ExitStack, Any]] = {}

    def run(self, *step: Any) -> Any:
        """Whatever the worker has locked is freed afterwards, even if it has died."""
        message: Any = step
        try:
            while isinstance(answer := self._exchange(message), Callback):
                try:
                    message = getattr(self, answer.method)(*answer.arguments)
                except Exception as error:
                    message = Failure.of(error)
        finally:
            for token in list(self._entered):
                self.leave(token)
        return unwrapped(answer)

    def _exchange(self, message: Any) -> Any:
        return loads(self._worker.call(dumps(message, self._reference)), pickle.loads)

    def _reference(self, value: Any) -> bytes | None:
        """A path, or a string that a component names a file by, goes with what is there."""
        if isinstance(value, Component):
            self._offered |= {str(each) for _, each in value if isinstance(each, str) and names_a_file(each)}
        elif isinstance(value, Path) and value.is_absolute():
            self._offered.add(str(value))
            return pickle.dumps((value, listing(value)))
        elif isinstance(value, str) and value in self._offered:
            return pickle.dumps((str(value), listing(Path(value))))
        return None

    # The callbacks.

    def read(self, path: str, name: str, offset: int) -> bytes:
        if path not in self._offered or ".." in Path(name).parts or Path(name).is_absolute():
            raise AbsaBenchError(f"{path} is not part of this run")
        with Path(path, name).open("rb") as file:
            file.seek(offset)
            return file.read(CHUNK_BYTES)

    def store(self, method: str, *arguments: Any) -> Any:
        return getattr(self._services.store, method)(*arguments)

    def begin_fit(self, key: str) -> None:
        fits.empty(self._services.store.fit_folder(key))

    def add_to_fit(self, key: str, name: str, chunk: bytes) -> None:
        with writing_to(path := self._services.store.fit_folder(key) / name):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(chunk)

    def end_fit(self, key: str, details: Any) -> None:
        fits.seal(self._services.store.fit_folder(key), details)

    def facts(self, llm: LLM) -> Details:
        return self._services.keys.facts(llm)

    def generate(self, llm: LLM, requests: Sequence[Request]) -> tuple[list[Reply], bool]:
        with self._asking:
            (generator := self._services.generator).provisional = False
            return generator.generate(llm, requests), generator.provisional

    def enter(self, token: int, service: str, method: str, *arguments: Any) -> Any:
        """Enter a lock, a claim or a progress bar."""
        manager = getattr(getattr(self._services, service), method)(*arguments)
        self._entered[token] = (stack := ExitStack()), (value := stack.enter_context(manager))
        return None if callable(value) else value

    def advance(self, token: int, steps: int) -> None:
        if token in self._entered:
            self._entered[token][1](steps)

    def leave(self, token: int) -> None:
        if token in self._entered:
            self._entered.pop(token)[0].close()
