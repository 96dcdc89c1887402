"""Whole runs, through the Python API and the command line."""

import json
import subprocess
import sys
import time
from math import ceil

import absa_bench
import workloads

LATENCY, CONCURRENCY = 1.0, 64


def api(options):
    """The whole of `run`, from reading the spec to writing the report, against an ideal of no overhead."""
    with workloads.slow_server(LATENCY) as llm:
        spec = workloads.grid(options.dataset, llm | {"concurrency": CONCURRENCY}, ["random", "bm25"])
        started = time.perf_counter()
        absa_bench.run(spec, limit=options.size, out=absa_bench.cache_folder() / "run", progress=False)
        seconds = time.perf_counter() - started
    requests = absa_bench.cache_info().kinds["replies"].entries
    ideal = ceil(requests / CONCURRENCY) * LATENCY
    return {"requests": requests, "seconds": round(seconds, 2), "share_of_ideal": round(ideal / seconds, 3)}


def startup(options):
    """`--help`, and a local model's grid: its first run, loading included, and its rerun."""
    folder = absa_bench.cache_folder()
    spec = workloads.grid(options.dataset, {"use": "transformers", "model": options.model})
    (folder / "spec.yaml").write_text(json.dumps(spec))
    run = ["run", folder / "spec.yaml", "--limit", str(options.size), "--out", folder / "run"]
    return {"help": _best(["--help"], 5), "first_run": _best(run, 1), "rerun": _best(run, 5)}


def _best(arguments, times):
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "absa_bench", *arguments], check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    return round(min(seconds), 2)
