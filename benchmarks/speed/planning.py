"""A dry run of a large grid, from the command line."""

import json
import subprocess
import sys
import time

import absa_bench


def measure(options):
    """`--size` cells: settings of BM25, by 4 numbers of shots, by 5 seeds. The devices are known already."""
    retriever = {"use": "bm25", "k1": {"sweep": [1 + at / 1000 for at in range(options.size // 20)]}}
    llm = {"use": "transformers", "model": options.model}
    system = {"head": "icl", "llm": llm, "retriever": retriever, "shots": [1, 2, 4, 8]}
    spec = {"datasets": [options.dataset], "seeds": list(range(5)), "systems": [system]}
    (file := absa_bench.cache_folder() / "spec.yaml").write_text(json.dumps(spec))
    command = [sys.executable, "-m", "absa_bench", "run", file, "--dry-run", "--json"]
    subprocess.run([*command, "--only", "seed=0", "--only", "shots=1"], check=True, capture_output=True)
    started = time.perf_counter()
    cells = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["cells"]
    return {"cells": len(cells), "seconds": round(time.perf_counter() - started, 2)}
