"""SemEval-2014 Task 4, split as in Wang et al. 2024. The files have three lines for each aspect."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import ClassVar, NamedTuple

from absa_bench import Example, Label, Split
from absa_bench_plugins.datasets.base import Reviews
from absa_bench_plugins.toolkit.downloads import Repository

_ASGCN = Repository("GeneZC/ASGCN", "02783d78899ac106d125dd1e3d7fd4c4ae069c59")
_POLARITIES = {"1": "positive", "0": "neutral", "-1": "negative"}
_DEV_SENTENCES = 150


class _SemEval14(Reviews):
    domain: ClassVar[str]
    checksums: ClassVar[dict[str, str]]

    def labelled(self) -> dict[str, Split]:
        train, test = (
            tuple(_sentences(_ASGCN.read(f"datasets/semeval14/{self.domain}_{name}.raw", sha256), name))
            for name, sha256 in self.checksums.items()
        )
        dev = tuple(
            replace(example, id=f"dev-{n}") for n, example in enumerate(train[-_DEV_SENTENCES:], start=1)
        )
        return {"train": Split(train[:-_DEV_SENTENCES]), "dev": Split(dev), "test": Split(test)}


class Lap14(_SemEval14):
    """Laptop reviews of SemEval-2014, labelled by Pontiki et al. 2014 (files of GeneZC/ASGCN)."""

    domain = "laptop"
    checksums: ClassVar = {
        "train": "d6a7506d35273b7c21c23142f2631b9176b05a71d519d6e7231be106b881defc",
        "test": "991c33cac376ac571564006b23e525132871fa70535992a22bda38574768ae0c",
    }


class Rest14(_SemEval14):
    """Restaurant reviews of SemEval-2014, labelled by Pontiki et al. 2014 (files of GeneZC/ASGCN)."""

    domain = "restaurant"
    checksums: ClassVar = {
        "train": "179e03965ad30f9c6348b5eb3ea0f285fd6952c7914489c5539ed65ffef5c66a",
        "test": "9492e95146e4f650da5109a2a2da4ae9e3f2440b7fccadac2100b3c2bd9dee0a",
    }


class _Record(NamedTuple):
    template: str
    aspect: str
    polarity: str

    @property
    def text(self) -> str:
        return self.template.replace("$T$", self.aspect)

    def label_in(self, text: str) -> Label:
        """The label, placed in a copy of the sentence that may be spaced differently."""
        before = self.template.partition("$T$")[0]
        if text == self.text:
            return Label(self.aspect, _POLARITIES[self.polarity], len(before), len(before + self.aspect))
        visible = [at for at, char in enumerate(text) if not char.isspace()]
        first = len(_unspaced(before))
        last = first + len(_unspaced(self.aspect)) - 1
        return Label(self.aspect, _POLARITIES[self.polarity], visible[first], visible[last] + 1)


def _sentences(content: str, split: str) -> Iterator[Example]:
    """Merge consecutive records whose sentences are equal without whitespace."""
    lines = [line.strip() for line in content.rstrip().split("\n")]
    records = map(_Record, lines[0::3], lines[1::3], lines[2::3])
    for number, (_, group) in enumerate(groupby(records, key=lambda record: _unspaced(record.text)), start=1):
        same = list(group)
        text = same[0].text
        yield Example(f"{split}-{number}", text, tuple(record.label_in(text) for record in same))


def _unspaced(text: str) -> str:
    return "".join(text.split())
