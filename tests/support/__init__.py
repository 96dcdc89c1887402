"""Small helpers that the tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import absa_bench

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "absa_bench"]
SMOL = "HuggingFaceTB/SmolLM2-135M"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def cli(*arguments, env=None, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )


def run(spec, **options):
    return absa_bench.run(spec, progress=False, **options)


def icl_spec(llm, datasets=("demo",), limit=6, **options):
    system = {"head": "icl", "llm": llm, "retriever": "bm25", "shots": 2} | options
    return {"datasets": list(datasets), "limit": limit, "systems": [system]}


def save(spec, name="spec.yaml"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(spec if isinstance(spec, str) else json.dumps(spec), encoding="utf-8")
    return path


def rows(results, index=0):
    """A cell's predictions."""
    content = (results.folder / results.cells[index].predictions).read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def column(results, name, index=0):
    return [row[name] for row in rows(results, index)]


def fitted(results, index=0):
    return results.cells[index].provenance["fitted"]


def head_spec(head, datasets=("demo",), **options):
    return {"datasets": list(datasets), "systems": [{"head": head} | options]}


def write_examples(name, examples):
    """Each example is a text, or a text followed by (aspect, polarity) pairs. Ids count from 0."""
    lines = []
    for number, example in enumerate(examples):
        text, *pairs = [example] if isinstance(example, str) else example
        labels = [{"aspect": aspect, "polarity": polarity} for aspect, polarity in pairs]
        lines.append(json.dumps({"id": str(number), "text": text, "labels": labels}) + "\n")
    return str(save("".join(lines), name))


def dataset(train, test, dev=None, name="mine"):
    splits = {"train": train, "test": test} | ({"dev": dev} if dev else {})
    return {"name": name} | {
        split: write_examples(f"{name}-{split}.jsonl", each) for split, each in splits.items()
    }
