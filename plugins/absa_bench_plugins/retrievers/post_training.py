"""BERT's two pre-training tasks on reviews, as in Xu et al. 2019."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForPreTraining, BertForPreTraining

from absa_bench import AbsaBenchError, sentences
from absa_bench_plugins.toolkit.checkpoints import Pretrained
from absa_bench_plugins.toolkit.loading import AS_PLAIN_TEXT, load_model, load_tokenizer
from absa_bench_plugins.toolkit.masking import disguised
from absa_bench_plugins.toolkit.unpadded import token_states

_MASKED_SHARE, _MOST_MASKED = 0.15, 40
_SHORT_SHARE = 0.1


@dataclass(frozen=True)
class Pair:
    """`[CLS] first [SEP] second [SEP]` with some tokens disguised, and the true token at those positions."""

    ids: list[int]
    segments: list[int]
    answers: dict[int, int]
    unrelated: bool


class PostTraining:
    def __init__(self, component: Pretrained, texts: Sequence[str], length: int) -> None:
        self.texts, self.tokenizer = texts, load_tokenizer(component)
        self.model = load_model(AutoModelForPreTraining, component, dtype=torch.float32)
        if not isinstance(self.model, BertForPreTraining):
            raise AbsaBenchError(f"{component.model} is not a BERT, so it cannot be post-trained as one")
        self.model.to(component.placement.device)
        self.room = min(length, self.model.config.max_position_embeddings) - 3

    def loss(self, batch: list[int], random: Random) -> Tensor:
        pairs = [self.pair(index, random) for index in batch]
        states = token_states(
            self.model.bert, [each.ids for each in pairs], [each.segments for each in pairs]
        )
        masked = torch.cat([own[list(pair.answers)] for own, pair in zip(states, pairs, strict=True)])
        pooled = self.model.bert.pooler(torch.stack([own[:1] for own in states]))
        words, relations = self.model.cls(masked, pooled)
        answers = torch.tensor([token for pair in pairs for token in pair.answers.values()], dtype=torch.long)
        unrelated = torch.tensor([pair.unrelated for pair in pairs], dtype=torch.long)
        word_loss = cross_entropy(words, answers.to(words.device), reduction="sum") / max(1, len(answers))
        return word_loss + cross_entropy(relations, unrelated.to(words.device))

    def pair(self, index: int, random: Random) -> Pair:
        """The start of a review, followed by its own rest or, half of the time, by the rest of another."""
        first, second = self._halves(index, random)
        if unrelated := random.random() < 0.5:
            second = self._halves((index + random.randrange(1, len(self.texts))) % len(self.texts), random)[1]
        room = random.randint(2, self.room) if random.random() < _SHORT_SHARE else self.room
        kept = min(len(first), max(room // 2, room - len(second)))
        first, second = first[len(first) - kept :], second[: room - kept]
        ids = [self.tokenizer.cls_token_id, *first, self.tokenizer.sep_token_id]
        segments = [0] * len(ids) + [1] * (len(second) + 1)
        ids += [*second, self.tokenizer.sep_token_id]
        words = [at for at in range(1, len(ids) - 1) if at != len(first) + 1]
        count = min(_MOST_MASKED, max(1, round(_MASKED_SHARE * len(words))), len(words))
        answers = {at: ids[at] for at in random.sample(words, count)}
        return Pair(disguised(ids, answers, self.tokenizer, random), segments, answers, unrelated)

    def _halves(self, index: int, random: Random) -> list[list[int]]:
        """A review cut between two sentences, or between two words if it is one sentence."""
        parts = sentences(self.texts[index])
        parts = parts if len(parts) > 1 else self.texts[index].split()
        cut = random.randint(1, max(1, len(parts) - 1))
        halves = [" ".join(parts[:cut]), " ".join(parts[cut:])]
        return list(self.tokenizer(halves, **AS_PLAIN_TEXT)["input_ids"])
