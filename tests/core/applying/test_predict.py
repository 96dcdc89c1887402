import csv
import json
import os
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

import absa_bench
from absa_bench import UsageError, predict
from absa_bench.examples import sentence_spans
from support import cli, dataset, head_spec, icl_spec, run, save, write_examples
from support.guessers import contest, sentences
from support.server import error

SPOTTER = """
import os, re, signal

class Spotter(Head):
    '''Finds "good X" and "bad X", and logs each text that it is given.'''
    def predict(self, queries, context):
        texts = [query.text for query in queries]
        if os.environ.get("DIE_ON") in texts:
            os.kill(os.getpid(), signal.SIGKILL)
        if any("poison" in text for text in texts):
            raise ValueError("poisoned")
        with open("asked.log", "a", encoding="utf-8") as log:
            print(*texts, sep="\\n", file=log)
        for text in texts:
            found = re.findall(r"(good|bad) (\\w+)", text.lower())
            yield Prediction(tuple(Label(word, "positive" if tone == "good" else "negative") for tone, word in found))
"""


@pytest.fixture
def spotter(install):
    install("spotting", SPOTTER, heads={"spotter": "Spotter"})
    run(head_spec("spotter", [dataset(sentences(5), sentences(2, 5))]), out="run")
    Path("asked.log").unlink()


def lines(file):
    return [json.loads(line) for line in Path(file).read_text(encoding="utf-8").splitlines()]


def table(file, delimiter=","):
    with Path(file).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


@pytest.mark.usefixtures("spotter")
def test_every_row_gives_one_row_in_order_with_its_columns():
    long = "Good Soup, Dr. Lee said!  😀 And then?\nBad wine. Good soup again."
    content = f'Export of May\nID;Review;stars;labels\n007;"{long}";-5;old\n008;;3;\n;;;\n009;poison;1;\n007;=1+1 bad wine;@x;\n010;a;b;c;d\n'
    done = cli("predict", "run", save(content, "in.csv"), "-o", "out.csv")
    assert done.returncode == 1
    assert "6 rows in out.csv: 2 empty, 2 failed" in done.stdout
    first, empty, _, poisoned, formula, ragged = rows = table("out.csv", ";")
    assert [row["ID"] for row in rows] == ["007", "008", "", "009", "007", "010"]
    assert [first[name] for name in ("Review", "stars", "labels", "positive", "negative")] == [
        long,
        "-5",
        "old",
        "Soup; soup",
        "wine",
    ]
    spans = [(label["start"], label["end"]) for label in json.loads(first["predicted_labels"])]
    assert spans == [
        (5, 9),
        (long.index("wine"), long.index("wine") + 4),
        (long.index("soup"), long.index("soup") + 4),
    ]
    assert (empty["predicted_labels"], empty["error"], poisoned["error"]) == (
        "[]",
        "",
        "ValueError: poisoned",
    )
    assert (formula["Review"], formula["stars"], formula["negative"]) == ("'=1+1 bad wine", "'@x", "wine")
    assert "more cells than the heading (d)" in ragged["error"]
    assert "Good Soup, Dr. Lee said!" in Path("asked.log").read_text(encoding="utf-8")


@pytest.mark.usefixtures("spotter")
def test_the_summary_counts_reviews():
    summary = predict(
        "run",
        save("Good soup. Good soup!\n\nbad soup, bad wine\nBad WINE, good tea, good soup", "in.txt"),
        "out.jsonl",
    )
    assert [(each.aspect, each.positive, each.negative) for each in summary.praised] == [
        ("soup", 2, 1),
        ("tea", 1, 0),
    ]
    assert [each.aspect for each in summary.criticised] == ["wine", "soup"]
    assert [(row["id"], len(row["labels"])) for row in lines("out.jsonl")] == [
        ("1", 2),
        ("2", 0),
        ("3", 2),
        ("4", 3),
    ]


