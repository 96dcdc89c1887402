"""Read labelled examples in any format that a reader knows."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import cast

from absa_bench.datafiles.file import DataFile, FileOptions
from absa_bench.datafiles.records import checked
from absa_bench.errors import UsageError, explain
from absa_bench.examples import Split
from absa_bench.formats import Reader
from absa_bench.registry import Registry

log = logging.getLogger(__name__)


def read_examples(path: str | Path, options: FileOptions | None = None, *, predicted: bool = False) -> Split:
    """With `predicted`, the labels are a system's: malformed ones are kept, and a text may be absent."""
    file, registry = DataFile(Path(path), options, predicted=predicted), Registry()
    name = file.options.format or _recognised(file, registry)
    split = checked(file, _reader(registry, name).read(file))
    return replace(split, format=": ".join(filter(None, [name, file.layout])), notes=file.notes)


def names_dataset(registry: Registry, given: str | Path) -> bool:
    """Rather than a file."""
    if not isinstance(given, str):
        return False
    return given in registry.offers["dataset"] or (not Path(given).suffix and registry.has("dataset", given))


def _reader(registry: Registry, name: str) -> Reader:
    return cast(Reader, registry.load("reader", name)(use=name))


def _recognised(file: DataFile, registry: Registry) -> str:
    claims = []
    for name in map(registry.name_of, registry.every("reader")) if file.head or file.is_workbook else ():
        try:
            claims += [name] * _reader(registry, name).recognises(file)
        except Exception as error:
            log.warning("the reader '%s' is ignored: %s", name, explain(error))
    if len(claims) > 1:
        raise UsageError(f"{file.path} could be {' or '.join(claims)}; say which with `format`")
    return claims[0] if claims else "table"
