"""Datasets of triplets and quadruples."""

from typing import ClassVar

from absa_bench import Match
from absa_bench_plugins.datasets.base import Public
from absa_bench_plugins.toolkit.downloads import Repository

_QUADRUPLES = Match(fields=("aspect", "category", "opinion", "polarity"))


class AsteLap14(Public):
    """Triplets of laptop reviews: ASTE-Data-V2 of Xu et al. 2020, on Fan et al. 2019 and SemEval-2014."""

    repository = Repository("xuuuluuu/SemEval-Triplet-data", "d0df6600b259b6114de23cc5047c7e776cd89750")
    path = "ASTE-Data-V2-EMNLP2020/14lap/{split}_triplets.txt"
    reader = "hashes"
    checksums: ClassVar = {
        "train": "512ea143794332967b346d76791bba10e0c10c5d20d8e1fa8f6534c2069f9b7c",
        "dev": "0adbf20fc75284d5d49523f56ec368d94a9da305e87411e0c627d12cd4510bc0",
        "test": "413a3f655409af25bcb03a9499709925349fff3edbc3a7ca95fc6cdf788eeb92",
    }

    match: Match = Match(fields=("aspect", "opinion", "polarity"))


class AsqpRest15(Public):
    """Quadruples of restaurant reviews, labelled by Zhang et al. 2021 on SemEval-2015."""

    repository = Repository("IsakZhang/ABSA-QUAD", "ce4d4a51fc5b1abf67a315e8d15296880af3c326")
    path = "data/rest15/{split}.txt"
    reader = "hashes"
    checksums: ClassVar = {
        "train": "8ce2f371dbcaeea632b06789370cc26505650bc608b3b20def1e606065004a47",
        "dev": "c041892e72e38d870854346acfd121f110e4aa5886c3840398d1902967ccce5c",
        "test": "80e694ed244e8731864df3ff18ba61c10ebf557f6357d6f8b4917c843560e05a",
    }

    match: Match = _QUADRUPLES


class AsqpRest16(Public):
    """Quadruples of restaurant reviews, labelled by Zhang et al. 2021 on SemEval-2016."""

    repository = Repository("IsakZhang/ABSA-QUAD", "ce4d4a51fc5b1abf67a315e8d15296880af3c326")
    path = "data/rest16/{split}.txt"
    reader = "hashes"
    checksums: ClassVar = {
        "train": "8706e9b597669f4743396c9a82cc90a5cc12064de646bfe64646f64317018e9e",
        "dev": "aa11dc6f4b75b2a3c624c853434c7495cf2cd160d3e897d99ba91662996528da",
        "test": "a090e7323c1c64daa95d524a00f5bf814cc4f5675c124724bb699c3a9bd842e1",
    }

    match: Match = _QUADRUPLES


class AcosRest16(Public):
    """Quadruples of restaurant reviews, implicit opinions included, labelled by Cai, Xia and Yu 2021."""

    repository = Repository("NUSTM/ACOS", "45d179a3dcc6a3dedd848d81b16f2552454805fe")
    path = "data/Restaurant-ACOS/rest16_quad_{split}.tsv"
    reader = "acos"
    checksums: ClassVar = {
        "train": "91ced9328d5992d3715ec70d7cc08a6ccd9dea79136ffdd70556fe54b217edda",
        "dev": "9a019761afce0eec4d8d027dcdffa28e3a2677d90e6a17b64f409daa5eccfca9",
        "test": "59969ab711c7a6b984ffe2ac1ec2f9ef8aaee54587fc195fe1ace6728ecb3644",
    }

    match: Match = _QUADRUPLES
