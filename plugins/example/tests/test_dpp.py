import numpy as np
from absa_bench_dpp.retriever import greedy

from absa_bench import assert_conforms


def test_it_keeps_its_contract():
    assert_conforms("absa-bench-dpp")


def test_each_choice_gives_the_largest_determinant():
    random = np.random.default_rng(0)
    vectors, log_weights = random.normal(size=(20, 8)), random.normal(size=20)
    alike, weights = vectors @ vectors.T, np.exp(log_weights / 2)
    kernel, expected = weights[:, None] * alike * weights, []
    for _ in range(5):
        sets = [[*expected, other] for other in range(20) if other not in expected]
        expected = max(sets, key=lambda own: np.linalg.det(kernel[np.ix_(own, own)]))
    assert greedy(alike, log_weights, 5) == expected
