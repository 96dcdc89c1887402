"""What EPR and UDR share: candidates that an LM has ranked, and two encoders that learn its ranking."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt

from absa_bench import (
    LLM,
    AbsaBenchError,
    Context,
    Details,
    Example,
    Head,
    Query,
    Request,
    Retriever,
    Task,
    UsageError,
    text_identity,
)
from absa_bench_plugins.retrievers.bm25 import BM25
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.prompt import Wording, format_labels
from absa_bench_plugins.toolkit.trained import Share, Trained

if TYPE_CHECKING:
    from absa_bench_plugins.retrievers.two_towers import TwoTowers

Rankings = dict[int, list[int]]
"""For pool examples, some others as their demonstration, the most helpful first."""


class LMFeedback(Trained, Retriever):
    model: ModelName = "google-bert/bert-base-uncased"
    """What both encoders start from."""
    scorer: LLM | None = None
    """The local model whose likelihoods rank the candidates; by default the head's LLM."""
    wording: Wording | None = None
    """The prompt that it scores in; by default the head's."""
    shortlist: Annotated[int, Field(ge=2)] = 50
    """Candidates scored for each example."""
    extremes: PositiveInt = 5
    """The best so many candidates are positives, and the worst so many are hard negatives."""
    prefix: str = ""
    """Text put before all that the encoders read."""
    pooling: Literal["cls", "mean"] = "cls"
    """How an encoder's states become one vector."""
    dropout: Share = 0.1
    """Throughout the encoders."""
    epochs: PositiveInt = 30
    """Passes over the pool."""
    warmup: Share = 0.1
    max_grad_norm: PositiveFloat | None = 2.0
    max_length: Annotated[int, Field(ge=8)] = 256

    @property
    def bytes_per_parameter(self) -> int:
        return 2 * super().bytes_per_parameter

    def serving(self, head: Head) -> Self:
        wording = head.wording if isinstance(head, Wording) else None
        own = {"scorer": self.scorer or getattr(head, "llm", None), "wording": self.wording or wording}
        return self.model_copy(update=own)

    def facts(self) -> Details:
        return {**super().facts(), "rank-bm25": version("rank-bm25")}

    def check(self, task: Task) -> None:
        if not (self.scorer and self.scorer.scores):
            cannot = f", which {self.scorer.label} does not give" if self.scorer else ""
            raise UsageError(
                f"{self.label} needs log-likelihoods{cannot}; name a local model as its `scorer`"
            )
        if len({text_identity(example.text) for example in task.pool}) < 3:
            raise UsageError(f"{self.label} needs a pool of at least 3 different texts to train on")
        super().check(task)

    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterator[list[int]]:
        from absa_bench_plugins.toolkit.weights import restore_weights

        towers = context.keep(lambda: restore_weights(self.towers(context.task.pool), context.folder))
        return towers.search([query.text for query in queries], k)

    def towers(self, pool: Sequence[Example]) -> TwoTowers:
        """Untrained encoders. A candidate is read with its labels, for which a long text leaves room."""
        from absa_bench_plugins.retrievers.two_towers import TwoTowers

        starts = [" ".join(example.text.split()[: self.max_length // 2]) for example in pool]
        labels = [format_labels(example.labels, "code") for example in pool]
        candidates = list(map("{}\t{}".format, starts, labels, strict=True))
        return TwoTowers(self, [each.text for each in pool], candidates)

    def by_labels(self, pool: Sequence[Example]) -> Iterator[list[int]]:
        """For each example, the whole pool in order of BM25 between the two's labels.

        Labels tie often, so a tie goes to the next example after it, which favours no part of the pool.
        """
        labels = [" ".join(f"{each.aspect} {each.polarity}" for each in one.labels) or "none" for one in pool]
        for own, scores in enumerate(BM25().scores(labels, labels)):
            after_it = [*range(own, len(pool)), *range(own)]
            yield sorted(after_it, key=(-scores).tolist().__getitem__)

    def ranked(self, orders: Iterable[list[int]], context: Context) -> Rankings:
        """Shortlist each example's candidates, and sort them by its labels' likelihood per token."""
        assert self.scorer
        pool, prompt = context.task.pool, (self.wording or Wording()).prompt(context.task)
        texts = [text_identity(example.text) for example in pool]
        requests = {
            (asked, shown): Request(
                prompt.render([pool[shown]], pool[asked].text), target=prompt.answer(pool[asked].labels)
            )
            for asked, order in enumerate(orders)
            for shown in [each for each in order if texts[each] != texts[asked]][: self.shortlist]
        }
        scores: dict[int, dict[int, float]] = {}
        replies = context.generate(self.scorer, list(requests.values()))
        for (asked, shown), reply in zip(requests, replies, strict=True):
            if reply.logprob is not None:  # Otherwise the two are too long for the scorer.
                scores.setdefault(asked, {})[shown] = reply.logprob / reply.completion_tokens
        rankings = {
            asked: sorted(own, key=own.__getitem__, reverse=True)
            for asked, own in scores.items()
            if len(own) > 1
        }
        if not rankings:
            raise AbsaBenchError(f"{self.label}: no two examples fit the context of {self.scorer.label}")
        return rankings

    def split(self, ranking: list[int]) -> tuple[list[int], list[int], list[int]]:
        """The best, the middle and the worst of a ranking."""
        count = min(self.extremes, len(ranking) // 2)
        return ranking[:count], ranking[count:-count], ranking[-count:]
