from abc import abstractmethod

from absa_bench import Dataset, SpecPath, Split, read_texts


class Reviews(Dataset):
    """Labelled splits, to which a user can add unlabelled text of the same domain."""

    unlabelled: SpecPath | None = None
    """JSON Lines with a review in each `text`, for the systems that adapt to a domain."""
    encoding: str | None = None
    """Of your own files, if it is not UTF-8 or UTF-16."""

    @abstractmethod
    def labelled(self) -> dict[str, Split]: ...

    def load(self) -> dict[str, Split]:
        splits = self.labelled()
        if self.unlabelled:
            splits["unlabelled"] = read_texts(self.unlabelled, self.encoding)
        return splits
