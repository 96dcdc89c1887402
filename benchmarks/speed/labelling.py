"""`predict` with a trained tagger: its rate beside a default transformers pipeline, and its memory."""

import csv
import json
import os
import subprocess
import sys
import time
from itertools import cycle, islice

import absa_bench
from absa_bench.registry import Registry


def _place(name):
    return absa_bench.cache_folder() / name


def prepare(options):
    """A tagger with its default training on the pool, but for a MiniLM's higher rate."""
    rate = {"learning_rate": 3e-4} if "MiniLM" in options.model else {}
    system = {"head": "tagger", "model": options.model, "dev_every": None, "steps": options.steps} | rate
    absa_bench.run(
        {"datasets": [options.dataset], "limit": 1, "systems": [system]}, out=_place("run"), progress=False
    )


def _reviews(dataset, size):
    """The dataset's sentences, made distinct by a number, as equal ones would be labelled once."""
    texts = [each.text for each in Registry().load("dataset", dataset)(use=dataset).load()["train"].examples]
    with (file := _place(f"{size}.csv")).open("w", newline="") as stream:
        rows = ([number, f"{number} {text}"] for number, text in enumerate(islice(cycle(texts), size)))
        csv.writer(stream).writerows([["id", "text"], *rows])
    return file


def ours(options):
    labeller, file = absa_bench.load(_place("run"), progress=False), _reviews(options.dataset, options.size)
    labeller.predict(["A warm-up."])
    started = time.perf_counter()
    absa_bench.predict(labeller, file, _place("out.csv"))
    return time.perf_counter() - started, None


def pipeline(options):
    """The same architecture. Its last layer is untrained, which changes nothing of its speed."""
    from transformers import AutoModelForTokenClassification, pipeline

    model = AutoModelForTokenClassification.from_pretrained(options.model, num_labels=7)
    tag = pipeline("token-classification", model, tokenizer=options.model)
    with _reviews(options.dataset, options.size).open() as stream:
        texts = [row["text"] for row in csv.DictReader(stream)]
    tag("A warm-up.")
    started = time.perf_counter()
    tag(texts)
    return time.perf_counter() - started, None


def _command(file, kill_at=None):
    """Its summary, if it finished, and its peak memory. It is killed once it has done `kill_at` rows."""
    arguments = ["predict", _place("run"), file, "-o", _place("out.csv"), "--json"]
    process = subprocess.Popen([sys.executable, "-m", "absa_bench", *arguments], stdout=subprocess.PIPE)
    journal = _place(".out.csv.journal")
    while kill_at and not (journal.exists() and journal.read_bytes().count(b"\n") > kill_at):
        time.sleep(2)
    if kill_at:
        process.kill()
    printed = process.stdout.read()
    return printed and json.loads(printed), round(os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e9, 3)


def resume(options):
    """A tenth of `--size` rows; then all of them, killed halfway and resumed."""
    subprocess.run([sys.executable, __file__, options.model, options.dataset, str(options.steps)], check=True)
    _, small = _command(_reviews(options.dataset, options.size // 10))
    file = _reviews(options.dataset, options.size)
    (_, killed), (summary, resumed) = _command(file, options.size // 2), _command(file)
    with _place("out.csv").open(encoding="utf-8-sig") as stream:
        in_order = [row["id"] for row in csv.DictReader(stream)] == list(map(str, range(options.size)))
    counts = {name: summary[name] for name in ("rows", "resumed", "failed")}
    return counts | {"in_order": in_order, "peak_gb": max(killed, resumed), "peak_gb_for_a_tenth": small}


if __name__ == "__main__":  # A child's peak memory starts from its parent's, so training has its own process.
    from argparse import Namespace

    prepare(Namespace(model=sys.argv[1], dataset=sys.argv[2], steps=int(sys.argv[3])))
