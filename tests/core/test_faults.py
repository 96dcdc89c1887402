"""After each fault, a run ends as an undisturbed one does, and repeats only the work that was in flight."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from absa_bench import cache_clear, cache_info
from support import COMMAND, cli, icl_spec, run, save
from support.ledger import answers, entries, grid
from support.server import copy_first_label, error

pytestmark = pytest.mark.usefixtures("ledger")

KILLER = """
import os, random, signal, time
import absa_bench, absa_bench.execution.runner, absa_bench_plugins.llms.local.engine
import transformers.models.llama.modeling_llama

def work_done():
    return os.path.getsize("ledger") if os.path.exists("ledger") else 0

chance = random.Random(0)
for _ in range(20):
    before = work_done()
    if not (child := os.fork()):
        absa_bench.run("spec.yaml", out="out", progress=False)
        os._exit(0)
    # Most kills come once it is at work, and some while it starts.
    patient, deadline = chance.random() < 0.8, time.monotonic() + 30
    while patient and work_done() == before and time.monotonic() < deadline:
        time.sleep(0.002)
    time.sleep(chance.uniform(0, 0.06 if patient else 0.3))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
"""


def start(spec, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [*COMMAND, "run", str(spec), *arguments],
        **pipes,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def undisturbed(spec, monkeypatch):
    """Its answers, and its work, with a cache of its own."""
    with monkeypatch.context() as apart:
        apart.setenv("ABSA_BENCH_CACHE", "other-cache")
        expected, work = answers(run(spec)), Counter(entries())
    Path("ledger").unlink()
    return expected, work


def test_twenty_kills_at_random_moments(tiny_lm, monkeypatch):
    spec = grid(tiny_lm | {"use": "logged", "pause": 0.01}, pause=0.1, limit=40)
    expected, work = undisturbed(spec, monkeypatch)
    save(spec)
    subprocess.run([sys.executable, "-c", KILLER], check=True, timeout=300)
    assert answers(run(spec, out="out")) == expected
    assert set(entries()) == set(work)
    assert len(entries()) <= work.total() + 20


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes(server, how):
    stuck, release = threading.Event(), threading.Event()

    def hang_on_the_eleventh(call):
        if len(server.calls) == 11:
            stuck.set()
            release.wait(60)
        return copy_first_label(call)

    server.script = hang_on_the_eleventh
    spec = save(icl_spec(server.llm(concurrency=1), limit=20))
    process = start(spec)
    assert stuck.wait(60)
    deadline = time.monotonic() + 30
    while cache_info().kinds["replies"].entries < 10 and time.monotonic() < deadline:
        time.sleep(0.02)
    process.send_signal(how)
    _, errors = process.communicate(timeout=30)
    release.set()
    if how == signal.SIGINT:
        assert (process.returncode, "Traceback" in errors, "resumes" in errors) == (130, False, True)
    assert run(spec).cells[0].status == "ok"
    assert len(server.calls) == 21


def test_two_runs_on_one_cache_share_even_the_work_that_only_overlaps(server):
    server.script = lambda call: time.sleep(0.05) or copy_first_label(call)
    spec = save(
        icl_spec(server.llm(), retriever=[{"use": "learning", "pause": 0.5}, "bm25", "random"], limit=60)
    )
    processes = [start(spec, "--json", "--only", f"retriever=learning,{own}") for own in ("bm25", "random")]
    cells = [json.loads(process.communicate(timeout=120)[0])["cells"] for process in processes]
    assert cells[0][0]["counts"] == cells[1][0]["counts"]
    assert set(Counter(call.prompt for call in server.calls).values()) == {1}
    assert [entry.split()[0] for entry in entries()] == ["fit"]


def test_a_full_disk_stops_the_run_with_a_message_and_loses_nothing(server):
    server.script = lambda call: "[]" + " " * 2000
    spec = save(icl_spec(server.llm(concurrency=1), limit=80))
    done = cli("run", spec, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert done.returncode == 1
    assert "cannot write to" in done.stderr
    assert "Traceback" not in done.stderr
    kept = cache_info().kinds["replies"].entries
    assert 0 < kept < 80
    server.calls.clear()
    assert run(spec).cells[0].status == "ok"
    assert len(server.calls) == 80 - kept


def test_a_disk_that_fills_during_a_fit(server, monkeypatch):
    spec = icl_spec(server.llm(), retriever={"use": "learning", "padding": 200_000})
    expected, _ = undisturbed(spec, monkeypatch)
    done = cli(
        "run", save(spec), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    )
    assert (done.returncode, "cannot write to" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert answers(run(spec)) == expected


@pytest.mark.parametrize("file", ["store.sqlite", "fitted/*/order.json", "fitted/*/.absa-bench.json"])
def test_a_stored_file_that_is_cut_short(file, monkeypatch):
    spec = grid("echo", limit=80)
    expected, work = undisturbed(spec, monkeypatch)
    run(spec)
    cache_clear(["predictions", "selections"])
    Path("ledger").unlink()
    for path in Path("cache").glob(file):
        os.truncate(path, path.stat().st_size // 2)
    assert answers(run(spec)) == expected
    repeated = {entry.split()[0] for entry in entries()} - {"predict", "load"}
    assert repeated == ({"reply"} if file == "store.sqlite" else {"fit"})
    assert len(entries()) < 0.8 * work.total()


@pytest.mark.parametrize("lost", [1, 100, 4000])
def test_a_store_cut_inside_its_last_page_loses_only_that_page(server, lost):
    expected = answers(run(icl_spec(server.llm(), limit=60)))
    cache_clear(["predictions", "selections"])
    os.truncate(database := Path("cache/store.sqlite"), database.stat().st_size - lost)
    assert answers(run(icl_spec(server.llm(), limit=60))) == expected
    assert len(server.calls) < 80


def test_image_features_that_are_cut_short(tiny_bert, tiny_resnet):
    system = {
        "head": "umt",
        "model": tiny_bert,
        "image_encoder": tiny_resnet,
        "epochs": 1,
        "dtype": "float32",
    }
    spec = {"datasets": ["picture-demo"], "pool": 6, "limit": 3, "systems": [system]}
    expected = answers(run(spec))
    cut, *others = sorted(Path("cache/features").rglob("*.npy"))
    content, times = cut.read_bytes(), [each.stat().st_mtime_ns for each in others]
    cut.write_bytes(content[:-10])
    cache_clear("fitted")
    assert answers(run(spec)) == expected
    assert (len(cut.read_bytes()), [each.stat().st_mtime_ns for each in others]) == (len(content), times)


def test_a_server_that_fails_a_third_of_its_requests(server, monkeypatch):
    spec = grid(server.llm(max_retries=1, concurrency=40), limit=10)
    expected, _ = undisturbed(spec, monkeypatch)
    prompts, answered, chance = {call.prompt for call in server.calls}, Counter(), Random(0)

    def flaky(call):
        if chance.random() < 1 / 3:
            return chance.choice(
                [None, error(500, "oops", {"retry-after": 0}), error(429, "wait", {"retry-after": 0})]
            )
        answered[call.prompt] += 1
        return copy_first_label(call)

    server.script = flaky
    results = next(each for each in (run(spec) for _ in range(12)) if not each.failed)
    assert answers(results) == expected
    assert answered == Counter(prompts)
