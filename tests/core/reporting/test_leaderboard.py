import json
import shutil
from pathlib import Path

import pytest

import absa_bench
from absa_bench import UsageError, leaderboard
from support import cli, dataset, head_spec, icl_spec, rows, run
from support.guessers import contest, sentences

pytestmark = pytest.mark.usefixtures("guessing")


def each(column, name):
    return {system: getattr(entry, name) for system, entry in column.entries.items()}


def layout(*runs):
    return {column.name: list(column.entries) for column in leaderboard(*runs).columns}


def edit(file, change):
    document = json.loads(Path(file).read_text())
    change(document)
    Path(file).write_text(json.dumps(document))


def test_systems_that_cannot_be_told_apart_share_their_ranks():
    (column,) = leaderboard(contest("out", {"a": 80, "b": 78, "c": 60, "d": 20})).columns
    assert each(column, "rank") == {"a": "1–2", "b": "1–2", "c": "3", "d": "4"}
    assert each(column, "tied_with_best") == {"a": True, "b": True, "c": False, "d": False}
    assert (
        column.entries["b"].interval[1]
        > column.entries["c"].interval[1]
        > 60
        > column.entries["c"].interval[0]
    )
    assert column.compare("c", "a").difference == pytest.approx(-20)


def test_pairing_finds_a_difference_that_overlapping_intervals_hide():
    (column,) = leaderboard(contest("out", {"a": 60, "b": 50})).columns
    assert column.entries["a"].interval[0] < column.entries["b"].interval[1]
    assert column.entries["a"].is_clear_winner


def test_a_difference_within_the_spread_of_the_seeds_is_a_tie():
    systems = {"steady": 50, "also steady": 65, "erratic": {"knows": 45, "luck": 20}}
    (column,) = leaderboard(contest("out", systems, seeds=[0, 1, 2])).columns
    assert column.entries["erratic"].metrics["f1"] == pytest.approx(65)
    assert column.entries["erratic"].spreads == {"seeds": pytest.approx(20)}
    assert column.compare("also steady", "steady").p_holm < 0.05 < column.compare("erratic", "steady").p


def test_what_a_draw_of_the_pool_does_to_both_systems_cancels():
    systems = {"a": {"knows": 10, "luck": 25}, "b": {"knows": 25, "luck": 25}}
    (column,) = leaderboard(
        contest("out", systems, seeds=[0, 1, 2], pool={"size": 10, "select": "random"})
    ).columns
    assert "3 random pools of 10" in column.caption
    assert column.entries["a"].spreads == {"pool draws": pytest.approx(25)}
    assert column.entries["b"].is_clear_winner
    absa_bench.score("mine-test.jsonl", "mine-test.jsonl", out="theirs")
    assert leaderboard("out", "theirs").columns[0].compare("a", "b").p == column.compare("a", "b").p


def test_seeds_that_change_nothing_add_no_evidence():
    once, thrice = (
        leaderboard(contest("out", {"a": 55, "b": 50}, seeds=seeds)).columns[0].compare("a", "b").p
        for seeds in ([0], [0, 1, 2])
    )
    assert thrice == pytest.approx(once) == pytest.approx(0.077, abs=0.001)


def test_pieces_merge_into_the_whole_and_repeats_count_once():
    systems = {"a": {"knows": 50, "luck": 3}, "b": 30}
    whole = contest("whole", systems, seeds=[0, 1])
    for name, only in {
        "1": {"system": "a", "seed": 0},
        "2": {"system": "a", "seed": 1},
        "3": {"system": "b"},
    }.items():
        contest(f"pieces/{name}", systems, seeds=[0, 1], only=only)
    expected = absa_bench.report(whole, format="md")
    assert absa_bench.report("pieces", format="md") == expected
    assert absa_bench.report("pieces/1", "whole/results.json", "whole", format="md") == expected
    assert leaderboard("pieces/1").rows[0].tags == ["1 of 2 seeds"]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"limit": 50}, "mine (first 50 of 100 test examples)"),
        ({"pool": 5}, "mine (pool of 5)"),
        ({"pool": {"size": 10, "select": "random"}}, "mine (random pool of 10)"),
        ({"match": {"by": "position"}}, "mine (matched by position)"),
        ({"test": sentences(100, 1)}, "mine (data "),
        ({"train": sentences(20, 2000)}, "mine (data "),
    ],
)
def test_cells_that_differ_in_data_limit_or_rule_are_never_ranked_together(change, name):
    contest("one", {"a": 90})
    spec = dict(change)
    data = dataset(spec.pop("train", sentences(20, 1000)), spec.pop("test", sentences(100)))
    contest("two", {"b": 10}, datasets=[data | {"match": spec.pop("match", {})}], **spec)
    first, second = leaderboard("one", "two").columns
    assert (each(first, "ranks"), each(second, "ranks")) == ({"a": None}, {"b": None})
    assert second.name.startswith(name)
    assert first.name != second.name


