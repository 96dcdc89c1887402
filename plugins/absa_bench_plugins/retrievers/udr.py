from collections.abc import Iterable
from itertools import accumulate
from random import Random
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, PositiveInt

from absa_bench import Context, Details
from absa_bench_plugins.retrievers.lm_feedback import LMFeedback

if TYPE_CHECKING:
    from torch import Tensor

_LARGEST_GAP = 50


class UDR(LMFeedback):
    """UDR (Li et al. 2023), trained on this one task: EPR with a list-wise loss and iterative mining.

    A step takes a list of each query's candidates. With r their ranks by the LM and s their similarities,

        L_rank = sum over r_i < r_j of  (1/r_i - 1/r_j) ln(1 + exp(s_j - s_i))
        loss   = rank_weight L_rank + (1 - rank_weight) L_in_batch

    The first round's candidates are the nearest by BM25 between labels, and a later round's are those that
    the round before retrieves. Each round starts again from the pretrained encoders.
    """

    prefix: str = "Sentiment of the sentence: "
    """The task instruction, which both encoders read."""
    rounds: PositiveInt = 3
    """Of mining candidates and training for `epochs`."""
    list_size: Annotated[int, Field(ge=2)] = 8
    """A query's candidates in a step: one of the best, one of the worst, and the others from between."""
    rank_weight: Annotated[float, Field(ge=0, le=1)] = 0.8
    """The list-wise loss's share."""
    loss: Literal["paper", "code"] = "paper"
    """The released code weighs a pair by the retriever's own ranks, and takes the mean over pairs."""

    def fit(self, context: Context) -> Details:
        from absa_bench_plugins.retrievers.two_towers import in_batch_loss
        from absa_bench_plugins.toolkit.training import train
        from absa_bench_plugins.toolkit.weights import save_weights

        pool = context.task.pool
        orders: Iterable[list[int]] = self.by_labels(pool)
        earlier = []
        if self.rounds > 1:  # Stored like any fit, so an interruption loses no finished round.
            previous = self.model_copy(update={"rounds": self.rounds - 1})
            mined = context.fit(previous, context.seed)
            orders = list(previous.select([example.query for example in pool], len(pool), mined))
            earlier = mined.fitted["rounds"]
            del mined  # It keeps its encoders.
        rankings = self.ranked(orders, context)
        towers = self.towers(pool)

        def loss_of(batch: list[int], random: Random) -> Tensor:
            lists = [self.sample(rankings[asked], random) for asked in batch]
            shown = [candidate for own in lists for candidate in own]
            *firsts, _ = edges = [0, *accumulate(map(len, lists))]
            similarities = towers(batch, shown)
            ranking = sum(
                rank_loss(row[start:end], self.loss == "code")
                for row, start, end in zip(similarities, firsts, edges[1:], strict=True)
            ) / len(batch)
            in_batch = in_batch_loss(similarities, firsts, towers.false_negatives(batch, shown, firsts))
            return self.rank_weight * ranking + (1 - self.rank_weight) * in_batch

        steps, stage = self.steps_in(self.epochs, rankings), f"round {self.rounds} of"
        record = train(towers, list(rankings), loss_of, self, context, steps=steps, stage=stage)
        save_weights(towers, context.folder)
        return {"rounds": [*earlier, {"scored_pairs": sum(map(len, rankings.values())), **record}]}

    def sample(self, ranking: list[int], random: Random) -> list[int]:
        """One step's list, in the LM's order."""
        best, middle, worst = self.split(ranking)
        between = sorted(random.sample(middle, min(self.list_size - 2, len(middle))), key=ranking.index)
        return [random.choice(best), *between, random.choice(worst)]


def rank_loss(similarities: Tensor, as_in_code: bool = False) -> Tensor:
    """LambdaRank for one list of similarities, given in the LM's order."""
    import torch

    better, worse = torch.triu_indices(len(similarities), len(similarities), 1, device=similarities.device)
    gaps = similarities[worse] - similarities[better]
    if not as_in_code:
        return torch.sum((1 / (better + 1) - 1 / (worse + 1)) * torch.nn.functional.softplus(gaps))
    inverse = 1 / ((-similarities).argsort(stable=True).argsort() + 1)
    weights = (inverse[better] - inverse[worse]).abs()
    return torch.mean(weights * torch.nn.functional.softplus(gaps.clamp(-_LARGEST_GAP, _LARGEST_GAP)))
