"""Two domains of MEMD-ABSA, its quadruples reduced to explicit (aspect, polarity) pairs."""

from collections import Counter
from dataclasses import replace
from typing import ClassVar

from absa_bench import IMPLICIT, Label, Split
from absa_bench_plugins.datasets.base import Public
from absa_bench_plugins.toolkit.downloads import Repository


class _Memd(Public):
    repository = Repository("NUSTM/MEMD-ABSA", "34dd1d96d716e076c6b3ac5cea35505a726155ba")
    reader = "memd"

    def labelled(self) -> dict[str, Split]:
        """Where more fields are scored, nothing is reduced."""
        splits = super().labelled()
        return splits if self.match.has_implicit else {name: _pairs(split) for name, split in splits.items()}


class Books(_Memd):
    """Book reviews of MEMD-ABSA, labelled by Cai et al. 2023."""

    path = "MEMD_ABSA_Dataset/Books/{Split}.json"
    checksums: ClassVar = {
        "train": "25e54582c68931d1edcbdfe698ed8ee02e8b89687639ab420359dd1582824da6",
        "dev": "fc352c95ac8533cca903318a3bd90f2bc35b99d41d3d9555ab2b86e44094ee9d",
        "test": "024439878ad18fe05473d317bcbe71d99c6d1dfa478d2967285b473ba3dfa0bb",
    }


class Clothing(_Memd):
    """Clothing reviews of MEMD-ABSA, labelled by Cai et al. 2023."""

    path = "MEMD_ABSA_Dataset/Clothing/{Split}.json"
    checksums: ClassVar = {
        "train": "f6c960f9f3e11cbe790c7852679f5c2bfb77e7efdf4136369e85f01bf72a1b80",
        "dev": "bbde36bbd0cd8d7dac889d21f65815bd48882ec65daed23d32f46211d59103a8",
        "test": "995b727956bb9c89399c3c73995212133c8d173445595b0dc164e9a1e961142d",
    }


def _pairs(split: Split) -> Split:
    examples = []
    left_out: Counter[str] = Counter()
    for example in split.examples:
        labels: dict[tuple[str, str], Label] = {}
        for label in example.labels:
            if label.aspect == IMPLICIT:
                left_out["implicit aspects"] += 1
            elif (label.aspect, label.polarity) in labels:
                left_out["repeated pairs"] += 1
            else:
                labels[label.aspect, label.polarity] = replace(label, opinion=None, category=None)
        if labels:
            examples.append(replace(example, labels=tuple(labels.values())))
        else:
            left_out["sentences with no explicit aspect"] += 1
    return Split(tuple(examples), dict(left_out))
