from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path

from absa_bench import Dataset, SpecPath, Split, UsageError, read_texts


class Reviews(Dataset):
    """Labelled splits, to which a user can add unlabelled text of the same domain."""

    unlabelled: SpecPath | None = None
    """JSON Lines with a review in each `text`, for the systems that adapt to a domain."""
    encoding: str | None = None
    """Of your own files, if it is not UTF-8 or UTF-16."""

    images: SpecPath | None = None
    """The folder that the examples' `image` names are in."""
    pixels: bool = True
    """If false, every image is blank, and the results say so."""

    @abstractmethod
    def labelled(self) -> dict[str, Split]: ...

    def load(self) -> dict[str, Split]:
        splits = self.labelled()
        if self.unlabelled:
            splits["unlabelled"] = read_texts(self.unlabelled, self.encoding)
        return splits

    def image_folder(self) -> Path:
        if self.images is None:
            raise UsageError(f"{self.label} has no folder of `images`")
        return self.images

    def with_pictures(self, splits: Mapping[str, Split]) -> dict[str, Split]:
        from absa_bench_plugins.toolkit.pictures import with_pictures

        if not any(example.image for split in splits.values() for example in split.examples):
            raise UsageError(f"{self.label} has no images; no example names one")
        folder = self.image_folder() if self.pixels else None
        return {name: with_pictures(split, folder) for name, split in splits.items()}
