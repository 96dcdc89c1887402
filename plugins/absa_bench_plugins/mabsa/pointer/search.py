"""Beam search over all the posts of a batch at once, with the decoder's keys and values kept."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from transformers import DynamicCache, EncoderDecoderCache

from absa_bench_plugins.mabsa.pointer.network import END, Encoded, PointerNetwork

Grammar = Callable[[Sequence[int]], Iterable[int]]
"""The indices that may follow those written so far. It must lead to the end."""


class Beam(NamedTuple):
    logprob: float
    written: tuple[int, ...]
    post: int
    parent: int
    """The row that it continues."""

    @property
    def score(self) -> float:
        return self.logprob / len(self.written)


def search(
    network: PointerNetwork, encoded: Encoded, grammars: Sequence[Grammar], beams: int
) -> list[tuple[int, ...]]:
    """For each post, the indices with the best mean log-probability, less the end.

    A post is done once none of its open beams has a better mean than its best finished one.
    """
    cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
    open_beams = [Beam(0.0, (), post, post) for post in range(len(grammars))]
    best: dict[int, Beam] = {}
    inputs, memory, real = network.prefix(encoded, "aspects"), encoded.memory, encoded.real
    posts = torch.arange(len(grammars), device=memory.device)
    while True:
        states = network.decode(inputs, memory, real, cache)[:, -1:]
        scores = network.scores(states, encoded.keys[posts], encoded.writable[posts])[:, 0].tolist()
        open_beams = advance(open_beams, scores, grammars, beams, best)
        if not open_beams:
            return [best[post].written[:-1] for post in range(len(grammars))]
        earlier = posts
        posts, parents, last = torch.tensor(
            [(beam.post, beam.parent, beam.written[-1]) for beam in open_beams], device=memory.device
        ).T
        cache.self_attention_cache.reorder_cache(parents)
        if not torch.equal(posts, earlier):  # A post's beams all have the same memory.
            cache.cross_attention_cache.reorder_cache(parents)
            real = real[parents]
            memory = memory[:1].expand(len(real), -1, -1)  # From now on, only its shape is read.
        inputs = encoded.inputs[posts, last, None]


def advance(
    open_beams: list[Beam],
    scores: list[list[float]],
    grammars: Sequence[Grammar],
    beams: int,
    best: dict[int, Beam],
) -> list[Beam]:
    """The beams that are open after one more index."""
    continued: dict[int, list[Beam]] = defaultdict(list)
    for row, (beam, own) in enumerate(zip(open_beams, scores, strict=True)):
        continued[beam.post] += [
            Beam(beam.logprob + own[index], (*beam.written, index), beam.post, row)
            for index in grammars[beam.post](beam.written)
        ]
    return [beam for own in continued.values() for beam in _survivors(own, beams, best)]


def _survivors(candidates: list[Beam], beams: int, best: dict[int, Beam]) -> list[Beam]:
    """One post's beams that stay open. The best finished one goes into `best`."""
    candidates.sort(key=lambda beam: -beam.logprob)
    post = candidates[0].post
    for beam in candidates[:beams]:
        if beam.written[-1] == END and (post not in best or beam.score > best[post].score):
            best[post] = beam
    still_open = [beam for beam in candidates if beam.written[-1] != END][:beams]
    return [] if still_open and post in best and still_open[0].score <= best[post].score else still_open
