"""The run directory: `results.json`, `report.html` and each cell's predictions and demonstrations."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from absa_bench.datafiles.jsonl import dump_rows
from absa_bench.errors import UsageError
from absa_bench.formats import Format
from absa_bench.reporting.ranking import build_leaderboard
from absa_bench.reporting.results import FORMAT, Results
from absa_bench.reporting.saved import RESULTS
from absa_bench.specs.grid import Grid
from absa_bench.specs.shards import Shard
from absa_bench.storage.files import write_files
from absa_bench.storage.keys import digest
from absa_bench.storage.locks import locked

_REPORT, _SHARD = "report.html", ".shard"


class CellFiles(NamedTuple):
    """The rows of a cell's files. Each kind has a folder, and a key in the cell's results."""

    predictions: Sequence[Mapping[str, Any]]
    demonstrations: Sequence[Mapping[str, Any]]


def default_directory(grid: Grid, identity: object) -> Path:
    """A folder under `runs` that only a run of the very same cells writes to."""
    part = f"-{grid.shard.index}-of-{grid.shard.count}" if grid.shard else ""
    return Path("runs", f"{_slug(grid.spec.name, grid.profile or '')}{part}-{digest(identity)[:8]}")


def claim_directory(folder: Path, shard: Shard | None = None) -> None:
    """Make sure, before any work, that results can go here and would replace nothing but an earlier run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(
            f"cannot write results to {folder}: {error.strerror}; choose another --out"
        ) from None
    if _earlier_run(folder) is None:
        for name in (RESULTS, _REPORT):
            if (folder / name).exists():
                raise UsageError(
                    f"{folder / name} is not from a run that this one can replace; choose another --out"
                )
    # The shards of a grid start together, before any has results to be noticed by.
    with locked(folder / f"{_SHARD}.lock") if shard else nullcontext():
        if shard and (mark := folder / _SHARD).exists() and (other := mark.read_text()) != str(shard):
            raise UsageError(
                f"{folder} is for the shard {other}; give each its own --out, or remove the old parts"
            )
        write_files({folder / _SHARD: str(shard)} if shard else {})


def write_directory(folder: Path, results: Results, saved: Sequence[CellFiles], page: Format) -> Results:
    files: dict[Path, str] = {}
    for cell, own in zip(results.cells, saved, strict=True):
        # Slugs can collide, and so can names on a file system that ignores case.
        mark = digest(cell.dataset, cell.system, cell.provenance["key"])[:8]
        for kind, rows in own._asdict().items():
            if rows:
                name = f"{kind}/{_slug(cell.dataset, cell.system)}-seed{cell.seed}-{mark}.jsonl"
                setattr(cell, kind, name)
                files[folder / name] = dump_rows(rows)
    results.file = folder / RESULTS
    files[results.file] = results.model_dump_json(indent=2) + "\n"
    outdated = {folder / _REPORT, *(_earlier_run(folder) or ())} - files.keys()
    write_files(files)
    for path in outdated:
        path.unlink(missing_ok=True)
    write_files({folder / _REPORT: page.render(build_leaderboard([results]))})
    return results


def _earlier_run(folder: Path) -> list[Path] | None:
    """The cells' files of the run that is in `folder`, if one is."""
    try:
        earlier = json.loads((folder / RESULTS).read_bytes())
        named = [(kind, cell[kind]) for cell in earlier["cells"] for kind in CellFiles._fields]
        paths = [folder / kind / Path(name).name for kind, name in named if name]
        return paths if earlier["format"] <= FORMAT else None
    except OSError, ValueError, KeyError, TypeError:
        return None


def _slug(*words: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", " ".join(words).lower()))[:100] or "run"
