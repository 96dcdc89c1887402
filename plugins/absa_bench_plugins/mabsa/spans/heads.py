from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, cast

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from absa_bench import Context, Details, Query
from absa_bench_plugins.mabsa.options import PostHead, WithRelations
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.fine_tuned import Learner

if TYPE_CHECKING:
    from absa_bench_plugins.mabsa.spans.learner import Extracting


class SPAN(PostHead):
    """SPAN's joint model (Hu et al. 2019), on the text alone: start and end scores, and a span classifier.

    The threshold on a span's two scores is tuned on dev, or without dev on the training examples.
    """

    model: ModelName = "google-bert/bert-base-uncased"
    epochs: PositiveInt = 3
    learning_rate: PositiveFloat = 2e-5
    weight_decay: NonNegativeFloat = 0.01
    max_length: Annotated[int, Field(ge=8)] = 96

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.mabsa.spans.learner import Extracting
        from absa_bench_plugins.mabsa.spans.network import SpanNetwork

        return Extracting(self, SpanNetwork, examples, context)


class JML(SPAN, WithRelations):
    """JML (Ju et al. 2021): SPAN over text fused with an image, which is scaled by its relevance.

    Without `relations`, there is no module to judge that, and every image counts in full.
    """

    epochs: PositiveInt = 50
    relation_epochs: PositiveInt = 10
    """Passes over the relation data."""
    relation_rate: PositiveFloat = 1e-4
    """The learning rate of the relation module's new layers; its BERT has a hundredth of it."""

    @property
    def bytes_per_parameter(self) -> int:
        return 3 * super().bytes_per_parameter

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.mabsa.spans.jml import JMLNetwork
        from absa_bench_plugins.mabsa.spans.learner import Extracting

        return Extracting(self, JMLNetwork, examples, context)

    def prepare(self, learner: Learner, context: Context) -> Details:
        from absa_bench_plugins.mabsa.spans.jml import pretrain_relations

        return pretrain_relations(self, cast("Extracting", learner), context)
