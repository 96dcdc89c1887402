"""Guess a reply's next tokens, so that one forward pass can confirm several.

A guess is kept only if the model chooses the same token, so guesses change the time and never the text.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from absa_bench_plugins.llms.local.rows import Generation

_LONGEST = 24
# Costs, in units of running one token: of a row's being in a pass, and of the pass itself.
_ROW_COST, _PASS_COST = 1, 80
_PRIMING_ROWS = 32
_END = -1
_UNSEEN = -2  # Stands for any token that is met for the first time.


class Drafter:
    """Replies copy from their prompt and from themselves, in a form that is learnt from the earlier ones."""

    def __init__(self) -> None:
        self._following: dict[int, Counter[int]] = defaultdict(Counter)
        self._likeliest: dict[int, tuple[int, float]] = {_UNSEEN: (_END, 0.0)}

    def prime(self, rows: Sequence[Generation]) -> None:
        """Before any reply is known, learn from the prompts' lines that begin as their last line does."""
        for row in rows[:: len(rows) // _PRIMING_ROWS + 1]:
            *lines, cue = row.request.prompt.split("\n")
            for line in lines:
                if cue and line.startswith(cue):
                    self._learn([int(row.ids[-1]), *row.vocabulary.pieces(line.removeprefix(cue))])

    def learn(self, row: Generation) -> None:
        # The last token is only ever read, never run, so it is no use as a guess.
        self._learn(row.ids[-len(row.tokens) - 1 : -1].tolist())

    def _learn(self, ids: list[int]) -> None:
        for token, following in dict.fromkeys(zip(ids, [*ids[1:], _END], strict=True)):
            for known in [token] if token in self._following else [_UNSEEN, token]:
                counts = self._following[known]
                counts[following] += 1
                best, count = counts.most_common(1)[0]
                usual, share = self._likeliest[_UNSEEN]
                self._likeliest[known] = best, (count + share * (best == usual)) / (counts.total() + 1)

    def guess(self, row: Generation, share_of_pass: float) -> list[int]:
        """Guess for as long as the chance of saving a pass is worth a wasted token."""
        least = 1 / (1 + _ROW_COST + share_of_pass * _PASS_COST)
        known = text = "".join(map(chr, row.ids.tolist()))  # A character a token, for its fast search.
        chance = 1.0
        while len(text) < min(len(known) + _LONGEST, row.size - 1):
            learnt = self._likeliest.get(ord(text[-1]), self._likeliest[_UNSEEN])
            copied = _copied(text, len(text) - len(known) + len(row.tokens))
            token, likelihood = max(learnt, copied, key=lambda each: each[1])
            chance *= likelihood
            if token == _END or chance < least:
                break
            text += chr(token)
        return [ord(each) for each in text[len(known) :]]


def _copied(text: str, generated: int) -> tuple[int, float]:
    """What followed the latest of the longest repeats of the reply's end, and a rough chance of it."""
    best, longest = _END, 0
    while longest < min(generated, 8) and (at := text.rfind(text[-longest - 1 :], 0, -1)) >= 0:
        longest += 1
        best = ord(text[at + longest])
    return best, longest / (longest + 2) if longest < 8 else 0.95
