from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt

from absa_bench import Context, Query, Retriever
from absa_bench_plugins.toolkit.checkpoints import ModelName, Pretrained


class DPP(Pretrained, Retriever):
    """Demonstrations that are near the text but unlike each other (Ye et al. 2023, without training).

    With s = (cosine + 1) / 2 and g = exp(s(text, i) / 2t), it greedily maximises det K, K_ij = g_i s_ij g_j.
    """

    model: ModelName = "sentence-transformers/all-MiniLM-L6-v2"
    shortlist: PositiveInt = 100
    """How many of the nearest examples are considered."""
    temperature: PositiveFloat = 0.1
    """t. Lower favours nearness, and higher favours variety."""

    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterator[list[int]]:
        from absa_bench_plugins.toolkit.encoder import TextEncoder

        encoder = context.keep(lambda: TextEncoder(self, "mean", max_length=128))
        pool = encoder.embed([example.text for example in context.task.pool]).double().numpy()
        for vector in encoder.embed([query.text for query in queries]).double().numpy():
            nearness = (pool @ vector + 1) / 2
            near = np.argsort(-nearness, kind="stable")[: max(k, self.shortlist)]
            alike = (pool[near] @ pool[near].T + 1) / 2
            yield near[greedy(alike, nearness[near] / self.temperature, k)].tolist()


def greedy(alike: NDArray[Any], log_weights: NDArray[Any], k: int) -> list[int]:
    """An example multiplies the determinant by its weight, and by what the chosen leave of it unexplained."""
    chosen: list[int] = []
    for _ in range(k):
        gains = log_weights + np.log(np.maximum(alike.diagonal(), 1e-9))
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        alike = alike - np.outer(alike[best], alike[best]) / max(alike[best, best], 1e-9)
    return chosen
