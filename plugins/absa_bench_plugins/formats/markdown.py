import re

from absa_bench import Leaderboard
from absa_bench_plugins.formats.printed import PrintedTable

_STYLES = {
    "best": "**{}**",
    "second": "<ins>{}</ins>",
    "raised": "<sup>{}</sup>",
    "small": "<sub>{}</sub>",
    "quoted": "*{}*",
}
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Anywhere in a line, then at its start, then what would become a link by itself.
_ACTIVE = re.compile(r"[\\`*_\[\]|~$@]|^[#+-]|:(?=//)|(?<=www)\.")


class Markdown(PrintedTable):
    """A table in GitHub's Markdown, with its legend and notes."""

    def text(self, plain: str) -> str:
        return _ACTIVE.sub(r"\\\g<0>", re.sub(r"[\s\x00-\x1f\x7f]+", " ", plain).translate(_ENTITIES))

    def styled(self, markup: str, style: str) -> str:
        return _STYLES[style].format(markup)

    def render(self, board: Leaderboard) -> str:
        headings = [
            f"{self.column_name(column)} {heading}" if name != "quoted" else "*quoted*"
            for column in board.columns
            for name, heading in self.headings(board, column).items()
        ]
        rows = [["system", *headings], ["---", *["--:"] * len(headings)]]
        for section, own in self.sections(board):
            rows += [[f"**{section}**", *[""] * len(headings)]] * bool(section) + own
        table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        notes = "\n".join(f"{number}. {self.text(note)}" for number, note in enumerate(board.notes, start=1))
        return "\n\n".join(filter(None, [table, self.legend(board), notes])) + "\n"