@pytest.mark.usefixtures("spotter")
def test_json_lines_keep_their_keys_and_a_bad_line_is_one_failed_row():
    predict(
        "run",
        save(
            '{"id": 7, "text": "good tea", "labels": "mine", "meta": {"a": [1]}}\n{"text": \n{"text": null}',
            "in.jsonl",
        ),
        "out.jsonl",
    )
    good, bad, empty = lines("out.jsonl")
    assert good == {
        "id": 7, "text": "good tea", "input_labels": "mine", "meta": {"a": [1]}, "flags": [], "error": None,
        "labels": [{"aspect": "tea", "polarity": "positive", "start": 5, "end": 8}],
    }  # fmt: skip
    assert (bad["line"], bad["error"], empty["labels"], empty["error"]) == (
        '{"text":',
        "the line is not a JSON object",
        [],
        None,
    )


@pytest.mark.usefixtures("spotter")
def test_a_workbook_keeps_its_types_and_gains_no_formula():
    book = Workbook()
    book.active.append(["when", "stars", "comment"])
    book.active.append([datetime(2026, 5, 1), 4, "=SUM(1) good tea"])
    book.active["C2"].data_type = "s"
    book.save("in.xlsx")
    predict("run", "in.xlsx", "out.xlsx")
    cells = load_workbook("out.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells[:4]] == [
        (datetime(2026, 5, 1), "d"),
        (4, "n"),
        ("=SUM(1) good tea", "s"),
        ("tea", "s"),
    ]


@pytest.mark.usefixtures("spotter")
def test_no_review_is_taken_for_a_heading_and_none_is_cut():
    for name, content in {
        "a.txt": "Content, but bad tea\nGood soup, bad wine",
        "b.csv": "review\nContent, but bad tea\nGood soup, bad wine",
    }.items():
        predict("run", save(content, name), "out.jsonl")
        assert [row["text"] for row in lines("out.jsonl")] == ["Content, but bad tea", "Good soup, bad wine"]
    for content in (
        "id,type,Kommentar\n1,post,a\n2,review,b\n3,post,c",
        "Good tea\nBad tea\nFeedback\nGood soup",
    ):
        with pytest.raises(UsageError, match="no column headed"):
            predict("run", save(content, "c.csv"), "out.jsonl")


@pytest.mark.usefixtures("spotter")
def test_guesses_are_reported_and_long_ids_and_blanks_survive():
    Path("in.csv").write_bytes("May\nid,text\n1,The café has good crème brûlée\n".encode("cp1252"))
    guess, title = predict("run", "in.csv", "out.csv").notes
    assert ("Western Windows" in guess, title) == (True, "in.csv: 1 row above the heading left out")
    reviews = save('{"id": 1234567890123456789, "text": "a"}\n{"review": "a", "comment": "b"}', "in.jsonl")
    assert predict("run", reviews, "out.xlsx").failed == 1
    assert load_workbook("out.xlsx").active["A2"].value == "1234567890123456789"
    assert absa_bench.load("run").predict([None, float("nan")]) == [absa_bench.Labelled()] * 2


@pytest.mark.usefixtures("spotter")
def test_a_fault_of_every_row_stops_the_job():
    with pytest.raises(absa_bench.AbsaBenchError, match="100 rows in a row failed"):
        predict("run", save("\n".join(f"poison {at}" for at in range(100)), "in.txt"), "out.csv")


@pytest.mark.usefixtures("spotter")
def test_a_killed_job_resumes_and_repeats_only_its_last_batch():
    reviews = save("\n".join(f"good dish{number}" for number in range(3500)), "in.txt")
    assert cli("predict", "run", reviews, "-o", "out.csv", env={"DIE_ON": "good dish2500"}).returncode == -9
    assert not Path("out.csv").exists()
    with Path(".out.csv.journal").open("a") as journal:
        journal.write('{"labels": [{"aspect": "half')
    assert predict("run", reviews, "out.csv").resumed == 2000
    assert [row["positive"] for row in table("out.csv")] == [f"dish{number}" for number in range(3500)]
    assert len(Path("asked.log").read_text().splitlines()) == 3500
    assert not list(Path().glob(".out*"))


