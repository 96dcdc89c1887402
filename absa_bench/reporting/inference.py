"""Intervals and paired tests for corpus micro-F1, from each sentence's counts.

Chance enters twice: in which sentences are tested, and in the seed or the draw of the pool. The two variances
add. The second is estimated from few repeats, so the sum is referred to Student's t.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from absa_bench.reporting.results import Counts

Floats = NDArray[np.float64]

LEVEL = 0.05
RESAMPLES = 4000
_DRAWN_AT_ONCE = 1_000_000
_NOUGHT = 1e-15


@dataclass(frozen=True)
class Estimate:
    """A system's mean F1, as a fraction, with all that its uncertainty needs."""

    f1: float
    resampled: Floats
    influence: Floats
    """How far each sentence moves the F1: its derivative by that sentence's weight."""
    one_label: float
    """What one more correct label would add, in every run: seeds may all give the same answers."""
    repeats: list[tuple[Floats, bool]]
    """For each test set, its share of the F1 of each independent repeat, and whether systems share those."""

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """Over different test sets."""
        count = len(parts)
        return cls(
            sum(part.f1 for part in parts) / count,
            np.mean([part.resampled for part in parts], axis=0),
            np.concatenate([part.influence for part in parts]) / count,
            max(part.one_label for part in parts) / count,
            [(scores / count, shared) for part in parts for scores, shared in part.repeats],
        )

    @property
    def interval(self) -> tuple[float, float]:
        """The percentile bootstrap's, stretched for few sentences and for the spread of the repeats."""
        size, sampling = len(self.influence), float(self.influence @ self.influence)
        sources = [(sampling * size / max(size - 1, 1), max(size - 1, 1))]
        sources += [_of_mean(scores) for scores, _ in self.repeats]
        # Banerjee's bound: each source has its own critical value. Welch's covers too little with few seeds.
        reach = np.sqrt(sum(part * stdtrit(freedom, 1 - LEVEL / 2) ** 2 for part, freedom in sources))
        ends = np.quantile(self.resampled, [LEVEL / 2, 1 - LEVEL / 2]) - self.f1
        # In standard errors over the normal's, the bootstrap's ends keep their skew.
        shape = ends / (ndtri(1 - LEVEL / 2) * np.sqrt(sampling)) if sampling > _NOUGHT else np.array([-1, 1])
        low, high = np.clip(self.f1 + reach * shape, 0, 1)
        # A system that is right, or wrong, on every sentence has no variance, but is not known exactly.
        streak = (LEVEL / 2) ** (1 / size)
        return float(min(low, streak, self.f1)), float(max(high, 1 - streak, self.f1))


def estimates(systems: Sequence[Sequence[Sequence[Counts]]]) -> list[Estimate]:
    """For systems on the same sentences, given as their runs for each draw of the pool."""
    runs = [counts for draws in systems for seeds in draws for counts in seeds]
    hits = 2 * np.array([each.correct for each in runs], float)
    totals = np.array([each.predicted for each in runs], float) + np.array(runs[0].gold)
    scores, sizes = _ratio(hits.sum(1), totals.sum(1)), np.maximum(totals.sum(1), 1)
    influence = (hits - scores[:, None] * totals) / sizes[:, None]
    resampled = _bootstrap(hits, totals)
    found, start = [], 0
    for draws in systems:
        weights = np.array([1 / len(draws) / len(seeds) for seeds in draws for _ in seeds])
        own = slice(start, start := start + len(weights))
        by_draw = np.split(scores[own], np.cumsum([len(seeds) for seeds in draws])[:-1])
        repeats = np.array([seeds.mean() for seeds in by_draw]) if len(draws) > 1 else by_draw[0]
        found.append(
            Estimate(
                float(weights @ scores[own]),
                weights @ resampled[own],
                weights @ influence[own],
                float(weights @ (2 / sizes[own])),
                [(repeats, len(draws) > 1)],
            )
        )
    return found


def p_values(systems: Sequence[Estimate]) -> Floats:
    """Two-sided, for every pair. With one run each, it is McNemar's corrected test carried over to F1."""
    scores = np.array([each.f1 for each in systems])
    gaps, influence = abs(scores[:, None] - scores), np.array([each.influence for each in systems])
    size = influence.shape[1]
    sources: list[tuple[Floats, Floats | int]] = [
        (_between(influence @ influence.T) + gaps**2 / size, max(size - 1, 1))
    ]
    for repeats in zip(*(each.repeats for each in systems), strict=True):
        if (pooled := np.array([shared for _, shared in repeats])).any():
            # What a draw of the pool does to both systems cancels. An outside system is the same in each.
            draws = np.array(np.broadcast_arrays(*(own for own, _ in repeats)))
            count, both = draws.shape[1], np.outer(pooled, pooled)
            paired = _between(np.atleast_2d(np.cov(draws))) / count
            sources.append((np.where(both, _floored(paired * both), paired), count - 1))
        else:
            spreads, freedoms = np.array([_of_mean(own) for own, _ in repeats]).T
            sources += [(_floored(spreads), freedoms), (_floored(spreads)[:, None], freedoms[:, None])]
    variance = np.asarray(sum(part for part, _ in sources))
    welch = _ratio(variance**2, np.asarray(sum(part**2 / freedom for part, freedom in sources)))
    labels = np.array([each.one_label for each in systems])
    excess = np.maximum(gaps - np.add.outer(labels, labels) / 2, 0)
    p: Floats = 2 * stdtr(np.maximum(welch, 1), -_ratio(excess, np.sqrt(variance)))
    return p


def holm(p: Floats) -> Floats:
    """Correct a symmetric matrix of p-values for all of its pairs."""
    pairs = np.triu_indices(len(p), 1)
    order = np.argsort(p[pairs])
    stepped = np.maximum.accumulate(p[pairs][order] * np.arange(len(order), 0, -1))
    corrected = np.ones_like(p)
    corrected[pairs[0][order], pairs[1][order]] = np.minimum(stepped, 1)
    return np.minimum(corrected, corrected.T)


def _bootstrap(hits: Floats, totals: Floats) -> Floats:
    """Each run's F1 on the same resamples, which depend on nothing but the number of sentences."""
    size = hits.shape[1]
    random, at_once, scores = np.random.default_rng(size), max(1, _DRAWN_AT_ONCE // size), []
    for start in range(0, RESAMPLES, at_once):
        count = min(at_once, RESAMPLES - start)
        drawn = random.integers(size, size=(count, size)) + size * np.arange(count)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size).T.astype(float)
        scores.append(_ratio(hits @ weights, totals @ weights))
    return np.hstack(scores)


def _of_mean(scores: Floats) -> tuple[float, int]:
    """The variance of the repeats' mean, and its degrees of freedom. A single run is taken as it is."""
    return (float(scores.var(ddof=1)) / len(scores), len(scores) - 1) if len(scores) > 1 else (0.0, 1)


def _floored(variances: Floats) -> Floats:
    """A few repeats can agree by chance, so a variance above nought is raised to the median of all such."""
    varying = variances > _NOUGHT
    return np.maximum(variances, varying * np.median(variances[varying])) if varying.any() else variances


def _between(covariance: Floats) -> Floats:
    """The variance of each pair's difference."""
    own = covariance.diagonal()
    return np.maximum(np.add.outer(own, own) - 2 * covariance, 0)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
