"""The cells of an xlsx workbook, a row at a time."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from zipfile import ZipFile

from absa_bench.datafiles.file import DataFile
from absa_bench.errors import UsageError, unknown

MAX_UNPACKED_BYTES = 1_000_000_000


def sheet_names(file: DataFile) -> list[str]:
    """The sheet that the options name, or else all the visible ones."""
    with _opened(file) as book:
        if (chosen := file.options.sheet) is None:
            return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if chosen not in book.sheetnames:
            raise UsageError(f"{file.path}: {unknown('sheet', chosen, book.sheetnames)}")
        return [chosen]


def sheet_rows(file: DataFile, name: str) -> Iterator[list[Any]]:
    with _opened(file) as book:
        book[name].reset_dimensions()  # Some programs record them wrongly.
        for row in book[name].rows:
            yield [_shown(cell) for cell in row]


def _shown(cell: Any) -> Any:
    """An id that is a number shown with leading zeros keeps them."""
    from openpyxl.utils.escape import unescape

    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    if isinstance(cell.value, str):
        return unescape(cell.value).replace("\r\n", "\n")
    return "" if cell.value is None else cell.value


@contextmanager
def _opened(file: DataFile) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with file.path.open("rb") as stream:
            if sum(part.file_size for part in ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
                raise UsageError(
                    f"{file.path} unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB"
                )
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it cannot keep.
            with closing(load_workbook(stream, read_only=True, data_only=True, keep_links=False)) as book:
                yield book
    except UsageError:
        raise
    except Exception as error:  # A damaged workbook raises errors of a dozen types.
        raise UsageError(
            f"{file.path} cannot be read as a workbook ({error}); save it as .xlsx or CSV"
        ) from error
