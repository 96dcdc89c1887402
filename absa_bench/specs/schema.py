"""The top level of a spec."""

from random import Random
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from absa_bench.components import Options
from absa_bench.examples import Example

FOLDS = 5


class Pool(Options):
    """Which training examples the systems may use."""

    size: int | None = Field(100, ge=0)
    """How many; None is all of them."""
    select: Literal["first", "random"] = "first"
    seed: int | None = None
    """Fixes a random draw. Without it, each cell's seed draws its own pool."""

    def seed_for(self, cell_seed: int) -> int:
        """The same for all the cells that share a pool."""
        return cell_seed if self.select == "random" and self.seed is None else self.seed or 0

    def draw(self, train: tuple[Example, ...], cell_seed: int) -> tuple[Example, ...]:
        if self.select == "random":
            train = tuple(Random(f"pool {self.seed_for(cell_seed)}").sample(train, len(train)))
        return train[: self.size]


def _pool_shorthand(value: Any) -> Any:
    return value if isinstance(value, dict) else {"size": None if value == "all" else value}


class Spec(Options):
    name: str = "benchmark"
    description: str | None = None
    datasets: list[Any] = Field(min_length=1)
    pool: Annotated[Pool, BeforeValidator(_pool_shorthand)] | None = None
    """By default the first 100, or in cross-validation all."""
    folds: int = Field(FOLDS, ge=2, le=100)
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field([0], min_length=1)
    limit: int | None = Field(None, ge=1)
    max_cost: float | None = Field(None, ge=0)
    published: str | None = None
    components: dict[str, Any] = Field({})
    systems: list[dict[str, Any]] = Field(min_length=1)
    profiles: dict[str, dict[str, Any]] = Field({})

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice")
        return seeds
