"""Run a Ray cluster of two nodes on loopback until standard input closes. Each has two made-up GPUs.

Each node has a cache of its own, and can open nothing in a folder called `callers-only`.
"""

import os
import sys
from pathlib import Path

HIDING = """
import os, sys

def refuse(path, *_):
    if "callers-only" in str(path):
        raise FileNotFoundError(2, "No such file or directory", str(path))

def hidden(function):
    return lambda path=".", *rest, **more: refuse(path) or function(path, *rest, **more)

os.stat = hidden(os.stat)
sys.addaudithook(lambda event, arguments: event in ("open", "os.scandir", "os.listdir") and refuse(*arguments))
"""

if __name__ == "__main__":
    from ray.cluster_utils import Cluster

    from absa_bench_plugins.executors.ray_cluster import without_dashboard

    folder, cluster = Path(sys.argv[1]), Cluster()
    (folder / "sitecustomize.py").write_text(HIDING)
    os.environ["PYTHONPATH"] += os.pathsep + str(folder)
    for node in range(2):
        os.environ["ABSA_BENCH_CACHE"] = str(folder / f"cache-{node}")
        with without_dashboard():
            cluster.add_node(num_cpus=2, num_gpus=2, include_dashboard=False)
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
