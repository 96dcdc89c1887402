"""Users' own files, and the bundled demo."""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from absa_bench import FileOptions, SpecPath, Split, read_examples
from absa_bench_plugins.datasets.base import Reviews


class Files(Reviews, FileOptions):
    """Your own files, in any format that a reader knows. A dataset entry with no `use` is one of these."""

    file: SpecPath | None = None
    """All your labelled examples, to cross-validate on; or give `train` and `test`."""
    train: SpecPath | None = None
    """Labelled examples, from which the pool is taken."""
    test: SpecPath | None = None
    """Labelled examples to score on."""
    dev: SpecPath | None = None
    """Labelled examples for choices such as the best of several seeds."""

    @model_validator(mode="after")
    def _one_file_or_splits(self) -> Self:
        if (self.train or self.test or self.dev) if self.file else not (self.train and self.test):
            raise ValueError("give `train` and `test`, or else one `file` to cross-validate on")
        return self

    @property
    def title(self) -> str:
        return self._paths()[-1][1].stem

    def text_options(self) -> FileOptions:
        return FileOptions(
            encoding=self.encoding,
            columns={role: name for role, name in self.columns.items() if role == "text"},
        )

    def image_folder(self) -> Path:
        return self.images or self._paths()[-1][1].parent

    def labelled(self) -> dict[str, Split]:
        return {name: read_examples(path, self) for name, path in self._paths()}

    def _paths(self) -> list[tuple[str, Path]]:
        paths = {"all": self.file, "train": self.train, "dev": self.dev, "test": self.test}
        return [(name, path) for name, path in paths.items() if path]


class Demo(Reviews):
    """Restaurant, gadget and hotel review sentences to try things on, model-written and model-labelled."""

    note: str | None = "model-written and model-labelled data"

    def labelled(self) -> dict[str, Split]:
        folder, form = Path(__file__).with_name("demo"), FileOptions(format="jsonl")
        return {name: read_examples(folder / f"{name}.jsonl", form) for name in ("train", "dev", "test")}
