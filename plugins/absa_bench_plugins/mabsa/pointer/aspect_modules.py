"""AoM's aspect-aware attention and aspect-guided graph network (Zhou et al. 2023), one post at a time."""

import torch
from torch import Tensor, nn

from absa_bench_plugins.mabsa.more_data import read_lexicon
from absa_bench_plugins.mabsa.pointer.heads import AspectOriented
from absa_bench_plugins.mabsa.posts import Post

_GRAPH_SHARE = 0.5
_LEAST_DEGREE = 0.1  # Cosines can be negative.


class AspectAttention(nn.Module):
    """c_t = sum over nouns n_k of softmax_k(w . tanh([W1 n_k; W2 h_t])) n_k, mixed into h_t by a gate."""

    def __init__(self, width: int, by_position: bool) -> None:
        super().__init__()
        self.noun, self.score = nn.Linear(width, width), nn.Linear(width, 1)
        # In the published form the term in t cancels in the softmax, so it has no weights here.
        self.position = nn.Linear(width, width) if by_position else None
        self.own, self.summary, self.gate = (
            nn.Linear(width, width),
            nn.Linear(width, width),
            nn.Linear(2 * width, 1),
        )

    def summaries(self, states: Tensor, is_noun: Tensor) -> Tensor:
        nouns = states[is_noun]
        hidden = self.noun(nouns)[None] + (self.position(states)[:, None] if self.position else 0)
        summaries: Tensor = self.score(hidden.tanh())[..., 0].softmax(-1) @ nouns
        return summaries.expand_as(states)

    def forward(self, states: Tensor, is_noun: Tensor) -> Tensor:
        if not is_noun.any():
            return states
        summaries = self.summaries(states, is_noun)
        share: Tensor = self.gate(torch.cat([self.own(states), self.summary(summaries)], dim=-1)).sigmoid()
        return (1 - share) * states + share * summaries


class AspectModules(nn.Module):
    def __init__(self, width: int, options: AspectOriented) -> None:
        super().__init__()
        self.attention = AspectAttention(width, options.by_position)
        self.sentiment, self.mix = nn.Linear(1, width), nn.Linear(width, width)
        self.layers = nn.ModuleList([nn.Linear(width, width, bias=False) for _ in range(2)])
        self.biases = nn.ParameterList([torch.zeros(width) for _ in range(2)])
        self.lexicon = read_lexicon(options.lexicon)

    def update(self, segments: dict[str, Tensor], post: Post) -> Tensor:
        """Replace the image's and the text's states by what the decoder reads. Return the text's keys."""
        names = [name for name in ("image", "text") if name in segments]
        sizes = [len(segments[name]) for name in names]
        states = torch.cat([segments[name] for name in names])
        states = self.attention.forward(states, nouns(post, len(states)).to(states.device))
        scores = _by_piece(
            torch.tensor([self.lexicon(word.text) for word in post.parse.words]), post, len(states)
        )
        hidden = self.mix(states + self.sentiment(scores[:, None].to(states.device)))
        graph = weighted_graph(states, edges(post, len(states)))
        degrees = (graph.sum(-1, keepdim=True) + 1).clamp(min=_LEAST_DEGREE)
        for layer, bias in zip(self.layers, self.biases, strict=True):
            hidden = (graph @ layer(hidden) / degrees + bias).relu()
        segments |= zip(names, (states + _GRAPH_SHARE * hidden).split(sizes), strict=True)
        return states[-sizes[-1] :]


def nouns(post: Post, length: int) -> Tensor:
    """For each of `length` positions, which end with the text's segment."""
    return _by_piece(torch.tensor([word.is_noun for word in post.parse.words]), post, length)


def edges(post: Post, length: int) -> Tensor:
    """A word is joined to its children and grandchildren, and every cell of the image to every noun."""
    joined = _by_piece(_by_piece(post.parse.links(2), post, length).T, post, length)
    joined[1 : 1 + len(post.grid)] |= nouns(post, length)
    return joined | joined.T


def weighted_graph(states: Tensor, joined: Tensor) -> Tensor:
    units = nn.functional.normalize(states.detach(), dim=-1)
    return ((units @ units.T).float() * joined.to(states.device)).fill_diagonal_(1)


def _by_piece(by_word: Tensor, post: Post, length: int) -> Tensor:
    """Spread the words' rows over their pieces. The image and the text's two markers get zeros."""
    spread = by_word.new_zeros(length, *by_word.shape[1:])
    counts = torch.tensor([len(word) for word in post.pieces.words])
    spread[length - 1 - len(post.pieces.ids) : -1] = by_word.repeat_interleave(counts, dim=0)
    return spread
