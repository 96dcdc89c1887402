import json
from pathlib import Path

import pytest

from absa_bench import UsageError, list_components
from support import cli, column, icl_spec, run, save

EVERY_KIND = """
class Tiny(Dataset):
    def load(self):
        examples = [Example(str(n), f"soup {n}", (Label("soup", "positive"),)) for n in range(5)]
        return {"train": Split(tuple(examples[:3])), "test": Split(tuple(examples[3:]))}

class Last(Retriever):
    '''The last examples of the pool.'''

    skip: int = 0
    '''How many to pass over.'''

    def select(self, queries, k, context):
        assert not any(hasattr(query, "labels") for query in queries)
        last = len(context.task.pool) - 1 - self.skip
        return [range(last, last - k, -1) for _ in queries]

class Parrot(LLM):
    def load(self):
        with open("loads", "a") as log:
            log.write("x")
        return self

    def generate(self, requests):
        print("chatter", len(requests))
        for request in requests:
            yield request, Reply("[[soup, positive]]")

class FirstWord(Head):
    def fit(self, context):
        return {"polarity": context.task.pool[0].labels[0].polarity}

    def predict(self, queries, context):
        return [Prediction((Label(query.text.split()[0], context.fitted["polarity"]),)) for query in queries]
"""
HOOKS = {
    "datasets": {"tiny": "Tiny"},
    "retrievers": {"last": "Last"},
    "llms": {"parrot": "Parrot"},
    "heads": {"first-word": "FirstWord"},
}


def test_a_package_supplies_every_kind(install):
    install("theirs", EVERY_KIND, **HOOKS)
    spec = icl_spec("parrot", ["tiny"], retriever={"use": "last", "skip": 1})
    spec["systems"].append({"head": "first-word"})
    results = run(spec)
    assert [cell.metrics["f1"] for cell in results.cells] == [100, 100]
    assert column(results, "demonstrations")[0] == ["1", "0"]
    assert results.versions["theirs"] == "1.0"
    (last,) = [each for each in list_components("retrievers") if each.package == "theirs"]
    assert (last.summary, last.options[0].help) == (
        "The last examples of the pool.",
        "How many to pass over.",
    )


def test_cells_of_one_llm_are_generated_together(install):
    install("theirs", EVERY_KIND, **HOOKS)
    done = cli("run", save(icl_spec("parrot", retriever=["last", "bm25"], shots=[0, 2])), "--json")
    assert len(json.loads(done.stdout)["cells"]) == 4
    assert [line for line in done.stderr.splitlines() if "chatter" in line] == ["chatter 18"]
    assert Path("loads").read_text() == "x"


def test_edited_code_is_never_served_its_old_results(install, server):
    source = """
    class Fixed(Retriever):
        def select(self, queries, k, context):
            from theirs_package.choice import INDEX
            return [[INDEX] for _ in queries]
    """
    site = install(
        "theirs", "@hookimpl\ndef absa_bench_retrievers(): return {'fixed': 'theirs_package:Fixed'}"
    )
    save("from absa_bench import Retriever\nif True:" + source, site / "theirs_package/__init__.py")
    for index in (0, 1):
        save(f"INDEX = {index}", site / "theirs_package/choice.py")
        cli("run", save(icl_spec(server.llm(), retriever="fixed", shots=1, limit=1)), "--out", "out")
        (predictions,) = Path("out/predictions").iterdir()
        assert json.loads(predictions.read_text())["demonstrations"] == [f"train-{index + 1}"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return [[0, 0] for _ in queries]", "did not give 2 distinct pool indices"),
        ("return [[0, -1] for _ in queries]", "did not give 2 distinct pool indices"),
        ("return [[0, 1]]", "did not give 2 distinct pool indices"),
        ("context.task.pool[0].text = ''", "FrozenInstanceError"),
        ("return 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_faulty_retriever_fails_only_its_cell(install, server, body, message):
    source = f"class Bad(Retriever):\n def select(self, queries, k, context): {body}"
    install("faulty", source, retrievers={"bad": "Bad"})
    bad, good = run(icl_spec(server.llm(), retriever=["bad", "bm25"])).cells
    assert message in bad.error
    assert good.status == "ok"


@pytest.mark.parametrize(
    ("source", "message"),
    [("raise RuntimeError('boom')", "boom"), ("@hookimpl\ndef absa_bench_retreivers(): ...", "retreivers")],
)
def test_a_broken_plugin_is_named_and_harms_nothing_else(install, server, caplog, source, message):
    install("broken", source)
    assert not run(icl_spec(server.llm())).failed
    assert "of broken is ignored" in caplog.text
    assert message in caplog.text


def test_a_name_in_use_is_refused_only_where_it_is_used(install, server):
    install("rival", EVERY_KIND, retrievers={"bm25": "Last", "wrong": "Tiny"})
    assert not run(icl_spec(server.llm(), retriever="random")).failed
    with pytest.raises(UsageError, match=r"rival.* both supply the retriever 'bm25'"):
        run(icl_spec(server.llm()))
    with pytest.raises(UsageError, match=r"of rival is broken.*not a subclass"):
        run(icl_spec(server.llm(), retriever="wrong"))


def test_help_imports_no_plugin(install):
    install("slow", "open('imported', 'w').close()\nimport time\ntime.sleep(600)")
    install("crashing", "import os\nos._exit(9)")
    assert [cli(*command, "--help").returncode for command in ([], ["run"])] == [0, 0]
    assert not Path("imported").exists()
