from collections.abc import Iterator, Sequence
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from absa_bench import Context, Query, Retriever
from absa_bench_plugins.toolkit.checkpoints import ModelName, Pretrained, Shape
from absa_bench_plugins.toolkit.cpu import no_compiled_kernels

if TYPE_CHECKING:
    from torch import Tensor

_AT_ONCE, _MOST_TOKENS = 128, 256


class SetBSR(Pretrained, Retriever):
    """Set-BSR (Gupta et al. 2023): examples whose tokens together cover the query's. Nothing is trained.

    A set covers a query token as well as its most similar token does, by cosine. Each next example is the one
    that adds the most coverage, and when none adds any, a new set begins.
    """

    needs: ClassVar[Shape | None] = "an encoder"

    model: ModelName = "FacebookAI/roberta-base"
    """The encoder: a hub name, or a folder."""
    depth: Annotated[float, Field(gt=0, le=1)] = 0.8
    """The share of its layers that are run. BERTScore takes 10 of RoBERTa's 12."""

    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterator[list[int]]:
        import torch

        pool = context.keep(lambda: [*self._vectors([each.text for each in context.task.pool], context)])
        tokens = torch.cat(pool)
        owners = torch.arange(len(pool)).repeat_interleave(torch.tensor([len(own) for own in pool]))
        for query in self._vectors([query.text for query in queries], context):
            cosines, unmatched = tokens @ query.T, torch.full((len(pool), len(query)), -1.0)
            yield covering(
                unmatched.scatter_reduce(0, owners[:, None].expand_as(cosines), cosines, "amax"), k
            )

    def _vectors(self, texts: Sequence[str], context: Context) -> Iterator[Tensor]:
        """For each text, a unit vector for each token but the start and the end."""
        import torch

        from absa_bench_plugins.toolkit.unpadded import token_states

        tokenizer, model = context.keep(self._load)
        length = min(_MOST_TOKENS, model.config.max_position_embeddings - 2)  # RoBERTa counts from 2.
        for at in range(0, len(texts), _AT_ONCE):
            ids = tokenizer(
                texts[at : at + _AT_ONCE], truncation=True, max_length=length, split_special_tokens=True
            )
            with torch.inference_mode(), no_compiled_kernels():
                states = token_states(model, ids["input_ids"])
            yield from (torch.nn.functional.normalize(own[1:-1], dim=-1).cpu() for own in states)

    def _load(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoConfig, AutoModel

        from absa_bench_plugins.toolkit.loading import load_model, load_tokenizer

        config = AutoConfig.from_pretrained(self.model, **self.loading_options())
        config.num_hidden_layers = ceil(self.depth * config.num_hidden_layers)
        model = load_model(AutoModel, self, "pooler.", config=config, dtype=torch.float32)
        return load_tokenizer(self, add_prefix_space=True), model.to(self.placement.device)


def covering(matches: Tensor, k: int) -> list[int]:
    """`matches` has each example's best cosine for each query token. Ties go to the earlier example."""
    # Equal texts differ by rounding, which must neither break their tie nor count as more coverage.
    matches = matches.round(decimals=4)
    chosen: list[int] = []
    covered = None
    while len(chosen) < k:
        gains = (matches if covered is None else (matches - covered).relu()).sum(-1)
        gains[chosen] = -float("inf")
        if covered is not None and gains.max() <= 0:
            covered = None
            continue
        chosen.append(best := int(gains.argmax()))
        covered = matches[best] if covered is None else covered.maximum(matches[best])
    return chosen
