import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from absa_bench import UsageError, new_plugin
from support import ROOT, cli, save


def installed(project):
    """The environment of a process that has it, built and installed by pip."""
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", "site", Path(project).resolve()], check=True)
    return {
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(Path("site").resolve()), os.environ.get("PYTHONPATH")])
        )
    }


def passes_its_tests(project, env=None):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
        Path(project, "tests"),
    ]
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.usefixtures("mirror")
def test_a_new_retriever_installs_and_is_tested_against_the_measured_baselines(server):
    assert "pip install -e word-overlap" in cli("plugin", "new", "word-overlap").stdout
    env = installed("word-overlap")
    passes_its_tests("word-overlap", env)
    reader = f"components.reader={json.dumps(server.llm())}"
    done = cli(
        "run",
        "word-overlap/table3.yaml",
        "--set",
        reader,
        "--only",
        "dataset=lap14",
        "--only",
        "shots=2",
        "--out",
        "mine",
        env=env,
    )
    assert done.returncode == 0, done.stderr
    column, *_ = json.loads(cli("report", "mine", "bundled:table3", "--format", "json").stdout)["columns"]
    assert {"word-overlap", "bm25", "random"} <= {system.partition(",")[0] for system in column["systems"]}


@pytest.mark.parametrize(
    "kind", ["retriever", "head", "llm", "dataset", "image-encoder", "reader", "format", "executor"]
)
def test_every_kind_conforms_and_has_a_spec_that_can_run(kind):
    new_plugin("mine", kind)
    assert "mine: 1 passed" in cli("plugin", "check", "mine").stdout
    planned = cli("run", "mine/spec.yaml", "--plugin", "mine", "--dry-run", "--json")
    assert json.loads(planned.stdout)["missing"] == [], planned.stderr


def test_nothing_is_replaced_and_no_name_is_taken():
    save("mine", "full/notes.txt")
    for name, message in {
        "full": "already exists",
        "bm25": "is taken",
        "torch": "is taken",
        "my plugin": "cannot name",
    }.items():
        with pytest.raises(UsageError, match=message):
            new_plugin(name)


@pytest.mark.usefixtures("mirror")
def test_the_example_is_a_distribution_of_its_own():
    env = installed(example := ROOT / "plugins/example")
    passes_its_tests(example, env)
    done = cli(
        "run", example / "spec.yaml", "--profile", "smoke", "--only", "dataset=lap14", "--json", env=env
    )
    results = json.loads(done.stdout)
    assert ([cell["status"] for cell in results["cells"]], results["versions"]["absa-bench-dpp"]) == (
        ["ok"] * 2,
        "0.1.0",
    )
