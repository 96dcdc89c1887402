"""One text encoder, for training and for search."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import torch
from safetensors.torch import load_file, save
from tokenizers.models import WordPiece
from tokenizers.pre_tokenizers import WhitespaceSplit
from torch import Tensor, nn
from transformers import AutoModel

from absa_bench import AbsaBenchError
from absa_bench_plugins.toolkit.checkpoints import Pretrained
from absa_bench_plugins.toolkit.loading import load_model, load_tokenizer

_WEIGHTS = "encoder.safetensors"


class TextEncoder(nn.Module):
    """Texts to vectors. The `pooler` is BERT's dense and tanh layer over `[CLS]`, followed by dropout."""

    def __init__(
        self,
        component: Pretrained,
        pooling: Literal["cls", "pooler", "mean"],
        max_length: int,
        dropout: float,
        split_punctuation: bool = True,
    ) -> None:
        super().__init__()
        self.pooling, self.max_length = pooling, max_length
        self.tokenizer = load_tokenizer(component)
        self.tokenizer.padding_side = "right"
        if not split_punctuation:
            if not isinstance(self.tokenizer.backend_tokenizer.model, WordPiece):
                raise AbsaBenchError(
                    f"{component.model} has no WordPiece tokenizer; set split_punctuation: true"
                )
            self.tokenizer.backend_tokenizer.pre_tokenizer = WhitespaceSplit()
        unused = None if pooling == "pooler" else "pooler."
        self.model = load_model(AutoModel, component, unused, dtype=torch.float32)
        self.dropout = nn.Dropout()
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
        self.to(component.placement.device).eval()

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Texts of like length go through the model together, so that little of the work is padding."""
        rows = self.tokenizer(
            list(texts), truncation=True, max_length=self.max_length, split_special_tokens=True
        )
        ids = rows["input_ids"]
        order = sorted(range(len(ids)), key=lambda index: len(ids[index]))
        size = 32 if self.model.device.type == "cpu" else 256
        vectors = [
            self._pool([ids[index] for index in order[at : at + size]]) for at in range(0, len(ids), size)
        ]
        return torch.cat(vectors)[torch.tensor(order).argsort()].float()

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors on the CPU, with dropout off. Equal texts get exactly equal vectors."""
        self.eval()
        distinct = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        vectors = nn.functional.normalize(self(list(distinct)), dim=-1).cpu()
        return vectors[[distinct[text] for text in texts]]

    def save(self, folder: Path) -> None:
        # Written by Python, so that a full disk is an OSError.
        weights = {name: tensor.cpu().clone() for name, tensor in self.state_dict().items()}
        (folder / _WEIGHTS).write_bytes(save(weights))

    def restore(self, folder: Path) -> None:
        self.load_state_dict(load_file(folder / _WEIGHTS))

    def _pool(self, ids: list[list[int]]) -> Tensor:
        device = self.model.device
        tokens = nn.utils.rnn.pad_sequence(
            [torch.tensor(row) for row in ids], True, self.tokenizer.pad_token_id
        )
        mask: Tensor = (torch.arange(tokens.shape[1]) < torch.tensor([len(row) for row in ids])[:, None]).to(
            device
        )
        output = self.model(input_ids=tokens.to(device), attention_mask=mask)
        states: Tensor = output.last_hidden_state
        if self.pooling == "mean":
            return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        pooled: Tensor = states[:, 0] if self.pooling == "cls" else self.dropout(output.pooler_output)
        return pooled
