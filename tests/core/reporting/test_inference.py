import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

import absa_bench
from absa_bench import POLARITIES, Example, Label, Match, Prediction
from absa_bench.reporting.inference import estimates, holm, p_values
from absa_bench.reporting.results import Counts
from calibration import WORLDS, answers, calibrate, sentences
from support.guessers import contest


def simulated(*skills, size=300):
    random = np.random.default_rng(1)
    gold, hardness = sentences(random, size)
    return [np.array([*answers(random, gold, skill - hardness), gold]) for skill in skills]


def estimated(*systems):
    return estimates(
        [[[Counts(correct=c, predicted=p, gold=g)]] for c, p, g in (each.tolist() for each in systems)]
    )


def f1(correct, predicted, gold, axis=-1):
    return 2 * correct.sum(axis) / (predicted + gold).sum(axis)


@pytest.mark.parametrize("world", WORLDS)
def test_intervals_cover_and_equal_systems_are_rarely_called_different(world):
    rates = calibrate(WORLDS[world], trials=100)
    repeated = (
        WORLDS[world].seeds * WORLDS[world].draws > 1
    )  # Few repeats make an interval err on the wide side.
    assert 91 <= rates["coverage"] <= (100 if repeated else 98)
    assert rates["pairs"] <= 5.5
    assert rates["tables"] <= 8  # Of 100 tables, at a true rate under 5 %.


def test_the_interval_is_scipys_bootstrap_of_the_corpus_score():
    (counts,) = simulated(0)
    theirs = stats.bootstrap(tuple(counts), f1, paired=True, method="percentile", rng=0).confidence_interval
    assert estimated(counts)[0].interval == pytest.approx(tuple(theirs), abs=0.003)


def test_the_score_is_not_a_mean_of_sentences():
    assert estimated(np.array([[9, 0], [9, 1], [9, 1]]))[0].f1 == pytest.approx(0.9)


@pytest.mark.parametrize("gap", [0.1, 0.25, 0.4])
def test_p_is_close_to_a_paired_permutation_tests(gap):
    one, other = simulated(0, gap)
    swapped = np.random.default_rng(0).random((10_000, 1, 300)) < 0.5
    gaps = f1(*np.where(swapped, one, other).swapaxes(0, 1)) - f1(
        *np.where(swapped, other, one).swapaxes(0, 1)
    )
    exact = np.mean(abs(gaps) >= abs(f1(*one) - f1(*other)))
    assert 0.8 * exact <= p_values(estimated(one, other))[0, 1] <= 1.3 * exact + 0.01


def test_with_one_label_a_sentence_it_is_mcnemars_test():
    one, other = np.ones((2, 3, 100), int)
    one[0, :15], other[0, 15:20] = 0, 0
    assert p_values(estimated(one, other))[0, 1] == pytest.approx(2 * stats.t.sf((10 - 1) / 20**0.5, 99))


def test_holm_steps_down():
    p = np.array([[1, 0.01, 0.04], [0.01, 1, 0.03], [0.04, 0.03, 1]])
    assert holm(p) == pytest.approx(np.array([[1, 0.03, 0.06], [0.03, 1, 0.06], [0.06, 0.06, 1]]))


@pytest.mark.usefixtures("guessing")
def test_four_sentences_prove_nothing():
    (column,) = absa_bench.leaderboard(contest("out", {"all": 4, "none": 0}, size=4)).columns
    assert column.entries["all"].interval == pytest.approx((39.76, 100), abs=0.01)  # Clopper and Pearson's.
    assert column.entries["none"].interval == pytest.approx((0, 60.24), abs=0.01)
    assert column.entries["all"].ranks == (1, 2)


def test_the_scorer_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    gold, predicted = (
        [
            [(f"word{random.integers(4)}", POLARITIES[random.integers(3)]) for _ in range(random.integers(4))]
            for _ in range(500)
        ]
        for _ in range(2)
    )
    ours = Match().score(
        [Example("", "", tuple(Label(*pair) for pair in pairs)) for pairs in gold],
        [Prediction(tuple(Label(*pair) for pair in pairs)) for pairs in predicted],
    )
    table = MultiLabelBinarizer().fit(gold + predicted).transform
    theirs = precision_recall_fscore_support(table(gold), table(predicted), average="micro")[:3]
    assert [ours.precision, ours.recall, ours.f1] == pytest.approx([100 * each for each in theirs])