def test_different_systems_of_one_name_are_not_averaged_as_seeds():
    contest("before", {"mine": 50})
    contest("after", {"mine": 70}, seeds=[1])
    assert layout("before", "after") == {"mine": ["mine [before]", "mine [after]"]}


def test_one_name_on_two_datasets_is_one_row_only_if_the_spec_says_how_it_differs():
    data = [dataset(sentences(20, 1000), sentences(size), name=f"of{size}") for size in (50, 100)]
    for at, knows in enumerate((40, 20)):
        contest(f"apart/{at}", {"mine": knows}, datasets=data[at : at + 1])
        varying = {"mine": {"knows": {"by_dataset": {"of50": 40, "of100": 20}}}}
        contest(f"pieces/{at}", varying, datasets=data, only={"dataset": data[at]["name"]})
    assert layout("apart") == {"of50": ["mine [0]"], "of100": ["mine [1]"]}
    assert layout("pieces") == {"of50": ["mine"], "of100": ["mine"], "mean of 2": ["mine"]}


def test_the_order_of_the_runs_hides_no_system_and_no_caveat():
    contest("one", {"m": {"knows": 50, "luck": 1}, "n": 5})
    contest("two", {"m": {"knows": 50, "luck": 20}, "n": {"knows": 5, "note": "stand-in"}}, seeds=[0, 1])
    for order in (["one", "two"], ["two", "one"]):
        entries = leaderboard(*order).columns[0].entries
        assert (sorted(entries), entries["n"].tags) == (["m [one]", "m [two]", "n"], ["stand-in"])


def test_seeds_that_different_models_answered_are_not_averaged(server):
    for seed in (0, 1):
        run(icl_spec(server.llm(), name="mine") | {"seeds": [seed]}, out=f"runs/{seed}")
    edit("runs/1/results.json", lambda run: run["cells"][0]["provenance"].update(models=["served-v2"]))
    assert list(leaderboard("runs").columns[0].entries) == ["mine [0]", "mine [1]"]


def test_a_mean_counts_no_sentence_twice_and_survives_a_trial_run():
    one, other = (dataset(sentences(20, 1000), sentences(size), name=f"of{size}") for size in (50, 100))
    twice = contest("twice", {"a": 40}, datasets=[one, one | {"name": "again", "match": {"by": "position"}}])
    assert list(layout(twice)) == ["of50", "again"]
    contest("runs/whole", {"a": 40}, datasets=[one, other])
    shutil.copy(contest("trial", {"a": 40}, datasets=[one], limit=5).file, "runs/trial.json")
    absa_bench.report("runs", to="runs/board.json")
    assert [each.is_mean for each in leaderboard("runs").columns] == [False, False, False, True]


def test_a_system_with_all_the_labels_is_ranked_apart():
    board = leaderboard(contest("out", {"full": {"knows": 95, "everything": True}, "a": 60, "b": 30}))
    assert each(board.columns[0], "rank") == {"full": "", "a": "1", "b": "2"}
    assert (board.rows[0].section, board.rows[0].tags) == (
        "all training labels, ranked apart",
        ["all labels"],
    )


def test_the_best_without_unlabelled_text_is_named_when_the_best_had_some():
    systems = {"full": {"knows": 95, "everything": True}, "a": 60, "b": 30}
    ahead, behind = (
        contest(f"out{knows}", systems | {"taught": {"knows": knows, "reads_more": True}})
        for knows in (70, 50)
    )
    assert "best without unlabelled text: a (60.0)" in absa_bench.report(ahead, format="md")
    assert "best without" not in absa_bench.report(behind, format="md")


def test_a_failed_seed_leaves_no_score_until_another_run_finishes_it():
    results = contest("out", {"a": {"knows": 50, "fails_on": 1}, "b": 30}, seeds=[0, 1])
    board = leaderboard(results)
    entry = board.columns[0].entries["a"]
    assert (entry.metrics, entry.ranks, entry.tags) == ({}, None, ["failed in 1 of 2 seeds"])
    assert board.notes == ["failed: out of ideas"]
    shutil.copytree("out", "retried")
    edit("retried/results.json", lambda run: run["cells"].__setitem__(1, run["cells"][0] | {"seed": 1}))
    assert leaderboard("out", "retried").columns[0].entries["a"].metrics["f1"] == 50


def test_the_mean_is_of_the_systems_that_have_every_dataset():
    data = [dataset(sentences(20, 1000), sentences(size), name=f"of{size}") for size in (50, 100)]
    contest("one", {"a": 40, "b": 20}, datasets=data)
    contest("two", {"c": 50}, datasets=data[:1])
    mean = leaderboard("one", "two").columns[-1]
    assert {system: scores["f1"] for system, scores in each(mean, "metrics").items()} == {"a": 60, "b": 30}
    assert mean.entries["a"].is_clear_winner


