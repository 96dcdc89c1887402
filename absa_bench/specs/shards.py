"""One of N parts of a grid, the same on every machine."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from pydantic import BaseModel, Field

from absa_bench.errors import UsageError


class Shard(BaseModel, frozen=True):
    index: int = Field(ge=1)
    count: int = Field(ge=1, le=100_000)
    grid: str
    """A digest of the whole grid's cells, which its other parts share."""

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


def dealt(written: str, fits: Sequence[Hashable], grid: str) -> tuple[Shard, list[int]]:
    """The shard, and the positions of its cells. Equal `fits` stay together, if that leaves no part idle."""
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", written.strip())
    if not (found and 1 <= int(found[1]) <= int(found[2])):
        raise UsageError(f"--shard takes I/N, with I from 1 to N, such as 1/4; not '{written}'")
    if (count := int(found[2])) > len(fits):
        raise UsageError(f"--shard: the grid has only {len(fits)} cells, too few for {count} parts")
    bundles, together = defaultdict(list), len(set(fits)) >= count
    for position, fit in enumerate(fits):
        bundles[fit if together else position].append(position)
    shard = Shard(index=int(found[1]), count=count, grid=grid)
    # Each round starts one further on, so that no part gets the same slow system of every dataset.
    own = [each for at, each in enumerate(bundles.values()) if (at + at // count) % count == shard.index - 1]
    return shard, sorted(position for bundle in own for position in bundle)
