"""Read saved runs: their results, and the predictions beside them."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from absa_bench.datafiles.file import DataFile, describe
from absa_bench.datafiles.jsonl import read_rows
from absa_bench.errors import UsageError, unknown
from absa_bench.examples import Label
from absa_bench.reporting.analysis import Mistake
from absa_bench.reporting.results import FORMAT, CellResult, Results
from absa_bench.specs.layers import BUNDLED

RESULTS = "results.json"

_RESULTS_START = re.compile(r'\{\s*"(format"\s*:\s*\d+\s*,\s*"name|cells)"')


class SavedExample(BaseModel):
    id: str
    text: str
    labels: tuple[Label, ...]


class SavedPrediction(SavedExample):
    gold: tuple[Label, ...]
    flags: tuple[str, ...]
    mistakes: tuple[Mistake, ...]
    demonstrations: tuple[str, ...] = ()
    prompt: str | None = None
    output: str | None = None


@dataclass(frozen=True, eq=False)
class SavedCell:
    """A cell, with the run that it is from."""

    result: CellResult
    run: Results

    def predictions(self) -> tuple[SavedPrediction, ...]:
        """Empty where the results were kept without their predictions."""
        if not (path := self.file(self.result.predictions)):
            return ()
        if len(rows := read_rows(path, SavedPrediction)) != self.result.examples:
            raise UsageError(
                f"{path} has {len(rows)} rows, not {self.result.examples}; run the spec again to rewrite it"
            )
        return rows

    def demonstrations(self) -> tuple[SavedExample, ...]:
        return read_rows(path, SavedExample) if (path := self.file(self.result.demonstrations)) else ()

    def file(self, name: str | None) -> Path | None:
        if name is None:
            return None
        if not (path := (self.run.folder / name).resolve()).is_relative_to(self.run.folder.resolve()):
            raise UsageError(f"{self.run.file} names a file outside its own folder: {name}")
        return path if path.is_file() else None


def read_runs(places: Iterable[str | Path | Results]) -> list[Results]:
    """Each place is a run directory, a results file, a folder of either, or `bundled:NAME`."""
    runs = [
        run
        for place in places
        for run in ([place] if isinstance(place, Results) else map(_read, _files(Path(place).expanduser())))
    ]
    if not runs:
        raise UsageError("name at least one run directory")
    return runs


def _files(place: Path) -> list[Path]:
    if (name := str(place).removeprefix("bundled:")) != str(place):
        measured = {each.name: each for each in (BUNDLED / "results").iterdir() if each.is_dir()}
        if name not in measured:
            raise UsageError(unknown("bundled result", name, measured))
        place = measured[name]
    if not place.exists():
        raise UsageError(f"there is no run at {place}; name a folder that `absa-bench run` wrote")
    if not place.is_dir():
        return [place]
    if (place / RESULTS).exists():
        return [place / RESULTS]
    loose = [file for file in place.glob("*.json") if _RESULTS_START.match(DataFile(file).head)]
    if files := sorted([*place.glob(f"*/{RESULTS}"), *loose]):
        return files
    raise UsageError(f"{place} holds no {RESULTS}; name a folder that `absa-bench run` wrote")


def _read(file: Path) -> Results:
    results = read_versioned(file, Results, FORMAT, "a run's results")
    results.file = file
    return results


def read_versioned[M: BaseModel](file: Path, model: type[M], newest: int, what: str) -> M:
    """Read a JSON file that has a `format` number."""
    try:
        document = json.loads(DataFile(file).text())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not {what}: {error}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise UsageError(f"{file} is not {what}: it has no `format` number")
    if version > newest:
        raise UsageError(
            f"{file} is in format {version}, from a newer absa-bench; this one reads up to format {newest}."
            " Upgrade absa-bench to open it"
        )
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise UsageError(f"{file} is damaged ({describe(error)}); make it again") from None
