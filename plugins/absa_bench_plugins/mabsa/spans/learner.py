"""SPAN's loss, and its heuristic decoding with a threshold that is tuned."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from absa_bench import POLARITIES, Context, Example, Match, Query
from absa_bench_plugins.mabsa.learner import PostLearner, Words
from absa_bench_plugins.mabsa.options import PostHead
from absa_bench_plugins.mabsa.posts import Post, Reader
from absa_bench_plugins.mabsa.spans.network import SpanNetwork, States, positions
from absa_bench_plugins.toolkit.fine_tuned import AT_ONCE
from absa_bench_plugins.toolkit.pieces import Aspect

_BOUNDARIES, _MOST_PIECES, _MOST_SPANS = 20, 12, 10
_THRESHOLDS = np.arange(-4, 24.5, 0.5).tolist()
_TUNED_ON = 1000


class Candidate(NamedTuple):
    span: Words
    logit: float
    pieces: int


class Extracting(PostLearner):
    module: SpanNetwork

    def __init__(
        self,
        options: PostHead,
        network: Callable[[Any, Reader], SpanNetwork],
        examples: Sequence[Query],
        context: Context,
    ) -> None:
        super().__init__(options, Reader(options, context))
        self.read.grids(examples)
        self.module = network(options, self.read).to(options.placement.device)

    def loss_on(self, posts: Sequence[Post], aspects: Sequence[list[Aspect]]) -> Tensor:
        states = self.module.encode(posts)
        scores = self.module.boundary_logits(states).log_softmax(-1)
        if not any(aspects):
            return 0 * scores[..., 0].sum()
        spans = [[(each.first, each.last) for each in own] for own in aspects]
        extraction = [
            -row.gather(1, torch.tensor([positions(post, span) for span in own], device=row.device).T).mean()
            for row, post, own in zip(scores, posts, spans, strict=True)
            if own
        ]
        gold = torch.tensor(
            [POLARITIES.index(each.polarity) for own in aspects for each in own], device=scores.device
        )
        classification = torch.nn.functional.cross_entropy(
            self.module.polarity_logits(states, posts, spans), gold
        )
        return torch.stack(extraction).mean() + classification

    def find(self, posts: Sequence[Post]) -> list[list[Aspect]]:
        return [own[0] for own in self._find(posts, [self.module.threshold.item()])]

    def polarities(self, posts: Sequence[Post], spans: Sequence[list[Words]]) -> list[list[str]]:
        return self._polarities(self.module.encode(posts), posts, spans)

    def dev_f1(self, examples: Sequence[Example], match: Match) -> float:
        """Set the threshold to the middle one of those that score best."""
        found: list[tuple[Post, list[list[Aspect]]]] = []
        for at in range(0, len(examples), AT_ONCE):
            posts = self.read([example.query for example in examples[at : at + AT_ONCE]])
            with self.inference():
                found += zip(posts, self._find(posts, _THRESHOLDS), strict=True)
        scores = [
            match.score(examples, [self.prediction(post, own[index]) for post, own in found]).f1
            for index in range(len(_THRESHOLDS))
        ]
        best = [
            threshold for threshold, score in zip(_THRESHOLDS, scores, strict=True) if score == max(scores)
        ]
        self.module.threshold.fill_(best[len(best) // 2])
        return max(scores)

    def tune(self, examples: Sequence[Example], match: Match) -> None:
        self.dev_f1(examples[:_TUNED_ON], match)

    def _find(self, posts: Sequence[Post], thresholds: Sequence[float]) -> list[list[list[Aspect]]]:
        """Each post's aspects at each threshold."""
        states = self.module.encode(posts)
        ranked = map(candidates, posts, self.module.boundary_logits(states).tolist(), strict=True)
        chosen = [[accepted(own, threshold) for threshold in thresholds] for own in ranked]
        spans = [sorted({span for each in own for span in each}) for own in chosen]
        polarities = [
            dict(zip(*pair, strict=True))
            for pair in zip(spans, self._polarities(states, posts, spans), strict=True)
        ]
        return [
            [[Aspect(*span, known[span]) for span in each] for each in own]
            for own, known in zip(chosen, polarities, strict=True)
        ]

    def _polarities(
        self, states: States, posts: Sequence[Post], spans: Sequence[list[Words]]
    ) -> list[list[str]]:
        best = iter(
            self.module.polarity_logits(states, posts, spans).argmax(-1).tolist() if any(spans) else ()
        )
        return [[POLARITIES[next(best)] for _ in own] for own in spans]


def candidates(post: Post, logits: Sequence[Sequence[float]]) -> list[Candidate]:
    """Pairs of the likeliest starts and ends of words, the best first: by their logits less their length."""
    words = post.pieces.words
    starts, ends = [logits[0][word.start + 1] for word in words], [logits[1][word.stop] for word in words]
    firsts, lasts = (
        sorted(range(len(words)), key=lambda word: -own[word])[:_BOUNDARIES] for own in (starts, ends)
    )
    pairs = [
        Candidate((first, last), starts[first] + ends[last], words[last].stop - words[first].start)
        for first, last in product(firsts, lasts)
        if first <= last
    ]
    return sorted(
        (each for each in pairs if each.pieces <= _MOST_PIECES), key=lambda each: each.pieces - each.logit
    )


def accepted(ranked: Iterable[Candidate], threshold: float) -> list[Words]:
    kept: list[Words] = []
    for (first, last), logit, _ in ranked:
        if logit >= threshold and all(last < other[0] or first > other[1] for other in kept):
            kept.append((first, last))
    return sorted(kept[:_MOST_SPANS])
