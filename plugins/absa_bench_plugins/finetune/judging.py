"""The model of inference that gives an aspect its polarity."""

from bisect import bisect
from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from absa_bench import Example, Label, locate
from absa_bench_plugins.finetune.entailment import MEANINGS, JudgeOptions
from absa_bench_plugins.toolkit.adapters import adapt, predicting
from absa_bench_plugins.toolkit.cpu import no_compiled_kernels
from absa_bench_plugins.toolkit.loading import AS_PLAIN_TEXT, load_model
from absa_bench_plugins.toolkit.pieces import Pieces, Splitter
from absa_bench_plugins.toolkit.unpadded import token_states

Pairs = Sequence[tuple[str, Label]]


class Judge:
    def __init__(self, options: JudgeOptions, pool: Sequence[Example]) -> None:
        self._options, self._split = options, Splitter(options)
        self.model = load_model(AutoModelForSequenceClassification, options, dtype=torch.float32)
        adapt(self.model, options)
        self.model.to(options.placement.device).eval()
        self._polarities = [MEANINGS[name] for name in options.classes]
        used = {label.polarity for example in pool for label in example.labels}
        self._allowed = [index for index, polarity in enumerate(self._polarities) if polarity in used]

    def loss(self, pairs: Pairs, random: Random) -> Tensor:
        targets = [self._polarities.index(label.polarity) for _, label in pairs]
        return nn.functional.cross_entropy(
            self._logits(pairs), torch.tensor(targets, device=self.model.device)
        )

    @torch.inference_mode()
    def polarities(self, pairs: Pairs) -> list[str]:
        """Only those that the pool has: some people never label an aspect neutral."""
        with predicting(self._options), no_compiled_kernels():
            best = self._logits(pairs)[:, self._allowed].argmax(-1).tolist()
        return [self._polarities[self._allowed[index]] for index in best]

    def _logits(self, pairs: Pairs) -> Tensor:
        texts = list(dict.fromkeys(text for text, _ in pairs))
        pieces = dict(zip(texts, self._split(texts), strict=True))
        rows = self._split.tokenizer(
            [self._premise(pieces[text], label) for text, label in pairs],
            [self._options.hypothesis.replace("{aspect}", label.aspect) for _, label in pairs],
            **AS_PLAIN_TEXT | {"add_special_tokens": True},
            truncation=True,
            max_length=self._options.max_length,
        )
        encoder = self.model.base_model
        states = token_states(encoder, rows["input_ids"], rows.get("token_type_ids"))
        first = torch.stack([each[:1] for each in states])
        logits: Tensor = self.model.classifier(encoder.pooler(first) if encoder.pooler else first)
        return logits

    def _premise(self, pieces: Pieces, label: Label) -> str:
        """Of a long text, the part around the aspect. A quarter of the room is left for the hypothesis."""
        room, offsets = self._options.max_length * 3 // 4, pieces.offsets
        if len(offsets) <= room:
            return pieces.text
        middle = bisect(offsets, (locate(pieces.text, [label])[0].start or 0, 0))
        first = max(0, min(middle - room // 2, len(offsets) - room))
        return pieces.text[offsets[first][0] : offsets[first + room - 1][1]]
