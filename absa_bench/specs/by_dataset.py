"""Options that differ between datasets: `{by_dataset: {lap14: ..., otherwise: ...}}`."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from absa_bench.components import Dataset
from absa_bench.errors import unknown
from absa_bench.specs.source import mistake

_LEFT_OUT = object()


def for_dataset(node: Any, dataset: Dataset, known: Collection[str]) -> Any:
    """A copy of `node` with that dataset's values. Where it has none, the key or the item is left out."""
    return _replaced(
        node,
        lambda values: for_dataset(values.get(_branch(values, dataset), _LEFT_OUT), dataset, known),
        known,
    )


def taken_branches(node: Any, datasets: Sequence[Dataset], known: Collection[str]) -> Any:
    """A copy of `node` without the values that none of the datasets takes."""

    def taken(values: dict[str, Any]) -> Any:
        takers = {name: [each for each in datasets if _branch(values, each) == name] for name in values}
        return {
            "by_dataset": {
                name: taken_branches(values[name], own, known) for name, own in takers.items() if own
            }
        }

    return _replaced(node, taken, known)


def _branch(values: dict[str, Any], dataset: Dataset) -> str:
    return next((name for name in (dataset.label, dataset.use) if name in values), "otherwise")


def _replaced(node: Any, choose: Callable[[dict[str, Any]], Any], known: Collection[str]) -> Any:
    if isinstance(node, list):
        return [own for item in node if (own := _replaced(item, choose, known)) is not _LEFT_OUT]
    if not isinstance(node, dict):
        return node
    if "by_dataset" not in node:
        pairs = ((key, _replaced(value, choose, known)) for key, value in node.items())
        return {key: own for key, own in pairs if own is not _LEFT_OUT}
    if len(node) > 1 or not isinstance(values := node["by_dataset"], dict):
        raise mistake("by_dataset needs a mapping from datasets to values, and nothing beside it", *node)
    for name in values:
        if name not in known and name != "otherwise":
            raise mistake(f"by_dataset: {unknown('dataset', name, [*known, 'otherwise'])}", name)
    return choose(values)
