from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from absa_bench import Context, Details, Extra, Query, Retriever, Task, UsageError
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.trained import Share, Trained

if TYPE_CHECKING:
    from absa_bench_plugins.toolkit.encoder import TextEncoder


class BertPT(Trained, Retriever):
    """The nearest examples by cosine under a BERT that is post-trained on reviews (Xu et al. 2019).

    With `steps`, the model is first post-trained here, on the dataset's unlabelled text, by masked words and
    by whether two segments are from one review. That is the paper's BERT-DK: its BERT-PT adds SQuAD.
    """

    model: ModelName = "activebus/BERT_Review"
    pooling: Literal["pooler", "cls", "mean"] = "pooler"
    """How the encoder's states become one vector."""
    steps: NonNegativeInt = 0
    """Of post-training; 0 uses the model as it is."""
    batch_size: PositiveInt = 16
    warmup: Share = 0.1
    weight_decay: NonNegativeFloat = 0.01
    pair_length: Annotated[int, Field(ge=8)] = 320
    """The most tokens in a pair of segments in post-training."""

    @property
    def learns_from(self) -> set[Extra]:
        return {"unlabelled text"} if self.steps else set()

    @property
    def bytes_per_parameter(self) -> int:
        return super().bytes_per_parameter if self.steps else 4

    def check(self, task: Task) -> None:
        if self.steps and len(task.unlabelled) < 2:
            raise UsageError(f"{self.label} needs at least 2 unlabelled texts to post-train on")
        super().check(task)

    def fit(self, context: Context) -> Details | None:
        if not self.steps:
            return None
        from absa_bench_plugins.retrievers.post_training import PostTraining
        from absa_bench_plugins.toolkit.training import train
        from absa_bench_plugins.toolkit.weights import save_weights

        texts = context.task.unlabelled
        task = PostTraining(self, texts, self.pair_length)
        record = train(
            task.model, range(len(texts)), task.loss, self, context, steps=self.steps, stage="post-training"
        )
        save_weights(task.model.bert, context.folder)
        return {"texts": len(texts), **record}

    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterator[list[int]]:
        from absa_bench_plugins.toolkit.encoder import nearest

        encoder = context.keep(lambda: self.encoder(context))
        pool = encoder.embed([example.text for example in context.task.pool])
        return nearest(encoder.embed([query.text for query in queries]), pool, k)

    def encoder(self, context: Context) -> TextEncoder:
        from absa_bench_plugins.toolkit.encoder import TextEncoder
        from absa_bench_plugins.toolkit.weights import restore_weights

        encoder = TextEncoder(self, self.pooling, self.max_length)
        if self.steps:
            restore_weights(encoder.model, context.folder)
        return encoder
