from unicodedata import normalize

import pytest
from sklearn.metrics import precision_recall_fscore_support

from absa_bench import Example, Label, Match, Metrics, Prediction, locate
from absa_bench.scoring import classification_scores

TEXT = "The Soup was hot but the soup spoon and the soup were dirty"


def labels(*pairs):
    return tuple(Label(*pair) for pair in pairs)


def score(gold, predicted, **rule):
    return Match(**rule).score([Example("1", TEXT, gold)], [Prediction(predicted)])


def test_counts_are_pooled_over_sentences_not_averaged():
    three = labels(("a", "positive"), ("b", "negative"), ("c", "neutral"))
    examples = [
        Example("1", "a b c", three),
        Example("2", "d", labels(("d", "positive"))),
        Example("3", "e", ()),
    ]
    predicted = [labels(("a", "positive"), ("b", "positive")), examples[1].labels, three[:2]]
    metrics = Match().score(examples, list(map(Prediction, predicted)))
    assert (metrics.precision, metrics.recall, metrics.f1) == pytest.approx((40, 50, 400 / 9))


def test_an_empty_denominator_scores_zero():
    assert score((), ()) == score(labels(("soup", "positive")), ()) == Metrics(0, 0, 0)


def test_case_spacing_and_repeats_are_ignored_by_default():
    gold = labels(("soup  spoon", "negative"), ("Soup spoon", "negative"))
    predicted = labels(("SOUP\N{NO-BREAK SPACE}spoon", "negative"))
    assert score(gold, predicted).f1 == 100
    assert score(gold, predicted, multiset=True).recall == 50
    assert score(gold, predicted, case_sensitive=True).f1 == 0


def test_by_position_tells_occurrences_apart():
    gold = labels(("soup", "negative", 44, 48))
    assert score(gold, gold, by="position").f1 == 100
    assert score(gold, labels(("soup", "negative")), by="position").f1 == 0
    assert score(gold, (*gold, Label("absent", "negative")), by="position").precision == 50


def test_locate_takes_the_first_unused_whole_word_and_ignores_whitespace():
    text = "Straße: price of rice , more rice ( DVD )"
    found = locate(
        text, labels(("rice", "neutral"), ("Rice", "positive"), ("(DVD)", "neutral"), ("tea", "neutral"))
    )
    assert [(label.start, label.end) for label in found] == [(17, 21), (29, 33), (34, 41), (None, None)]


@pytest.mark.parametrize("in_text", ["NFC", "NFD"])
@pytest.mark.parametrize("in_label", ["NFC", "NFD"])
def test_locate_finds_the_same_words_however_accents_are_encoded(in_text, in_label):
    text = normalize(in_text, "Cafés , ce CAFÉ , thịt bò , 김치")
    aspects = [normalize(in_label, each) for each in ("café", "thịt bò", "김치", "cafe")]
    found = locate(text, [Label(each, "neutral") for each in aspects])
    before = [None if each.start is None else normalize("NFC", text[: each.start]) for each in found]
    assert before == ["Cafés , ce ", "Cafés , ce CAFÉ , ", "Cafés , ce CAFÉ , thịt bò , ", None]
    assert [normalize("NFC", text[each.start : each.end]) for each in found[:3]] == [
        "CAFÉ",
        "thịt bò",
        "김치",
    ]


def test_classification_scores_against_scikit_learn():
    gold = ["positive"] * 5 + ["neutral"] * 3 + ["negative"] * 2
    predicted = ["positive"] * 3 + ["neutral"] * 4 + ["positive", "negative", None]
    precision, recall, f1, _ = precision_recall_fscore_support(
        gold, [each or "" for each in predicted], labels=sorted(set(gold)), average="macro"
    )
    expected = {
        "accuracy": 60,
        "macro_f1": 100 * f1,
        "f1_of_means": 200 * precision * recall / (precision + recall),
    }
    assert classification_scores(gold, predicted) == pytest.approx(expected)
