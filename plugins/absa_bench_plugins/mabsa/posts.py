"""A query as the networks read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from absa_bench import Context, Picture, Query
from absa_bench_plugins.mabsa.options import PostHead, WithImages, WithParses
from absa_bench_plugins.mabsa.parses import Parse, load_parser
from absa_bench_plugins.toolkit.pieces import Pieces, Splitter


@dataclass(frozen=True)
class Post:
    query: Query
    pieces: Pieces
    is_whole: bool
    grid: Tensor
    """A vector for each cell of its image; there are none if the head takes no images."""
    parse: Parse


class Reader:
    def __init__(self, options: PostHead, context: Context, **tokenizer_options: Any) -> None:
        self.split = Splitter(options, **tokenizer_options)
        self._context, self._device, self._room = context, options.placement.device, options.max_length - 2
        self._encoder = options.image_encoder if isinstance(options, WithImages) else None
        self._parser = (
            load_parser(options.parser) if isinstance(options, WithParses) and options.parses else None
        )

    @property
    def grid_width(self) -> int:
        return int(self._context.features(self._encoder, [Picture()])[0].shape[-1]) if self._encoder else 1

    def grids(self, queries: Sequence[Query]) -> Sequence[Any]:
        """Asked for all the queries at the start, it has the encoder loaded only once."""
        pictures = [query.picture or Picture() for query in queries]
        return self._context.features(self._encoder, pictures) if self._encoder else [[] for _ in queries]

    def __call__(self, queries: Sequence[Query]) -> list[Post]:
        posts = []
        split = self.split([query.text for query in queries])
        for query, whole, grid in zip(queries, split, self.grids(queries), strict=True):
            pieces = whole.within(self._room if query.text.strip() else 0)
            parse = Parse.aligned(self._parser(query.text) if self._parser else [], pieces.characters)
            cells = torch.tensor(grid, dtype=torch.float32, device=self._device)
            posts.append(Post(query, pieces, len(pieces.ids) == len(whole.ids), cells, parse))
        return posts


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The rows as one batch, and which of its places are real."""
    batch = nn.utils.rnn.pad_sequence(list(rows), batch_first=True)
    lengths = torch.tensor([len(row) for row in rows], device=batch.device)
    return batch, torch.arange(batch.shape[1], device=batch.device) < lengths[:, None]


def first_pieces(states: Tensor, posts: Sequence[Post]) -> list[Tensor]:
    """Each word's first state, from those of texts that begin with a start token."""
    return [
        own[[word.start + 1 for word in post.pieces.words]] for own, post in zip(states, posts, strict=True)
    ]
