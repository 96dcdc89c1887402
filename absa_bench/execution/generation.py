"""Ask LLMs through the store: each distinct request is answered once, and saved as its reply arrives."""

import gc
from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain

from absa_bench.components import LLM, Engine
from absa_bench.errors import AbsaBenchError, StorageError, UnavailableError, explain
from absa_bench.examples import Reply, Request
from absa_bench.execution.progress import Progress
from absa_bench.execution.spending import Budget
from absa_bench.storage.keys import Keys
from absa_bench.storage.store import Store


class Generator:
    """Keeps one model loaded at a time, and remembers for the rest of the run what has failed."""

    def __init__(self, store: Store, keys: Keys, progress: Progress, budget: Budget) -> None:
        self._store, self._keys, self._progress, self.budget = store, keys, progress, budget
        self._loaded: dict[str, Engine] = {}
        self._unavailable: dict[str, str] = {}
        self._failed: dict[str, str] = {}
        # Not stored: a server's context length is not part of the request, and may be raised.
        self._too_long: dict[str, Reply] = {}
        self.provisional = False
        """Set whenever such a reply is handed out, since what is made from it must not be stored either."""

    def generate(self, llm: LLM, requests: Sequence[Request]) -> list[Reply]:
        keys = [self._keys.reply(llm, request) for request in requests]
        if not any(key in self._failed for key in keys):
            self._answer(llm, dict(zip(keys, requests, strict=True)))
        if failures := [self._failed[key] for key in keys if key in self._failed]:
            raise AbsaBenchError(
                f"{llm.label}: {len(failures)} of {len(keys)} requests failed: {failures[0]}"
            )
        self.provisional |= any(key in self._too_long for key in keys) and bool(llm.wire_request(requests[0]))
        stored = self._store.get("replies", keys)
        return [self._too_long.get(key) or Reply(**stored[key]) for key in keys]

    def prefetch(self, llm: LLM, requests: Sequence[Request]) -> None:
        """Answer many cells' requests at once. A failure is met again by the cells it belongs to."""
        try:
            self._answer(llm, {self._keys.reply(llm, request): request for request in requests})
        except StorageError:
            raise
        except Exception:
            return

    def unanswered(self, llm: LLM, requests: Sequence[Request]) -> list[Request]:
        return list(self._missing({self._keys.reply(llm, request): request for request in requests}).values())

    def unload(self) -> None:
        if self._loaded:
            self._loaded.clear()
            gc.collect()

    def _answer(self, llm: LLM, requests: dict[str, Request]) -> None:
        if not llm.scores and any(request.target is not None for request in requests.values()):
            raise AbsaBenchError(f"{llm.label} cannot give log-likelihoods; use a local model for scoring")
        if not llm.takes_pictures and any(request.picture for request in requests.values()):
            raise AbsaBenchError(f"{llm.label} cannot be shown images; use a vision model")
        while missing := self._missing(requests):
            with self._store.claim(missing) as own:
                if pending := self._missing({key: missing[key] for key in missing if key in own}):
                    self._ask_if_available(llm, {request: key for key, request in pending.items()})

    def _ask_if_available(self, llm: LLM, pending: dict[Request, str]) -> None:
        if (model := self._keys.component(llm)) in self._unavailable:
            raise UnavailableError(self._unavailable[model])
        try:
            self._ask(llm, pending)
        except UnavailableError as error:
            self._unavailable[model] = str(error)
            raise

    def _ask(self, llm: LLM, pending: dict[Request, str]) -> None:
        engine = self._engine(llm)
        instalments = self.budget.instalments(llm, list(pending))
        with self._progress.bar(f"asking {llm.label}", len(pending)) as advance:
            for request, reply in chain.from_iterable(map(engine.generate, instalments)):
                key = pending.pop(request)
                self.budget.charge(llm, request, reply)
                if isinstance(reply, Exception):
                    self._failed[key] = explain(reply)
                elif reply.too_long:
                    self._too_long[key] = reply
                else:
                    self._store.put("replies", key, asdict(reply))
                advance()
        if pending:
            raise AbsaBenchError(f"{llm.label} left {len(pending)} requests unanswered")

    def _missing(self, requests: dict[str, Request]) -> dict[str, Request]:
        known = self._store.holds("replies", requests).union(self._failed, self._too_long)
        return {key: request for key, request in requests.items() if key not in known}

    def _engine(self, llm: LLM) -> Engine:
        key = self._keys.component(llm)
        if key not in self._loaded:
            self.unload()
            try:
                self._loaded[key] = llm.load()
            except Exception as error:
                raise UnavailableError(f"cannot load {llm.label}: {explain(error)}") from error
        return self._loaded[key]
