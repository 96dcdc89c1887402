from typing import TYPE_CHECKING

from absa_bench_plugins.retrievers.dense import Dense
from absa_bench_plugins.toolkit.checkpoints import ModelName

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


class Instructor(Dense):
    """Instructor (Su et al. 2022): an instruction is read with each sentence, but left out of the pooling."""

    model: ModelName = "hkunlp/instructor-large"
    prefix: str | None = "Represent the review sentence for retrieving similar examples: "
    """The instruction, for both the query and the pool."""

    def encoder(self) -> SentenceTransformer:
        model = super().encoder()
        # The library does this by itself only under the three hub names, not for a copy in a folder.
        model.set_pooling_include_prompt(False)
        return model
