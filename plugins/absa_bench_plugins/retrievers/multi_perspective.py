"""The retriever of Wang et al. 2024, "In-Context Example Retrieval from Multi-Perspectives"."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from random import Random
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from absa_bench import Context, Details, Example, Options, Query, Retriever, Task, UsageError
from absa_bench_plugins.retrievers.pos_tags import TaggerName, fetch_nltk_tagger, load_tagger
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.trained import Trained

if TYPE_CHECKING:
    from torch import Tensor

    from absa_bench_plugins.toolkit.encoder import TextEncoder

View = Literal["semantics", "syntax", "sentiment"]
VIEWS: tuple[View, ...] = ("semantics", "syntax", "sentiment")

_PAPER_SEEDS = 3
_CODE_PRESET = {"epochs": 50, "pooling": "pooler", "split_punctuation": False, "best_of": 1}
_CODE_WEIGHTS = {"syntax": 0.1, "sentiment": 0.1}


class Weights(Options):
    semantics: float = Field(1.0, ge=0)
    syntax: float = Field(1.0, ge=0)
    sentiment: float = Field(1.0, ge=0)


class MultiPerspective(Trained, Retriever):
    """An encoder trained to place a sentence near three views of it; examples are chosen by summed rank.

    The views are the sentence again under other dropout (semantics), its part-of-speech tags (syntax), and
    its labels in words (sentiment). With a_i the sentence's vector and v_j a view of example j in the batch,

        loss = sum over views of  weight * mean_i -log softmax_j(cos(a_i, v_j) / temperature)_i

    A query is embedded once, the pool is ranked against it under each view, and the least rank sums win.
    """

    libraries = (*Trained.libraries, "nltk")

    model: ModelName = "google-bert/bert-base-uncased"
    """The encoder: a hub name, or a folder."""
    preset: Literal["paper", "code"] = "paper"
    """Whose settings fill the options left out: the paper's (the defaults), or its released code's."""
    views: list[View] = Field(list(VIEWS), min_length=1)
    """A view left out is removed from both the loss and the rank sum."""
    weights: Weights = Weights()
    """Each view's weight in the loss."""
    best_of: int | None = Field(None, ge=1)
    """Train with this many seeds, and keep the best on dev. By default 3, or 1 without a dev split."""
    tagger: TaggerName = "nltk"
    """NLTK's part-of-speech tagger, fetched on first use, or TextBlob's, which needs no download."""
    pooling: Literal["cls", "pooler", "mean"] = "cls"
    """How the encoder's states become one vector."""
    split_punctuation: bool = True
    """If false, WordPiece is applied directly to the words between spaces."""
    epochs: int = Field(40, ge=1)
    """Passes over the pool."""
    batch_size: int = Field(32, ge=2)
    """Examples in a step; each is a negative for the others."""
    temperature: float = Field(0.5, gt=0)
    """Of the contrastive loss."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Throughout the encoder."""
    weight_decay: NonNegativeFloat = 0.01
    max_grad_norm: PositiveFloat | None = 10.0

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, options: dict[str, Any]) -> dict[str, Any]:
        if options.get("preset") != "code" or not isinstance(weights := options.get("weights", {}), dict):
            return options
        return _CODE_PRESET | options | {"weights": _CODE_WEIGHTS | weights}

    @model_validator(mode="after")
    def _views_differ(self) -> Self:
        if len(set(self.views)) < len(self.views):
            raise ValueError("a view is listed twice")
        return self

    def facts(self) -> Details:
        return {**super().facts(), **({"textblob": version("textblob")} if self.tagger == "pattern" else {})}

    def check(self, task: Task) -> None:
        if len(task.pool) < 2:
            raise UsageError(f"{self.label} needs a pool of at least 2 examples to train on")
        if (self.best_of or 1) > 1 and not task.dev:
            raise UsageError(
                f"{self.label}: best_of {self.best_of} needs a dev split; add one, or set best_of: 1"
            )
        super().check(task)
        if "syntax" in self.views and self.tagger == "nltk":
            fetch_nltk_tagger()

    def candidates(self, context: Context) -> list[tuple[Retriever, int]]:
        count = self.best_of or (_PAPER_SEEDS if context.task.dev else 1)
        seeds = [context.seed, *(context.random("candidate", n).getrandbits(32) for n in range(1, count))]
        return [(self.model_copy(update={"best_of": 1}), seed) for seed in seeds]

    def fit(self, context: Context) -> Details:
        from absa_bench_plugins.toolkit.training import train
        from absa_bench_plugins.toolkit.weights import save_weights

        encoder, pool = self._encoder(), context.task.pool
        views = self.view_texts(pool)
        weights = [getattr(self.weights, view) for view in views]

        def loss_of(batch: list[int], random: Random) -> Tensor:
            columns = [[example.text.lower() for example in pool], *views.values()]
            anchors, *others = encoder([column[i] for column in columns for i in batch]).split(len(batch))
            return contrastive_loss(anchors, others, weights, self.temperature)

        steps = self.steps_in(self.epochs, pool)
        record = train(encoder, range(len(pool)), loss_of, self, context, steps=steps)
        save_weights(encoder, context.folder)
        return record

    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterator[list[int]]:
        from absa_bench_plugins.toolkit.weights import restore_weights

        encoder = context.keep(lambda: restore_weights(self._encoder(), context.folder))
        views = [encoder.embed(texts) for texts in self.view_texts(context.task.pool).values()]
        for query in encoder.embed([query.text.lower() for query in queries]):
            # Not a matrix product, which can round equal rows differently and so break their tie.
            yield by_rank_sum([(view * query).sum(-1) for view in views])[:k].tolist()

    def view_texts(self, examples: Sequence[Example]) -> dict[View, list[str]]:
        """What the encoder reads for each view of each example."""
        texts: dict[View, list[str]] = {"semantics": [example.text for example in examples]}
        if "syntax" in self.views:
            tags = load_tagger(self.tagger)
            texts["syntax"] = [" ".join(tags(example.text)) for example in examples]
        texts["sentiment"] = [_labels_in_words(example) for example in examples]
        return {view: [text.lower() for text in texts[view]] for view in VIEWS if view in self.views}

    def _encoder(self) -> TextEncoder:
        from absa_bench_plugins.toolkit.encoder import TextEncoder

        return TextEncoder(self, self.pooling, self.max_length, self.dropout, self.split_punctuation)


def contrastive_loss(
    anchors: Tensor, views: Sequence[Tensor], weights: Sequence[float], temperature: float
) -> Tensor:
    """InfoNCE from each sentence to its own view, against the same view of the rest of the batch."""
    import torch

    cosines = torch.cosine_similarity(anchors[None, :, None], torch.stack(list(views))[:, None], dim=-1)
    losses = -(cosines / temperature).log_softmax(-1).diagonal(dim1=1, dim2=2).mean(-1)
    return (losses * losses.new_tensor(weights)).sum()


def by_rank_sum(cosines: Sequence[Tensor]) -> Tensor:
    """Pool indices by their summed rank. Ties go to the first view's cosine, then to the earlier example."""
    import torch

    # A rank is the number of better examples, so equal cosines rank equally.
    sums = torch.stack([torch.searchsorted((-view).sort().values, -view) for view in cosines]).sum(0)
    order = (-cosines[0]).argsort(stable=True)
    return order[sums[order].argsort(stable=True)]


def _labels_in_words(example: Example) -> str:
    clauses = [f'the aspect " {label.aspect} " is {label.polarity}' for label in example.labels]
    return f"In this sentence , {' , '.join(clauses) or 'there is no aspect'} ."
