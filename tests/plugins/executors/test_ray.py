import json
import os
import secrets
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from absa_bench import leaderboard
from support import ROOT, cli, icl_spec, rows, run, save
from support.ledger import HOOKS, PLUGIN, answers, entries, grid, processes

LOOPBACK = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
    "OMP_NUM_THREADS": "1",
}
RAY = ["--executor", "ray", "--plugin", "callers-only/ledgering.py"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    env = (
        os.environ
        | LOOPBACK
        | {"PYTHONPATH": os.environ.get("PYTHONPATH", str(folder)), "RAY_TMPDIR": f"/tmp/ray{os.getpid()}"}
    )
    command = [sys.executable, ROOT / "tests/support/cluster.py", folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
    ) as process:
        yield LOOPBACK | {"RAY_ADDRESS": process.stdout.readline().strip(), "RAY_TMPDIR": env["RAY_TMPDIR"]}
    shutil.rmtree(env["RAY_TMPDIR"], ignore_errors=True)


@pytest.fixture
def command(cluster, tmp_path):
    """The command line on the cluster, with a cache and a plugin that the nodes cannot see."""
    hooks = [
        f"@hookimpl\ndef absa_bench_{kinds}(): return { ({name: f'ledgering:{cls}' for name, cls in own.items()}) }"
        for kinds, own in HOOKS.items()
    ]
    source = PLUGIN.replace("LEDGER", repr(str(tmp_path / "ledger")))
    save("\n".join(["from absa_bench import *", source, *hooks]), "callers-only/ledgering.py")

    def command(*arguments, status=0, cache="callers-only/cache"):
        done = cli(*arguments, env=cluster | {"ABSA_BENCH_CACHE": cache})
        assert done.returncode == status, done.stderr
        return done

    return command


def saved(folder):
    return leaderboard(folder).runs[0]


def here_too(command, spec):
    """Its answers without a cluster."""
    command("run", save(spec), *RAY[2:], "--out", "here", cache="other-cache")
    work = Counter(entries())
    Path("ledger").unlink()
    return answers(saved("here")), work


def test_it_agrees_with_a_local_run_and_does_each_piece_of_work_once(command):
    spec = grid({"use": "echo", "pause": 0.02}, pause=0.2, limit=80)
    spec["systems"][1]["words"] = str(save("the was", "callers-only/words.txt"))
    expected, work = here_too(command, spec)
    command("run", "spec.yaml", *RAY, "--out", "there")
    assert answers(saved("there")) == expected
    assert Counter(each for each in entries() if "load" not in each) == {
        each: 1 for each in work if "load" not in each
    }
    assert len(set(processes("reply"))) > 1
    assert sorted(processes("load")) == sorted(set(processes("reply")))
    again = json.loads(command("run", "spec.yaml", *RAY[2:], "--json").stdout)
    assert all(cell["stored"] for cell in again["cells"])


def test_real_models_in_folders_that_only_the_caller_has(command, tiny_lm, tiny_bert):
    lm, bert = (
        str(shutil.copytree(each, Path("callers-only", name)).resolve())
        for name, each in {"lm": tiny_lm["model"], "bert": tiny_bert}.items()
    )
    epr = {"use": "epr", "model": bert, "shortlist": 3, "epochs": 1, "dtype": "float32", "device": "cpu"}
    spec = icl_spec(
        tiny_lm | {"use": "logged", "model": lm, "device": "cpu"}, retriever=epr, shots=[1, 2]
    ) | {"pool": 12}
    spec["systems"].append(
        {
            "head": "tagger",
            "model": bert,
            "steps": 30,
            "learning_rate": 0.01,
            "dtype": "float32",
            "device": "cpu",
        }
    )
    expected, _ = here_too(command, spec)
    command("run", "spec.yaml", *RAY, "--out", "there")
    assert answers(saved("there")) == expected


@pytest.mark.parametrize("moment", ["reply 30", "fit 1", "predict 1"])
def test_a_worker_killed_mid_cell_is_replaced_and_only_its_last_piece_is_repeated(command, moment):
    expected, work = here_too(command, grid("echo"))
    save(moment, "die")
    assert "a worker died" in command("run", "spec.yaml", *RAY, "--out", "there").stderr
    assert answers(saved("there")) == expected
    repeated = Counter(each for each in entries() if "load" not in each) - work
    assert [each.split()[0] for each in repeated.elements()] == [moment.split()[0]]


def test_gpus_are_requested_for_each_model(command):
    llms = [{"use": "echo", "needs_gpus": count} for count in (0, 1, 2)]
    cells = json.loads(command("run", save(icl_spec(llms)), *RAY, "--json").stdout)["cells"]
    seen = [{len(gpus.split(",")) for gpus in cell["provenance"]["engines"]} for cell in cells]
    assert seen == [set(), {1}, {2}]
    too_big = save(icl_spec({"use": "echo", "needs_gpus": 3}))
    assert "a worker with 3 GPUs" in command("run", too_big, *RAY, status=2).stderr


def test_a_hosted_model_is_asked_by_the_caller_under_its_cap(command, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret")
    llm = server.llm(api_key_env="MY_KEY", prices={"prompt": 1, "completion": 1})
    assert "spending cap" in command("run", save(icl_spec(llm) | {"max_cost": 1e-9}), *RAY, status=1).stderr
    command("run", save(icl_spec(llm)), *RAY)
    assert [call.headers["authorization"] for call in server.calls] == ["Bearer secret"] * 6


def test_one_cell_and_one_file_are_split_across_workers(command):
    spec = {"datasets": ["demo"], "systems": [{"head": "memory", "pause": 3.0}]}
    command("run", save(spec), *RAY, "--out", "there")
    assert (len(processes("predict")), len(processes("fit"))) == (2, 1)
    reviews = save(
        "\n".join(f"{row['text']} {at}" for at in range(3) for row in rows(saved("there"))), "reviews.txt"
    )
    command("predict", "there", reviews, "-o", "there.csv", *RAY)
    assert (len(processes("predict")), len(processes("fit"))) == (4, 1)
    assert len(set(processes("predict")[2:])) == 2
    command("predict", "there", reviews, "-o", "here.csv", *RAY[2:])
    assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes()


def test_a_worker_that_lacks_a_plugin_says_so(command, install):
    install(
        "unshared", "class Mine(Head):\n def predict(self, queries, context): ...", heads={"mine": "Mine"}
    )
    done = command("run", save({"datasets": ["demo"], "systems": [{"head": "mine"}]}), *RAY, status=2)
    assert "No module named 'unshared'" in done.stderr


def test_without_a_cluster_it_starts_one_here(server):
    spec, own = save(icl_spec(server.llm())), f"/tmp/ray{os.getpid()}-own"
    done = cli(
        "run",
        spec,
        "--executor",
        "{use: ray, address: local}",
        "--out",
        "there",
        env=LOOPBACK | {"RAY_TMPDIR": own},
    )
    shutil.rmtree(own, ignore_errors=True)
    assert done.returncode == 0, done.stderr
    assert answers(saved("there")) == answers(run(spec))
