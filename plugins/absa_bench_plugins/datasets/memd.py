"""Two domains of MEMD-ABSA, its quadruples reduced to explicit (aspect, polarity) pairs."""

import json
import re
from collections import Counter
from typing import Any, ClassVar

from absa_bench import Example, Label, Split
from absa_bench_plugins.datasets.base import Reviews
from absa_bench_plugins.toolkit.downloads import Repository

_MEMD = Repository("NUSTM/MEMD-ABSA", "34dd1d96d716e076c6b3ac5cea35505a726155ba")
_POLARITIES = {"POS": "positive", "NEU": "neutral", "NEG": "negative"}


class _Memd(Reviews):
    domain: ClassVar[str]
    checksums: ClassVar[dict[str, str]]

    def labelled(self) -> dict[str, Split]:
        return {
            name: _split(
                json.loads(_MEMD.read(f"MEMD_ABSA_Dataset/{self.domain}/{name.title()}.json", sha256)), name
            )
            for name, sha256 in self.checksums.items()
        }


class Books(_Memd):
    """Book reviews of MEMD-ABSA, labelled by Cai et al. 2023."""

    domain = "Books"
    checksums: ClassVar = {
        "train": "25e54582c68931d1edcbdfe698ed8ee02e8b89687639ab420359dd1582824da6",
        "dev": "fc352c95ac8533cca903318a3bd90f2bc35b99d41d3d9555ab2b86e44094ee9d",
        "test": "024439878ad18fe05473d317bcbe71d99c6d1dfa478d2967285b473ba3dfa0bb",
    }


class Clothing(_Memd):
    """Clothing reviews of MEMD-ABSA, labelled by Cai et al. 2023."""

    domain = "Clothing"
    checksums: ClassVar = {
        "train": "f6c960f9f3e11cbe790c7852679f5c2bfb77e7efdf4136369e85f01bf72a1b80",
        "dev": "bbde36bbd0cd8d7dac889d21f65815bd48882ec65daed23d32f46211d59103a8",
        "test": "995b727956bb9c89399c3c73995212133c8d173445595b0dc164e9a1e961142d",
    }


def _split(records: list[dict[str, Any]], name: str) -> Split:
    examples = []
    left_out: Counter[str] = Counter()
    for number, record in enumerate(records, start=1):
        if labels := _pairs(record, left_out):
            examples.append(Example(f"{name}-{number}", record["raw_words"], labels))
        else:
            left_out["sentences with no explicit aspect"] += 1
    return Split(tuple(examples), dict(left_out))


def _pairs(record: dict[str, Any], left_out: Counter[str]) -> tuple[Label, ...]:
    words = [word.span() for word in re.finditer(r"\S+", record["raw_words"])]
    labels = {}
    for quadruple in record["quadruples"]:
        aspect = quadruple["aspect"]
        pair = " ".join(aspect["term"]), _POLARITIES[quadruple["sentiment"]]
        if aspect["from"] == -1:
            left_out["implicit aspects"] += 1
        elif pair in labels:
            left_out["repeated pairs"] += 1
        else:
            labels[pair] = Label(*pair, start=words[aspect["from"]][0], end=words[aspect["to"] - 1][1])
    return tuple(labels.values())
