"""UMT's network (Yu et al. 2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from absa_bench_plugins.mabsa.layers import DROPOUT, Attention, Bert
from absa_bench_plugins.mabsa.posts import Post, Reader, first_pieces, padded
from absa_bench_plugins.mabsa.tags.crf import CRF
from absa_bench_plugins.mabsa.tags.heads import UMT
from absa_bench_plugins.mabsa.tags.learner import TagNetwork

_BOUNDARY_TAGS = "OBI"
_AUXILIARY_SHARE = 0.5


class _Layer(nn.Module):
    """A BERT layer whose attention goes from the queries to any memory."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention, self.norm = Attention(width, heads), nn.LayerNorm(width)
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), nn.Dropout(DROPOUT)
        )

    def forward(self, queries: Tensor, memory: Tensor, real: Tensor) -> Tensor:
        attended = self.attention(queries, memory, real)
        result: Tensor = self.norm(attended + self.feed(attended))
        return result


class UMTNetwork(TagNetwork):
    crf: CRF
    conversion: Tensor

    def __init__(self, options: UMT, read: Reader) -> None:
        super().__init__()
        self.bert, self.dropout = Bert(options, read), nn.Dropout(DROPOUT)
        width = self.bert.width
        self.main, self.auxiliary, self.to_image, self.to_text, self.to_aware_image = (
            _Layer(width, self.bert.heads) for _ in range(5)
        )
        self.first_visual, self.second_visual = (nn.Linear(read.grid_width, width) for _ in range(2))
        self.gate = nn.Sequential(nn.Linear(2 * width, width), nn.Sigmoid())
        self.output, self.boundary_output = (
            nn.Linear(2 * width, len(self.tags)),
            nn.Linear(width, len(_BOUNDARY_TAGS)),
        )
        self.crf, self.boundary_crf = CRF(len(self.tags)), CRF(len(_BOUNDARY_TAGS))
        # A boundary tag is spread evenly over its tags with a polarity.
        belongs = torch.tensor([[tag[0] == place for tag in self.tags] for place in _BOUNDARY_TAGS])
        self.register_buffer("conversion", belongs / belongs.sum(1, keepdim=True))

    def emissions(self, posts: Sequence[Post]) -> Tensor:
        return self._both(posts)[0]

    def loss(self, posts: Sequence[Post], tags: Tensor, real: Tensor) -> Tensor:
        emissions, boundaries = self._both(posts)
        auxiliary = self.boundary_crf.loss(boundaries, self.conversion.argmax(0)[tags], real)
        return self.crf.loss(emissions, tags, real) + _AUXILIARY_SHARE * auxiliary

    def _both(self, posts: Sequence[Post]) -> tuple[Tensor, Tensor]:
        """The emissions of the tags, and those of the boundaries alone."""
        states, real = self.bert(posts)
        states = self.dropout(states)
        grid, cells = padded([post.grid for post in posts])
        text = self.main(states, states, real)
        visual = self.to_image(text, self.first_visual(grid), cells)
        aware = self.to_aware_image(text, self.to_text(self.second_visual(grid), text, real), cells)
        main = self.output(torch.cat([aware, self.gate(torch.cat([aware, visual], dim=-1)) * visual], dim=-1))
        boundaries = self.boundary_output(self.auxiliary(states, states, real))
        mixed = torch.lerp(main.float(), (boundaries @ self.conversion).float(), _AUXILIARY_SHARE)
        return padded(first_pieces(mixed, posts))[0], padded(first_pieces(boundaries, posts))[0]
