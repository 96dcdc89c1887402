"""A user's file: what they say about it, and its lines of text."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError, field_validator

from absa_bench.components import Options
from absa_bench.errors import UsageError

MAX_FILE_BYTES = 500_000_000

Role = Literal["id", "text", "labels", "aspect", "polarity", "opinion", "category", "start", "end", "image"]

_HEAD_CHARACTERS = 65_536
_UNDECODED = re.compile("[\udc80-\udcff]")
# What Central European, Turkish and half-UTF-8 text shows as in Windows-1252, which the library accepts.
_NOT_WESTERN = re.compile("[šžŽýþð]|[a-z][³¹¿¾][a-z]| º[a-z]|[ÂÃ][\xa0-\xbf]|â€")


class FileOptions(Options):
    format: str | None = None
    """The reader of your files; by default it is recognised from their contents."""
    encoding: str | None = None
    """Of your files, if it is not UTF-8, UTF-16 or Western European Windows."""
    sheet: str | None = None
    """Of a workbook in which several hold reviews."""
    columns: dict[Role, str] = Field({})
    """The headings of a table's columns, where they are not the usual ones."""
    polarities: dict[str, Literal["positive", "neutral", "negative"]] = Field({})
    """What your own words or numbers for sentiment mean."""
    blank: Literal["no aspect", "unlabelled"] | None = None
    """What a table's row with no label is. It must be said where most rows are such."""

    @field_validator("polarities", mode="before")
    @classmethod
    def _spellings(cls, given: object) -> object:
        return (
            {str(key).strip().casefold(): name for key, name in given.items()}
            if isinstance(given, dict)
            else given
        )


class DataFile:
    def __init__(
        self,
        path: Path,
        options: FileOptions | None = None,
        limit: int = MAX_FILE_BYTES,
        predicted: bool = False,
    ) -> None:
        self.path, self.options = path, options or FileOptions()
        self.predicted = predicted
        """Whether its labels are a system's: malformed ones are kept, and a text may be absent."""
        self.layout: str | None = None
        """What its reader took for what, in words."""
        with self._readable():
            if path.stat().st_size > limit:
                raise UsageError(f"{path} is over the limit of {limit // 10**6:,} MB")
            if not (path.is_file() or path.is_dir()):
                raise UsageError(f"{path} is read twice, so it must be a file, not a pipe")
            with path.open("rb") as file:
                self._start = file.read(8)
        if self._start.startswith(b"\xd0\xcf\x11\xe0"):
            raise UsageError(f"{path} is an old or a password-protected workbook; save it as plain .xlsx")

    @property
    def is_workbook(self) -> bool:
        return self._start.startswith(b"PK\x03\x04")

    @cached_property
    def encoding(self) -> str:
        if (
            encoding := self.options.encoding or json.detect_encoding(self._start)
        ) != "utf-8" or self.options.encoding:
            return encoding
        with self._readable(), self.path.open("rb") as file:
            sample = b"".join(islice((line for line in file if not line.isascii()), 200))
        if not _UNDECODED.search(sample.decode(errors="surrogateescape")):
            return encoding
        from charset_normalizer import from_bytes

        western = from_bytes(sample, cp_isolation=["cp1252"]).best()
        return "cp1252" if western and not _NOT_WESTERN.search(str(western)) else encoding

    @property
    def notes(self) -> tuple[str, ...]:
        if self.is_workbook or self.options.encoding or self.encoding.startswith("utf"):
            return ()
        return (
            f"{self.path.name} was read as Western Windows text; if accents look wrong, name its `encoding`",
        )

    @cached_property
    def head(self) -> str:
        """The start of the text, from its first word, for recognising a format."""
        if self.is_workbook:
            return ""
        with self._readable(), self.path.open(encoding=self.encoding, errors="replace") as file:
            return file.read(_HEAD_CHARACTERS).lstrip("\ufeff").lstrip()

    def lines(self) -> Iterator[str]:
        """Each with its line break as `\\n`."""
        with self._readable(), self.path.open(encoding=self.encoding, errors="surrogateescape") as file:
            for number, line in enumerate(file, start=1):
                if _UNDECODED.search(line):
                    raise self._undecodable(f":{number}")
                yield line.lstrip("\ufeff")

    def numbered(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, stripped, each after its number."""
        return ((number, line.strip()) for number, line in enumerate(self.lines(), start=1) if line.strip())

    def text(self) -> str:
        return "".join(self.lines())

    @contextmanager
    def at(self, place: int | str) -> Iterator[None]:
        """Report a `ValueError` as the user's mistake at this line or place."""
        try:
            yield
        except ValueError as error:
            raise UsageError(
                f"{self.path}:{' ' * isinstance(place, str)}{place}: {describe(error)}"
            ) from None

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}") from None
        except LookupError:
            raise UsageError(f"unknown encoding '{self.options.encoding}' for {self.path}") from None
        except UnicodeError:
            raise self._undecodable("") from None

    def _undecodable(self, place: str) -> UsageError:
        return UsageError(
            f"{self.path}{place}: not {self.encoding} text. Save the file as UTF-8, or name its `encoding`,"
            " such as cp1252, cp1250, cp1251 or gb18030"
        )


def describe(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    if first["type"] == "missing" and isinstance(first["input"], dict):
        return f"'{place}' is missing; the keys there are: {', '.join(first['input']) or 'none'}"
    return ": ".join(filter(None, [place, first["msg"].replace("line 1 column", "column")]))
