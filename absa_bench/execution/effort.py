"""How long a fit took, however its parts were shared and however often it was interrupted."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Self

from absa_bench.storage.files import files_in, write_files


class Effort:
    """Entered for each attempt at a fit. An interrupted one counts up to when it last saved its progress.

    A killed process records nothing, so a mark holds the seconds spent until the mark was written, and the
    times of the saved files give the rest.
    """

    def __init__(self, resume_folder: Path) -> None:
        self._progress, self._mark = resume_folder, resume_folder.with_suffix(".seconds")
        self._pausing = Lock()
        self.own = 0.0
        """Without the time spent waiting for parts."""
        self.parts: dict[str, float] = {}
        """What each part took by itself, by key, so that it counts once however it is shared."""

    def __enter__(self) -> Self:
        if saves := [file.stat().st_mtime for file in files_in(self._progress).values()]:
            with suppress(FileNotFoundError, ValueError):  # A power cut can leave the mark empty.
                self.own = float(self._mark.read_text()) + max(0, max(saves) - self._mark.stat().st_mtime)
        self._start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._stop()
        if not (error and files_in(self._progress)):
            self._mark.unlink(missing_ok=True)

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._pausing:  # A fit may ask for parts from several threads.
            self._stop()
            try:
                yield
            finally:
                self._start()

    def _start(self) -> None:
        write_files({self._mark: str(self.own)})
        self._started = time.perf_counter()

    def _stop(self) -> None:
        self.own += time.perf_counter() - self._started
