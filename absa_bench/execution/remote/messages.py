"""What passes between the caller and a worker. Files that a message names travel on demand."""

import io
import pickle
from collections.abc import Callable
from pathlib import Path
from traceback import format_exception
from typing import Any, NamedTuple

from absa_bench import errors
from absa_bench.components import LLM, Component
from absa_bench.specs.source import Written
from absa_bench.storage.files import files_in

CHUNK_BYTES = 2**24

Listing = dict[str, tuple[int, int]]
"""The size and time of each file of a folder, or under "." of a file itself."""


class Callback(NamedTuple):
    """A worker's request, in the middle of a step, to a method of its `Host`."""

    method: str
    arguments: tuple[Any, ...]


class Failure(NamedTuple):
    kind: str
    message: str
    traceback: str

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        kind = next((each for each in type(error).__mro__ if each.__module__ == errors.__name__), None)
        return cls(
            (kind or errors.AbsaBenchError).__name__, errors.explain(error), "".join(format_exception(error))
        )


def unwrapped(result: Any) -> Any:
    if isinstance(result, Failure):
        error = getattr(errors, result.kind)(result.message)
        error.add_note(result.traceback)
        raise error
    return result


def is_hosted(component: Component) -> bool:
    """Such a model is asked by the caller alone, who has the key and keeps the spending cap."""
    return isinstance(component, LLM) and component.tariff is not None


def listing(path: Path) -> Listing | None:
    try:
        stats = {
            name: file.stat() for name, file in (files_in(path) if path.is_dir() else {".": path}).items()
        }
    except OSError:
        return None
    return {
        name: (stat.st_size, stat.st_mtime_ns)
        for name, stat in stats.items()
        if not name.startswith((".git/", ".cache/"))
    }


def dumps(message: Any, reference: Callable[[Any], Any]) -> bytes:
    """`reference` gives what stands for a value, or None to send the value itself."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> Any:
            return reference(value)

        def reducer_override(self, value: Any) -> Any:
            return (str, (str(value),)) if isinstance(value, Written) else NotImplemented

    Pickler(file := io.BytesIO()).dump(message)
    return file.getvalue()


def loads(content: bytes, resolve: Callable[[Any], Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, reference: Any) -> Any:
            return resolve(reference)

    return Unpickler(io.BytesIO(content)).load()
