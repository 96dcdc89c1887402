"""JML's networks (Ju et al. 2021)."""

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor, nn

from absa_bench import Context, Details, Query
from absa_bench_plugins.mabsa.layers import DROPOUT, Attention, Bert, real_mean
from absa_bench_plugins.mabsa.more_data import Relation, read_relations
from absa_bench_plugins.mabsa.posts import Post, Reader, padded
from absa_bench_plugins.mabsa.spans.heads import JML
from absa_bench_plugins.mabsa.spans.learner import Extracting
from absa_bench_plugins.mabsa.spans.network import SpanNetwork, States
from absa_bench_plugins.toolkit.training import train


def _attention(width: int) -> Attention:
    return Attention(width, heads=8, head_size=width, bias=False)


class RelationModule(nn.Module):
    """Logits of (post, the two relations, no or yes), from attention within and between text and image."""

    def __init__(self, options: JML, read: Reader) -> None:
        super().__init__()
        self.bert = Bert(options, read)
        width = self.bert.width
        self.visual = nn.Linear(read.grid_width, width)
        self.attentions = nn.ModuleList([_attention(width) for _ in range(4)])
        self.output = nn.Sequential(
            nn.Tanh(), nn.Linear(4 * width, width), nn.Linear(width, 4), nn.Unflatten(1, (2, 2))
        )

    def forward(self, posts: Sequence[Post]) -> Tensor:
        grid, cells = padded([post.grid for post in posts])
        modalities = [self.bert(posts), (self.visual(grid), cells)]
        pairs = [(queries, memory) for queries in modalities for memory in modalities]
        means = [
            real_mean(attention(queries, *memory), real)
            for attention, ((queries, real), memory) in zip(self.attentions, pairs, strict=True)
        ]
        logits: Tensor = self.output(torch.cat(means, dim=-1))
        return logits


class JMLNetwork(SpanNetwork):
    def __init__(self, options: JML, read: Reader) -> None:
        super().__init__(options, read)
        width = self.bert.width
        self.relation = RelationModule(options, read) if options.relations else None
        self.visual = nn.Linear(read.grid_width, width)
        self.text_attention, self.span_attention = _attention(width), _attention(width)
        self.fusion = nn.Sequential(nn.Linear(2 * width, width), nn.Dropout(DROPOUT))
        self.span_fusion = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.Dropout(DROPOUT), nn.Linear(2 * width, width)
        )

    def encode(self, posts: Sequence[Post]) -> States:
        text, real = self.bert(posts)
        grid, cells = padded([post.grid for post in posts])
        image = self.visual(grid)
        if self.relation:  # Frozen.
            with torch.no_grad():
                relevance = self.relation.eval()(posts)[:, 1].softmax(-1)[:, 1]
            image = image * relevance[:, None, None]
        fused = self.fusion(torch.cat([text, self.text_attention(text, image, cells)], dim=-1))
        return States(fused, real, (image, cells))

    def enrich(self, spans: Tensor, states: States) -> Tensor:
        assert states.image
        enriched: Tensor = self.span_fusion(
            torch.cat([spans, self.span_attention(spans, *states.image)], dim=-1)
        )
        return enriched


def pretrain_relations(options: JML, learner: Extracting, context: Context) -> Details:
    if not (options.relations and isinstance(module := learner.module.relation, RelationModule)):
        return {}
    rows = read_relations(options.relations, options.relation_images)
    learner.read.grids([query for query, _ in rows])

    def loss_of(batch: list[tuple[Query, Relation]], random: Random) -> Tensor:
        logits = module(learner.read([query for query, _ in batch]))
        gold = torch.tensor([row.ifpairs for _, row in batch], device=logits.device)
        return nn.functional.cross_entropy(logits.flatten(0, 1), gold.flatten())

    stage = options.model_copy(update={"learning_rate": options.relation_rate, "weight_decay": 0.0})
    rates: dict[nn.Module, float]
    steps, rates = stage.steps_in(options.relation_epochs, rows), {module.bert: options.relation_rate / 100}
    return {
        "relations": train(
            module, rows, loss_of, stage, context, steps=steps, stage="pre-training", own_rates=rates
        )
    }
