"""Describe a dataset or a labelled file, and convert it."""

from pathlib import Path
from typing import Any

from absa_bench.catalogue import summary_of
from absa_bench.components import Dataset
from absa_bench.datafiles.file import FileOptions
from absa_bench.datafiles.jsonl import dump_rows, example_row
from absa_bench.datafiles.summary import DataSummary, summarise
from absa_bench.errors import UsageError, unknown
from absa_bench.examples import Split
from absa_bench.reading import names_dataset, read_examples
from absa_bench.registry import Registry
from absa_bench.specs.building import build_one, validate
from absa_bench.storage.files import write_files


def data(
    name_or_file: str | Path,
    *,
    split: str | None = None,
    to: str | Path | None = None,
    **file_options: Any,
) -> DataSummary:
    """Describe a registered dataset or a file, which is the split `all`; with `to`, save it as JSON Lines.

    `file_options` are those of a spec's own files: format, encoding, sheet, columns, polarities and blank.
    """
    registry, path = Registry(), Path(name_or_file).expanduser()
    if names_dataset(registry, name_or_file):
        dataset = build_one(registry, Dataset, {"use": name_or_file})
        description, splits = summary_of(type(dataset)), dict(dataset.load())
    elif path.exists() or path.suffix:
        options = validate(FileOptions, file_options)
        splits = {"all": read_examples(path, options)}
        description = f"read as {splits['all'].format}"
    else:
        raise UsageError(f"{unknown('dataset', name_or_file, registry.offers['dataset'])} (and no such file)")
    if split is not None:
        if split not in splits:
            raise UsageError(unknown("split", split, splits))
        splits = {split: splits[split]}
    if to is not None:
        _export(splits, Path(to).expanduser())
    return summarise(str(name_or_file), description, splits)


def _export(splits: dict[str, Split], target: Path) -> None:
    if target.suffix != ".jsonl":
        raise UsageError(f"the file to write is JSON Lines, so its name must end in .jsonl, unlike {target}")
    rows = [
        example_row(example) | ({"split": name} if len(splits) > 1 else {})
        for name, split in splits.items()
        for example in split.examples
    ]
    content = dump_rows(rows)
    if target.exists() and not (target.is_file() and target.read_bytes() == content.encode()):
        raise UsageError(f"{target} already exists; delete it, or choose another file to write")
    write_files({target: content})
