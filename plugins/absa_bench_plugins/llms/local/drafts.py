"""Guess a reply's next tokens, so that one forward pass can confirm several.

A guess is kept only if the model chooses the same token, so guesses change the time and never the text.
Tokens are held as the characters of a string, for its fast search.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from absa_bench_plugins.llms.local.rows import Generation

_LONGEST = 24
# Costs, in units of running one token: of a row's being in a pass, and of the pass itself.
_ROW_COST, _PASS_COST = 1, 35
_PRIMING_ROWS = 32
_LONG_REPEAT, _SHORT_REPEAT = 8, 3
_FIRST_CHANCE, _TRIALS_TO_TRUST = 0.3, 6
_UNSEEN = ""  # Stands for any token that is met for the first time.


class Drafter:
    """A token is guessed to be the usual one after the last, or to continue a repeat of earlier text.

    How often either guess is right, and when, is learnt from the replies so far.
    """

    def __init__(self) -> None:
        self._following: dict[str, Counter[str]] = defaultdict(Counter)
        self._usual: dict[str, str] = {}
        self._trials: Counter[Hashable] = Counter()
        self._hits: Counter[Hashable] = Counter()

    def prime(self, rows: Sequence[Generation]) -> None:
        """Before any reply is known, learn from the prompts' lines that begin as their last line does."""
        shown: dict[str, Generation] = {}
        for row in rows[:: len(rows) // _PRIMING_ROWS + 1]:
            *lines, cue = row.request.prompt.split("\n")
            shown |= {line.removeprefix(cue): row for line in lines if cue and line.startswith(cue)}
        for line, row in shown.items():
            reply = [*row.vocabulary.pieces(line), *sorted(row.vocabulary.ends)[:1]]
            self._learn(_text([row.ids[-1], *reply]), len(reply), len(reply))

    def learn(self, row: Generation, new: int) -> None:
        """From its `new` latest tokens."""
        self._learn(_text(row.ids.tolist()), len(row.tokens), new)

    def guess(self, row: Generation, share_of_pass: float) -> list[int]:
        """Guess for as long as the chance of saving a pass is worth a wasted token."""
        least = 1 / (1 + _ROW_COST + share_of_pass * _PASS_COST)
        text, chance = _text(row.ids.tolist()), 1.0
        draft: list[int] = []
        while len(draft) < _LONGEST and len(text) < row.size - 1:
            guesses = self._guesses(text, len(row.tokens) + len(draft))
            likelihood, token = max(((self._chance(why), each) for each, why in guesses), default=(0, ""))
            chance *= likelihood
            # A reply's last token is only ever read, never run, so it is no use as a guess.
            if chance < least or row.may_end_with(ord(token)):
                break
            text += token
            draft.append(ord(token))
        return draft

    def _learn(self, text: str, generated: int, new: int) -> None:
        for left in range(new, 0, -1):
            before, token = text[:-left], text[-left]
            for guess, situations in self._guesses(before, generated - left):
                for each in situations:
                    self._trials[each] += 1
                    self._hits[each] += guess == token
            for last in {before[-1], self._known(before[-1])}:
                counts = self._following[last]
                counts[token] += 1
                if counts[token] >= counts[self._usual.get(last, token)]:
                    self._usual[last] = token

    def _guesses(self, text: str, generated: int) -> Iterator[tuple[str, list[Hashable]]]:
        """Each with the situation that it is made in, described loosely and then closely."""
        last = self._known(text[-1])
        usual, (repeated, length) = self._usual.get(last), _repeat(text, generated)
        for source, token in enumerate([usual, repeated]):
            if token:
                how = source, usual == repeated, length
                yield token, [(how, last == _UNSEEN), (how, last)]

    def _chance(self, situations: list[Hashable]) -> float:
        chance = _FIRST_CHANCE
        for each in situations:
            chance = (self._hits[each] + _TRIALS_TO_TRUST * chance) / (self._trials[each] + _TRIALS_TO_TRUST)
        return chance

    def _known(self, token: str) -> str:
        return token if token in self._usual else _UNSEEN


def _text(ids: Iterable[int]) -> str:
    return "".join(map(chr, ids))


def _repeat(text: str, generated: int) -> tuple[str | None, int]:
    """What followed the latest of the longest repeats of the reply's end, and roughly how long that is."""
    token, length = None, 0
    while length < min(generated, _LONG_REPEAT) and (at := text.rfind(text[-length - 1 :], 0, -1)) >= 0:
        length += 1
        token = text[at + length]
    return token, length if length == _LONG_REPEAT else min(length, _SHORT_REPEAT)
