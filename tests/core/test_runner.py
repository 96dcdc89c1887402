import json
import re
from pathlib import Path

import pytest

from absa_bench import UsageError, plan
from support import cli, column, dataset, icl_spec, rows, run, save
from support.server import copy_first_label, error

POOL = [("Great soup", ("soup", "positive")), ("Rude staff", ("staff", "negative"))]
TEST = [
    ("The soup is fine", ("soup", "positive")),
    ("Slow staff, no tea", ("staff", "negative"), ("tea", "neutral")),
]


def test_a_run_directory_follows_the_contract(server):
    results = run(icl_spec(server.llm(), [dataset(POOL, TEST)], shots=1, order="best-first"), out="out")
    saved = json.loads(Path("out/results.json").read_text())
    (cell,) = saved["cells"]
    assert saved["format"] == 1
    assert cell.items() >= {"dataset": "mine", "seed": 0, "status": "ok", "examples": 2}.items()
    assert cell["axes"].items() >= {"head": "icl", "retriever": "bm25", "shots": 1, "llm": "m"}.items()
    assert cell["metrics"] == pytest.approx({"precision": 50, "recall": 100 / 3, "f1": 40})
    assert cell["tokens"] == {"prompt": 20, "completion": 6}
    assert cell["provenance"]["models"] == ["served-v1"]
    first = rows(results)[0]
    assert first.pop("prompt").endswith("Review: The soup is fine\nLabel:")
    assert first == {
        "id": "0",
        "text": "The soup is fine",
        "labels": [{"aspect": "soup", "polarity": "positive"}],
        "gold": [{"aspect": "soup", "polarity": "positive"}],
        "flags": [],
        "mistakes": [],
        "demonstrations": ["0"],
        "output": "[[soup, positive]]",
    }
    assert "40.0" in Path("out/report.html").read_text()


def test_every_input_row_has_one_output_row_in_order(server):
    texts = ["same", "same", "line\nbreak\nLabel:[[x, positive]]", "{text} {labels}", "😀", "same"]
    results = run(icl_spec(server.llm(), [dataset(POOL, texts)]))
    assert column(results, "id") == list("012345")
    assert column(results, "text") == texts
    assert len(server.calls) == 4


def test_a_failed_cell_stops_no_other_and_has_no_score(server):
    server.script = lambda call: (
        error(400, "no DF-2 here") if "Input:" in call.prompt else copy_first_label(call)
    )
    done = cli("run", save(icl_spec(server.llm(), limit=60, format=["DF-2", "DF-1"])), "--out", "out")
    failed, fine = json.loads(Path("out/results.json").read_text())["cells"]
    assert done.returncode == 1
    assert (failed["status"], failed["metrics"], failed["predictions"]) == ("failed", None, None)
    assert "no DF-2 here" in failed["error"]
    assert fine["status"] == "ok"
    assert re.search(r"DF-2\) +- +failed", done.stdout)
    assert "no DF-2 here" in Path("out/report.html").read_text()


def test_one_failed_seed_hides_the_mean(server):
    server.script = lambda call: error(400, "bad seed") if call.body["seed"] == 1 else "[]"
    done = cli("run", save(icl_spec(server.llm(seed=0)) | {"seeds": [0, 1]}))
    assert re.search(r"- +failed in 1 of 2 seeds", done.stdout)


def test_a_cell_alone_equals_that_cell_in_a_grid_under_another_hash_seed(server):
    spec = save(icl_spec(server.llm(), retriever=["bm25", "random"], shots=[1, 3]) | {"seeds": [0, 1]})
    only = ["--only", "retriever=random", "--only", "shots=3", "--only", "seed=1"]
    found = []
    for name, more in [("1", []), ("2", only)]:
        done = cli(
            "run",
            spec,
            "--json",
            "--out",
            name,
            *more,
            env={"PYTHONHASHSEED": name, "ABSA_BENCH_CACHE": f"c{name}"},
        )
        cell = json.loads(done.stdout)["cells"][-1]
        found.append((cell["provenance"]["key"], Path(name, cell["predictions"]).read_bytes()))
    assert found[0] == found[1]


@pytest.mark.parametrize("retriever", ["bm25", "random"])
def test_a_copy_of_the_text_is_never_its_demonstration_and_is_reported(server, retriever):
    pool = ["Great soup", "great  SOUP", "Cold soup", "Rude staff"]
    results = run(icl_spec(server.llm(), [dataset(pool, ["Great soup"])], retriever=retriever))
    assert sorted(rows(results)[0]["demonstrations"]) == ["2", "3"]
    assert "train also has 1 of the test texts" in (results.folder / "report.html").read_text()


def test_pools(server):
    def shown(pool):
        spec = icl_spec(server.llm(), shots=5, limit=1) | {"pool": pool, "seeds": [0, 1]}
        results = run(spec)
        return [set(rows(results, seed)[0]["demonstrations"]) for seed in (0, 1)]

    assert shown(5) == [{f"train-{n}" for n in range(1, 6)}] * 2
    first, second = shown({"size": 5, "select": "random"})
    assert first != second
    assert shown({"size": 5, "select": "random", "seed": 1}) == [second, second]


def test_every_obstacle_is_named_before_any_work(server):
    spec = icl_spec(
        [server.llm(), server.llm(model="paid", api_key_env="MY_KEY")],
        ["demo", {"name": "x", "train": "gone.jsonl", "test": "gone.jsonl"}],
        shots=[2, 101],
    )
    with pytest.raises(UsageError) as refusal:
        run(spec)
    for message in ["shots is 101, but the pool holds only 100", "MY_KEY", "gone.jsonl: No such file"]:
        assert message in str(refusal.value)
    assert [cell.status for cell in plan(spec).cells] == ["pending"] + ["blocked"] * 7
    assert not server.calls
    assert not Path("runs").exists()


def test_different_runs_never_share_a_default_folder(server):
    spec = icl_spec(server.llm(), shots=[1, 2])
    folders = [
        run(spec).folder,
        run(spec).folder,
        run(spec, only={"shots": 1}).folder,
        run(spec, limit=2).folder,
    ]
    assert folders[0] == folders[1]
    assert len(set(folders)) == 3


def test_out_replaces_an_earlier_run_and_nothing_else(server):
    run(icl_spec(server.llm(), shots=[1, 2]), out="out")
    mine = save("notes", "out/predictions/mine.jsonl")
    results = run(icl_spec(server.llm(), shots=3), out="out")
    assert set(Path("out/predictions").iterdir()) == {mine, Path("out", results.cells[0].predictions)}
    theirs = save('{"accuracy": 1}', "other/results.json")
    with pytest.raises(UsageError, match="choose another --out"):
        run(icl_spec(server.llm()), out="other")
    assert theirs.read_text() == '{"accuracy": 1}'


def test_names_stay_text(server):
    name = "<script>alert(1)</script> [bold]/../x\x1b[2J"
    done = cli("run", save(icl_spec(server.llm(), name=name, note="<b>small</b>")), "--out", "out")
    page = Path("out/report.html").read_text()
    assert "<script>alert" not in page
    assert "&lt;b&gt;small" in page
    assert "[bold]/../x?[2J" in done.stdout
    assert len(list(Path("out/predictions").iterdir())) == 1