def test_every_wrong_or_lost_label_is_one_mistake():
    text = "The fish soup was good, the bread and the wine were not, said Ann."
    gold = [("fish soup", "positive"), ("bread", "negative"), ("wine", "negative")]
    answers = [
        [["Fish Soup", "positive"], ["fish soup", "positive"], ["bread", "negative"], ["wine", "negative"]],
        [["soup", "positive"], ["bread", "positive"], ["Ann", "neutral"], ["pizza", "positive"]],
        None,
    ]
    results = run(
        head_spec("scripted", [dataset(sentences(1), [(text, *gold)] * 3)], answers={"sweep": [answers]})
    )
    right, wrong, unread = ([tuple(each.values()) for each in row["mistakes"]] for row in rows(results))
    assert right == []
    assert wrong == [
        ("polarity", 1, 1),
        ("boundary", 0, 0),
        ("spurious", 2, None),
        ("not in the sentence", 3, None),
        ("missed", None, 2),
    ]
    assert unread == [("unparsable", None, at) for at in range(3)]
    assert leaderboard(results).columns[0].entries["scripted"].mistakes["unparsable"] == pytest.approx(
        100 * 3 / 9
    )


def test_what_a_retriever_picks_and_what_its_prompts_cost(server):
    pool = [
        ("Cold soup here.", ("soup", "negative")),
        ("Lovely wine list.", ("wine list", "positive")),
        "Closed today.",
        "We left.",
        "No sign.",
    ]
    test = [
        ("Cold soup again.", ("soup", "negative")),
        ("Lovely view, sour wine.", ("view", "positive"), ("wine", "negative")),
    ]
    llm = server.llm() | {"prices": {"prompt": 1e6, "completion": 2e6}}
    (cell,) = run(icl_spec(llm, [dataset(pool, test)], shots=1)).cells
    assert cell.picks == pytest.approx(
        {"aspect_overlap": 100 / 3, "polarity_overlap": 50, "pool_used": 40, "top_ten_share": 100}
    )
    assert cell.cost == cell.tokens["prompt"] + 2 * cell.tokens["completion"] > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda run: run.update(format=2, cells="anything"), "format 2, from a newer absa-bench"),
        (lambda run: run.pop("format"), "not a run's results"),
        (lambda run: run["cells"][0]["counts"].update(correct="1 1"), "is damaged .cells.0"),
        (lambda run: run["cells"][0]["counts"].update(correct="2 " * 100), "more correct labels"),
        (lambda run: run["cells"][0]["provenance"].update(facts=None), "is damaged"),
        (lambda run: run["spec"].update(seeds=3), "is damaged"),
        (lambda run: run["cells"][0].update(predictions="../mine-test.jsonl"), "outside its own folder"),
    ],
)
def test_results_that_cannot_be_trusted_are_refused(change, message):
    contest("out", {"a": 5})
    edit("out/results.json", change)
    with pytest.raises(UsageError, match=message):
        absa_bench.report("out")


def test_cut_predictions_are_refused_and_absent_ones_are_not_needed():
    results = contest("out", {"a": 5})
    file = Path("out", results.cells[0].predictions)
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(UsageError, match="has 99 rows, not 100"):
        absa_bench.report("out")
    file.unlink()
    assert "dish" not in absa_bench.report("out") + Path("out/results.json").read_text()


def test_the_command():
    contest("out", {"a": 80, "b": 78})
    saved = Path("out/results.json").read_bytes()
    assert "1–2" in cli("report", "out").stdout
    assert json.loads(cli("report", "out", "--format", "json").stdout)["entries"][0]["f1"] == 80
    assert (
        cli("report", "out", "-o", "new/table.TEX", "--set", "metrics=[f1]").stdout,
        "{lc}" in Path("new/table.TEX").read_text(),
    ) == ("", True)
    for arguments, message in {
        ("nowhere",): "there is no run at nowhere",
        ("new",): "new holds no results.json",
        ("out", "--format", "latex"): "did you mean 'tex'",
        ("out", "-o", "table"): "add --format",
        ("out", "-o", "out/results.json"): "is part of a run",
        ("out", "--format", "md", "--set", "interval=false"): "did you mean 'intervals'",
    }.items():
        done = cli("report", *arguments)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert Path("out/results.json").read_bytes() == saved


def test_a_plugin_can_add_a_format(install):
    source = """
    class Winners(Format):
        def render(self, board):
            return " ".join(system for system, entry in board.columns[0].entries.items() if entry.tied_with_best)
    """
    install("winners", source, formats={"txt": "Winners"})
    absa_bench.report(contest("out", {"a": 80, "b": 78, "c": 9}), to="best.txt")
    assert Path("best.txt").read_text() == "a b"
