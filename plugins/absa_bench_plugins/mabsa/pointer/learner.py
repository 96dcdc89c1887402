"""Aspects as the indices that the decoder writes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from torch import Tensor

from absa_bench import POLARITIES, AbsaBenchError, Context, Prediction, Query
from absa_bench_plugins.mabsa.learner import PostLearner, Words
from absa_bench_plugins.mabsa.pointer.heads import LRSA, PointerHead
from absa_bench_plugins.mabsa.pointer.network import (
    END,
    FIRST_POINTER,
    FIRST_POLARITY,
    Encoded,
    PointerNetwork,
)
from absa_bench_plugins.mabsa.pointer.search import Grammar, search
from absa_bench_plugins.mabsa.posts import Post, Reader
from absa_bench_plugins.mabsa.rationales import Rationales, problems, usable_text
from absa_bench_plugins.toolkit.pieces import Aspect

_POLARITY_INDICES = range(FIRST_POLARITY, FIRST_POLARITY + len(POLARITIES))
_SEARCHED_AT_ONCE = 32


class Pointing(PostLearner):
    module: PointerNetwork

    def __init__(self, options: PointerHead, examples: Sequence[Query], context: Context) -> None:
        super().__init__(options, Reader(options, context, add_prefix_space=True))
        self.rationales: Rationales = (
            options.rationales_for(examples, context) if isinstance(options, LRSA) else {}
        )
        self._rationale_length = options.rationale_length if isinstance(options, LRSA) else 0
        self._beams = options.beams
        cells = len(self.read.grids(examples)[0]) if examples else 0
        self.module = PointerNetwork(options, self.read).to(options.placement.device)
        longest = cells + options.max_length + 2 * self._rationale_length + 6
        if longest > (positions := self.module.bart.config.max_position_embeddings):
            raise AbsaBenchError(
                f"{options.model} reads {positions} tokens, not {longest}; lower the lengths"
            )

    def encode(self, posts: Sequence[Post]) -> Encoded:
        rationales = []
        for post in posts:
            own = self.rationales.get(post.query, {})
            split = self.read.split([usable_text(reply) for reply in own.values()])
            rationales.append(
                {kind: each.ids[: self._rationale_length] for kind, each in zip(own, split, strict=True)}
            )
        return self.module.encode(posts, rationales)

    def loss_on(self, posts: Sequence[Post], aspects: Sequence[list[Aspect]]) -> Tensor:
        return self.module.loss(self.encode(posts), list(map(target, posts, aspects, strict=True)))

    def find(self, posts: Sequence[Post]) -> list[list[Aspect]]:
        written = self._search(posts, [partial(well_formed, pointers(post)) for post in posts])
        return list(map(_aspects, posts, written, strict=True))

    def polarities(self, posts: Sequence[Post], spans: Sequence[list[Words]]) -> list[list[str]]:
        ordered = [sorted(set(own)) for own in spans]
        grammars: list[Grammar] = [
            partial(_forced, [pointers(post)[word] for span in own for word in span])
            for post, own in zip(posts, ordered, strict=True)
        ]
        found = [
            {each[:2]: each.polarity for each in own}
            for own in map(_aspects, posts, self._search(posts, grammars), strict=True)
        ]
        return [[polarities[span] for span in own] for polarities, own in zip(found, spans, strict=True)]

    def prediction(self, post: Post, aspects: list[Aspect]) -> Prediction:
        plain, own = super().prediction(post, aspects), self.rationales.get(post.query, {})
        trace = {f"{kind}_rationale": reply.text for kind, reply in own.items()}
        return replace(plain, flags=(*plain.flags, *problems(own)), trace=trace, replies=tuple(own.values()))

    def _search(self, posts: Sequence[Post], grammars: Sequence[Grammar]) -> list[tuple[int, ...]]:
        order = sorted(range(len(posts)), key=lambda index: len(posts[index].pieces.ids))
        written: dict[int, tuple[int, ...]] = {}
        for at in range(0, len(order), _SEARCHED_AT_ONCE):
            batch = order[at : at + _SEARCHED_AT_ONCE]
            encoded = self.encode([posts[index] for index in batch])
            written |= zip(
                batch,
                search(self.module, encoded, [grammars[index] for index in batch], self._beams),
                strict=True,
            )
        return [written[index] for index in range(len(posts))]


def pointers(post: Post) -> list[int]:
    """The index that points at each word: at its first piece."""
    return [FIRST_POINTER + word.start for word in post.pieces.words]


def target(post: Post, aspects: Iterable[Aspect]) -> list[int]:
    words = pointers(post)
    triples = [
        (words[first], words[last], FIRST_POLARITY + POLARITIES.index(polarity))
        for first, last, polarity in aspects
    ]
    return [*(index for triple in triples for index in triple), END]


def well_formed(words: list[int], written: Sequence[int]) -> Iterable[int]:
    """An aspect starts after the last one ended, ends at or after its start, and then has a polarity."""
    match len(written) % 3:
        case 0:
            return [END, *(word for word in words if not written or word > written[-2])]
        case 1:
            return [word for word in words if word >= written[-1]]
    return _POLARITY_INDICES


def _forced(boundaries: list[int], written: Sequence[int]) -> Iterable[int]:
    done, place = divmod(len(written), 3)
    return _POLARITY_INDICES if place == 2 else [[*boundaries, END][2 * done + place]]


def _aspects(post: Post, written: Sequence[int]) -> list[Aspect]:
    words = pointers(post)
    triples = zip(written[::3], written[1::3], written[2::3], strict=True)
    return [
        Aspect(words.index(first), words.index(last), POLARITIES[index - FIRST_POLARITY])
        for first, last, index in triples
    ]
