"""What there is to learn from, and the key of what is learnt."""

from dataclasses import replace

from absa_bench.components import Extra, Trainable
from absa_bench.scoring import Task
from absa_bench.storage.keys import Keys, digest
from absa_bench.storage.sources import source_digest


class Material:
    """All that there is to learn from. A component sees, and is stored under, only what it declares."""

    def __init__(self, whole: Task) -> None:
        self.whole = whole
        self._digests: dict[frozenset[Extra], str] = {}

    def digest(self, extras: frozenset[Extra]) -> str:
        if extras not in self._digests:
            self._digests[extras] = digest(self.task(extras))
        return self._digests[extras]

    def task(self, extras: frozenset[Extra]) -> Task:
        return replace(
            self.whole,
            train=self.whole.train if "all labels" in extras else (),
            unlabelled=self.whole.unlabelled if "unlabelled text" in extras else (),
        )


def fit_key(keys: Keys, component: Trainable, material: Material, seed: int) -> str:
    harness = source_digest("absa_bench.execution.context")
    return digest(harness, keys.component(component), material.digest(component.extras()), seed)
