"""The cache folder as users see it: where it is, what it holds, and emptying it."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from absa_bench.errors import UsageError, unknown
from absa_bench.storage.keys import digest
from absa_bench.storage.store import Store

RECORDS = ("replies", "selections", "predictions", "facts")
FOLDERS = ("fitted", "features", "fetched", "shipped")
_MADE_FROM = {
    "replies": ["predictions"],
    "selections": ["predictions"],
    "fitted": ["selections", "predictions"],
}


@dataclass(frozen=True)
class Usage:
    entries: int
    bytes: int


@dataclass(frozen=True)
class CacheInfo:
    folder: Path
    kinds: dict[str, Usage]


def cache_folder() -> Path:
    """`ABSA_BENCH_CACHE`, or the platform's cache folder. Plugins download into its `fetched`."""
    return Path(os.environ.get("ABSA_BENCH_CACHE") or user_cache_path("absa-bench")).expanduser().absolute()


def cache_info() -> CacheInfo:
    with closing(Store(cache_folder())) as store:
        sizes = store.sizes()
    kinds = {kind: Usage(*sizes.get(kind, (0, 0))) for kind in RECORDS}
    for kind in FOLDERS:
        folder = store.root / kind
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        kinds[kind] = Usage(len(list(folder.glob("*"))), size)
    return CacheInfo(store.root, kinds)


def cache_clear(kinds: Iterable[str]) -> None:
    """Delete the named kinds of stored work, or `"all"`, and the predictions made from them."""
    chosen = {kinds} if isinstance(kinds, str) else set(kinds)
    valid = {*RECORDS, *FOLDERS, "all"}
    if invalid := chosen - valid:
        raise UsageError(unknown("kind", min(invalid), valid))
    chosen |= {derived for kind in chosen for derived in _MADE_FROM.get(kind, ())}
    with closing(Store(cache_folder())) as store:
        for kind in valid - {"all"} if "all" in chosen else chosen:
            if kind in RECORDS:
                store.clear(kind)
            else:
                shutil.rmtree(store.root / kind, ignore_errors=True)


def remember(about: object, find_out: Callable[[], Any]) -> Any:
    """A small JSON fact that is slow to find out, such as a file's hash. `about` is all it depends on."""
    with closing(Store(cache_folder())) as store:
        return store.remember("facts", digest(about), find_out)
