"""Formats with a sentence and all of its tuples on each line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from absa_bench import IMPLICIT, POLARITIES, DataFile, Label, Reader, Record, text_identity
from absa_bench_plugins.readers.shared import FROM_ZERO, Words, literal, respaced, unspaced

_LINE = re.compile(r"(.*?#*)####\s*(\[.*|\S+=.*)")
_TAGGED_WORD = re.compile(r"(.+)=(?:O|([BIEST])-(\w+))")
_QUADRUPLE = re.compile(r"(-?\d+),(-?\d+) (\S+) ([012]) (-?\d+),(-?\d+)")
_POLARITY_WORDS = {"conflict", *POLARITIES, *(name[:3] for name in POLARITIES)}


class Hashes(Reader):
    """`sentence####labels`: the tuples of ASTE, ASQP, UABSA and M-ABSA, or `word=TAG`."""

    def recognises(self, file: DataFile) -> bool:
        first = file.head.partition("\n")[0]
        return "####" in first and bool(_LINE.match(first)) and not re.match(r'\[?\s*\{\s*"|<\?xml', first)

    def read(self, file: DataFile) -> list[Record]:
        records = []
        for number, line in file.numbered():
            with file.at(number):
                text, _, labels = line.rpartition("####")
                if not text or "####" in text:
                    raise ValueError("a line needs a sentence, then #### once, then its labels")
                if labels.lstrip().startswith("[") and not _TAGGED_WORD.fullmatch(labels.split()[0]):
                    records.append(
                        Record(number, text, [from_tuple(each, text) for each in literal(labels.strip())])
                    )
                else:
                    records.append(_from_tags(number, text, labels.split()))
        return with_opinions(records)


class Acos(Reader):
    """ACOS's TSV: a sentence, then each quadruple as its aspect, category, polarity and opinion."""

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(rf"[^\t\n]+\t{_QUADRUPLE.pattern}", file.head))

    def read(self, file: DataFile) -> Iterator[Record]:
        for number, line in file.numbered():
            text, *cells = line.split("\t")
            with file.at(number):
                yield Record(
                    number, text, [self._label(Words(text), cell.strip()) for cell in cells if cell.strip()]
                )

    def _label(self, words: Words, cell: str) -> Label:
        if not (found := _QUADRUPLE.fullmatch(cell)):
            raise ValueError(f"'{cell[:60]}' is not a quadruple such as 1,3 FOOD#QUALITY 2 4,5")
        opinion = words.term(int(found[5]), int(found[6]))
        return words.label(
            int(found[1]), int(found[2]), FROM_ZERO[found[4]], opinion=opinion, category=found[3]
        )


def from_tuple(item: Any, text: str) -> Label:
    """The middle of three strings is taken for a category, until `with_opinions` has seen the whole file."""
    match item:
        case [[int(), *_] as aspect, str(polarity)]:
            return Words(text).label(*_range(aspect), polarity)
        case [[int(), *_] as aspect, [int(), *_] as opinion, str(polarity)]:
            return Words(text).label(*_range(aspect), polarity, opinion=Words(text).term(*_range(opinion)))
        case [str(aspect), str() | int() as polarity]:
            return Label(aspect, str(polarity))
        case [str(aspect), str(polarity), str(opinion)] if (
            opinion.lower() not in _POLARITY_WORDS and polarity.lower() in _POLARITY_WORDS
        ):
            return Label(aspect, polarity, opinion=opinion)
        case [str(aspect), str(category), str(polarity)]:
            return Label(aspect, polarity, category=category)
        case [str(aspect), str(category), str(opinion), str(polarity)] if (
            opinion.lower() not in _POLARITY_WORDS
        ):
            return Label(aspect, polarity, opinion=opinion, category=category)
        case [str(aspect), str(category), str(polarity), str(opinion)]:
            return Label(aspect, polarity, opinion=opinion, category=category)
    raise ValueError(f"{str(item)[:80]} is not a pair, a triplet or a quadruple with a polarity")


def with_opinions(records: Sequence[Record]) -> list[Record]:
    """Where triplets' middle strings are nearly all in their sentences, they are opinions."""
    quoted = [
        label.category == IMPLICIT or text_identity(label.category) in text_identity(record.text or "")
        for record in records
        for label in record.labels or ()
        if label.category and label.opinion is None
    ]
    if sum(quoted) <= 0.9 * len(quoted):
        return list(records)
    return [
        replace(
            record,
            labels=[replace(each, opinion=each.category, category=None) for each in record.labels or ()],
        )
        for record in records
    ]


def _range(indices: list[Any]) -> tuple[int, int]:
    """Some files list every word, and some the first and the last."""
    if not isinstance(indices[-1], int):
        raise ValueError(f"{indices} is not a list of word numbers")
    return indices[0], indices[-1] + 1


def _from_tags(place: int, text: str, tokens: list[str]) -> Record:
    found = [_TAGGED_WORD.fullmatch(token) for token in tokens]
    if not (tokens and all(found)):
        raise ValueError("the labels are neither a list nor word=TAG for each word")
    words = Words.joined([each[1] for each in found if each])
    labels = words.tagged([(each[2], each[3]) if each[2] else None for each in found if each])
    if unspaced(words.text) != unspaced(text):  # The words were cleaned, so only they fit the tags.
        return Record(place, words.text, labels)
    moved = respaced(labels, words.text, text)
    return Record(place, text, [replace(label, aspect=text[label.start : label.end]) for label in moved])
