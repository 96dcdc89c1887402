"""Write files whole or not at all."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from absa_bench.errors import StorageError


def cannot_write(path: Path, cause: object) -> StorageError:
    return StorageError(
        f"cannot write to {path}: {cause}. Finished work is kept: free some space or choose another folder,"
        " and run again"
    )


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error.strerror) from error


def encoded(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Replace the files, in order, once all of them are on disk."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}") for path in contents}
    try:
        for path, draft in drafts.items():
            with writing_to(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(encoded(contents[path]))
        for path, draft in drafts.items():
            with writing_to(path):
                draft.replace(path)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()


def files_in(folder: Path) -> dict[str, Path]:
    """By their paths from it."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def names_a_file(option: str) -> bool:
    """Or a folder. No option is the root, and a prompt's separator may be "/"."""
    return (path := Path(option)).is_absolute() and bool(path.name) and path.exists()


def is_taken(folder: Path) -> bool:
    """By anything but an empty folder."""
    return folder.exists() and not (folder.is_dir() and not any(folder.iterdir()))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
