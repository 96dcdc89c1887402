"""SPAN's network: a start and an end logit for each piece, and a classifier of pooled spans."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from absa_bench import POLARITIES
from absa_bench_plugins.mabsa.layers import DROPOUT, Bert
from absa_bench_plugins.mabsa.learner import Words
from absa_bench_plugins.mabsa.options import PostHead
from absa_bench_plugins.mabsa.posts import Post, Reader, padded


@dataclass(frozen=True)
class States:
    text: Tensor
    real: Tensor
    image: tuple[Tensor, Tensor] | None = None


class SpanNetwork(nn.Module):
    threshold: Tensor

    def __init__(self, options: PostHead, read: Reader) -> None:
        super().__init__()
        self.bert = Bert(options, read)
        width = self.bert.width
        self.boundaries, self.pooling = nn.Linear(width, 2), nn.Linear(width, 1)
        self.summary = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Dropout(DROPOUT))
        self.classifier = nn.Linear(width, len(POLARITIES))
        self.register_buffer("threshold", torch.tensor(8.0))

    def encode(self, posts: Sequence[Post]) -> States:
        return States(*self.bert(posts))

    def enrich(self, spans: Tensor, states: States) -> Tensor:
        return spans

    def boundary_logits(self, states: States) -> Tensor:
        """(post, start or end, position), in float32."""
        with torch.autocast(states.text.device.type, enabled=False):
            logits: Tensor = self.boundaries(states.text.float()).mT
        return logits.masked_fill(~states.real[:, None], torch.finfo(logits.dtype).min)

    def polarity_logits(
        self, states: States, posts: Sequence[Post], spans: Sequence[Sequence[Words]]
    ) -> Tensor:
        """A row for each span, in order."""
        ends = [
            torch.tensor([positions(post, span) for span in own]).view(-1, 2)
            for post, own in zip(posts, spans, strict=True)
        ]
        edges, asked = padded([each.to(states.text.device, torch.long) for each in ends])
        places = torch.arange(states.text.shape[1], device=edges.device)
        outside = (places < edges[..., :1]) | (places > edges[..., 1:])
        weights = self.pooling(states.text).mT.expand_as(outside).masked_fill(outside, -torch.inf).softmax(-1)
        logits: Tensor = self.classifier(self.enrich(self.summary(weights @ states.text), states)[asked])
        return logits


def positions(post: Post, span: Words) -> tuple[int, int]:
    """Of a span's first and last pieces, after the start token."""
    return post.pieces.words[span[0]].start + 1, post.pieces.words[span[1]].stop
