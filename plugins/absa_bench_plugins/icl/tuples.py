"""Read labels with any fields but the paper's two, such as triplets and quadruples, from an LLM's reply."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations

from absa_bench import IMPLICIT, Label, LabelField, text_identity
from absa_bench_plugins.icl.parser import NOTHING, QUOTES, answer_lines
from absa_bench_plugins.toolkit.prompt import one_line

_START = re.compile(r"\[\s*([\[({])")
_CLOSERS = {"[": r"\]", "(": r"\)", "{": r"\}"}
_MOST_COMMAS = 12


def parse_tuples(
    reply: str, text: str, markers: tuple[str, str], fields: Sequence[LabelField]
) -> tuple[Label, ...] | None:
    """None if the reply holds no answer. An item with too few values is kept, as a wrong prediction."""
    answer = "\n".join(answer_lines(reply, one_line(text), markers))
    start, nothing = _START.search(answer), NOTHING.search(answer)
    if nothing and not (start and start.start() < nothing.start()):
        return ()
    if not start:
        return None
    opener, closer = re.escape(start[1]), _CLOSERS[start[1]]
    # An item ends where the next starts or the list does. What a cut-off reply left open is dropped.
    ends = re.compile(rf"{closer}\s*(?:,\s*({opener})|,?\s*\]|,?\s*\Z)")
    labels, at = [], start.end()
    while end := ends.search(answer, at):
        item = answer[at : end.start()]
        values = _from_object(item, fields) if start[1] == "{" else _split(item, fields, text)
        if any(values):
            labels.append(_label(dict(zip(fields, values, strict=True))))
        if not end[1]:
            break
        at = end.end()
    return tuple(labels) or None


def _from_object(item: str, fields: Sequence[LabelField]) -> list[str]:
    with suppress(ValueError, RecursionError):
        given = {
            key.lower().replace("sentiment", "polarity"): value
            for key, value in json.loads(f"{{{item}}}").items()
        }
        found = (
            next((value for key, value in given.items() if key.endswith((field, f"{field}_term"))), "")
            for field in fields
        )
        return [
            IMPLICIT if value is None else str(value).encode(errors="replace").decode() for value in found
        ]
    return []


def _split(item: str, fields: Sequence[LabelField], text: str) -> list[str]:
    """Terms may hold commas, so the cuts that leave the most terms in the text win."""
    commas = [found.start() for found in re.finditer(",", item)]
    commas = (
        commas if len(commas) <= _MOST_COMMAS else commas[: _MOST_COMMAS // 2] + commas[-_MOST_COMMAS // 2 :]
    )
    identity = text_identity(text)

    def cut(places: Sequence[int]) -> list[str]:
        edges = zip([-1, *places], [*places, len(item)], strict=True)
        values = [one_line(item[start + 1 : end]) for start, end in edges]
        if all(len(value) > 1 and value[0] in QUOTES and value[-1] in QUOTES for value in values):
            values = [value[1:-1] for value in values]
        return [*values, *[""] * len(fields)][: len(fields)]

    def plausibility(values: list[str]) -> int:
        return sum(
            value == IMPLICIT or text_identity(value) in identity
            if field in ("aspect", "opinion")
            else "," not in value
            for field, value in zip(fields, values, strict=True)
            if value
        )

    return max(map(cut, combinations(commas, min(len(commas), len(fields) - 1))), key=plausibility)


def _label(values: dict[LabelField, str]) -> Label:
    given = {field: IMPLICIT if value.upper() == IMPLICIT else value for field, value in values.items()}
    polarity = given.get("polarity", "").lower()
    return Label(
        given.get("aspect", IMPLICIT), polarity, opinion=given.get("opinion"), category=given.get("category")
    )
