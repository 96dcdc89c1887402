"""BERT's way of hiding tokens."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any


def disguised(ids: Sequence[int], chosen: Iterable[int], tokenizer: Any, random: Random) -> list[int]:
    """Of the tokens at the `chosen` positions, 80 % become the mask, 10 % any token, and 10 % stay."""
    changed = list(ids)
    for at in chosen:
        disguises = [tokenizer.mask_token_id, random.randrange(len(tokenizer)), ids[at]]
        changed[at] = random.choices(disguises, (8, 1, 1))[0]
    return changed
