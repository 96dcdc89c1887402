"""Records in SQLite and fitted state in folders. Any number of processes may share one store."""

import errno
import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from absa_bench.errors import StorageError
from absa_bench.storage.files import cannot_write, writing_to

FORMAT = 1
DATABASE = "store.sqlite"
_MANIFEST = "fit.json"
_NO_SPACE = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}

log = logging.getLogger(__name__)


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        with writing_to(root):
            root.mkdir(parents=True, exist_ok=True)
        with self._database_errors():
            # The rollback journal, unlike WAL, is safe on the network drives that clusters have.
            self._db = sqlite3.connect(root / DATABASE, timeout=600, isolation_level=None)
            self._db.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL")
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise StorageError(f"the cache {root} has format {found}; upgrade absa-bench to use it")
            if not found:
                self._db.executescript(
                    "BEGIN IMMEDIATE;"
                    "CREATE TABLE IF NOT EXISTS records"
                    " (kind TEXT, key TEXT, value TEXT, PRIMARY KEY (kind, key));"
                    f"PRAGMA user_version = {FORMAT}; COMMIT"
                )

    def close(self) -> None:
        self._db.close()

    def get(self, kind: str, keys: Iterable[str]) -> dict[str, Any]:
        """The stored values of those keys that have one."""
        return {key: json.loads(value) for key, value in self._rows("key, value", kind, keys)}

    def holds(self, kind: str, keys: Iterable[str]) -> set[str]:
        return {key for (key,) in self._rows("key", kind, keys)}

    def put(self, kind: str, key: str, value: Any) -> None:
        """Store a value. The first one stored under a key stays, so that concurrent runs agree."""
        with self._database_errors():
            self._db.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", (kind, key, json.dumps(value)))

    def remember(self, kind: str, key: str, compute: Callable[[], Any]) -> Any:
        if not (found := self.get(kind, [key])):
            self.put(kind, key, compute())
            found = self.get(kind, [key])
        return found[key]

    def fitted(self, key: str, fit: Callable[[Path, Path], Any]) -> tuple[Path, Any]:
        """The folder that `fit` fills and the value it returns, made at most once.

        Its second argument is a folder for its progress, which is kept until it succeeds.
        """
        folder = self.root / "fitted" / key
        if (manifest := _whole(folder)) is None:
            with self.lock(key):
                manifest = _whole(folder) or _fill(folder, fit)
        return folder, manifest["details"]

    def is_fitted(self, key: str) -> bool:
        return _whole(self.root / "fitted" / key) is not None

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Wait for any other process that is doing the same work."""
        lock = FileLock(self.root / "locks" / key)
        with writing_to(self.root):
            try:
                lock.acquire(timeout=2)
            except Timeout:
                log.info("waiting for another run that is computing the same thing")
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def sizes(self) -> dict[str, tuple[int, int]]:
        """The number of records of each kind, and their bytes."""
        with self._database_errors():
            rows = self._db.execute("SELECT kind, count(*), sum(length(value)) FROM records GROUP BY kind")
            return {kind: (count, size) for kind, count, size in rows}

    def clear(self, kind: str) -> None:
        with self._database_errors():
            self._db.execute("DELETE FROM records WHERE kind = ?", (kind,))
            with suppress(sqlite3.OperationalError):  # Shrinking the file itself takes space.
                self._db.execute("VACUUM")

    def _rows(self, columns: str, kind: str, keys: Iterable[str]) -> Iterator[Any]:
        keys = iter(keys)
        with self._database_errors():
            while chunk := list(islice(keys, 900)):
                query = (
                    f"SELECT {columns} FROM records WHERE kind = ? AND key IN ({','.join('?' * len(chunk))})"
                )
                yield from self._db.execute(query, (kind, *chunk)).fetchall()

    @contextmanager
    def _database_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise cannot_write(self.root, error) from error
        except sqlite3.DatabaseError as error:
            raise StorageError(
                f"{self.root / DATABASE} is damaged ({error}); move it away and run again"
            ) from error


def _whole(folder: Path) -> dict[str, Any] | None:
    """The folder's manifest, if it and every file that it lists are intact."""
    with suppress(FileNotFoundError, ValueError):
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        if all((folder / name).stat().st_size == size for name, size in manifest["files"].items()):
            return manifest
    return None


def _fill(folder: Path, fit: Callable[[Path, Path], Any]) -> Any:
    """Fit into an empty folder. The manifest is written last, so a killed fit leaves nothing that counts."""
    shutil.rmtree(folder, ignore_errors=True)
    progress = folder.with_suffix(".resume")
    with writing_to(folder):
        folder.mkdir(parents=True)
        progress.mkdir(exist_ok=True)
    try:
        details = fit(folder, progress)
        files = [path for path in folder.rglob("*") if path.is_file()]
        for path in files:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
        manifest = json.dumps({"details": details, "files": sizes})
        (folder / _MANIFEST).write_bytes(manifest.encode())
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            progress.rmdir()  # If it is empty.
        if isinstance(error, OSError) and error.errno in _NO_SPACE:
            raise cannot_write(folder.parent, error.strerror) from error
        raise
    shutil.rmtree(progress, ignore_errors=True)
    return json.loads(manifest)
