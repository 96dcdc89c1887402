import json
import sys
from pathlib import Path

import pytest

from absa_bench import UsageError, list_components, local_plugins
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
        ("raise SystemExit", "tried to end the process"),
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
    [
        ("raise RuntimeError('boom')", "boom"),
        ("raise SystemExit('bye')", "bye"),
        ("import os; os._exit(9)", "ends Python, with status 9"),
        ("@hookimpl\ndef absa_bench_retreivers(): ...", "did you mean 'absa_bench_retrievers'"),
        ("def absa_bench_heads(): return {}", "needs @hookimpl"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_nothing_else(install, server, caplog, source, message):
    install("broken", source)
    assert not run(icl_spec(server.llm())).failed
    assert "of broken is ignored" in caplog.text
    assert message in caplog.text
    with pytest.raises(UsageError, match="broken is ignored"):
        run(icl_spec(server.llm(), retriever="its-own"))


def test_a_slow_plugin_is_waited_for_once_and_then_only_by_its_users(install, server, caplog, monkeypatch):
    monkeypatch.setattr("absa_bench.registry.probing.PATIENCE_SECONDS", 2)
    slow = (
        "open('imports', 'a').write('x')\nimport os, time\ntime.sleep(600 * (not os.path.exists('hurry')))\n"
    )
    install("sluggish", slow + EVERY_KIND, retrievers={"last": "Last"})
    assert not run(icl_spec(server.llm())).failed
    assert "sluggish is slow to import" in caplog.text
    Path("imports").write_text("")
    assert cli("run", save(icl_spec(server.llm()))).returncode == 0
    assert not Path("imports").read_text()
    Path("hurry").touch()
    assert not run(icl_spec(server.llm(), retriever="last")).failed


def test_a_name_in_use_stays_with_its_owner(install, server, caplog):
    expected = column(run(icl_spec(server.llm())), "demonstrations")
    install("rival", EVERY_KIND, retrievers={"bm25": "Last", "wrong": "Tiny", "last": "Last"})
    install("other", EVERY_KIND, retrievers={"last": "Last"})
    assert column(run(icl_spec(server.llm())), "demonstrations") == expected
    assert "that of rival is rival:bm25" in caplog.text
    assert column(run(icl_spec(server.llm(), retriever="rival:bm25")), "demonstrations")[0] == [
        "train-100",
        "train-99",
    ]
    with pytest.raises(
        UsageError, match=r"(rival and other|other and rival) both supply the retriever 'last'"
    ):
        run(icl_spec(server.llm(), retriever="last"))
    with pytest.raises(UsageError, match=r"of rival is broken.*not a subclass"):
        run(icl_spec(server.llm(), retriever="wrong"))


FIXED = """
from absa_bench import Retriever

class FixedChoice(Retriever):
    def select(self, queries, k, context):
        from its_neighbour import INDEX
        return [[INDEX + {}] for _ in queries]
"""


def test_a_local_file_needs_no_hook_and_its_edits_count_even_in_one_process(server, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    spec = icl_spec(server.llm(), retriever="fixed-choice", shots=1, limit=1)
    for own, neighbours in ((0, 0), (1, 0), (1, 2)):
        file = save(FIXED.format(own), "code/edited.py")
        save(f"INDEX = {neighbours}", "code/its_neighbour.py")
        with local_plugins(file):
            assert column(run(spec), "demonstrations") == [[f"train-{1 + own + neighbours}"]]
    assert json.loads(cli("run", save(spec), "--plugin", file, "--json").stdout)["cells"][0]["stored"]
    for name, message in {"random.py": "another module is called random", "empty.py": "has no hook"}.items():
        assert message in cli("list", "--plugin", save("", f"code/{name}")).stderr


def test_a_helper_that_was_imported_before_its_edit_is_imported_anew(server, monkeypatch):
    save("INDEX = 0", "code/its_early_neighbour.py")
    monkeypatch.syspath_prepend("code")
    __import__("its_early_neighbour")
    save("INDEX = 5", "code/its_early_neighbour.py")
    with local_plugins(save(FIXED.format(0).replace("its_", "its_early_"), "code/late.py")):
        results = run(icl_spec(server.llm(), retriever="fixed-choice", shots=1, limit=1))
    assert column(results, "demonstrations") == [["train-6"]]


def test_a_plugins_hosted_model_is_asked_again_after_an_edit(install):
    for word in ("old", "new"):
        wired = EVERY_KIND.replace("soup, positive", word).replace(
            "class Parrot(LLM):", "class Parrot(LLM):\n    def wire_request(self, request): return {}"
        )
        install("theirs", wired, **HOOKS)
        assert column(run(icl_spec("parrot", limit=1)), "output") == [f"[[{word}]]"]


def test_a_packages_data_and_its_base_classes_count_as_its_code(install, server):
    base = "class Base(Retriever):\n def select(self, queries, k, context): return [[self.index() + {}] for _ in queries]"
    site = install(
        "derived", "@hookimpl\ndef absa_bench_retrievers(): return {'fixed': 'derived_code:Fixed'}"
    )
    save(
        "from based import Base\nclass Fixed(Base):\n def index(self): return int(open(__path__[0] + '/index.txt').read())",
        site / "derived_code/__init__.py",
    )
    for in_data, in_base in ((0, 0), (1, 0), (1, 2)):
        save(str(in_data), site / "derived_code/index.txt")
        install("based", base.format(in_base))
        results = run(icl_spec(server.llm(), retriever="fixed", shots=1, limit=1))
        assert column(results, "demonstrations") == [[f"train-{1 + in_data + in_base}"]]


def test_help_imports_no_plugin(install):
    install("slow", "open('imported', 'w').close()\nimport time\ntime.sleep(600)")
    install("crashing", "import os\nos._exit(9)")
    assert [cli(*command, "--help").returncode for command in ([], ["run"])] == [0, 0]
    assert not Path("imported").exists()
