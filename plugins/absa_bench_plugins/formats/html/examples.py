"""A column's predictions, packed for the example browser.

Prompts repeat their instruction and their demonstrations, and systems their answers, so each distinct value
is stored once, and referred to by its number.
"""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

from absa_bench import Column, Label, locate


def pack_examples(column: Column) -> dict[str, Any] | None:
    """None where the runs were kept without their predictions."""
    numbers: dict[Hashable, int] = {}
    fields = next(iter(column.entries.values())).cells[0].result.conditions.match.fields

    def once(value: Hashable) -> int:
        return numbers.setdefault(value, len(numbers))

    @cache
    def labelled(text: str, labels: tuple[Label, ...]) -> int:
        return once(
            tuple(
                (each.aspect, each.polarity, each.start, each.end, *_more(each, fields))
                for each in locate(text, labels)
            )
        )

    sentences, cells = [], []
    for system in () if column.is_mean else column.tested:
        for cell in (repeats := column.entries[system].cells):
            if not (rows := cell.predictions()):
                continue
            sentences = [(row.id, once(row.text), labelled(row.text, row.gold)) for row in rows]
            shown = {
                each.id: once((once(each.text), labelled(each.text, each.labels)))
                for each in cell.demonstrations()
            }
            answers = [
                (
                    labelled(row.text, row.labels),
                    once(row.mistakes),
                    once(row.flags),
                    once(row.output),
                    [shown[id] for id in row.demonstrations if id in shown],
                    [once(line) for line in row.prompt.split("\n")] if row.prompt else [],
                )
                for row in rows
            ]
            name = system + f", seed {cell.result.seed}" * (len(repeats) > 1)
            cells.append({"system": system, "name": name, "answers": answers})
    return {"values": list(numbers), "sentences": sentences, "cells": cells} if cells else None


def _more(label: Label, fields: Sequence[str]) -> list[str]:
    return [getattr(label, field) or "" for field in fields if field not in ("aspect", "polarity")]
