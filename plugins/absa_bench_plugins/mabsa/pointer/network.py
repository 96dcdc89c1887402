"""One BART encoder over all the segments, and the decoder that points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BartModel

from absa_bench import POLARITIES, AbsaBenchError
from absa_bench_plugins.mabsa.layers import DROPOUT, Attention
from absa_bench_plugins.mabsa.pointer.aspect_modules import AspectModules
from absa_bench_plugins.mabsa.pointer.heads import LRSA, AspectOriented, PointerHead
from absa_bench_plugins.mabsa.posts import Post, Reader, padded
from absa_bench_plugins.mabsa.rationales import Kind
from absa_bench_plugins.toolkit.loading import load_model
from absa_bench_plugins.toolkit.unpadded import bart_states

# What the decoder can write: the end, a polarity, a separator, or a pointer to the text's piece p.
END, FIRST_POLARITY, SEPARATOR, FIRST_POINTER = 0, 1, 4, 5

_WRITTEN = (*POLARITIES, "separator")
_NEW_TOKENS = (*_WRITTEN, "img", "/img", "bol", "eol", "aspects", "words", "entities", "sentiment")

RationaleIds = Mapping[Kind, list[int]]


@dataclass(frozen=True)
class Encoded:
    """A padded batch. `keys`, `inputs` and `writable` have a row for each index that can be written."""

    memory: Tensor
    real: Tensor
    keys: Tensor
    inputs: Tensor
    writable: Tensor
    starts: Tensor


class PointerNetwork(nn.Module):
    def __init__(self, options: PointerHead, read: Reader) -> None:
        super().__init__()
        if options.checkpoint.settings().get("model_type") != "bart":
            raise AbsaBenchError(f"{options.model} is not a BART")
        self.bart = load_model(BartModel, options, dtype=torch.float32)
        width, self._framed = self.bart.config.d_model, read.split.framed
        self.embedding = self.bart.encoder.embed_tokens
        names = [torch.tensor(each.ids) for each in read.split(_NEW_TOKENS)]
        self.new_tokens = nn.Parameter(torch.stack([self.embedding(ids).detach().mean(0) for ids in names]))
        self.visual = nn.Linear(read.grid_width, width)
        self.dropout = nn.Dropout(DROPOUT)
        layers = [nn.Linear(width, width), nn.Dropout(0.3), nn.ReLU(), nn.Linear(width, width)]
        self.pointer_mlp = nn.Sequential(*(layers if options.pointer_mlp else []))
        consulted = options.kinds if isinstance(options, LRSA) and options.fusion == "dual_attention" else []
        heads = self.bart.config.encoder_attention_heads
        self.consult = nn.ModuleDict({kind: Attention(width, heads) for kind in consulted})
        self.aspect_modules = None
        if isinstance(options, AspectOriented) and options.has_modules:
            self.aspect_modules = AspectModules(width, options)

    def token(self, name: str) -> Tensor:
        return self.new_tokens[_NEW_TOKENS.index(name), None]

    def segments(
        self, posts: Sequence[Post], rationales: Sequence[RationaleIds]
    ) -> tuple[list[dict[str, Tensor]], list[Tensor]]:
        """Each post's encoder states by segment, and its text's embeddings. Nothing is padded in between."""
        rows = [
            ids
            for post, own in zip(posts, rationales, strict=True)
            for ids in (self._framed(post.pieces.ids), *own.values())
        ]
        # One lookup, as each costs a gradient of the whole table.
        ids = torch.tensor([id for row in rows for id in row], device=self.new_tokens.device)
        embedded = iter(self.embedding(ids).split([len(row) for row in rows]))
        grids = [post.grid for post in posts if len(post.grid)]
        cells = iter(self.visual(torch.cat(grids)).split([len(grid) for grid in grids]) if grids else ())
        inputs = []
        for post, own in zip(posts, rationales, strict=True):
            parts = (
                {"image": torch.cat([self.token("img"), next(cells), self.token("/img")])}
                if len(post.grid)
                else {}
            )
            parts["text"] = next(embedded)
            for kind in own:
                parts[f"{kind} rationale"] = torch.cat([self.token("bol"), next(embedded), self.token("eol")])
            inputs.append(parts)
        states = bart_states(self.bart.encoder, [torch.cat(list(parts.values())) for parts in inputs])
        by_segment = [
            dict(zip(parts, own.split([len(each) for each in parts.values()]), strict=True))
            for parts, own in zip(inputs, states, strict=True)
        ]
        return by_segment, [parts["text"] for parts in inputs]

    def encode(self, posts: Sequence[Post], rationales: Sequence[RationaleIds]) -> Encoded:
        segments, embedded = self.segments(posts, rationales)
        for kind, attention in self.consult.items():
            if kind in segments[0]:
                queries, _ = padded([own[kind] for own in segments])
                updated = attention(queries, *padded([own[f"{kind} rationale"] for own in segments]))
                for own, row in zip(segments, updated, strict=True):
                    own[kind] = row[: len(own[kind])]
        texts = [own["text"] for own in segments]
        if self.aspect_modules:
            for index, (own, post) in enumerate(zip(segments, posts, strict=True)):
                texts[index] = self.aspect_modules.update(own, post)
        pointed = self.pointer_mlp(torch.cat([text[1:-1] for text in texts])).split(
            [len(text) - 2 for text in texts]
        )
        written = self.new_tokens[: len(_WRITTEN)]
        inputs = [torch.cat([own[-1:], written, own[1:-1]]) for own in embedded]
        keys = [
            torch.cat([own[:FIRST_POINTER], (own[FIRST_POINTER:] + states) / 2])
            for own, states in zip(inputs, pointed, strict=True)
        ]
        memory, real = padded([torch.cat(list(own.values())) for own in segments])
        table, writable = padded(inputs)
        return Encoded(
            memory,
            real,
            self.dropout(padded(keys)[0]),
            table,
            writable,
            torch.stack([own[:1] for own in embedded]),
        )

    def prefix(self, encoded: Encoded, task: str) -> Tensor:
        return torch.cat([encoded.starts, self.token(task).expand_as(encoded.starts)], dim=1)

    def decode(self, inputs: Tensor, memory: Tensor, real: Tensor, cache: Any = None) -> Tensor:
        states: Tensor = self.bart.decoder(
            inputs_embeds=inputs,
            encoder_hidden_states=memory,
            encoder_attention_mask=real,
            cache=cache,
            use_cache=cache is not None,
        ).last_hidden_state
        return states

    def scores(self, states: Tensor, keys: Tensor, writable: Tensor) -> Tensor:
        """Log-probabilities of each index, in float32."""
        with torch.autocast(states.device.type, enabled=False):
            logits = self.dropout(states.float()) @ keys.float().mT
        return torch.log_softmax(
            logits.masked_fill(~writable[:, None], torch.finfo(logits.dtype).min), dim=-1
        )

    def loss(self, encoded: Encoded, targets: Sequence[list[int]], task: str = "aspects") -> Tensor:
        """Teacher-forced cross-entropy, averaged over the targets' indices."""
        indices, real = padded([torch.tensor(each, device=encoded.memory.device) for each in targets])
        earlier = encoded.inputs.take_along_dim(indices[:, :-1, None], dim=1)
        states = self.decode(
            torch.cat([self.prefix(encoded, task), earlier], dim=1), encoded.memory, encoded.real
        )
        scores = self.scores(states[:, 1:], encoded.keys, encoded.writable)
        return -scores.take_along_dim(indices[..., None], dim=2)[real].mean()
