from collections.abc import Sequence

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from absa_bench import Context, Query
from absa_bench_plugins.mabsa.options import WithImages, WithParses, WithRelations
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.fine_tuned import Learner
from absa_bench_plugins.toolkit.trained import Share


class DGCN(WithParses):
    """D-GCN (Chen et al. 2020), on the text alone: BERT, then attention along the dependency tree."""

    model: ModelName = "google-bert/bert-base-uncased"
    layers: PositiveInt = 1
    """Of the graph network."""
    epochs: PositiveInt = 30
    warmup: Share = 0.06
    weight_decay: NonNegativeFloat = 0.01

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.mabsa.tags.dgcn import DGCNNetwork
        from absa_bench_plugins.mabsa.tags.learner import WordTagging

        return WordTagging(self, DGCNNetwork, examples, context)


class RpBERT(WithRelations):
    """RpBERT (Sun et al. 2021) with polarity tags: BERT reads an image scaled by its own relevance score.

    A BiLSTM and a CRF follow. With `relations`, each step also trains the relevance on a batch of them.
    """

    model: ModelName = "google-bert/bert-base-uncased"
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    bert_rate: PositiveFloat = 1e-5
    """BERT's learning rate; the other is for the new layers."""
    warmup: Share = 0.0

    @property
    def longest_row(self) -> int:
        return self.max_length + 49

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.mabsa.tags.rpbert import RelevanceTagging

        return RelevanceTagging(self, examples, context)


class UMT(WithImages):
    """UMT (Yu et al. 2020) with polarity tags: attention between words and image, a gate, two CRFs."""

    model: ModelName = "google-bert/bert-base-cased"
    epochs: PositiveInt = 24
    learning_rate: PositiveFloat = 5e-5
    weight_decay: NonNegativeFloat = 0.01

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.mabsa.tags.learner import WordTagging
        from absa_bench_plugins.mabsa.tags.umt import UMTNetwork

        return WordTagging(self, UMTNetwork, examples, context)
