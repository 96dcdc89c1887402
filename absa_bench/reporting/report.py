"""Merge runs into a leaderboard, and write it in a format."""

from pathlib import Path

from absa_bench.errors import UsageError, choices
from absa_bench.formats import Format
from absa_bench.registry import Registry
from absa_bench.reporting.leaderboard import Leaderboard
from absa_bench.reporting.ranking import build_leaderboard
from absa_bench.reporting.results import Results
from absa_bench.reporting.saved import RESULTS, read_runs
from absa_bench.specs.building import build_one
from absa_bench.specs.layers import Overrides, overridden
from absa_bench.storage.files import write_files


def leaderboard(*runs: str | Path | Results) -> Leaderboard:
    """Merge runs, given as run directories, results files, folders of either, or what `run` returned."""
    return build_leaderboard(read_runs(runs))


def report(
    *runs: str | Path | Results, format: str | None = None, to: str | Path | None = None, set: Overrides = ()
) -> str | bytes:
    """The runs' leaderboard in a format, which is by default the suffix of `to`, the file to save it in.

    `set` gives the format's options, as a mapping or as `KEY=VALUE` strings.
    """
    registry, target = Registry(), None if to is None else Path(to).expanduser()
    name = format or (target.suffix[1:].lower() if target else "html")
    if not format and not registry.has("format", name):
        raise UsageError(
            f"the name {target} gives no format; add --format, and {choices(registry.offers['format'])}"
        )
    writer = build_one(registry, Format, overridden({"use": name}, set))
    board = leaderboard(*runs)
    if target:
        _check_target(target, board)
    content = writer.render(board)
    if target:
        write_files({target: content})
    return content


def _check_target(target: Path, board: Leaderboard) -> None:
    if target.is_dir():
        raise UsageError(f"{target} is a folder; name the file to write")
    inputs = {
        path.resolve()
        for run in board.runs
        for cell in run.cells
        for path in (
            run.file,
            *(run.folder / name for name in (cell.predictions, cell.demonstrations) if name),
        )
    }
    if target.exists() and (target.name == RESULTS or target.resolve() in inputs):
        raise UsageError(f"{target} is part of a run; write the report to another file")
