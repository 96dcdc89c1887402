import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from absa_bench import Column, Format, Leaderboard
from absa_bench_plugins.formats.charts import COLOURS, TITLES, colours, series
from absa_bench_plugins.formats.html.examples import pack_examples

_SCRIPTS = ("shell", "sorting", "charts", "duel", "examples")


class Page(Format):
    """One HTML file that needs no network: the leaderboard, charts, mistakes, examples and provenance."""

    examples: bool = True
    """Include texts, prompts and replies. Turn it off to publish scores on data that you may not share."""

    def render(self, board: Leaderboard) -> str:
        environment = Environment(
            loader=PackageLoader(__package__, "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["island"] = _island
        script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
        return environment.get_template("page.html").render(
            board=board,
            style=Markup(_asset("style.css")),
            colours=COLOURS,
            script=Markup(script),
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            summary={
                "axes": TITLES,
                "families": list(colours(board).items()),
                "columns": [_summary(board, column) for column in board.columns],
            },
            examples=[pack_examples(column) if self.examples else None for column in board.columns],
        )


def _summary(board: Leaderboard, column: Column) -> dict[str, Any]:
    """What the scripts draw. Names are never keys, as a JavaScript object already has some of its own."""
    return {
        "name": column.name,
        "systems": column.tested,
        "scores": [
            [column.entries[name].metrics["f1"], *(column.entries[name].interval or ())]
            for name in column.tested
        ],
        "holm": [[_brief(p) for p in row[:index]] for index, row in enumerate(column.p_holm)],
        "charts": {axis: list(series(board, column, axis).items()) for axis in TITLES},
    }


def _brief(p: float) -> float:
    """Rounded down, so that it stays on its side of 0.05. Most are 0 or 1, which keeps the matrix small."""
    return int(p * 1000) / 1000 if 0.001 <= p < 1 else int(p)


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _island(value: object) -> Markup:
    """JSON that cannot end the element that it lies in."""
    return Markup(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))
