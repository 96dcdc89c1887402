"""Components that write each piece of their work to the file `ledger`, and a grid of them."""

from pathlib import Path

from support import rows

PLUGIN = """
import hashlib, json, os, signal, time
from pathlib import Path
from typing import ClassVar
from absa_bench_plugins.llms.local.options import LocalLLM

def log(kind, about):
    with open(LEDGER, "a") as file:
        file.write(f"{kind} {hashlib.md5(repr(about).encode()).hexdigest()}|{os.getpid()}\\n")
    # The file `die` says at which piece of work, once, its process is killed.
    if (die := Path(LEDGER).with_name("die")).exists():
        fatal, count = die.read_text().split()
        if fatal == kind and Path(LEDGER).read_text().count(kind) >= int(count):
            die.unlink()
            os.kill(os.getpid(), signal.SIGKILL)

class Learning(Retriever):
    pause: float = 0.0
    padding: int = 0

    def fit(self, context):
        log("fit", ("retriever", context.seed))
        time.sleep(self.pause)
        order = context.random("order").sample(range(len(context.task.pool)), len(context.task.pool))
        (context.folder / "order.json").write_text(json.dumps(order) + " " * self.padding)

    def select(self, queries, k, context):
        order = json.loads((context.folder / "order.json").read_text())
        return [[order[(len(query.text) + at) % len(order)] for at in range(k)] for query in queries]

class Memory(Head):
    pause: float = 0.0
    words: SpecPath | None = None

    def fit(self, context):
        log("fit", ("head", context.seed))
        time.sleep(self.pause)
        known = {label.aspect: label.polarity for each in context.task.pool for label in each.labels}
        known |= dict.fromkeys(self.words.read_text().split() if self.words else (), "neutral")
        (context.folder / "known.json").write_text(json.dumps(known))

    def predict(self, queries, context):
        log("predict", (queries, context.seed))
        time.sleep(self.pause)
        known = json.loads((context.folder / "known.json").read_text())
        return [Prediction(tuple(Label(*pair) for pair in known.items() if pair[0] in each.text)) for each in queries]

class Echo(LLM):
    pause: float = 0.0
    needs_gpus: int = 0
    samples: ClassVar[bool] = False

    def gpus(self):
        return self.needs_gpus

    def load(self):
        log("load", None)
        return self

    def generate(self, requests):
        for request in requests:
            time.sleep(self.pause)
            log("reply", request.prompt)
            text = next(line for line in request.prompt.splitlines() if line.startswith("Label:"))
            yield request, Reply(text[6:], engine=os.environ.get("CUDA_VISIBLE_DEVICES") or None)

class Logged(LocalLLM):
    pause: float = 0.0

    def load(self):
        return Logging(super().load(), self.pause)

class Logging:
    def __init__(self, engine, pause):
        self.engine, self.pause = engine, pause

    def generate(self, requests):
        for request, reply in self.engine.generate(requests):
            log("reply", request.prompt)
            time.sleep(self.pause)
            yield request, reply
"""
HOOKS = {
    "retrievers": {"learning": "Learning"},
    "heads": {"memory": "Memory"},
    "llms": {"echo": "Echo", "logged": "Logged"},
}


def grid(llm, pause=0.0, limit=20):
    retrievers = [{"use": "learning", "pause": pause}, "bm25"]
    systems = [
        {"head": "icl", "llm": llm, "retriever": retrievers, "shots": [1, 2]},
        {"head": "memory", "pause": pause},
    ]
    return {"datasets": ["demo"], "seeds": [0, 1], "limit": limit, "systems": systems}


def entries():
    return [line.partition("|")[0] for line in _lines()]


def processes(kind):
    """The process behind each piece of work of that kind."""
    return [line.partition("|")[2] for line in _lines() if line.startswith(kind)]


def answers(results):
    assert not results.failed, results.failed[0].error
    return {
        (cell.system, cell.seed): (cell.metrics, rows(results, at)) for at, cell in enumerate(results.cells)
    }


def _lines():
    return Path("ledger").read_text().splitlines()
