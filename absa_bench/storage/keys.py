"""Keys for the store: hashes of options, facts, data and source code."""

import hashlib
import json
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from absa_bench.components import LLM, Component, Details
from absa_bench.examples import Request
from absa_bench.storage.sources import code_digest, is_ours


def digest(*parts: Any) -> str:
    """A hash of JSON-like data that is the same in every process."""
    return hashlib.sha256(_as_json(parts).encode()).hexdigest()[:32]


class Once[T]:
    """Remembers what each computation gave, or the error that it raised."""

    def __init__(self) -> None:
        self._outcomes: dict[Hashable, T | Exception] = {}

    def __call__(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._outcomes:
            try:
                self._outcomes[key] = compute()
            except Exception as error:
                self._outcomes[key] = error
        if isinstance(outcome := self._outcomes[key], Exception):
            raise outcome.with_traceback(None)
        return outcome


class Keys:
    """The keys of one run, in which each component's facts are found out once.

    On a worker, `origins` gives the caller's path for each file that was copied from it.
    """

    def __init__(
        self,
        find_facts: Callable[[Component], Details] = lambda component: component.facts(),
        origins: Mapping[str, str] | None = None,
    ) -> None:
        self.find_facts, self._origins = find_facts, origins
        self._facts: Once[Details] = Once()
        self._keys: dict[int, tuple[Component, str]] = {}  # Holding the component keeps its id its own.

    def facts(self, component: Component) -> Details:
        return self._facts(repr(component), lambda: self.find_facts(component))

    def component(self, component: Component) -> str:
        if id(component) not in self._keys:
            cls = type(component)
            options = {
                option: self.component(value) if isinstance(value, Component) else value
                for option, value in component
                if option not in {*Component.model_fields, *cls.harmless}
            }
            options = json.loads(_as_json(options))
            if origins := self._origins:
                options = with_strings(options, lambda text: origins.get(text, text))
            key = digest(cls.__qualname__, code_digest(cls), options, self.facts(component))
            self._keys[id(component)] = component, key
        return self._keys[id(component)][1]

    def reply(self, llm: LLM, request: Request) -> str:
        seed = request.seed if llm.samples and request.target is None else None
        if (wire := llm.wire_request(request)) is not None:
            return digest(wire, seed, *[] if is_ours(type(llm).__module__) else [code_digest(type(llm))])
        return digest(
            self.component(llm), request.prompt, request.stop, request.target, request.picture, seed
        )


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of JSON data, with each string among its values changed."""
    if isinstance(value, dict):
        return {key: with_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [with_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=_jsonable)


def _jsonable(value: Any) -> Any:
    return sorted(value, key=digest) if isinstance(value, set | frozenset) else to_jsonable_python(value)
