from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from absa_bench import Context, Query, Retriever
from absa_bench_plugins.toolkit.checkpoints import ModelName, Pretrained
from absa_bench_plugins.toolkit.cpu import no_compiled_kernels

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


class Dense(Pretrained, Retriever):
    """The nearest examples by cosine under any sentence-transformers model. Ties go to the earlier one."""

    libraries = (*Pretrained.libraries, "sentence-transformers")

    model: ModelName = "sentence-transformers/all-mpnet-base-v2"
    """A hub name, or a folder."""
    prefix: str | None = None
    """Text put before every sentence, such as "query: " for E5 models."""

    def encoder(self) -> SentenceTransformer:
        from sentence_transformers import SentenceTransformer

        from absa_bench_plugins.toolkit.loading import OWN_LAYERS, loading

        with loading(self):
            return SentenceTransformer(
                self.model,
                device=self.placement.device,
                model_kwargs=dict(OWN_LAYERS),
                **self.loading_options(),
            ).float()

    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterator[list[int]]:
        model = context.keep(self.encoder)
        pool_texts = [example.text for example in context.task.pool]
        texts = list(dict.fromkeys(pool_texts + [query.text for query in queries]))
        with no_compiled_kernels():
            encoded = model.encode(
                texts, prompt=self.prefix, normalize_embeddings=True, show_progress_bar=False
            )
        row = {text: index for index, text in enumerate(texts)}
        pool_rows = [row[text] for text in pool_texts]
        pool = encoded[: max(pool_rows) + 1]
        for query in queries:
            cosines = (pool @ encoded[row[query.text]])[pool_rows]
            yield (-cosines).argsort(kind="stable")[:k].tolist()
