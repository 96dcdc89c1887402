"""The kinds of component, and the context that the harness runs them in.

A component is its own options class: its fields are validated strictly and are part of the key under which
its work is stored. Keep its module light, and import model libraries inside the methods that need them.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, field_validator

from absa_bench.errors import UsageError
from absa_bench.examples import Example, LabelField, Picture, Prediction, Query, Reply, Request, Span, Split
from absa_bench.scoring import Match, Task

if TYPE_CHECKING:
    from numpy.typing import NDArray


Details = Mapping[str, Any]
"""Facts for the results file, in JSON types."""

Extra = Literal["all labels", "unlabelled text"]
"""What a system can learn from beyond the pool and the dev split."""


class Options(BaseModel):
    """A strictly validated, immutable group of options. A field's docstring is its help."""

    model_config = ConfigDict(
        frozen=True,
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Component(Options):
    kind: ClassVar[str]
    harmless: ClassVar[frozenset[str]] = frozenset()
    """Options that cannot change a result. Every other option is part of the store's key."""
    only_for_fitting: ClassVar[frozenset[str]] = frozenset()
    """Options that hold a component which is not needed once this one is fitted."""

    use: str = ""
    """The name that the component is registered under."""
    name: str | None = Field(None, min_length=1)
    """What results call it."""
    note: str | None = None
    """A caveat shown beside every score it contributes to, such as "stand-in for LLaMA-13B"."""

    @property
    def title(self) -> str:
        """What results call it when it has no `name`."""
        return self.use

    @property
    def label(self) -> str:
        return self.name or self.title

    def parts(self) -> dict[str, Component]:
        """The options that are components themselves."""
        return {option: value for option, value in self if isinstance(value, Component)}

    def walk(self, fitted: bool = False) -> Iterator[Component]:
        """This component and all those inside it; with `fitted`, less those that are `only_for_fitting`."""
        yield self
        for option, part in self.parts().items():
            if not (fitted and option in self.only_for_fitting):
                yield from part.walk(fitted)

    @property
    def learns_from(self) -> set[Extra]:
        """What its `context.task` holds beyond the pool and dev. Results say so beside its scores."""
        return set()

    @property
    def sees_images(self) -> bool:
        """Whether the examples and queries of its system need their `picture`."""
        return False

    def caveats(self) -> Iterable[str]:
        """How its options fall short of the published method. Results say so beside its scores."""
        return ()

    def outside_data(self) -> Iterable[Query]:
        """What it learns from in files of its own. A test example among them stops the run."""
        return ()

    def extras(self) -> frozenset[Extra]:
        """What it and the components inside it learn from."""
        return frozenset(extra for part in self.walk() for extra in part.learns_from)

    def needs_pictures(self) -> bool:
        """Whether it or a component inside it sees images."""
        return any(part.sees_images for part in self.walk())

    def facts(self) -> Details:
        """What determines the results besides options and code, such as a model's revision.

        They are part of the store's key, and are recorded with the results.
        """
        return {}

    def check(self, task: Task) -> None:
        """Raise `UsageError` now, before any work, if this cannot run here on `task`."""

    def gpus(self) -> int:
        """How many GPUs a cluster's worker needs for it, if they are like the one that is visible here."""
        return 0

    def downloads(self) -> Iterable[str]:
        """The large things that running would download first."""
        return ()


class Dataset(Component):
    kind = "dataset"

    match: Match = Match()
    """The scoring rule: `by` (string or position), `case_sensitive`, `multiset`, and the label `fields`."""

    @field_validator("match", mode="before")
    @classmethod
    def _over_its_own_rule(cls, given: object) -> object:
        return cls.model_fields["match"].default.model_dump() | given if isinstance(given, dict) else given

    @property
    def quoted_as(self) -> tuple[str, ...]:
        """The names under which a spec's published figures may list it, the first preferred."""
        return self.label, self.use

    @abstractmethod
    def load(self) -> Mapping[str, Split]:
        """The splits `train` and `test`, or `all` to cross-validate on; and any `dev` and `unlabelled`."""

    def with_pictures(self, splits: Mapping[str, Split]) -> Mapping[str, Split]:
        """The same splits, each example with its `picture`. It is called only for systems that need them."""
        raise UsageError(f"{self.label} has no images")


class Engine(Protocol):
    """A loaded LLM."""

    def generate(self, requests: Sequence[Request]) -> Iterable[tuple[Request, Reply | Exception]]:
        """Yield each request with its reply, or the error that it alone met, as soon as it is known."""


class Prices(Options):
    """What a million tokens cost, in any one currency."""

    prompt: float = Field(ge=0)
    completion: float = Field(ge=0)

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float:
        return (self.prompt * prompt_tokens + self.completion * completion_tokens) / 1e6


@dataclass(frozen=True)
class Tariff:
    """How a hosted model's requests are paid for."""

    prices: Prices | None
    max_tokens: int
    """The most in a reply."""
    max_tries: int = 1
    """The most times that one request is sent."""
    picture_tokens: int = 0
    """The most that a picture counts for."""


class LLM(Component):
    kind = "llm"
    scores: ClassVar[bool] = False
    """Whether it can answer requests that have a `target`."""

    @abstractmethod
    def load(self) -> Engine:
        """Get ready to answer. This is called only when a reply is not in the store."""

    @property
    def samples(self) -> bool:
        """Whether replies depend on a request's seed. If not, all seeds share them."""
        return True

    @property
    def takes_pictures(self) -> bool:
        """Whether it can answer requests that have a `picture`."""
        return False

    @property
    def tariff(self) -> Tariff | None:
        """With one, a dry run counts its requests, and they are held to the spec's `max_cost`."""
        return None

    def wire_request(self, request: Request) -> Details | None:
        """For a hosted model, all that the server is asked.

        The reply is then stored under this and a plugin's own code, so that no upgrade of absa-bench and no
        harmless option makes anyone pay twice.
        """
        return None


class ImageEncoder(Component):
    kind = "image_encoder"

    @abstractmethod
    def encode(self, pictures: Sequence[Picture]) -> Iterable[NDArray[Any]]:
        """For each picture, in order, a vector for each of its cells or regions."""


class Trainable(Component):
    """Something that is fitted once and stored: a retriever, a head, or a stage that one of them shares."""

    def fit(self, context: Context) -> Details | None:
        """Learn from `context.task` and save any weights in `context.folder`, as safetensors or JSON.

        What it returns is recorded with the results, and comes back as `context.fitted`.
        """
        return None


class Retriever(Trainable):
    kind = "retriever"

    @abstractmethod
    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterable[Iterable[int]]:
        """For each query, `k` distinct indices into `context.task.pool`, the best first."""

    def candidates(self, context: Context) -> Sequence[tuple[Retriever, int]]:
        """The (retriever, seed) pairs to fit. Of several, the head keeps the one that does best on dev."""
        return [(self, context.seed)]

    def serving(self, head: Head) -> Retriever:
        """This retriever as `head` uses it: a chance to fill options from the head's, such as its LLM."""
        return self


class Head(Trainable):
    kind = "head"
    axes: ClassVar[tuple[str, ...]] = ()
    """Options that are listed among a cell's axes even where the spec leaves them out."""
    writes: ClassVar[tuple[LabelField, ...]] = ("aspect", "polarity")
    """The fields that it can give a label."""

    @abstractmethod
    def predict(self, queries: Sequence[Query], context: Context) -> Iterable[Prediction]:
        """One prediction for each query, in order. None may depend on the other queries."""

    def classify(
        self, queries: Sequence[Query], aspects: Sequence[Sequence[Span]], context: Context
    ) -> Iterable[Sequence[str | None]]:
        """The polarity of each given aspect. A head that has this is also scored on that subtask."""
        raise NotImplementedError

    @property
    def classifies(self) -> bool:
        return type(self).classify is not Head.classify

    def llms(self) -> list[LLM]:
        """Those that it, or a head inside it, asks when it predicts."""
        heads = [part for part in self.walk(fitted=True) if isinstance(part, Head)]
        return [part for head in heads for part in head.parts().values() if isinstance(part, LLM)]

    def requests(self, queries: Sequence[Query], context: Context) -> Iterable[tuple[LLM, list[Request]]]:
        """What `predict` is going to ask, so that the requests of all cells can be generated together.

        A dry run calls it with `context.fitted` empty if `fit` has yet to run; then add what `fit` would ask.
        """
        return ()


class Context(Protocol):
    """What the harness offers a retriever or a head. Whatever is computed through it is stored."""

    @property
    def task(self) -> Task: ...

    @property
    def seed(self) -> int: ...

    @property
    def folder(self) -> Path:
        """Where `fit` saves its state, and where that is found afterwards."""

    @property
    def resume_folder(self) -> Path:
        """Where `fit` may keep its progress. It outlasts an interruption, and goes once `fit` returns."""

    @property
    def fitted(self) -> Details:
        """What `fit` returned."""

    def random(self, *about: object) -> Random:
        """A generator that depends only on the seed and on `about`, the thing being chosen for."""

    def progress[T](self, items: Sequence[T], description: str) -> Iterator[T]:
        """Iterate under a progress bar."""

    def keep[T](self, load: Callable[[], T]) -> T:
        """What that function or lambda returned when this context first called it, such as a model."""

    def generate(self, llm: LLM, requests: Sequence[Request]) -> list[Reply]:
        """The replies, in order."""

    def features(self, encoder: ImageEncoder, pictures: Sequence[Picture]) -> Sequence[NDArray[Any]]:
        """The encoder's vectors for each picture. They are read from disk when indexed."""

    def fit(self, component: Trainable, seed: int) -> Context:
        """Fit another component on the same task, and return its context."""

    def select(
        self, retriever: Retriever, seed: int, queries: Sequence[Query], k: int
    ) -> list[list[Example]]:
        """Each query's demonstrations, the best first. A copy of the query is never among them."""
