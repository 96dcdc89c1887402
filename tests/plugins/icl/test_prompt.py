import pytest

from absa_bench import UsageError
from support import dataset, icl_spec, rows, run

TI1 = (
    "Given a review, extract the aspect term(s) and determine their corresponding sentiment polarity."
    " Here are some examples:"
)
TI2 = "Please perform Unified Aspect-Based Sentiment Analysis task. Given a review, tag all [aspect, sentiment] pairs."
POOL = [("Nice tea , bad cake", ("tea", "positive"), ("cake", "negative")), "We sat"]
BODY = "Review: Nice tea , bad cake\nLabel:[[tea, positive], [cake, negative]]\nReview: We sat\nLabel:[]"
QUESTION = "Review: More {labels} tea\nLabel:"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, f"{TI1}\n{BODY}\n{QUESTION}"),
        ({"instruction": "TI-2"}, f"{TI2}\n{BODY}\n{QUESTION}"),
        ({"instruction": "none"}, f"{BODY}\n{QUESTION}"),
        ({"instruction": None, "shots": 0, "retriever": None}, QUESTION),
        (
            {"format": "DF-2"},
            f"{TI1}\n{BODY}\n{QUESTION}".replace("Review", "Input").replace("Label", "Output"),
        ),
        (
            {"label_style": "figure", "order": "best-last"},
            f"{TI1}\n1.Review: We sat\nLabel: []\n"
            f"2.Review: Nice tea , bad cake\nLabel: [(tea, positive), (cake, negative)]\n{QUESTION}",
        ),
        (
            {
                "shots": 1,
                "template": {
                    "instruction": "Tag {it}.",
                    "demonstration": "Q{number}: {text} => {labels}",
                    "separator": "\n\n",
                },
            },
            "Tag {it}.\n\nQ1: Nice tea , bad cake => [[tea, positive], [cake, negative]]\n\nQ2: More {labels} tea =>",
        ),
    ],
)
def test_the_prompt(server, options, expected):
    server.script = lambda call: "[]"
    results = run(icl_spec(server.llm(), [dataset(POOL, ["More {labels}\ntea"])], **options))
    assert server.calls[0].prompt == rows(results)[0]["prompt"] == expected


@pytest.mark.parametrize(
    "template", ["{text}", "{labels} {text}", "{text} {lables}", "{text} {text} {labels}"]
)
def test_a_template_needs_its_placeholders(server, template):
    with pytest.raises(UsageError, match=r"needs {text} and then {labels}"):
        run(icl_spec(server.llm(), template={"demonstration": template}))


def test_a_reply_ends_where_the_template_starts_another_example(server):
    server.script = lambda call: "unsure\nQ3: Good tea => [[tea, positive]]"
    results = run(icl_spec(server.llm(), template={"demonstration": "Q{number}: {text} => {labels}"}))
    assert results.cells[0].flags == {"unparsable": 6}


@pytest.mark.parametrize(("match", "kept"), [({}, 1), ({"multiset": True}, 2), ({"by": "position"}, 2)])
def test_a_repeated_pair_is_kept_where_the_rule_counts_it(server, match, kept):
    server.script = lambda call: "[[tea, positive], [tea, positive]]"
    mine = dataset(POOL, [("tea and tea", ("tea", "positive"), ("tea", "positive"))]) | {"match": match}
    results = run(icl_spec(server.llm(), [mine]))
    assert (len(rows(results)[0]["labels"]), results.cells[0].metrics["f1"]) == (kept, 100)


def test_half_a_surrogate_pair_in_a_reply_is_harmless(server):
    server.script = lambda call: r'[["\ud83d", "positive"]]'
    assert rows(run(icl_spec(server.llm())))[0]["labels"] == [{"aspect": "?", "polarity": "positive"}]


@pytest.mark.parametrize(("drop", "aspects"), [(False, ["Green thé", "cake"]), (True, ["Green thé"])])
def test_aspects_that_are_not_in_the_text_can_be_dropped(server, drop, aspects):
    server.script = lambda call: "[[Green thé, positive], [cake, negative]]"
    results = run(
        icl_spec(
            server.llm(), [dataset(POOL, ["More green  the\N{COMBINING ACUTE ACCENT}"])], drop_absent=drop
        )
    )
    assert [label["aspect"] for label in rows(results)[0]["labels"]] == aspects
