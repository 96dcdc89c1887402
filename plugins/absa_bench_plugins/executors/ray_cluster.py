import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from pydantic import PositiveInt

from absa_bench import Cluster, Executor, Task, UsageError, WorkerLostError


class Ray(Executor):
    """Workers on a Ray cluster, or on all the GPUs of this machine."""

    address: str | None = None
    """By default RAY_ADDRESS, or a cluster that `ray start` began here, or else one for this run alone."""
    cpus: PositiveInt | None = None
    """Cores for each worker. By default its GPUs' share of its machine, or without GPUs a whole machine."""

    def check(self, task: Task) -> None:
        if not find_spec("ray"):
            raise UsageError("the ray executor needs Ray, and so Python 3.14: pip install 'absa-bench[ray]'")

    @contextmanager
    def connect(self) -> Iterator[Cluster]:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        if ray.is_initialized():
            yield _Cluster(self.cpus)
            return
        try:
            with without_dashboard():
                ray.init(
                    self.address, logging_level=logging.ERROR, log_to_driver="ABSA_BENCH_DEBUG" in os.environ
                )
        except Exception as error:
            raise UsageError(f"cannot reach Ray: {error}") from error
        try:
            yield _Cluster(self.cpus)
        finally:
            ray.shutdown()


@contextmanager
def without_dashboard() -> Iterator[None]:
    """Even when switched off, that process queries three clouds' metadata services for a usage report."""
    from unittest.mock import patch

    with patch("ray._private.node.Node.start_api_server"):
        yield


class _Cluster:
    def __init__(self, cpus: int | None) -> None:
        import ray

        self._cpus = cpus
        alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self._machines = [(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in alive]

    def capacity(self, gpus: int) -> int:
        cores = self._cores(gpus)
        return sum(min(cpus // cores, own // gpus if gpus else cpus) for cpus, own in self._machines)

    def start(self, make_handler: Callable[[], Callable[[bytes], bytes]], gpus: int) -> _Worker:
        import ray

        actor: Any = ray.remote(num_cpus=self._cores(gpus), num_gpus=gpus)(_Actor)
        return _Worker(actor.remote(make_handler, gpus))

    def _cores(self, gpus: int) -> int:
        shares = [
            cpus * gpus // own if gpus else cpus for cpus, own in self._machines if cpus and own >= gpus
        ]
        return self._cpus or max(1, min(shares, default=1))


class _Actor:
    def __init__(self, make_handler: Callable[[], Callable[[bytes], bytes]], gpus: int) -> None:
        if not gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._handler = make_handler()

    def call(self, message: bytes) -> bytes:
        return self._handler(message)


class _Worker:
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def call(self, message: bytes) -> bytes:
        import ray

        try:
            return bytes(ray.get(self._actor.call.remote(message)))
        except ray.exceptions.RayError as error:
            raise WorkerLostError(" ".join(str(error).split())[-300:]) from error

    def stop(self) -> None:
        import ray

        if ray.is_initialized():
            ray.kill(self._actor)
