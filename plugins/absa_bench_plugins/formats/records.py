"""The leaderboard as data: a record for each system in each column."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from absa_bench import Format, Leaderboard, inert


def records(board: Leaderboard) -> Iterator[dict[str, Any]]:
    for column in board.columns:
        for row in board.rows:
            if entry := column.entries.get(row.system):
                low, high = entry.interval or (None, None)
                best, worst = entry.ranks or (None, None)
                yield {
                    "dataset": column.name,
                    "system": row.system,
                    "status": "ok" if entry.metrics else "failed",
                    "examples": None if column.is_mean else entry.cells[0].result.examples,
                    "partial": column.is_partial,
                    "seeds": len({cell.result.seed for cell in entry.cells}),
                    **{name: entry.metrics.get(name) for name in board.headings},
                    "f1_low": low,
                    "f1_high": high,
                    "sd_seeds": entry.spreads.get("seeds"),
                    "sd_pool_draws": entry.spreads.get("pool draws"),
                    "best_rank": best,
                    "worst_rank": worst,
                    "tied_with_best": entry.tied_with_best if entry.ranks else None,
                    "quoted_f1": entry.published and entry.published.f1,
                    "quoted_source": entry.published and entry.published.source,
                    "quoted_model": entry.published and entry.published.model,
                    "seconds": entry.seconds,
                    "cost": entry.cost,
                    "tags": entry.tags,
                    "notes": [board.notes[number - 1] for number in entry.notes],
                    "flags": entry.flags,
                    "mistakes": entry.mistakes,
                    "picks": entry.picks,
                }


class Csv(Format):
    """A row for each system in each column. Text that a spreadsheet would run starts with an apostrophe."""

    def render(self, board: Leaderboard) -> str:
        rows = [
            {name: _field(value) for name, value in record.items() if not isinstance(value, dict)}
            for record in records(board)
        ]
        file = io.StringIO()
        # Quoted, a name cannot be split into a formula by a spreadsheet that expects semicolons.
        writer = csv.DictWriter(file, list(rows[0]), quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(rows)
        return file.getvalue()


class Json(Format):
    """Every entry, and every pair's p-values."""

    def render(self, board: Leaderboard) -> str:
        columns = [
            {
                "name": each.name,
                "caption": each.caption,
                "systems": each.tested,
                "p": each.p,
                "p_holm": each.p_holm,
            }
            for each in board.columns
        ]
        document = {"title": board.title, "entries": [*records(board)], "columns": columns}
        return json.dumps(document | {"warnings": board.warnings}, indent=2) + "\n"


def _field(value: Any) -> Any:
    return (
        round(value, 6)
        if isinstance(value, float)
        else inert(" / ".join(value) if isinstance(value, list) else value)
    )
