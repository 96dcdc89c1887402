"""Layers that several of the methods use."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import AutoModel

from absa_bench_plugins.mabsa.options import PostHead
from absa_bench_plugins.mabsa.posts import Post, Reader, padded
from absa_bench_plugins.toolkit.loading import load_model
from absa_bench_plugins.toolkit.unpadded import token_states

DROPOUT = 0.1


class Bert(nn.Module):
    """The padded states of each post's pieces, its start and end tokens included, and which are real."""

    def __init__(self, options: PostHead, read: Reader) -> None:
        super().__init__()
        self.model = load_model(AutoModel, options, "pooler.", dtype=torch.float32)
        self.width: int = self.model.config.hidden_size
        self.heads: int = self.model.config.num_attention_heads
        self.framed = read.split.framed

    def forward(self, posts: Sequence[Post]) -> tuple[Tensor, Tensor]:
        return padded(token_states(self.model, [self.framed(post.pieces.ids) for post in posts]))


class Attention(nn.Module):
    """LayerNorm(queries + attention from them to a memory). By default the heads share out the width."""

    def __init__(self, width: int, heads: int, head_size: int | None = None, bias: bool = True) -> None:
        super().__init__()
        inner, self.heads = heads * (head_size or width // heads), heads
        self.query, self.key, self.value = (nn.Linear(width, inner, bias) for _ in range(3))
        self.output = nn.Sequential(nn.Linear(inner, width, bias), nn.Dropout(DROPOUT))
        self.norm = nn.LayerNorm(width)

    def forward(self, queries: Tensor, memory: Tensor, real: Tensor) -> Tensor:
        parts = self.query(queries), self.key(memory), self.value(memory)
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        attended = nn.functional.scaled_dot_product_attention(
            query, key, value, real[:, None, None], DROPOUT * self.training
        )
        result: Tensor = self.norm(queries + self.output(attended.transpose(1, 2).flatten(2)))
        return result


def real_mean(states: Tensor, real: Tensor) -> Tensor:
    return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
