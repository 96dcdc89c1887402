"""The contents of `results.json`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, model_validator

from absa_bench.datafiles.summary import Overlap
from absa_bench.scoring import Match
from absa_bench.specs.published import Published
from absa_bench.specs.shards import Shard

FORMAT = 1
OUTSIDE = "outside"

# One line of a file holds a number for each sentence.
_Numbers = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**31)]],
    BeforeValidator(lambda value: value.split() if isinstance(value, str) else value),
    PlainSerializer(lambda numbers: " ".join(map(str, numbers)), when_used="json"),
]


class Counts(BaseModel):
    """Labels in each test example."""

    correct: _Numbers
    predicted: _Numbers
    gold: _Numbers


class Conditions(BaseModel, frozen=True):
    """What a cell learnt from and how it was scored. The data is given as digests."""

    test: str
    match: Match
    training: str
    """The training and dev splits."""
    pool: str
    pool_size: int
    pool_select: str
    """first or random; "5-fold" or the like in cross-validation; `OUTSIDE` for predictions made elsewhere."""
    pictures: str | None
    """None for a system that reads only text."""


class _Provenance(BaseModel):
    """The parts that reports read."""

    identity: str = ""
    models: list[str] = []
    facts: dict[str, dict[str, Any]] = {}


class _Spec(BaseModel):
    seeds: list[int] = []


class CellResult(BaseModel, allow_inf_nan=False):
    dataset: str
    system: str
    seed: int
    status: Literal["ok", "failed"]
    examples: int = Field(ge=1)
    axes: dict[str, Any]
    metrics: dict[str, float] | None = None
    """Percentages; None in a failed cell."""
    subtasks: dict[str, dict[str, float]] = {}
    """`extraction` ignores polarity (MATE); `classification` is of the gold aspects' polarity (MASC)."""
    published: Published | None = None
    """A paper's figures for the system that this cell reproduces: quoted, not measured."""
    predictions: str | None = None
    """The predictions file, relative to the run directory."""
    demonstrations: str | None = None
    """The file of the pool examples that its prompts showed."""
    error: str | None = None
    flags: dict[str, int] = {}
    """How many predictions carry each flag, such as "unparsable"."""
    mistakes: dict[str, int] = {}
    """How many there are of each kind."""
    picks: dict[str, float] = {}
    """How its demonstrations resemble the gold labels, and how varied they are."""
    notes: list[str] = []
    learns_from: list[str] = []
    """What the system used beyond the pool and the dev split."""
    tokens: dict[str, int] = {}
    cost: float | None = None
    """Of those tokens, where its LLM has `prices`."""
    seconds: dict[str, float] = {}
    """What the cell took when it was computed, which may have been in an earlier run."""
    stored: bool = False
    """Whether the whole cell came from the store."""
    conditions: Conditions
    counts: Counts | None = None
    provenance: dict[str, Any] = {}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.status == "ok" and not (
            self.counts and {len(own) for _, own in self.counts} == {self.examples}
        ):
            raise ValueError("a finished cell needs counts for each of its examples")
        if (counts := self.counts) and any(
            correct > min(predicted, gold)
            for correct, predicted, gold in zip(counts.correct, counts.predicted, counts.gold, strict=False)
        ):
            raise ValueError("an example has more correct labels than it has labels")
        _Provenance.model_validate(self.provenance)
        return self


class DatasetDetails(BaseModel):
    options: dict[str, Any]
    examples: dict[str, int]
    """By split, before any limit."""
    left_out: dict[str, dict[str, int]]
    overlap: list[Overlap]


class Results(BaseModel):
    format: int = FORMAT
    name: str
    description: str | None = None
    profile: str | None = None
    shard: Shard | None = None
    created: str
    seconds: float = 0.0
    versions: dict[str, str]
    machine: dict[str, Any]
    spec: dict[str, Any] = {}
    datasets: dict[str, DatasetDetails]
    cells: list[CellResult] = Field(min_length=1)
    file: Path = Field(Path("results.json"), exclude=True)
    """Where these results are saved."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if missing := {cell.dataset for cell in self.cells} - self.datasets.keys():
            raise ValueError(f"`datasets` lacks {min(missing)}")
        _Spec.model_validate(self.spec)
        return self

    @property
    def folder(self) -> Path:
        """The run directory."""
        return self.file.parent

    @property
    def failed(self) -> list[CellResult]:
        return [cell for cell in self.cells if cell.status == "failed"]
