"""The tweets and images of Yu and Jiang 2019, in the JSON form of Zhou et al. 2023."""

from pathlib import Path
from typing import ClassVar

from absa_bench import Match, UsageError
from absa_bench_plugins.datasets.base import Public
from absa_bench_plugins.toolkit.downloads import Repository

_IMAGES = "https://drive.google.com/file/d/1PpvvncnQkgDNeBMKVgG2zFYuRhbL873g/view"


class _Twitter(Public):
    repository = Repository("SilyRab/AoM", "82b5ed0a9cdfd602745953b401d5122a8437103b")
    reader = "aom"
    corpus: ClassVar[str]

    match: Match = Match(by="position")

    def image_folder(self) -> Path:
        if self.images is None:
            raise UsageError(
                f"{self.label} needs its images. Download IJCAI2019_data.zip from {_IMAGES} (the link in"
                f" jefferyYu/TomBERT), and give the dataset `images: PATH/{self.corpus}_images`."
                " To run with blank images instead, give it `pixels: false`"
            )
        unpacked = self.images / f"{self.corpus}_images"
        return unpacked if unpacked.is_dir() else self.images


class Twitter2015(_Twitter):
    """Tweets with images, labelled by Yu and Jiang 2019 on the entities of Zhang et al. 2018."""

    corpus = "twitter2015"
    path = "src/data/twitter2015/{split}.json"
    checksums: ClassVar = {
        "train": "a362e28e30b7285634fd2e513c580c67954127fb0f857e397f92f5245aadde9e",
        "dev": "95f52a22e6ebcdec6fbda791d924763e3a4f5540c489a241bb200489fd092065",
        "test": "8ce3ac8586293e4487c39cc0a3b859a16eeab353b00a4ff3c98fdcaef035ba1c",
    }


class Twitter2017(_Twitter):
    """Tweets with images, labelled by Yu and Jiang 2019 on the entities of Lu et al. 2018."""

    corpus = "twitter2017"
    path = "src/data/twitter2017/{split}.json"
    checksums: ClassVar = {
        "train": "b80b3667b7db2614398f5c278086a572c891369106ca3fd8647d0d85aeb2240c",
        "dev": "373c3409191fefb6a93d73cc0ada3e15874e972f04983f9d8707b7ac2550d66d",
        "test": "c0cbf7efe1b1aae4c77385d7e9c3be62c088dbc9cb60f14681334b82de63835e",
    }
