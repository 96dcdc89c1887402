import json
from pathlib import Path

import pytest

from absa_bench import UsageError, leaderboard, score
from support import cli, icl_spec, run, save, write_examples
from support.guessers import contest, sentences

GOLD = [
    ("Good soup", ("soup", "positive")),
    ("Bad tea, bad cake", ("tea", "negative"), ("cake", "negative")),
    "We left",
]
ANSWERS = [
    {
        "id": "0",
        "text": "good  SOUP",
        "labels": [{"aspect": "SOUP", "polarity": "POS", "start": 6, "end": 10}],
    },
    {"id": "1", "text": "Bad tea, bad cake", "labels": [{"aspect": "tea", "polarity": "awful"}]},
    {"id": "2", "text": "We left", "labels": []},
]


def without(key):
    return [{name: value for name, value in row.items() if name != key} for row in ANSWERS]


def scored(rows, **options):
    return score(
        write_examples("gold.jsonl", GOLD), save("\n".join(map(json.dumps, rows)), "theirs.jsonl"), **options
    )


@pytest.mark.parametrize("rows", [ANSWERS, ANSWERS[::-1], without("id"), without("text")[::-1]])
@pytest.mark.parametrize("rule", ["string", "position"])
def test_rows_line_up_by_id_or_by_text_and_a_malformed_label_is_wrong(rows, rule):
    assert scored(rows, set={"match.by": rule}).metrics == pytest.approx(
        {"precision": 50, "recall": 100 / 3, "f1": 40}
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ANSWERS[:2], r"has 2 examples and the gold has 3 \(the id '2'"),
        ([*ANSWERS, ANSWERS[0] | {"id": "3"}], "has 4 examples"),
        ([*ANSWERS[:2], ANSWERS[2] | {"text": "Other"}], "for the example '2'"),
        (without("id")[::-1], "does not line up"),
        ([{"id": f"x{at}", "labels": []} for at in range(3)], "no id '0', and no texts"),
        ([{"labels": row["labels"]} for row in ANSWERS[::-1][1:] + ANSWERS[2:]], "only 0 of its 2 aspects"),
        (
            [row | {"labels": [{"aspect": "a", "polarity": 2}]} for row in ANSWERS],
            "no polarity that is positive",
        ),
    ],
)
def test_what_does_not_line_up_is_refused(rows, message):
    with pytest.raises(UsageError, match=message):
        scored(rows)


def test_rows_with_neither_id_nor_text_go_by_order_whatever_the_golds_ids():
    gold = save("id,text,labels\n2,Good soup,soup: pos\n1,Bad tea,tea: neg\n", "gold.csv")
    rows = [
        {"labels": [{"aspect": "soup", "polarity": "pos"}]},
        {"labels": [{"aspect": "tea", "polarity": "neg"}]},
    ]
    assert score(gold, save("\n".join(map(json.dumps, rows)), "theirs.jsonl")).metrics["f1"] == 100


@pytest.mark.parametrize(
    "table",
    [
        "text,labels,predicted_labels\nGood soup,soup: pos,soup: pos\nBad tea,tea: neg,tea: pos",
        "text,aspect,polarity,labels,flags\nGood soup,soup,pos,soup: pos,\nBad tea,tea,neg,tea: pos,",
        "text,aspect,polarity,pred aspect,pred polarity\nGood soup,soup,pos,soup,pos\nBad tea,tea,neg,tea,pos",
        "text,aspect,polarity,predicted polarity\nGood soup,soup,pos,pos\nBad tea,tea,neg,pos",
    ],
)
def test_gold_columns_beside_the_predictions_are_not_scored(table):
    gold = save("text,labels\nGood soup,soup: pos\nBad tea,tea: neg\n", "gold.csv")
    assert score(gold, save(table, "theirs.csv")).metrics["f1"] == 50


def test_a_runs_own_predictions_get_its_score_and_its_interval(server):
    server.script = lambda call: "[[food, positive], [room, lovely], [battery, negative]]"
    results = run(icl_spec(server.llm(), limit=None))
    (cell,) = results.cells
    printed = json.loads(cli("score", "demo", results.folder / cell.predictions, "--json").stdout)
    assert printed["metrics"] == cell.metrics != dict.fromkeys(cell.metrics, 0)
    assert printed["interval"] == list(leaderboard(results).columns[0].entries[cell.system].interval)


@pytest.mark.usefixtures("guessing")
def test_an_outside_system_joins_the_leaderboard_of_its_test_examples():
    contest("ours", {"a": 50}, seeds=[0, 1], pool={"size": 10, "select": "random"})
    done = cli("score", "mine-test.jsonl", write_examples("perfect.jsonl", sentences(100)), "--out", "theirs")
    assert "100.0" in done.stdout
    (column,) = leaderboard("theirs", "ours").columns
    assert (column.name, column.entries["perfect"].tags, column.entries["perfect"].rank) == (
        "mine",
        ["outside"],
        "1",
    )
    saved = Path("ours/results.json").read_bytes()
    with pytest.raises(UsageError, match="holds another run"):
        score("mine-test.jsonl", "perfect.jsonl", out="ours")
    assert Path("ours/results.json").read_bytes() == saved
