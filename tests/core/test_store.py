import sqlite3
from pathlib import Path

import pytest

from absa_bench import StorageError, cache_clear, cache_info, plan
from support import column, dataset, icl_spec, run, save

COUNTING = """
from pathlib import Path

class Counting(Retriever):
    def fit(self, context):
        with open("fits", "a") as log:
            log.write("x")
        (context.folder / "state.json").write_text("[3, 2, 1, 0]")

    def select(self, queries, k, context):
        import json
        return [json.loads((context.folder / "state.json").read_text())[:k] for _ in queries]
"""


def test_a_rerun_asks_nothing_and_a_new_row_only_its_own(server):
    first = run(icl_spec(server.llm()))
    again = run(icl_spec(server.llm()))
    assert (len(server.calls), again.cells[0].metrics) == (6, first.cells[0].metrics)
    wider = icl_spec(server.llm(), shots=[2, 3])
    assert [cell.status for cell in plan(wider).cells] == ["stored", "pending"]
    assert [cell.stored for cell in run(wider).cells] == [True, False]
    assert len(server.calls) == 12
    run(wider, limit=7)
    assert len(server.calls) == 14


def test_a_stored_run_needs_no_key(server, monkeypatch):
    spec = icl_spec(server.llm(api_key_env="MY_KEY"))
    monkeypatch.setenv("MY_KEY", "secret")
    run(spec)
    monkeypatch.delenv("MY_KEY")
    assert run(spec).cells[0].status == "ok"


def test_two_models_on_one_cache_are_both_asked(server):
    server.script = lambda call: f"[[{call.body['model']}, positive]]"
    outputs = [column(run(icl_spec(server.llm(model=name))), "output")[0] for name in "ab"]
    assert outputs == ["[[a, positive]]", "[[b, positive]]"]


@pytest.mark.parametrize(("temperature", "calls"), [(0, 6), (0.7, 18), (None, 18)])
def test_seeds_share_replies_only_when_greedy(server, temperature, calls):
    run(icl_spec(server.llm(temperature=temperature)) | {"seeds": [0, 1, 2]})
    assert len(server.calls) == calls


def test_corrected_test_labels_are_rescored_without_new_requests(server):
    server.script = lambda call: "[[soup, positive]]"
    scores = [
        run(icl_spec(server.llm(), [dataset(["a", "b"], [("soup", ("soup", polarity))])]))
        .cells[0]
        .metrics["f1"]
        for polarity in ("negative", "positive")
    ]
    assert (scores, len(server.calls)) == ([0, 100], 1)


def test_a_retriever_is_fitted_once_and_again_if_its_state_is_damaged(server, install):
    install("counting", COUNTING, retrievers={"counting": "Counting"})
    run(icl_spec(server.llm(), retriever="counting", shots=[1, 2]))
    run(icl_spec(server.llm(model="other"), retriever="counting", shots=3))
    assert Path("fits").read_text() == "x"
    next(Path("cache").rglob("state.json")).write_text("[3,")
    assert not run(icl_spec(server.llm(), retriever="counting", shots=4)).failed
    assert Path("fits").read_text() == "xx"


def test_a_newer_or_damaged_store_is_refused_untouched(server):
    run(icl_spec(server.llm()))
    database = Path("cache/store.sqlite")
    connection = sqlite3.connect(database)
    connection.execute("PRAGMA user_version = 2")
    connection.close()
    with pytest.raises(StorageError, match="format 2; upgrade"):
        run(icl_spec(server.llm()))
    database.write_text("not a database" * 100)
    with pytest.raises(StorageError, match="is damaged"):
        run(icl_spec(server.llm()))


def test_clearing_deletes_only_what_was_asked(server):
    run(icl_spec(server.llm()))
    mine = save("mine", "cache/notes.txt")
    cache_clear(["predictions", "fitted"])
    run(icl_spec(server.llm()))
    assert len(server.calls) == 6
    cache_clear("replies")
    run(icl_spec(server.llm()))
    assert len(server.calls) == 12
    cache_clear("all")
    assert {usage.entries for usage in cache_info().kinds.values()} == {0}
    assert mine.exists()
