"""Datasets in the common JSON Lines form."""

from pathlib import Path

from absa_bench import SpecPath, Split, read_examples
from absa_bench_plugins.datasets.base import Reviews


class Files(Reviews):
    """Your own JSON Lines files. A dataset entry with no `use` is one of these."""

    train: SpecPath
    """Labelled examples, from which the pool is taken."""
    test: SpecPath
    """Labelled examples to score on."""
    dev: SpecPath | None = None
    """Labelled examples for choices such as the best of several seeds."""

    @property
    def title(self) -> str:
        return self.test.stem

    def image_folder(self) -> Path:
        return self.images or self.test.parent

    def labelled(self) -> dict[str, Split]:
        paths = {"train": self.train, "dev": self.dev, "test": self.test}
        return {name: read_examples(path, self.encoding) for name, path in paths.items() if path}


class Demo(Reviews):
    """Restaurant, gadget and hotel review sentences to try things on, model-written and model-labelled."""

    note: str | None = "model-written and model-labelled data"

    def labelled(self) -> dict[str, Split]:
        folder = Path(__file__).with_name("demo")
        return {name: read_examples(folder / f"{name}.jsonl") for name in ("train", "dev", "test")}