@pytest.mark.usefixtures("spotter")
def test_a_journal_of_another_input_is_not_used():
    cli(
        "predict",
        "run",
        save("good tea\n" * 1500 + "stop", "in.txt"),
        "-o",
        "out.csv",
        env={"DIE_ON": "stop"},
    )
    assert predict("run", save("bad tea\n" * 1501, "in.txt"), "out.csv").resumed == 0
    assert {row["negative"] for row in table("out.csv")} == {"tea"}


@pytest.mark.usefixtures("spotter")
def test_nothing_of_the_users_is_overwritten():
    reviews = save("text\ngood tea\n", "in.csv")
    os.link(reviews, "link.csv")
    for target, message in {
        "./in.csv": "is the input",
        "link.csv": "is the input",
        "mine-train.jsonl": "the system's data",
        "out.doc": "gives its format",
    }.items():
        with pytest.raises(UsageError, match=message):
            predict("run", reviews, target, overwrite=True)
    for _ in range(2):
        predict("run", reviews, "out.csv")
    save(Path("out.csv").read_text().replace("positive", "corrected"), "out.csv")
    with pytest.raises(UsageError, match="add --overwrite"):
        predict("run", reviews, "out.csv")
    assert predict("run", reviews, "out.csv", overwrite=True).rows == 1


@pytest.mark.usefixtures("guessing")
def test_the_system_is_chosen_on_dev_or_in_cross_validation_and_never_on_test():
    systems = {"knows dev": {"knows": 10}, "knows test": {"knows": 30, "note": "x"}}
    wrong_from_10 = [
        (text, (aspect, "positive" if at < 10 else "negative"))
        for at, (text, (aspect, _)) in enumerate(sentences(20))
    ]
    with_dev = contest(
        "dev", systems, datasets=[dataset(sentences(5, 100), sentences(10, 20), wrong_from_10)]
    )
    assert [cell.metrics["f1"] for cell in with_dev.cells] == [0, 100]
    assert absa_bench.load("dev").recipe.reason == "the best of 2 on dev, with an F1 of 100.0"
    assert absa_bench.load("dev").recipe.name == "knows dev"
    contest("crossed", systems, datasets=[write_examples("all.jsonl", wrong_from_10)])
    assert absa_bench.load("crossed").recipe.name == "knows dev"
    contest("trial", systems, datasets=["all.jsonl"], limit=2)
    assert absa_bench.load("trial").recipe.reason.endswith(
        "only the first 2 of 20 test examples; it cannot be told apart from knows test"
    )
    contest("neither", systems)
    with pytest.raises(UsageError, match="test scores must not choose it"):
        absa_bench.load("neither")
    assert (
        absa_bench.load("neither", system="knows test").predict(["A dish29"])[0].labels[0].polarity
        == "positive"
    )
    with pytest.raises(UsageError, match="has changed since this run"):
        absa_bench.load("dev")


def test_a_request_that_a_server_refuses_fails_its_row_alone_and_is_the_only_one_sent_again(server):
    run(icl_spec(server.llm()), out="run")
    server.script = lambda call: error(400, "no") if "rude" in call.review else "[[tea, positive]]"
    reviews = save("Nice tea.\nA rude word.\nNice tea. More tea" + ", and more" * 30, "in.txt")
    assert predict("run", reviews, "out.jsonl").failed == 1
    assert [len(row["labels"]) for row in lines("out.jsonl")] == [1, 0, 2]
    server.calls.clear()
    server.script = lambda call: "[]"
    assert (predict("run", reviews, "out.jsonl").failed, len(server.calls)) == (0, 1)


@given(st.text('ab .!?\n。"é', max_size=80), st.integers(1, 20))
def test_sentences_cover_every_word_once(text, longest):
    spans = sentence_spans(text, longest)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(0 < end - start <= longest for start, end in spans)
