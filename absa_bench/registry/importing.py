"""Import a plugin's code as it is on disk now, which is what its results will be stored under."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from pkgutil import resolve_name

from absa_bench.components import Component
from absa_bench.storage.sources import is_ours, package_files, plugin_files, top_of


def current(target: str) -> object:
    """What `module:Class` names. If its files were edited since this process imported it, anew."""
    if is_ours(target):
        return resolve_name(target)
    drop_stale_bytecode(top_of(target))
    found = resolve_name(target)
    if not (isinstance(found, type) and issubclass(found, Component)):
        return found
    files, tops = plugin_files(found), tops_of(found)
    stale = [drop_stale_bytecode(top) for top in tops]
    if any(stale) or any(path.stat().st_ctime > found.defined_at for path in files.values()):
        forget(tops)
        return resolve_name(target)
    return found


def tops_of(cls: type) -> set[str]:
    return {top_of(name.partition("/")[0]) for name in plugin_files(cls)}


def forget(tops: Iterable[str]) -> None:
    for top in tops:
        for name in [name for name in sys.modules if top_of(name) == top]:
            del sys.modules[name]
    invalidate_caches()


def drop_stale_bytecode(top: str) -> bool:
    """Python misses an edit that keeps a file's size and its time to the second."""
    dropped = False
    for source in package_files(top).values():
        with suppress(OSError):
            compiled = Path(cache_from_source(str(source)))
            if source.suffix == ".py" and compiled.stat().st_ctime_ns < source.stat().st_ctime_ns:
                compiled.unlink()
                dropped = True
    return dropped
