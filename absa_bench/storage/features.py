"""Image features, a file for each picture, so that any run can use them and none holds them all in memory."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from absa_bench.examples import Picture
from absa_bench.storage.files import write_files


class Features(Sequence[NDArray[Any]]):
    def __init__(self, folder: Path, pictures: Sequence[Picture]) -> None:
        self._folder, self._pictures = folder, pictures

    def missing(self) -> list[Picture]:
        files = {self._file(picture): picture for picture in self._pictures}
        return [picture for file, picture in files.items() if not _is_whole(file)]

    def put(self, picture: Picture, vectors: NDArray[Any]) -> None:
        np.save(content := io.BytesIO(), vectors, allow_pickle=False)
        write_files({self._file(picture): content.getvalue()})

    def __len__(self) -> int:
        return len(self._pictures)

    @overload
    def __getitem__(self, index: int) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> Features: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Features(self._folder, self._pictures[index])
        return np.load(self._file(self._pictures[index]), allow_pickle=False)

    def _file(self, picture: Picture) -> Path:
        return self._folder / f"{picture.sha256 or 'blank'}.npy"


def _is_whole(file: Path) -> bool:
    try:
        np.load(file, mmap_mode="r", allow_pickle=False)
    except OSError, ValueError, EOFError:
        return False
    return True
