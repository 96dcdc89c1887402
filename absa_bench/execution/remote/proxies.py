"""A worker's services: the caller's store, progress bars and hosted models, reached by callbacks."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from absa_bench.components import LLM, Component, Details
from absa_bench.examples import Reply, Request
from absa_bench.execution.generation import Generator
from absa_bench.execution.progress import Progress
from absa_bench.execution.remote.messages import CHUNK_BYTES, is_hosted
from absa_bench.execution.services import Services
from absa_bench.execution.spending import Budget
from absa_bench.storage import fits
from absa_bench.storage.cache import cache_folder
from absa_bench.storage.files import files_in
from absa_bench.storage.keys import Keys
from absa_bench.storage.store import Store

_SECONDS_BETWEEN_ADVANCES = 0.5


class _Caller:
    def __init__(self, call: Callable[..., Any]) -> None:
        self.call, self.tokens = call, count()

    @contextmanager
    def entered(self, service: str, method: str, *arguments: Any, token: int | None = None) -> Iterator[Any]:
        token = next(self.tokens) if token is None else token
        value = self.call("enter", token, service, method, *arguments)
        try:
            yield value
        except Exception:
            self.call("leave", token)
            raise
        # Not for an abandoned iterator, which may be collected at any moment. The step's end frees that.
        self.call("leave", token)


def worker_services(call: Callable[..., Any], origins: Mapping[str, str]) -> Services:
    def facts(component: Component) -> Details:
        return call("facts", component) if is_hosted(component) else component.facts()

    caller, keys = _Caller(call), Keys(facts, origins)
    store, progress = _Store(caller), _Progress(caller)
    return Services(store, keys, progress, _Generator(caller, store, keys, progress))


class _Store(Store):
    """Its `root` is this machine's cache, where image features and unfinished fits stay."""

    def __init__(self, caller: _Caller) -> None:
        self.root, self._caller, self._call = cache_folder(), caller, caller.call

    def get(self, kind: str, keys: Iterable[str]) -> dict[str, Any]:
        return dict(self._call("store", "get", kind, list(keys)))

    def holds(self, kind: str, keys: Iterable[str]) -> set[str]:
        return set(self._call("store", "holds", kind, list(keys)))

    def put(self, kind: str, key: str, value: Any) -> None:
        self._call("store", "put", kind, key, value)

    def lock(self, key: str) -> AbstractContextManager[None]:
        return self._caller.entered("store", "lock", key)

    def claim(self, keys: Iterable[str]) -> AbstractContextManager[set[str]]:
        return self._caller.entered("store", "claim", list(keys))

    def find_fit(self, key: str) -> tuple[Path, Any] | None:
        found: tuple[Path, Any] | None = self._call("store", "find_fit", key)
        return found

    def make_fit(self, key: str, fit: fits.Fitting) -> tuple[Path, Any]:
        with Store.lock(self, name := f"{key}-fitting"):
            folder, details = fits.whole(draft := self.root / "shipped" / name) or fits.fill(draft, fit)
            self._call("begin_fit", key)
            for name, path in (each for each in files_in(folder).items() if each[0] != fits.MANIFEST):
                with path.open("rb") as file:
                    for _ in range(path.stat().st_size // CHUNK_BYTES + 1):
                        self._call("add_to_fit", key, name, file.read(CHUNK_BYTES))
            self._call("end_fit", key, details)
            shutil.rmtree(folder)
        found = self.find_fit(key)
        assert found
        return found


class _Progress(Progress):
    def __init__(self, caller: _Caller) -> None:
        super().__init__(shown=False)
        self._caller = caller

    @contextmanager
    def bar(self, description: str, total: int) -> Iterator[Callable[..., None]]:
        token, unsent, sent_at = next(self._caller.tokens), 0, time.monotonic()

        def advance(steps: int = 1) -> None:
            nonlocal unsent, sent_at
            unsent += steps
            if time.monotonic() - sent_at > _SECONDS_BETWEEN_ADVANCES:
                self._caller.call("advance", token, unsent)
                unsent, sent_at = 0, time.monotonic()

        with self._caller.entered("progress", "bar", description, total, token=token):
            yield advance


class _Generator(Generator):
    def __init__(self, caller: _Caller, store: Store, keys: Keys, progress: Progress) -> None:
        super().__init__(store, keys, progress, Budget(None))
        self._caller = caller

    def generate(self, llm: LLM, requests: Sequence[Request]) -> list[Reply]:
        if not is_hosted(llm):
            return super().generate(llm, requests)
        replies, provisional = self._caller.call("generate", llm, list(requests))
        self.provisional |= provisional
        return list(replies)
