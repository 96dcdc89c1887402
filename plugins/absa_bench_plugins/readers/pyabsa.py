"""PyABSA's own two formats. Its classification files are `three-line`."""

import re
from collections.abc import Iterator
from itertools import groupby

from absa_bench import DataFile, Label, Reader, Record
from absa_bench_plugins.readers.shared import Words, merged

_WORD = re.compile(r"(\S+)[ \t]+(?:O|([BI])-ASP)[ \t]+(\S+)")
_MARKED = re.compile(r"\[(?:B-)?ASP\](.*?)\[(?:E-)?ASP\]")
_POLARITIES = re.compile(r"\$LABEL\$|!sent!")
_UNLABELLED = {"-100", "-999"}


class Atepc(Reader):
    """A word, its tag and its polarity on each line, with the sentence repeated for each aspect."""

    def recognises(self, file: DataFile) -> bool:
        found = _WORD.fullmatch(file.head.partition("\n")[0].strip())
        return bool(found and (found[2] or found[3] in _UNLABELLED))

    def read(self, file: DataFile) -> list[Record]:
        lines = list(file.numbered())
        blocks = groupby(enumerate(lines), lambda each: each[1][0] - each[0])  # A blank line ends a sentence.
        return merged(self._record(file, [line for _, line in block]) for _, block in blocks)

    def _record(self, file: DataFile, lines: list[tuple[int, str]]) -> Record:
        words, tags = [], []
        for number, line in lines:
            with file.at(number):
                if not (found := _WORD.fullmatch(line)):
                    raise ValueError("a line needs a word, then O, B-ASP or I-ASP, then a polarity")
            words.append(found[1])
            tags.append((found[2], found[3]) if found[2] and found[3] not in _UNLABELLED else None)
        sentence = Words.joined(words)
        return Record(lines[0][0], sentence.text, sentence.tagged(tags))


class Inference(Reader):
    """A sentence with its aspects between [B-ASP] and [E-ASP], then $LABEL$ and their polarities."""

    def recognises(self, file: DataFile) -> bool:
        first = file.head.partition("\n")[0]
        return bool(_POLARITIES.search(first) and _MARKED.search(first)) and not first.startswith("{")

    def read(self, file: DataFile) -> list[Record]:
        return merged(self._records(file))

    def _records(self, file: DataFile) -> Iterator[Record]:
        for number, line in file.numbered():
            marked, *rest = _POLARITIES.split(line, maxsplit=1)
            parts, polarities = _MARKED.split(marked.strip()), "".join(rest).replace(",", " ").split()
            with file.at(number):
                if len(polarities) != len(parts) // 2:
                    raise ValueError(f"it has {len(parts) // 2} aspects and {len(polarities)} polarities")
            text, labels = parts[0], []
            for aspect, after, polarity in zip(parts[1::2], parts[2::2], polarities, strict=True):
                labels.append(Label(aspect, polarity, len(text), len(text + aspect)))
                text += aspect + after
            yield Record(number, text, labels)
