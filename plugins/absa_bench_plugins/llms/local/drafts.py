"""Guess a reply's next tokens, so that one forward pass can confirm several.

A guess is kept only if the model chooses the same token, so guesses change the time and never the text.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from absa_bench_plugins.llms.local.rows import Generation

_LONGEST = 24
# Costs, in units of running one token: of a row's being in a pass, and of the pass itself.
_ROW_COST, _PASS_COST = 1, 80
_END = -1


class Drafter:
    """Replies copy from their prompt and from themselves, in a form that is learnt from the earlier ones."""

    def __init__(self) -> None:
        self._following: dict[int, Counter[int]] = defaultdict(Counter)
        self._likeliest: dict[int, tuple[int, float]] = {}

    def learn(self, row: Generation) -> None:
        ids = row.ids[-len(row.tokens) - 1 : -1].tolist()
        # The last token is only ever read, never run, so it is no use as a guess.
        for token, following in dict.fromkeys(zip(ids, [*ids[1:], _END], strict=True)):
            counts = self._following[token]
            counts[following] += 1
            best, count = counts.most_common(1)[0]
            self._likeliest[token] = best, count / (counts.total() + 1)

    def guess(self, row: Generation, share_of_pass: float) -> list[int]:
        """Guess for as long as the chance of saving a pass is worth a wasted token."""
        least = 1 / (1 + _ROW_COST + share_of_pass * _PASS_COST)
        ids, chance = row.ids.tolist(), 1.0
        while len(ids) < min(len(row.ids) + _LONGEST, row.size - 1):
            learnt = self._likeliest.get(ids[-1], (_END, 0.0))
            token, likelihood = max(
                learnt, _copied(ids, len(ids) - len(row.ids) + len(row.tokens)), key=lambda each: each[1]
            )
            chance *= likelihood
            if token == _END or chance < least:
                break
            ids.append(token)
        return list(ids[len(row.ids) :])


def _copied(ids: Sequence[int], generated: int) -> tuple[int, float]:
    """What followed the latest of the longest recent repeats of the reply's end, and a rough chance of it."""
    best, longest = _END, 0
    for at in range(len(ids) - 2, max(0, len(ids) - generated - 64), -1):
        length = 0
        while length < min(generated, at, 16) and ids[at - length] == ids[-1 - length]:
            length += 1
        if length > longest:
            best, longest = ids[at + 1], length
    return best, longest / (longest + 2) if longest < 8 else 0.95
