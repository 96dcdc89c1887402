"""One text encoder, for training and for search."""

from collections.abc import Iterator, Sequence
from typing import Literal

import torch
from tokenizers.models import WordPiece
from tokenizers.pre_tokenizers import WhitespaceSplit
from torch import Tensor, nn
from transformers import AutoModel

from absa_bench import AbsaBenchError
from absa_bench_plugins.toolkit.checkpoints import Pretrained
from absa_bench_plugins.toolkit.cpu import no_compiled_kernels
from absa_bench_plugins.toolkit.loading import load_model, load_tokenizer
from absa_bench_plugins.toolkit.unpadded import token_states

_AT_ONCE = 128


class TextEncoder(nn.Module):
    """Texts to vectors. The `pooler` is BERT's dense and tanh layer over `[CLS]`, followed by dropout."""

    def __init__(
        self,
        component: Pretrained,
        pooling: Literal["cls", "pooler", "mean"],
        max_length: int,
        dropout: float = 0.1,
        split_punctuation: bool = True,
    ) -> None:
        super().__init__()
        self.pooling, self.max_length = pooling, max_length
        self.tokenizer = load_tokenizer(component)
        if not split_punctuation:
            if not isinstance(self.tokenizer.backend_tokenizer.model, WordPiece):
                raise AbsaBenchError(
                    f"{component.model} has no WordPiece tokenizer; set split_punctuation: true"
                )
            self.tokenizer.backend_tokenizer.pre_tokenizer = WhitespaceSplit()
        unused = None if pooling == "pooler" else "pooler."
        self.model = load_model(AutoModel, component, unused, dtype=torch.float32)
        if pooling == "pooler" and not getattr(self.model, "pooler", None):
            raise AbsaBenchError(f"{component.model} has no pooler; choose another pooling")
        self.dropout = nn.Dropout()
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
        self.to(component.placement.device).eval()

    def forward(self, texts: Sequence[str]) -> Tensor:
        ids = self.tokenizer(
            list(texts), truncation=True, max_length=self.max_length, split_special_tokens=True
        )
        states = token_states(self.model, ids["input_ids"])
        vectors = torch.stack([each.mean(0) if self.pooling == "mean" else each[0] for each in states])
        if self.pooling == "pooler":
            vectors = self.dropout(self.model.pooler(vectors[:, None]))
        return vectors.float()

    @torch.inference_mode()
    def embed(self, texts: Sequence[str], unit: bool = True) -> Tensor:
        """Vectors on the CPU, with dropout off. Equal texts get exactly equal vectors."""
        self.eval()
        distinct = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        unique = list(distinct)
        with no_compiled_kernels():
            vectors = torch.cat(
                [self(unique[at : at + _AT_ONCE]).cpu() for at in range(0, len(unique), _AT_ONCE)]
            )
        vectors = nn.functional.normalize(vectors, dim=-1) if unit else vectors
        return vectors[[distinct[text] for text in texts]]


def nearest(queries: Tensor, pool: Tensor, k: int) -> Iterator[list[int]]:
    """For each query, the `k` rows of `pool` with the largest inner product. Ties go to the earlier one."""
    for query in queries:
        # Not a matrix product, which can round equal rows differently and so break their tie.
        yield (-(pool * query).sum(-1)).argsort(stable=True)[:k].tolist()
