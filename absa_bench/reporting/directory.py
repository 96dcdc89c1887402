"""The run directory: `results.json`, `report.html` and a predictions file for each cell."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from absa_bench.datafiles.jsonl import dump_rows
from absa_bench.errors import UsageError
from absa_bench.reporting.html import render_html
from absa_bench.reporting.results import FORMAT, Results
from absa_bench.specs.grid import Grid
from absa_bench.storage.files import write_files
from absa_bench.storage.keys import digest

_RESULTS, _REPORT, _PREDICTIONS = "results.json", "report.html", "predictions"


def default_directory(grid: Grid, identity: object) -> Path:
    """A folder under `runs` that only a run of the very same cells writes to."""
    return Path("runs", f"{_slug(grid.spec.name, grid.profile or '')}-{digest(identity)[:8]}")


def claim_directory(folder: Path) -> None:
    """Make sure, before any work, that results can go here and would replace nothing but an earlier run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(
            f"cannot write results to {folder}: {error.strerror}; choose another --out"
        ) from None
    if _earlier_run(folder) is None:
        for name in (_RESULTS, _REPORT):
            if (folder / name).exists():
                raise UsageError(
                    f"{folder / name} is not from a run that this one can replace; choose another --out"
                )


def write_directory(
    folder: Path, results: Results, predictions: Sequence[Sequence[Mapping[str, Any]] | None]
) -> Results:
    files = {}
    for cell, rows in zip(results.cells, predictions, strict=True):
        if rows is not None:
            # Slugs can collide, and so can names on a file system that ignores case.
            mark = digest(cell.dataset, cell.system, cell.provenance["key"])[:8]
            cell.predictions = (
                f"{_PREDICTIONS}/{_slug(cell.dataset, cell.system)}-seed{cell.seed}-{mark}.jsonl"
            )
            files[folder / cell.predictions] = dump_rows(rows)
    files[folder / _RESULTS] = results.model_dump_json(indent=2) + "\n"
    files[folder / _REPORT] = render_html(results)
    outdated = {folder / _PREDICTIONS / Path(name).name for name in _earlier_run(folder) or ()} - files.keys()
    write_files(files)
    for path in outdated:
        path.unlink(missing_ok=True)
    results.folder = folder
    return results


def _earlier_run(folder: Path) -> list[str] | None:
    """The predictions files of the run that is in `folder`, if one is."""
    try:
        earlier = json.loads((folder / _RESULTS).read_bytes())
        names = [cell["predictions"] for cell in earlier["cells"] if cell["predictions"]]
        return names if earlier["format"] <= FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _slug(*words: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", " ".join(words).lower()))[:100] or "run"
