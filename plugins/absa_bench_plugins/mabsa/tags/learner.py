"""Aspects as a tag on each word, for any network that scores tags."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from absa_bench import POLARITIES, Context, Query
from absa_bench_plugins.mabsa.learner import PostLearner, Words
from absa_bench_plugins.mabsa.options import PostHead
from absa_bench_plugins.mabsa.posts import Post, Reader, padded
from absa_bench_plugins.mabsa.tags.crf import CRF
from absa_bench_plugins.toolkit.pieces import TAGS, Aspect, tagged_aspects


class TagNetwork(nn.Module, ABC):
    tags: Sequence[str] = TAGS
    crf: CRF | None

    @abstractmethod
    def emissions(self, posts: Sequence[Post]) -> Tensor:
        """(post, word, tag)."""

    def loss(self, posts: Sequence[Post], tags: Tensor, real: Tensor) -> Tensor:
        emissions = self.emissions(posts)
        return (
            self.crf.loss(emissions, tags, real)
            if self.crf
            else nn.functional.cross_entropy(emissions[real], tags[real])
        )


class WordTagging(PostLearner):
    module: TagNetwork

    def __init__(
        self,
        options: PostHead,
        network: Callable[[Any, Reader], TagNetwork],
        examples: Sequence[Query],
        context: Context,
    ) -> None:
        super().__init__(options, Reader(options, context))
        self.read.grids(examples)
        self._device = options.placement.device
        self.module = network(options, self.read).to(self._device)

    def loss_on(self, posts: Sequence[Post], aspects: Sequence[list[Aspect]]) -> Tensor:
        names = self.module.tags
        rows = [
            word_tags(len(post.pieces.words), own, names) for post, own in zip(posts, aspects, strict=True)
        ]
        return self.module.loss(
            posts, *padded([torch.tensor(list(map(names.index, row)), device=self._device) for row in rows])
        )

    def find(self, posts: Sequence[Post]) -> list[list[Aspect]]:
        emissions = self.module.emissions(posts)
        _, real = padded([emissions.new_zeros(len(post.pieces.words)) for post in posts])
        rows = self.module.crf.decode(emissions, real) if self.module.crf else emissions.argmax(-1).tolist()
        return [
            tagged_aspects([self.module.tags[tag] for tag in row[: len(post.pieces.words)]])
            for row, post in zip(rows, posts, strict=True)
        ]

    def polarities(self, posts: Sequence[Post], spans: Sequence[list[Words]]) -> list[list[str]]:
        """The polarity whose tags have the most probability over the span's words."""
        scores = self.module.emissions(posts).float().log_softmax(-1)
        columns = [
            [index for index, tag in enumerate(self.module.tags) if tag[2:] == name] for name in POLARITIES
        ]
        by_polarity = scores[..., torch.tensor(columns)].logsumexp(-1)
        return [
            [POLARITIES[int(row[first : last + 1].sum(0).argmax())] for first, last in own]
            for row, own in zip(by_polarity, spans, strict=True)
        ]


def word_tags(words: int, aspects: Iterable[Aspect], names: Sequence[str]) -> list[str]:
    """BIO, or BIOES if `names` has those tags."""
    tags = ["O"] * words
    for first, last, polarity in aspects:
        places = "B" + "I" * (last - first)
        if f"S-{polarity}" in names:
            places = places[:-1] + ("E" if last > first else "S")
        tags[first : last + 1] = [f"{place}-{polarity}" for place in places]
    return tags
