import json
import re
from pathlib import Path

import pytest

from support import cli, icl_spec, run, save


def test_results_go_to_standard_output_and_progress_to_standard_error(server):
    server.script = lambda call: "no idea"
    done = cli(
        "run",
        save(icl_spec(server.llm(), shots=[1, 2])),
        "--limit",
        3,
        "--set",
        "pool=9",
        "--only",
        "shots=2",
    )
    assert done.returncode == 0
    assert "demo: first 3 of 80 test examples, pool of 9" in done.stdout
    assert re.search(r"bm25, 2-shot, m +0.0 +0.0 +0.0 +0.0–70.8 +3 unparsable", done.stdout)
    assert "model-written and model-labelled" in done.stdout
    assert "0 already stored" in done.stderr


def test_dry_run_needs_no_key_and_lists_what_is_missing():
    spec = save(icl_spec({"use": "openai", "model": "m"}, shots=[1, 2]))
    done = cli("run", spec, "--dry-run")
    assert done.returncode == 0
    assert "2 cells: 2 blocked" in done.stdout
    assert "OPENAI_API_KEY" in done.stdout
    cells = json.loads(cli("run", spec, "--dry-run", "--json").stdout)["cells"]
    assert [cell["axes"]["shots"] for cell in cells] == [1, 2]
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "quickstrat"], "did you mean 'quickstart'?"),
        (["run", "quickstart", "--limit", "0"], "--limit"),
        (["run", "quickstart", "--profile", "gpu"], "unknown profile 'gpu'"),
        (["list", "retreivers"], "did you mean 'retriever'?"),
        (["data", "gone.jsonl"], "cannot read gone.jsonl"),
        (["data", "demo", "--split", "valid"], "unknown split 'valid'"),
        (["cache", "clear", "replys", "--yes"], "did you mean 'replies'?"),
    ],
)
def test_a_wrong_request_exits_2_with_a_message(arguments, message):
    done = cli(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_list_shows_options_and_packages_without_importing_model_libraries():
    done = cli("list", env={"PYTHONPROFILEIMPORTTIME": "1"})
    for text in ["retriever multi-perspective  (from absa-bench)", "llm openai", "head icl", "learning_rate"]:
        assert text in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pluggy" in imported
    assert not imported & {"torch", "transformers", "openai", "nltk"}


def test_data():
    splits = json.loads(cli("data", "demo", "--json").stdout)["splits"]
    assert {name: split["examples"] for name, split in splits.items()} == {
        "train": 100,
        "dev": 30,
        "test": 80,
    }
    assert re.search(r"test +80 +116", cli("data", "demo").stdout)


def test_cache_asks_before_clearing(server):
    run(icl_spec(server.llm()))
    assert cli("cache", "clear", "all", input="n\n").returncode == 1
    assert re.search(r"replies +6", cli("cache").stdout)
    assert cli("cache", "clear", "replies", "--yes").returncode == 0
    assert json.loads(cli("cache", "--json").stdout)["kinds"]["replies"]["entries"] == 0
    assert Path(cli("cache", "path").stdout.strip()).samefile("cache")
