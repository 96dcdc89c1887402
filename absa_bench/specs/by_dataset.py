"""Options that differ between datasets: `{by_dataset: {lap14: ..., otherwise: ...}}`."""

from collections.abc import Collection
from typing import Any

from absa_bench.errors import unknown
from absa_bench.specs.source import mistake

_LEFT_OUT = object()


def for_dataset(node: Any, dataset: str, known: Collection[str]) -> Any:
    """A copy of `node` with that dataset's values. Where it has none, the key or the item is left out."""
    if isinstance(node, list):
        return [own for item in node if (own := for_dataset(item, dataset, known)) is not _LEFT_OUT]
    if not isinstance(node, dict):
        return node
    if "by_dataset" not in node:
        pairs = ((key, for_dataset(value, dataset, known)) for key, value in node.items())
        return {key: own for key, own in pairs if own is not _LEFT_OUT}
    if len(node) > 1 or not isinstance(values := node["by_dataset"], dict):
        raise mistake("by_dataset needs a mapping from datasets to values, and nothing beside it", *node)
    for name in values:
        if name not in known and name != "otherwise":
            raise mistake(f"by_dataset: {unknown('dataset', name, [*known, 'otherwise'])}", name)
    return for_dataset(values.get(dataset, values.get("otherwise", _LEFT_OUT)), dataset, known)
