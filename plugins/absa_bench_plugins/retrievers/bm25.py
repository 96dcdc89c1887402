from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from pydantic import Field

from absa_bench import Context, Details, Query, Retriever

if TYPE_CHECKING:
    from numpy.typing import NDArray


class BM25(Retriever):
    """Okapi BM25 (Robertson and Zaragoza 2009) over lower-cased words split at whitespace.

    As in rank-bm25, idf = ln((N - n + 0.5) / (n + 0.5)), so a word in exactly half of the pool scores 0.
    Ties go to the earlier example.
    """

    k1: float = Field(1.5, gt=0)
    """How slowly repeats of a word stop adding to the score."""
    b: float = Field(0.75, ge=0, le=1)
    """How much long sentences are discounted."""
    epsilon: float = Field(0.25, ge=0)
    """A word in more than half of the pool gets this share of the mean idf."""

    def facts(self) -> Details:
        return {"rank-bm25": version("rank-bm25")}

    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterator[list[int]]:
        texts = [example.text for example in context.task.pool]
        for scores in self.scores(texts, [query.text for query in queries]):
            yield (-scores).argsort(kind="stable")[:k].tolist()

    def scores(self, texts: Sequence[str], queries: Sequence[str]) -> Iterator[NDArray[Any]]:
        import numpy as np
        from rank_bm25 import BM25Okapi

        documents = [text.lower().split() for text in texts]
        index = BM25Okapi(documents, k1=self.k1, b=self.b, epsilon=self.epsilon)
        # A query's score is the sum of its words' scores, and words recur: score each once.
        word_scores = lru_cache(maxsize=20_000_000 // len(documents))(lambda word: index.get_scores([word]))
        for query in queries:
            words = [word for word in query.lower().split() if word in index.idf]
            yield sum(map(word_scores, words), np.zeros(len(documents)))
