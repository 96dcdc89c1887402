"""The kind of component that writes reports. It stands apart so that its code is in no key of the store."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from absa_bench.components import Component

if TYPE_CHECKING:
    from absa_bench.reporting.leaderboard import Leaderboard


class Format(Component):
    kind = "format"

    @abstractmethod
    def render(self, board: "Leaderboard") -> str | bytes:
        """The whole file. Names, notes and texts come from users, and must stay text in it."""
