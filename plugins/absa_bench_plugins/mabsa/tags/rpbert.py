"""RpBERT's network (Sun et al. 2021), without its optional flair embeddings."""

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor, nn

from absa_bench import Context, Example, Query
from absa_bench_plugins.mabsa.layers import Bert
from absa_bench_plugins.mabsa.more_data import read_relations
from absa_bench_plugins.mabsa.posts import Post, Reader, padded
from absa_bench_plugins.mabsa.tags.crf import CRF
from absa_bench_plugins.mabsa.tags.heads import RpBERT
from absa_bench_plugins.mabsa.tags.learner import TagNetwork, WordTagging

_LSTM_WIDTH = 256
_RELATION_WEIGHT = 0.05


class RpBERTNetwork(TagNetwork):
    def __init__(self, options: RpBERT, read: Reader) -> None:
        super().__init__()
        self.bert = Bert(options, read)
        width = self.bert.width
        self.visual, self.relevance = nn.Linear(read.grid_width, width), nn.Linear(width, 2)
        self.lstm = nn.LSTM(width, _LSTM_WIDTH, num_layers=2, bidirectional=True, batch_first=True)
        self.output, self.crf = nn.Linear(2 * _LSTM_WIDTH, len(self.tags)), CRF(len(self.tags))

    def relevance_logits(self, posts: Sequence[Post]) -> Tensor:
        logits: Tensor = self.relevance(self._read(posts, torch.ones(len(posts)))[:, 0])
        return logits

    def emissions(self, posts: Sequence[Post]) -> Tensor:
        states = self._read(posts, self.relevance_logits(posts).softmax(-1)[:, 1])
        words = [
            torch.stack(
                [
                    piece.mean(0)
                    for piece in own[1 : 1 + len(post.pieces.ids)].split(list(map(len, post.pieces.words)))
                ]
            )
            for own, post in zip(states, posts, strict=True)
        ]
        with torch.autocast(states.device.type, enabled=False):
            read, _ = self.lstm(
                nn.utils.rnn.pack_sequence([each.float() for each in words], enforce_sorted=False)
            )
        emissions: Tensor = self.output(nn.utils.rnn.pad_packed_sequence(read, batch_first=True)[0])
        return emissions

    def _read(self, posts: Sequence[Post], scales: Tensor) -> Tensor:
        """BERT over each text, as its first segment, and its scaled image, as the second."""
        device = self.visual.weight.device
        rows = [torch.tensor(self.bert.framed(post.pieces.ids), device=device) for post in posts]
        texts = self.bert.model.get_input_embeddings()(torch.cat(rows)).split(list(map(len, rows)))
        images = self.visual(padded([post.grid for post in posts])[0]) * scales.to(device)[:, None, None]
        inputs, real = padded(
            [
                torch.cat([text, image[: len(post.grid)]])
                for text, image, post in zip(texts, images, posts, strict=True)
            ]
        )
        segments = (
            torch.arange(inputs.shape[1], device=device)
            >= torch.tensor(list(map(len, rows)), device=device)[:, None]
        )
        states: Tensor = self.bert.model(
            inputs_embeds=inputs, attention_mask=real, token_type_ids=segments.long()
        )[0]
        return states


class RelevanceTagging(WordTagging):
    module: RpBERTNetwork

    def __init__(self, options: RpBERT, examples: Sequence[Query], context: Context) -> None:
        self._relations = (
            read_relations(options.relations, options.relation_images) if options.relations else []
        )
        super().__init__(
            options, RpBERTNetwork, [*examples, *(query for query, _ in self._relations)], context
        )
        self._bert_rate = options.bert_rate

    def own_rates(self) -> dict[nn.Module, float]:
        return {self.module.bert: self._bert_rate}

    def loss(self, batch: list[Example], random: Random) -> Tensor:
        loss = super().loss(batch, random)
        if not self._relations:
            return loss
        rows = random.sample(self._relations, min(len(batch), len(self._relations)))
        logits = self.module.relevance_logits(self.read([query for query, _ in rows]))
        gold = torch.tensor([row.ifpairs[1] for _, row in rows], device=logits.device)
        return loss + _RELATION_WEIGHT * nn.functional.cross_entropy(logits, gold)
