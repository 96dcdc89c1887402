"""D-GCN's network (Chen, Tian and Song 2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from absa_bench import POLARITIES
from absa_bench_plugins.mabsa.layers import DROPOUT, Bert
from absa_bench_plugins.mabsa.posts import Post, Reader, first_pieces, padded
from absa_bench_plugins.mabsa.tags.heads import DGCN
from absa_bench_plugins.mabsa.tags.learner import TagNetwork


class DirectionalLayer(nn.Module):
    """h'_i = ReLU(LayerNorm(sum over linked j of  softmax_j(h_i . h_j / sqrt d) (W h_j + b))).

    W and b differ for words before i, for i itself, and for words after it.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.before, self.itself, self.after = (nn.Linear(width, width) for _ in range(3))
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, linked: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            scores = states.float() @ states.float().mT / states.shape[-1] ** 0.5
        weights = scores.masked_fill(~linked, -torch.inf).softmax(-1)
        own = weights.diagonal(dim1=1, dim2=2)[..., None] * self.itself(states)
        return torch.relu(
            self.norm(weights.tril(-1) @ self.before(states) + own + weights.triu(1) @ self.after(states))
        )


class DGCNNetwork(TagNetwork):
    tags = ("O", *(f"{place}-{polarity}" for polarity in POLARITIES for place in "BIES"))

    def __init__(self, options: DGCN, read: Reader) -> None:
        super().__init__()
        self.bert, self.dropout, self.crf = Bert(options, read), nn.Dropout(DROPOUT), None
        self.layers = nn.ModuleList([DirectionalLayer(self.bert.width) for _ in range(options.layers)])
        self.output = nn.Linear(self.bert.width, len(self.tags))

    def emissions(self, posts: Sequence[Post]) -> Tensor:
        states = self.dropout(padded(first_pieces(self.bert(posts)[0], posts))[0])
        linked = torch.eye(states.shape[1], dtype=torch.bool).repeat(len(posts), 1, 1)
        for own, post in zip(linked, posts, strict=True):
            count = len(post.pieces.words)
            own[:count, :count] |= post.parse.links(1)
        for layer in self.layers:
            states = layer(states, linked.to(states.device))
        emissions: Tensor = self.output(states)
        return emissions
