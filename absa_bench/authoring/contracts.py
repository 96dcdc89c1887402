"""What each kind of component must do, as a small exercise whose answers can be compared."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from functools import partial, singledispatch
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from absa_bench.components import LLM, Component, Dataset, Head, ImageEncoder, Retriever, Trainable
from absa_bench.datafiles.file import DataFile
from absa_bench.examples import POLARITIES, Example, Label, Prediction, Query, Reply, Request
from absa_bench.execution.context import StoredContext
from absa_bench.execution.data import Loader
from absa_bench.execution.material import Material
from absa_bench.execution.outside import score
from absa_bench.execution.services import Services
from absa_bench.execution.spending import Budget
from absa_bench.executors import Executor, Handler
from absa_bench.formats import Format, Reader
from absa_bench.registry import Registry
from absa_bench.reporting.report import leaderboard
from absa_bench.specs.building import build_one
from absa_bench.specs.schema import FOLDS, Pool
from absa_bench.specs.systems import resolved
from absa_bench.storage.keys import digest

OPTIONS, ANSWERS, UNCHANGED = "options are validated", "answers are well formed", "the pool is unchanged"
DETERMINISTIC, ORDER, RELOAD = "deterministic under a seed", "answers are in order", "state survives a reload"

_POOL, _QUERIES, _SHOTS = 12, 6, 3
_LINE = '{"text": "Good soup.", "labels": [{"aspect": "soup", "polarity": "positive"}]}\n'


class BreachError(Exception):
    def __init__(self, rule: str, cause: str) -> None:
        self.rule, self.cause = rule, cause


def require(condition: object, cause: str, rule: str = ANSWERS) -> None:
    if not condition:
        raise BreachError(rule, cause)


def check_options(component: Component, registry: Registry) -> None:
    cls, expected = type(component), Component.model_config
    for setting in ("extra", "strict", "frozen"):
        require(cls.model_config.get(setting) == expected.get(setting), f"it overrides `{setting}`", OPTIONS)
    require(cls.harmless <= cls.model_fields.keys(), "`harmless` names what is not an option", OPTIONS)
    try:
        rebuilt = build_one(registry, cls, resolved(component))
    except Exception as error:
        raise BreachError(OPTIONS, f"its own defaults are refused: {error}") from error
    require(
        resolved(rebuilt) == resolved(component), "its options change when they are saved and read", OPTIONS
    )


class Bench:
    """A few of the demo's examples, and an empty store in `folder`."""

    def __init__(self, component: Component, registry: Registry, folder: Path) -> None:
        sees = isinstance(component, ImageEncoder) or component.needs_pictures()
        demo = build_one(registry, Dataset, "picture-demo" if sees else "demo")
        data = Loader(Pool(size=_POOL), FOLDS, None).data(demo, 0, sees)
        whole = data.task
        task = replace(
            whole, dev=whole.dev[:4], train=whole.train[: 2 * _POOL], unlabelled=whole.unlabelled[:24]
        )
        self.material, self.folder = Material(deepcopy(task)), folder
        self.queries = data.queries[:: len(data.queries) // _QUERIES][:_QUERIES]

    def answers(self, component: Component, reordered: bool = False) -> list[Any]:
        """With `reordered`, it is also asked about half as many, backwards."""
        before, services = digest(self.material.whole), Services.open(False, Budget(None), self.folder)
        with closing(services.store):
            context = StoredContext(services, self.material, component.extras(), 0)
            context = context.fit(component, 0) if isinstance(component, Trainable) else context
            ask = partial(_exercise, component, context)
            answers = [digest(each) for each in ask(self.queries)]
            require(digest(self.material.whole) == before, "it changed its `context.task`", UNCHANGED)
            if reordered and isinstance(component, Retriever | Head | LLM | ImageEncoder):
                same = [digest(each) for each in ask(self.queries[::-2])] == answers[::-2]
                require(same, "an answer changes with the other queries, or with their order", ORDER)
        return answers


@singledispatch
def _exercise(component: Component, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    raise NotImplementedError


@_exercise.register
def _retriever(retriever: Retriever, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    by_size = [context.checked_select(retriever, queries, k) for k in (1, _SHOTS, _POOL)]
    return list(zip(*by_size, strict=True))


@_exercise.register
def _head(head: Head, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    predictions = context.predict(head, queries)
    _typed(list[Prediction], predictions)
    for query, prediction in zip(queries, predictions, strict=True):
        _check_offsets(query.text, prediction.labels)
    return [(each.labels, each.flags) for each in predictions]


@_exercise.register
def _llm(llm: LLM, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    targets = [None, " []"] if llm.scores else [None]
    asked = [
        [
            Request(f"Review: {query.text}\nLabel: [[{query.id}, neutral]]\nLabel:", ("\n",), 0, each)
            for each in targets
        ]
        for query in queries
    ]
    requests = [request for own in asked for request in own]
    pairs = list(context.keep(llm.load).generate(requests))
    require(Counter(request for request, _ in pairs) == Counter(requests), "not each request has one reply")
    replies = {}
    for request, reply in pairs:
        if isinstance(reply, Exception):
            raise reply
        _typed(Reply, reply)
        require(request.target is None or reply.logprob is not None, "it `scores`, but gives no `logprob`")
        # Scores differ in their last digits between batches.
        replies[request] = reply.text, None if reply.logprob is None else reply.logprob < 0
    return [[replies[request] for request in own] for own in asked]


@_exercise.register
def _image_encoder(encoder: ImageEncoder, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    arrays = list(encoder.encode([query.picture for query in queries if query.picture]))
    require(len(arrays) == len(queries), f"it gave {len(arrays)} arrays for {len(queries)} pictures")
    require(all(each.ndim == 2 for each in arrays), "an array must have a row for each cell or region")
    return [f"{each.shape} {each.std(dtype=float):.3g}" for each in arrays]


@_exercise.register
def _dataset(dataset: Dataset, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    splits = dataset.load()
    require(
        "all" in splits or {"train", "test"} <= splits.keys(), "it needs the splits train and test, or all"
    )
    for name, split in splits.items():
        _typed(tuple[Example, ...], split.examples)
        require(len({each.id for each in split.examples}) == len(split.examples), f"an id repeats in {name}")
        for example in split.examples:
            _check_offsets(example.text, example.labels)
            require(
                {label.polarity for label in example.labels} <= {*POLARITIES},
                f"{example.id} has an unknown polarity",
            )
    return [{name: split.examples for name, split in splits.items()}]


@_exercise.register
def _reader(reader: Reader, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    for content in ("Good soup.\n", "id,text,aspect,polarity\n1,Good soup.,soup,positive\n"):
        (file := context.services.store.root / "sample").write_text(content)
        require(not reader.recognises(DataFile(file)), f"it claims a file that is not its own: {content!r}")
    return []


@_exercise.register
def _format(format: Format, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    (file := context.services.store.root / "sample.jsonl").write_text(_LINE)
    board = leaderboard(score(file, file, out=file.with_name("run")).folder or "")
    content = format.render(board)
    require(isinstance(content, str | bytes), f"it gave a {type(content).__name__}, not text or bytes")
    require(format.render(board) == content, "one leaderboard gives two files", DETERMINISTIC)
    return []


@_exercise.register
def _executor(executor: Executor, context: StoredContext, queries: Sequence[Query]) -> Sequence[Any]:
    with executor.connect() as cluster:
        if cluster:
            require(cluster.capacity(0), "it has room for no worker")
            worker = cluster.start(_accumulator, 0)
            try:
                require([*map(worker.call, (b"a", b"b"))] == [b"a", b"ab"], "a worker must keep its handler")
            finally:
                worker.stop()
    return []


def _accumulator() -> Handler:
    seen = bytearray()

    def handle(message: bytes) -> bytes:
        seen.extend(message)
        return bytes(seen)

    return handle


def _typed(annotation: Any, value: object) -> None:
    """Dataclasses do not check their fields, but the store will when it reads them back."""
    adapter = TypeAdapter(annotation)
    try:
        adapter.validate_json(adapter.dump_json(value, warnings="error"))
    except (ValidationError, ValueError) as error:
        raise BreachError(ANSWERS, " ".join(str(error).split())[:300]) from error


def _check_offsets(text: str, labels: Sequence[Label]) -> None:
    for label in labels:
        require(label.start is None or label.is_at(text), f"the offsets of '{label.aspect}' point elsewhere")
