"""A site whose steps run on a cluster. A component is checked, and its facts found, where it will run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from functools import partial
from threading import Lock
from typing import Any

from absa_bench.components import Component, Details
from absa_bench.errors import DoesNotFitError, StorageError, UsageError
from absa_bench.execution.remote.crew import Crew
from absa_bench.execution.remote.host import Host
from absa_bench.execution.remote.messages import is_hosted
from absa_bench.execution.remote.worker import greet, harness_digest
from absa_bench.execution.services import Services
from absa_bench.execution.site import Call, Site
from absa_bench.executors import Cluster, Worker
from absa_bench.registry.local import LOCAL_OFFERS
from absa_bench.scoring import Task
from absa_bench.storage.keys import Once
from absa_bench.storage.sources import plugin_files, top_of

_PATIENCE_SECONDS = 60


class RemoteSite(Site):
    def __init__(self, services: Services, cluster: Cluster) -> None:
        super().__init__(services)
        services.keys.find_facts = self._facts
        self._cluster, self._has_gpus = cluster, cluster.capacity(1) > 0
        self._crew: Crew | None = None
        self._gpus: Once[int] = Once()
        self._round = 0
        self._greeted = partial(_greeted, services, Lock(), _local_plugins())

    def close(self) -> None:
        if self._crew:
            self._crew.close()
        self._crew = None

    def width(self, components: Sequence[Component]) -> int:
        return 1 if all(map(is_hosted, components)) else self._cluster.capacity(self._gpus_for(components))

    def map[T](self, step: Callable[..., T], calls: Sequence[Call]) -> Iterator[tuple[int, T | Exception]]:
        components = [component for component, *_ in calls]
        if all(map(is_hosted, components)):
            yield from super().map(step, calls)
            return
        keys = self.services.keys
        steps = [
            (
                self._round,
                [(part, keys.component(part)) for part in reversed([*component.walk()])],
                step,
                *arguments,
            )
            for component, *arguments in calls
        ]
        futures = (crew := self._sized(self._gpus_for(components))).submit(steps)
        indices = {future: index for index, future in enumerate(futures)}
        try:
            for future in self._as_completed(futures, crew):
                if isinstance(error := future.exception(), StorageError):
                    raise error
                yield indices[future], error if isinstance(error, Exception) else future.result()
        finally:
            for future in futures:
                future.cancel()

    def check(self, component: Component, task: Task) -> None:
        if is_hosted(component):
            super().check(component, task)
        elif self._ask(self._own_gpus(component), _check, component, task) != list(component.caveats()):
            raise UsageError(
                f"{component.label} reads files that workers lack; name their folder in its options"
            )

    def release(self) -> None:
        super().release()
        self._round += 1

    def _facts(self, component: Component) -> Details:
        if is_hosted(component) or type(component).facts is Component.facts:
            return component.facts()
        return self._ask(min(1, self._own_gpus(component)), _facts, component)

    def _gpus_for(self, components: Sequence[Component]) -> int:
        """A worker runs its models one after another."""
        return max(self._own_gpus(part) for component in components for part in component.walk())

    def _own_gpus(self, component: Component) -> int:
        if not self._has_gpus or type(component).gpus is Component.gpus:
            return 0
        return self._gpus(repr(component), lambda: self._ask(1, _gpus, component))

    def _ask[T](self, least_gpus: int, step: Callable[..., T], *arguments: Any) -> T:
        """A question that any worker with enough GPUs can answer."""
        crew = self._sized(max(least_gpus, self._crew.gpus if self._crew else 0))
        future: Future[T] = next(self._as_completed(crew.submit([(self._round, [], step, *arguments)]), crew))
        return future.result()

    def _as_completed(self, futures: list[Future[Any]], crew: Crew) -> Iterator[Future[Any]]:
        pending = set(futures)
        while pending:
            try:
                for future in as_completed(pending, _PATIENCE_SECONDS):
                    pending.remove(future)
                    yield future
            except TimeoutError:
                if crew.is_waiting:
                    self.services.progress.say(f"waiting for a free worker with {crew.gpus} GPUs")

    def _sized(self, gpus: int) -> Crew:
        if not (self._crew and self._crew.gpus == gpus):
            if not self._cluster.capacity(gpus):
                raise DoesNotFitError(f"no machine of the cluster has room for a worker with {gpus} GPUs")
            self.close()
            self._crew = Crew(self._cluster, gpus, self._greeted)
        return self._crew


def _local_plugins() -> dict[str, bytes]:
    tops = {top_of(offer.target) for own in LOCAL_OFFERS.get({}).values() for offer in own}
    return {name: path.read_bytes() for top in tops for name, path in plugin_files(top).items()}


def _greeted(services: Services, asking: Lock, plugins: dict[str, bytes], worker: Worker) -> Host:
    host = Host(worker, services, asking)
    host.run(0, [], greet, harness_digest(), plugins)
    return host


def _facts(services: Services, component: Component) -> Details:
    return services.keys.facts(component)


def _gpus(services: Services, component: Component) -> int:
    return component.gpus()


def _check(services: Services, component: Component, task: Task) -> list[str]:
    component.check(task)
    return list(component.caveats())
