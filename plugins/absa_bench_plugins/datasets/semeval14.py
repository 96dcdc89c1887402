"""SemEval-2014 Task 4, split as in Wang et al. 2024."""

from typing import ClassVar

from absa_bench import Split
from absa_bench_plugins.datasets.base import Public, numbered
from absa_bench_plugins.toolkit.downloads import Repository

_DEV_SENTENCES = 150


class _SemEval14(Public):
    repository = Repository("GeneZC/ASGCN", "02783d78899ac106d125dd1e3d7fd4c4ae069c59")
    reader = "three-line"

    def labelled(self) -> dict[str, Split]:
        splits = super().labelled()
        train, dev = splits["train"].examples[:-_DEV_SENTENCES], splits["train"].examples[-_DEV_SENTENCES:]
        return {"train": Split(train), "dev": numbered(Split(dev), "dev"), "test": splits["test"]}


class Lap14(_SemEval14):
    """Laptop reviews of SemEval-2014, labelled by Pontiki et al. 2014 (files of GeneZC/ASGCN)."""

    path = "datasets/semeval14/laptop_{split}.raw"
    checksums: ClassVar = {
        "train": "d6a7506d35273b7c21c23142f2631b9176b05a71d519d6e7231be106b881defc",
        "test": "991c33cac376ac571564006b23e525132871fa70535992a22bda38574768ae0c",
    }


class Rest14(_SemEval14):
    """Restaurant reviews of SemEval-2014, labelled by Pontiki et al. 2014 (files of GeneZC/ASGCN)."""

    path = "datasets/semeval14/restaurant_{split}.raw"
    checksums: ClassVar = {
        "train": "179e03965ad30f9c6348b5eb3ea0f285fd6952c7914489c5539ed65ffef5c66a",
        "test": "9492e95146e4f650da5109a2a2da4ae9e3f2440b7fccadac2100b3c2bd9dee0a",
    }
