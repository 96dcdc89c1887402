"""One encoder for queries and another for the pool's examples, compared by inner product."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from absa_bench import text_identity
from absa_bench_plugins.toolkit.encoder import TextEncoder, nearest

if TYPE_CHECKING:
    from absa_bench_plugins.retrievers.lm_feedback import LMFeedback


class TwoTowers(nn.Module):
    def __init__(self, options: LMFeedback, texts: Sequence[str], candidates: Sequence[str]) -> None:
        """Each pool example has a text as a query, and one as a candidate."""
        super().__init__()
        self.queries, self.candidates = (
            TextEncoder(options, options.pooling, options.max_length, options.dropout) for _ in "qc"
        )
        self._prefix, self._texts = options.prefix, texts
        self._candidate_texts = [options.prefix + text for text in candidates]
        first = {text_identity(text): index for index, text in enumerate(texts)}
        self._identities = torch.tensor([first[text_identity(text)] for text in texts])

    def forward(self, asked: list[int], shown: list[int]) -> Tensor:
        """The similarity of each example `asked` about to each one `shown`. A repeat is encoded once."""
        distinct, places = torch.tensor(shown).unique(return_inverse=True)
        queries = self.queries([self._prefix + self._texts[index] for index in asked])
        candidates = self.candidates([self._candidate_texts[index] for index in distinct.tolist()])
        with torch.autocast(queries.device.type, enabled=False):  # The products are large, their gaps small.
            similarities: Tensor = (queries @ candidates.T)[:, places]
        return similarities

    def false_negatives(self, asked: list[int], shown: list[int], positives: Sequence[int]) -> Tensor:
        """For each query, the columns that repeat its positive, or hold the query itself."""
        columns, rows = self._identities[shown], torch.arange(len(asked))
        mask = (columns == columns[list(positives), None]) | (columns == self._identities[asked, None])
        mask[rows, list(positives)] = False
        return mask

    def search(self, texts: Sequence[str], k: int) -> Iterator[list[int]]:
        pool = self.candidates.embed(self._candidate_texts, unit=False)
        return nearest(self.queries.embed([self._prefix + text for text in texts], unit=False), pool, k)


def in_batch_loss(similarities: Tensor, positives: Sequence[int], ignored: Tensor) -> Tensor:
    """The cross-entropy of each query's positive column against all the batch's candidates."""
    logits = similarities.masked_fill(ignored.to(similarities.device), -torch.inf)
    return nn.functional.cross_entropy(logits, torch.tensor(list(positives), device=logits.device))
