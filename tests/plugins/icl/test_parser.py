from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from absa_bench import POLARITIES, Label, Match, Prediction, data, read_examples
from absa_bench_plugins.icl.parser import parse
from absa_bench_plugins.toolkit.prompt import format_labels

TEXT = "Great soup, rude staff."
SOUP, STAFF = ("soup", "positive"), ("staff", "negative")


def pairs(reply, text=TEXT):
    labels = parse(reply, text)
    return labels if labels is None else [(label.aspect, label.polarity) for label in labels]


@pytest.mark.parametrize(
    "reply",
    [
        "[[soup, positive], [staff, negative]]",
        " [(soup, positive), (staff, negative)]",
        "[[soup,positive],[staff,Negative]].",
        "[soup, positive], [staff, negative]",
        "(soup, positive) and (staff, negative)",
        "[[soup, positive]], [[staff, negative]]",
        "[['soup', 'positive'], ['staff', 'negative']]",
        '[["soup", "positive"], ["staff", "negative"]]',
        "[(“soup”, “positive”), (**staff**, negative)]",
        "[[soup, positive], [staff, negative], [soup, posi",
        "Label: [[soup, positive], [staff, negative]]\n\nGreat soup, rude staff. So it is mixed.",
        'Review: "Great soup , rude staff !"\nLabel: [[soup, positive], [staff, negative]]',
        "1. **[soup, positive]**\n2. **[staff, negative]**",
        "- `[[soup, positive]]` - it is great\n- `[[staff, negative]]` - they are rude",
        "Aspects: [soup, staff]\nLabel: [[soup, positive], [staff, negative]]",
        "It has soup (great, positive).\n\nLabel: [[soup, positive], [staff, negative]]",
        "{'aspect': 'soup', 'polarity': 'positive'}\n{'aspect': 'staff', 'polarity': 'negative'}",
        '[{"aspect": "soup", "polarity": "positive"}, {"aspect": "staff", "polarity": "negative"}, {"aspect": "t',
        r'[["s\u006fup", "positive"], ["staff", "negative"]]',
        "[[soup, positive], [tea], [staff, negative]]",
        "[[soup, positive], [staff, negative]]\n[[tea, neutral]]",
        "[[soup, positive], [staff, negative]]\nReview: Great soup, rude staff.\nLabel:[[tea, neutral]]",
        "[[soup, positive], [staff, negative]] (the first, positive)",
        "\n\nLabel: [[soup, positive], [staff, negative]]",
        "**Label:** `[[soup, positive], [staff, negative]]`",
        "Review: Great soup, rude staff.\nLabel:[[soup, positive], [staff, negative]]",
        "Review: Ok tea\nLabel:[[tea, neutral]]\nReview: Great soup, rude staff.\nLabel:[[soup, positive], [staff, negative]]",
        "Sure! Here are the (aspect, sentiment) pairs:\n\n```\n[[soup, positive], [staff, negative]]\n```\nDone.",
        "The [aspect, sentiment] pairs are: [[soup, positive], [staff, negative]]",
        "<think>Maybe [[tea, neutral]]?</think>\n[[soup, positive], [staff, negative]]",
        "- [soup, positive]\n- [staff, negative]",
        "1. (soup, positive)\n2. (staff, negative)",
        "[\n  [soup, positive],\n  [staff, negative]\n]",
        '```json\n[\n  [\n    "soup",\n    "positive"\n  ],\n  ["staff", "negative"]\n]\n```',
        '[{"aspect": "soup", "sentiment": "positive"}, {"polarity": "negative", "term": "staff"}]',
        '{\n"labels": [["soup", "positive"], ["staff", "negative"]]}',
    ],
)
def test_replies_as_models_write_them(reply):
    assert pairs(reply) == [SOUP, STAFF]


@pytest.mark.parametrize(
    "reply", ["[]", "[[]]", "Label: [ ]", "None.", "```json\n[]\n```", "[]\n[[tea, neutral]]"]
)
def test_no_aspects(reply):
    assert pairs(reply) == []


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "positive",
        "[[soup]]",
        "[[soup, soup, soup, soup",
        "I cannot help with that (sorry, really).",
        "Unsure\nReview: Good tea\nLabel:[[tea, positive]]",
        "[[soup]]\n[[tea, positive]]",
        "<think>Maybe [[tea, neutral]]",
    ],
)
def test_unparsable(reply):
    assert pairs(reply) is None


def test_a_made_up_polarity_is_a_wrong_prediction_not_a_missing_one():
    assert pairs("[[soup, great]]") == [("soup", "great")]
    assert pairs("[[soup, very good], [staff, negative]]") == [("soup", "very good"), STAFF]
    assert pairs("[[soup, great], [staff, bad], [soup, gr") == [("soup", "great"), ("staff", "bad")]


def test_a_short_text_is_not_mistaken_for_its_echo():
    assert pairs("Label: [[L, positive]]", "L") == [("L", "positive")]


@pytest.mark.parametrize("style", ["code", "figure"])
@pytest.mark.parametrize(
    "aspect",
    [
        "disk (USB)",
        "long lead,",
        "tea (green, hot, sweet)",
        "[new] menu",
        "desk)",
        "pie (warm",
        '"Chef\'s Pick"',
        '13"',
    ],
)
def test_aspects_with_commas_brackets_and_quotes(aspect, style):
    labels = (Label(aspect, "neutral"), Label(*SOUP), Label(aspect, "negative"))
    assert parse(format_labels(labels, style), f"The {aspect} and soup") == labels


@given(
    st.lists(
        st.tuples(st.from_regex(r"\w[\w ,.'/-]*\w", fullmatch=True), st.sampled_from(POLARITIES)), unique=True
    )
)
def test_formatting_then_parsing_changes_nothing(written):
    labels = tuple(dict.fromkeys(Label(" ".join(aspect.split()), polarity) for aspect, polarity in written))
    assert (
        parse(format_labels(labels, "code"), TEXT) == parse(format_labels(labels, "figure"), TEXT) == labels
    )


@given(
    st.lists(st.sampled_from([*'[](){},:"\n `', "positive", "soup", "Review:", TEXT, '"aspect"', "1"])).map(
        "".join
    )
)
def test_no_reply_is_an_error(reply):
    assert all(label.aspect for label in parse(reply, TEXT) or ())


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("style", ["code", "figure"])
@pytest.mark.parametrize("split", ["train", "dev", "test"])
@pytest.mark.parametrize("name", ["lap14", "rest14", "books", "clothing"])
def test_gold_through_format_parser_and_scorer_is_100(name, split, style):
    data(name, split=split, to="gold.jsonl")
    gold = read_examples(Path("gold.jsonl")).examples
    predictions = [Prediction(parse(format_labels(each.labels, style), each.text)) for each in gold]
    for match in (Match(), Match(case_sensitive=True, multiset=True)):
        assert match.score(gold, predictions).f1 == 100
