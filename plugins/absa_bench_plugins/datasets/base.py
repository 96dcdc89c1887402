from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal

from absa_bench import Dataset, FileOptions, SpecPath, Split, UsageError, read_examples, read_texts
from absa_bench_plugins.toolkit.downloads import Repository


class Reviews(Dataset):
    """Labelled splits, to which a user can add unlabelled text of the same domain."""

    unlabelled: SpecPath | None = None
    """A file of reviews, in any form that `predict` reads, for the systems that adapt to a domain."""
    scored: Literal["test", "dev"] = "test"
    """With dev, that split takes the test split's place, and no system sees it: for choosing a design."""
    encoding: str | None = None
    """Of your files, if it is not UTF-8, UTF-16 or Western European Windows."""

    images: SpecPath | None = None
    """The folder that the examples' `image` names are in."""
    pixels: bool = True
    """If false, every image is blank, and the results say so."""

    @property
    def label(self) -> str:
        return super().label + " dev" * (self.scored == "dev")

    @property
    def quoted_as(self) -> tuple[str, ...]:
        return (self.label,) if self.scored == "dev" else super().quoted_as

    @abstractmethod
    def labelled(self) -> dict[str, Split]: ...

    def load(self) -> dict[str, Split]:
        splits = self.labelled()
        if self.scored == "dev":
            if "dev" not in splits:
                raise UsageError(f"{super().label} has no dev split to score")
            splits["test"] = splits.pop("dev")
        if self.unlabelled:
            splits["unlabelled"] = read_texts(self.unlabelled, self.text_options())
        return splits

    def text_options(self) -> FileOptions:
        return FileOptions(encoding=self.encoding)

    def image_folder(self) -> Path:
        if self.images is None:
            raise UsageError(f"{self.label} has no folder of `images`")
        return self.images

    def with_pictures(self, splits: Mapping[str, Split]) -> dict[str, Split]:
        from absa_bench_plugins.toolkit.pictures import with_pictures

        if self.pixels and not any(example.image for split in splits.values() for example in split.examples):
            raise UsageError(f"{self.label} has no images; no example names one")
        folder = self.image_folder() if self.pixels else None
        return {name: with_pictures(split, folder) for name, split in splits.items()}


class Public(Reviews):
    """Files of a repository, one for each split."""

    repository: ClassVar[Repository]
    path: ClassVar[str]
    """With {split}, or {Split} for a capital."""
    reader: ClassVar[str]
    checksums: ClassVar[dict[str, str]]

    def labelled(self) -> dict[str, Split]:
        return {name: numbered(self._read(name, sha256), name) for name, sha256 in self.checksums.items()}

    def _read(self, split: str, sha256: str) -> Split:
        file = self.repository.fetch(self.path.format(split=split, Split=split.title()), sha256)
        return read_examples(file, FileOptions(format=self.reader))


def numbered(split: Split, name: str) -> Split:
    examples = (replace(each, id=f"{name}-{number}") for number, each in enumerate(split.examples, start=1))
    return replace(split, examples=tuple(examples))
