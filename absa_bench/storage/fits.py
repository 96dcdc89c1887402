"""A folder of fitted state. Its manifest is written last, so that a killed fit leaves nothing that counts."""

import errno
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from absa_bench.storage.files import cannot_write, files_in, writing_to

MANIFEST = ".absa-bench.json"
_NO_SPACE = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}

Fitting = Callable[[Path, Path], Any]
"""Fills the first folder and returns its details. The second is for its progress, kept until it succeeds."""


def whole(folder: Path) -> tuple[Path, Any] | None:
    """The folder and its details, if its manifest and every file that it lists are intact."""
    with suppress(FileNotFoundError, ValueError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if all((folder / name).stat().st_size == size for name, size in manifest["files"].items()):
            return folder, manifest["details"]
    return None


def fill(folder: Path, fit: Fitting) -> tuple[Path, Any]:
    progress = folder.with_suffix(".resume")
    empty(folder)
    with writing_to(folder):
        progress.mkdir(exist_ok=True)
    try:
        details = seal(folder, fit(folder, progress))
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            progress.rmdir()  # If it is empty.
        if isinstance(error, OSError) and error.errno in _NO_SPACE:
            raise cannot_write(folder.parent, error.strerror) from error
        raise
    shutil.rmtree(progress, ignore_errors=True)
    return folder, details


def empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with writing_to(folder):
        folder.mkdir(parents=True)


def seal(folder: Path, details: Any) -> Any:
    """Make it count. The details come back as a later reader will find them."""
    files = files_in(folder)
    manifest = json.dumps(
        {"details": details, "files": {name: path.stat().st_size for name, path in files.items()}}
    )
    with writing_to(folder):
        for path in files.values():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        (folder / MANIFEST).write_bytes(manifest.encode())
    return json.loads(manifest)["details"]
