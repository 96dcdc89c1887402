import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from absa_bench import POLARITIES, Example, Label, Match, Prediction, UsageError, data, read_examples
from absa_bench_plugins.icl.tuples import parse_tuples
from absa_bench_plugins.toolkit.prompt import format_labels
from support import head_spec, icl_spec, rows, run, save

ALL = ("aspect", "category", "opinion", "polarity")
TEXT = "The mac, cheese was hot, rich"
EXPECTED = (Label("mac, cheese", "positive", opinion="hot, rich", category="food"),)


def parse(reply, text=TEXT, fields=ALL):
    return parse_tuples(reply, text, ("Review:", "Label:"), fields)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("[[mac, cheese, food, hot, rich, positive]]\nReview: more", EXPECTED),
        ('Sure:\n```json\n[\n ["mac, cheese", "food", "hot, rich", "Positive"]\n]\n```', EXPECTED),
        (
            '[{"aspect_term": "mac, cheese", "category": "food", "opinion": "hot, rich", "sentiment": "positive"}]',
            EXPECTED,
        ),
        ("[(mac, cheese, food, hot, rich, positive), (NULL, serv", EXPECTED),
        ("[[null, food, hot, positive]]", (Label("NULL", "positive", opinion="hot", category="food"),)),
        ("[[mac, positive]]", (Label("mac", "", opinion="", category="positive"),)),
        ("[]", ()),
        ("I cannot say.", None),
    ],
)
def test_replies(reply, expected):
    assert parse(reply) == expected


@settings(max_examples=300)
@given(st.text("[](){},:\"' \nabNUL\\", max_size=60), st.sets(st.sampled_from(ALL), min_size=1))
def test_no_reply_crashes_the_parser(reply, fields):
    assert all(
        isinstance(label.aspect, str)
        for label in parse(reply, fields=Match(fields=list(fields)).fields) or ()
    )


TERM = st.text("abé好'-.", min_size=1, max_size=6).map("x{}".format)


@given(
    st.lists(st.tuples(TERM, TERM, TERM, st.sampled_from(POLARITIES)), max_size=4),
    st.sampled_from(["code", "figure"]),
)
def test_what_the_prompt_writes_the_parser_reads(items, style):
    labels = tuple(
        Label(aspect, polarity, opinion=opinion, category=category)
        for aspect, category, opinion, polarity in items
    )
    assert parse(format_labels(labels, style, ALL)) == labels


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("name", ["aste-lap14", "asqp-rest15", "asqp-rest16", "acos-rest16"])
def test_gold_through_the_prompt_and_the_parser_scores_100(name):
    match = Match(
        fields=[field for field in ALL if field in data(name, to="gold.jsonl").splits["test"].fields]
    )
    gold = read_examples("gold.jsonl").examples
    answers = [
        Prediction(parse(format_labels(each.labels, "code", match.fields), each.text, match.fields))
        for each in gold
    ]
    assert match.score(gold, answers).f1 == 100


def test_only_the_named_fields_are_compared():
    gold = Example(
        "",
        "Hot soup",
        (
            Label("soup", "positive", opinion="Hot", category="food"),
            Label("NULL", "negative", opinion="NULL", category="price"),
        ),
    )
    answer = Prediction((Label("soup", "positive", opinion="soup", category="FOOD"),))
    counts = {
        fields: Match(fields=fields.split()).count(gold, answer)
        for fields in ("aspect polarity", "category polarity", "opinion aspect polarity")
    }
    assert list(counts.values()) == [(1, 1, 1), (1, 1, 2), (0, 1, 2)]


def test_a_spec_names_the_fields(server):
    save(
        "Hot soup .####[['soup', 'food', 'positive', 'Hot']]\nToo dear .####[['NULL', 'price', 'negative', 'dear']]",
        "train.txt",
    )
    save(
        "So dear .####[['NULL', 'price', 'negative', 'dear']]\nCold soup .####[['soup', 'food', 'positive', 'Cold']]",
        "test.txt",
    )
    files = {"train": "train.txt", "test": "test.txt"}
    quadruples = run(
        icl_spec(
            server.llm(),
            [files | {"match": {"fields": list(ALL)}}],
            shots=1,
            retriever="bm25",
            order="best-first",
        )
    )
    assert (
        "[aspect term, category, opinion term, sentiment polarity]. Write NULL"
        in rows(quadruples)[0]["prompt"]
    )
    assert "The categories are: food, price." in rows(quadruples)[0]["prompt"]
    pairs = json.loads((run(icl_spec(server.llm(), [files], shots=1)).folder / "results.json").read_text())
    assert pairs["datasets"]["test"]["left_out"]["test"] == {"implicit aspects": 1}
    server.script = lambda call: (
        "[[NULL, price, dear, negative]]" if "dear" in call.review else "[[soup, food, soup, positive]]"
    )
    (cell,) = run(
        icl_spec(server.llm(model="other"), [files | {"match": {"fields": list(ALL)}}], shots=1)
    ).cells
    assert (cell.metrics["f1"], cell.mistakes) == (50, {"opinion or category": 1})
    with pytest.raises(UsageError, match="gives labels no category or opinion"):
        run(head_spec("tagger", [files | {"match": {"fields": list(ALL)}}]))
    with pytest.raises(UsageError, match="only labels with no opinion"):
        run(icl_spec(server.llm(), [{"use": "demo", "match": {"fields": ["aspect", "opinion"]}}]))
