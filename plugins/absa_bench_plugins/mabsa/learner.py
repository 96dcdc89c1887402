"""From examples and predictions to the words and aspects that the three families work in."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random

import torch
from torch import Tensor

from absa_bench import Example, Prediction, Query, Span
from absa_bench_plugins.mabsa.options import PostHead
from absa_bench_plugins.mabsa.posts import Post, Reader
from absa_bench_plugins.toolkit.cpu import no_compiled_kernels
from absa_bench_plugins.toolkit.fine_tuned import Learner
from absa_bench_plugins.toolkit.pieces import Aspect
from absa_bench_plugins.toolkit.training import mixed_precision

Words = tuple[int, int]
"""An aspect's first word and its last."""


class PostLearner(Learner):
    """Its abstract methods are given at least one post, and none without words."""

    def __init__(self, options: PostHead, read: Reader) -> None:
        self.read, self._placement = read, options.placement

    @abstractmethod
    def loss_on(self, posts: Sequence[Post], aspects: Sequence[list[Aspect]]) -> Tensor: ...

    @abstractmethod
    def find(self, posts: Sequence[Post]) -> list[list[Aspect]]: ...

    @abstractmethod
    def polarities(self, posts: Sequence[Post], spans: Sequence[list[Words]]) -> list[list[str]]: ...

    def prediction(self, post: Post, aspects: list[Aspect]) -> Prediction:
        return Prediction(tuple(post.pieces.labelled(aspects)), () if post.is_whole else ("text cut short",))

    def loss(self, batch: list[Example], random: Random) -> Tensor:
        pairs = zip(self.read([example.query for example in batch]), batch, strict=True)
        kept = [(post, post.pieces.aspects(example.labels)) for post, example in pairs if post.pieces.words]
        if not kept:
            return 0 * next(self.module.parameters()).sum()
        return self.loss_on([post for post, _ in kept], [aspects for _, aspects in kept])

    def predict(self, queries: Sequence[Query]) -> list[Prediction]:
        posts = self.read(queries)
        with self.inference():
            found = iter(
                self.find(worded) if (worded := [post for post in posts if post.pieces.words]) else ()
            )
        return [self.prediction(post, next(found) if post.pieces.words else []) for post in posts]

    def classify(self, queries: Sequence[Query], aspects: Sequence[Sequence[Span]]) -> list[list[str | None]]:
        """An aspect past the part of the text that is read gets no polarity."""
        posts = self.read(queries)
        spans = [
            [post.pieces.covering(each.start, each.end) for each in own]
            for post, own in zip(posts, aspects, strict=True)
        ]
        asked = [
            (post, found)
            for post, own in zip(posts, spans, strict=True)
            if (found := [each for each in own if each])
        ]
        with self.inference():
            rows = self.polarities([post for post, _ in asked], [own for _, own in asked]) if asked else []
        answers = (polarity for row in rows for polarity in row)
        return [[next(answers) if span else None for span in own] for own in spans]

    @contextmanager
    def inference(self) -> Iterator[None]:
        with torch.no_grad(), mixed_precision(self._placement), no_compiled_kernels():
            yield
