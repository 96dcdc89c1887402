"""Import a plugin's code as it is on disk now, which is what its results will be stored under."""

import sys
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from pkgutil import resolve_name

from absa_bench.storage.sources import is_ours, package_files, plugin_files, top_of

_Files = dict[str, Path]

_imported_as: dict[str, dict[Path, int]] = {}
"""For each plugin, when its files had last changed as it was imported."""


def current(target: str) -> object:
    """What `module` or `module:Class` names. If its files were edited since they were imported, anew."""
    if is_ours(target):
        return resolve_name(target)
    imported, own = set(map(top_of, sys.modules)), plugin_files(top := top_of(target))
    if _edited(top, own, imported):
        _forget(own)
    if not isinstance(found := resolve_name(target), type):
        return found
    # Its base classes may be in packages that only importing shows.
    bases = {name: path for name, path in plugin_files(found).items() if name not in own}
    if bases and _edited(target, bases, imported):
        _forget(own | bases)
        return resolve_name(target)
    return found


def _edited(plugin: str, files: _Files, imported: set[str]) -> bool:
    """Since this was last asked. What others imported first is suspect if it is newer than this process."""
    import psutil

    earlier = _imported_as.get(plugin)
    now = _imported_as[plugin] = {path: path.stat().st_ctime_ns for path in files.values()}
    for top in _tops(files):
        drop_stale_bytecode(top)
    began = 1e9 * (psutil.Process().create_time() - 1)
    newer = {name: path for name, path in files.items() if now[path] > began}
    return bool(_tops(newer) & imported) if earlier is None else now != earlier


def _forget(files: _Files) -> None:
    tops = _tops(files)
    for module in [module for module in sys.modules if top_of(module) in tops]:
        del sys.modules[module]
    invalidate_caches()


def _tops(files: _Files) -> set[str]:
    return {top_of(name.partition("/")[0]) for name in files}


def drop_stale_bytecode(top: str) -> None:
    """Python misses an edit that keeps a file's size and its time to the second."""
    for source in package_files(top).values():
        with suppress(OSError):
            compiled = Path(cache_from_source(str(source)))
            if source.suffix == ".py" and compiled.stat().st_ctime_ns < source.stat().st_ctime_ns:
                compiled.unlink()
