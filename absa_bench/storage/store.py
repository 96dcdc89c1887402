"""Records in SQLite and fitted state in folders. Any number of processes may share one store."""

import json
import logging
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from threading import RLock
from typing import Any

from absa_bench.errors import StorageError
from absa_bench.storage import fits
from absa_bench.storage.files import cannot_write, writing_to
from absa_bench.storage.locks import claimed, locked

FORMAT = 1
DATABASE = "store.sqlite"
_CORRUPT = "SQLITE_CORRUPT"

log = logging.getLogger(__name__)


class Store:
    def __init__(self, root: Path) -> None:
        self.root, self._in_use = root, RLock()
        with writing_to(root):
            root.mkdir(parents=True, exist_ok=True)
        with self._database_errors():
            try:
                self._db = _connect(root / DATABASE)
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorname", _CORRUPT) != _CORRUPT:
                    raise
                with self.lock(DATABASE), writing_to(root):
                    self._db = _salvaged(root / DATABASE)

    def close(self) -> None:
        with self._in_use:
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

    def fitted(self, key: str, fit: fits.Fitting) -> tuple[Path, Any]:
        """The folder that `fit` fills and the value it returns, made at most once."""
        if found := self.find_fit(key):
            return found
        with self.lock(key):
            return self.find_fit(key) or self.make_fit(key, fit)

    def fit_folder(self, key: str) -> Path:
        return self.root / "fitted" / key

    def find_fit(self, key: str) -> tuple[Path, Any] | None:
        return fits.whole(self.fit_folder(key))

    def make_fit(self, key: str, fit: fits.Fitting) -> tuple[Path, Any]:
        return fits.fill(self.fit_folder(key), fit)

    def lock(self, key: str) -> AbstractContextManager[None]:
        """Wait for any other process that is doing the same work."""
        return locked(self.root / "locks" / key)

    def claim(self, keys: Iterable[str]) -> AbstractContextManager[set[str]]:
        """Those of the keys that no other process is working on."""
        return claimed(self.root / "locks" / "claims", keys)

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
            with self._in_use:
                yield
        except sqlite3.OperationalError as error:
            raise cannot_write(self.root, error) from error
        except sqlite3.DatabaseError as error:
            raise StorageError(
                f"{self.root / DATABASE} is damaged ({error}); move it away and run again"
            ) from error


def _connect(file: Path) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=600, isolation_level=None, check_same_thread=False)
    # The rollback journal, unlike WAL, is safe on the network drives that clusters have.
    db.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL")
    db.execute("BEGIN")
    facts = ("user_version", "page_count", "page_size")
    found, pages, page = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in facts)
    whole = file.stat().st_size >= pages * page
    db.execute("COMMIT")
    if not whole:  # SQLite would read what its last page lacks as zeros.
        raise sqlite3.DatabaseError("it is cut short")
    if found > FORMAT:
        raise StorageError(f"the cache {file.parent} has format {found}; upgrade absa-bench to use it")
    if not found:
        db.executescript(
            "BEGIN IMMEDIATE;"
            "CREATE TABLE IF NOT EXISTS records (kind TEXT, key TEXT, value TEXT, PRIMARY KEY (kind, key));"
            f"PRAGMA user_version = {FORMAT}; COMMIT"
        )
    return db


def _salvaged(file: Path) -> sqlite3.Connection:
    """Replace a database that was cut short with the records before the cut."""
    with suppress(sqlite3.DatabaseError):
        return _connect(file)  # Another process came first.
    damaged, draft, kept = file.with_suffix(".damaged"), file.with_suffix(".draft"), 0
    shutil.copyfile(file, damaged)
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(damaged)) as old, closing(_connect(draft)) as new:
        old.execute("PRAGMA writable_schema = ON")  # Without it, SQLite reads nothing of such a file.
        new.execute("BEGIN")
        with suppress(sqlite3.DatabaseError):
            for record in old.execute("SELECT kind, key, value FROM records"):
                with suppress(ValueError, TypeError):
                    json.loads(record[2])
                    kept += new.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", record).rowcount
        new.execute("COMMIT")
    draft.replace(file)
    log.warning("%s was cut short; %d records are saved, and the old file is %s", file, kept, damaged.name)
    return _connect(file)
