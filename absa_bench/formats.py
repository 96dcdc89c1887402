"""The kinds of component that read and write files. They stand apart, to be in no key of the store."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING

from absa_bench.components import Component
from absa_bench.datafiles.file import DataFile
from absa_bench.datafiles.records import Record

if TYPE_CHECKING:
    from absa_bench.reporting.leaderboard import Leaderboard


class Reader(Component):
    kind = "reader"

    @abstractmethod
    def recognises(self, file: DataFile) -> bool:
        """Whether the file's `head` is in this format. A file that no reader claims is a `table`."""

    @abstractmethod
    def read(self, file: DataFile) -> Iterable[Record]:
        """Its examples as they are. The harness checks them, and counts what is left out."""


class Format(Component):
    kind = "format"

    @abstractmethod
    def render(self, board: Leaderboard) -> str | bytes:
        """The whole file. Names, notes and texts come from users, and must stay text in it."""
