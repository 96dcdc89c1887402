"""Locks that keep processes from doing the same work. The system frees those of one that dies."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from uuid import uuid4

from filelock import FileLock, Timeout

from absa_bench.storage.files import writing_to

log = logging.getLogger(__name__)


@contextmanager
def locked(file: Path) -> Iterator[None]:
    lock = FileLock(file)
    with writing_to(file.parent):
        try:
            lock.acquire(timeout=2)
        except Timeout:
            if current_thread() is main_thread():
                log.info("waiting for another run that is computing the same thing")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(folder: Path, keys: Iterable[str]) -> Iterator[set[str]]:
    """Those of `keys` that no live process has claimed. If that is none, it first waits for one of them."""
    free, rivals, own = set(keys), [], folder / f"{uuid4().hex}.json"
    with ExitStack() as held:
        with locked(folder / "claiming"), writing_to(folder):
            for file in folder.glob("*.json"):
                if taken := free & _live_keys(file):
                    free -= taken
                    rivals.append(file)
            held.callback(_remove, own)
            held.enter_context(locked(own.with_suffix(".lock")))
            own.write_text(json.dumps(list(free)))
        if rivals and not free:
            with locked(rivals[0].with_suffix(".lock")):
                _remove(rivals[0])
        yield free


def _live_keys(claim: Path) -> set[str]:
    with suppress(FileNotFoundError, ValueError):  # Its owner has finished, or has met a full disk.
        try:
            with FileLock(claim.with_suffix(".lock"), timeout=0):
                _remove(claim)
        except Timeout:
            return set(json.loads(claim.read_bytes()))
    return set()


def _remove(claim: Path) -> None:
    for file in (claim, claim.with_suffix(".lock")):
        with suppress(OSError):
            file.unlink()
