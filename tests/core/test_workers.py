"""Workers as plain processes, from the executor that `plugin new` writes."""

import json
from pathlib import Path

import pytest

from absa_bench import new_plugin
from support import cli, head_spec, save

HEADS = """
import os, signal, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from absa_bench import *

class Threaded(Head):
    llm: LLM

    def fit(self, context):
        Threaded.abandoned = context.progress(range(9), "left unfinished")
        next(Threaded.abandoned)

    def predict(self, queries, context):
        Threaded.abandoned = None
        with ThreadPoolExecutor(4) as threads:
            replies = threads.map(lambda query: context.generate(self.llm, [Request(query.text)])[0], queries)
            return [Prediction((), ("mixed up",) * (reply.text != query.text)) for reply, query in zip(replies, queries)]

class Fatal(Head):
    # Once, the last cell kills every worker.

    def fit(self, context):
        Path(f"pid-{os.getpid()}").touch()
        while len(list(Path().glob("pid-*"))) < 4:
            time.sleep(0.05)
        if context.seed == 3 and not Path("killed").exists():
            Path("killed").touch()
            time.sleep(1)
            for pid in sorted((int(file.name[4:]) for file in Path().glob("pid-*")), key=os.getpid().__eq__):
                os.kill(pid, signal.SIGKILL)

    def predict(self, queries, context):
        return [Prediction(()) for _ in queries]
"""


@pytest.fixture
def cells():
    new_plugin("workers", "executor")
    save(HEADS, "heads.py")

    def cells(spec, processes):
        executor = ["--executor", json.dumps({"use": "workers", "processes": processes})]
        done = cli("run", save(spec), "--plugin", "workers", "--plugin", "heads.py", *executor, "--json")
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
        return json.loads(done.stdout)["cells"]

    return cells


def test_a_components_threads_each_get_their_own_reply(cells, server):
    server.script = lambda call: call.prompt
    (cell,) = cells(head_spec("threaded", llm=server.llm()) | {"limit": 20}, 1)
    assert (cell["flags"], len(server.calls)) == ({}, 20)


def test_losing_every_worker_at_once_fails_no_cell(cells):
    found = cells(head_spec("fatal") | {"seeds": [0, 1, 2, 3], "limit": 2}, 4)
    assert ([cell["status"] for cell in found], Path("killed").exists()) == (["ok"] * 4, True)
