import pytest

from absa_bench import UsageError, leaderboard, plan
from support import column, icl_spec, rows, run, write_examples
from support.guessers import sentences


def test_each_example_is_predicted_once_by_a_system_that_never_saw_it(install):
    source = """
    class Memory(Head):
        def predict(self, queries, context):
            known = {text_identity(each.text): each.labels for each in context.task.pool}
            return [Prediction(known.get(text_identity(query.text), ()), trace={"pool": len(known)}) for query in queries]
    """
    install("memory", source, heads={"memory": "Memory"})
    copies = [(text.upper(), label) for text, label in sentences(50)]
    results = run(
        {"datasets": [write_examples("mine.jsonl", sentences(150) + copies)], "systems": [{"head": "memory"}]}
    )
    assert column(results, "id") == [str(number) for number in range(200)]
    assert results.cells[0].metrics["recall"] == 0
    assert set(column(results, "pool")) == {120}


def test_seeds_deal_the_folds_anew_and_finished_folds_are_stored(server):
    spec = icl_spec(server.llm(), [{"file": write_examples("mine.jsonl", sentences(12))}], limit=None) | {
        "folds": 3,
        "seeds": [0, 1],
    }
    results = run(spec)
    assert (
        leaderboard(results)
        .columns[0]
        .caption.startswith("12 test examples, 3-fold cross-validation, 2 times")
    )
    assert column(results, "demonstrations", 0) != column(results, "demonstrations", 1)
    assert all(row["id"] not in row["demonstrations"] for row in rows(results))
    assert {cell.status for cell in plan(spec).cells} == {"stored"}


def test_what_cannot_be_cross_validated(server):
    file = write_examples("mine.jsonl", sentences(5))
    for change, message in [
        ({"folds": 6}, "too few for 6"),
        ({"datasets": [{"train": file}]}, "or else one `file`"),
    ]:
        with pytest.raises(UsageError, match=message):
            run(icl_spec(server.llm(), [file]) | change)
    with pytest.raises(UsageError, match="the pool holds only 4"):
        run(icl_spec(server.llm(), [file], shots=5))
