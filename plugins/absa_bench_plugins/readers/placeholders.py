"""Formats that repeat a sentence for each aspect, with `$T$` in its place."""

import re
from collections.abc import Iterator
from itertools import groupby

from absa_bench import DataFile, Label, Reader, Record
from absa_bench_plugins.readers.shared import FROM_ZERO, SIGNED, merged, unspaced

_MARK = "$T$"


class ThreeLine(Reader):
    """A line each for the sentence with `$T$`, the aspect and the polarity; TomBERT adds the image."""

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r"[^\n]*\$T\$[^\n]*\n\s*[^\n]+\n\s*[-+\w]+[ \t]*(\n|\Z)", file.head))

    def read(self, file: DataFile) -> list[Record]:
        groups: list[list[tuple[int, str]]] = []
        for number, line in file.numbered():
            if _MARK in line or not groups:
                groups.append([])
            groups[-1].append((number, line))
        # Most files count from -1. Some count from 0, and then they have a 2.
        codes = {group[2][1] for group in groups if len(group) > 2}
        scale = FROM_ZERO if "2" in codes and "-1" not in codes else SIGNED
        if codes == {"0", "1"} and len(groups) >= 20:  # Either scale would have shown its third value.
            scale = {}
        records = []
        for group in groups:
            with file.at(place := group[0][0]):
                if len(group) not in (3, 4) or len(group) != len(groups[0]):
                    raise ValueError(
                        f"a sentence with {_MARK} must be followed by its aspect and its polarity"
                    )
                template, aspect, code, *image = (line for _, line in group)
                polarity = code if code in file.options.polarities else scale.get(code, code)
                records.append(_record(place, template, aspect, polarity, *image))
        # Neighbours alone are merged, as in the papers' counts, unless the file has been shuffled.
        runs = groupby(records, lambda record: unspaced(record.text or ""))
        neighbours, all_copies = [each for _, run in runs for each in merged(run)], merged(records)
        return all_copies if len(all_copies) < 0.95 * len(neighbours) else neighbours


class TomBert(Reader):
    """TomBERT's TSV: an index, the polarity from 0 to 2, the image, the `$T$` sentence, and the aspect."""

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r"(index\t#1 .*\n\s*)?\d+\t[012]\t[^\t\n]*\t[^\t\n]*\$T\$", file.head))

    def read(self, file: DataFile) -> list[Record]:
        return merged(self._records(file))

    def _records(self, file: DataFile) -> Iterator[Record]:
        for number, line in file.numbered():
            if not line.startswith("index\t"):
                with file.at(number):
                    if len(cells := line.split("\t")) != 5:
                        raise ValueError(f"a row needs 5 columns, not {len(cells)}")
                    yield _record(number, cells[3], cells[4], FROM_ZERO.get(cells[1], cells[1]), cells[2])


def _record(place: int, template: str, aspect: str, polarity: str, image: str | None = None) -> Record:
    if (start := template.find(_MARK)) < 0:
        raise ValueError(f"the sentence has no {_MARK}")
    return Record(
        place,
        template.replace(_MARK, aspect),
        [Label(aspect, polarity, start, start + len(aspect))],
        image=image,
    )
