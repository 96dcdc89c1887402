"""Simulate equal systems, whose true F1 is known, and count how often the intervals and tests are wrong.

python benchmarks/calibration.py > benchmarks/results/calibration.json
"""

import json
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from absa_bench.reporting.inference import LEVEL, estimates, holm, p_values
from absa_bench.reporting.results import Counts

SYSTEMS = 8


class World(NamedTuple):
    sentences: int
    skill: float = 0.0
    """Of every system, in log-odds. 0.1 is about 2 points of F1."""
    seeds: int = 1
    draws: int = 1
    luck: float = 0.0
    """The standard deviation of the skill from run to run."""
    alike: float = 0.0
    """The share of sentences on which a system gives the answer that is common to all."""
    deterministic: bool = False
    """Whether all the seeds of a system give the same answers."""


WORLDS = {
    "400 sentences": World(400),
    "50 sentences": World(50),
    "150 sentences, F1 near 15": World(150, skill=-2.2),
    "400 sentences, 97 % of answers shared": World(400, alike=0.97),
    "the same, 3 seeds that change nothing": World(400, alike=0.97, seeds=3, deterministic=True),
    "3 seeds, no luck": World(400, seeds=3),
    "3 seeds, 3 points of luck": World(400, seeds=3, luck=0.15),
    "2 seeds, 6 points of luck": World(400, seeds=2, luck=0.3),
    "5 pool draws, 3 points of luck": World(400, draws=5, luck=0.15),
}


def sentences(random, count):
    """Their numbers of gold labels, and how hard they are."""
    return 1 + random.poisson(0.6, count), random.normal(0, 1.2, count)


def answers(random, gold, ease):
    correct = random.binomial(gold, expit(ease))
    return np.array([correct, correct + random.poisson(1.5 * expit(-ease))])


def true_f1(world):
    """The population's, averaged over luck, by Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    weights = weights / weights.sum()
    luck = world.luck * np.sqrt(2 if world.draws > 1 else 1)
    right = expit(world.skill + luck * nodes[:, None] - np.hypot(1.2, 0.8) * nodes) @ weights
    return float(weights @ (2 * 1.6 * right / (1.6 * right + 1.5 * (1 - right) + 1.6)))


def trial(world, random):
    gold, hardness = sentences(random, world.sentences)
    common = answers(random, gold, world.skill - hardness + random.normal(0, 0.8, len(gold)))
    pools = random.normal(0, world.luck, world.draws) * (world.draws > 1)

    def run(taste, pool):
        own = answers(random, gold, world.skill + pool + random.normal(0, world.luck) + taste - hardness)
        correct, predicted = np.where(random.random(len(gold)) < world.alike, common, own)
        return Counts.model_construct(correct=correct, predicted=predicted, gold=gold)

    def seeds(taste, pool):
        runs = [run(taste, pool) for _ in range(world.seeds)]
        return runs[:1] * world.seeds if world.deterministic else runs

    tastes = random.normal(0, 0.8, (SYSTEMS, len(gold)))
    return estimates([[seeds(taste, pool) for pool in pools] for taste in tastes])


def calibrate(world, trials):
    """Percentages: of intervals that cover, of pairs called different, and of tables with any such pair."""
    random, truth, outcomes = np.random.default_rng(0), true_f1(world), []
    for _ in range(trials):
        systems = trial(world, random)
        p = p_values(systems)
        covered = [low <= truth <= high for low, high in (each.interval for each in systems)]
        outcomes.append(
            [np.mean(covered), np.mean(p[np.triu_indices(SYSTEMS, 1)] < LEVEL), (holm(p) < LEVEL).any()]
        )
    return dict(
        zip(["coverage", "pairs", "tables"], (100 * np.mean(outcomes, 0)).round(1).tolist(), strict=True)
    )


if __name__ == "__main__":
    print(json.dumps({name: calibrate(world, 1000) for name, world in WORLDS.items()}, indent=2))
