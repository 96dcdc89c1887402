from random import Random
from typing import TYPE_CHECKING

from absa_bench import Context, Details
from absa_bench_plugins.retrievers.lm_feedback import LMFeedback

if TYPE_CHECKING:
    from torch import Tensor


class EPR(LMFeedback):
    """EPR (Rubin et al. 2022): two encoders learn which demonstrations make an LM give the right labels.

    An example's candidates are the nearest by BM25 between labels, and the LM ranks them by the likelihood of
    its labels after each. In a batch of B, each query x brings a positive e+ and a hard negative:

        loss = mean over x of  -log softmax over the 2B candidates e of  E_q(x) . E_d(e),  at e+
    """

    sample_positive: bool = False
    """Draw the positive from the best candidates, as the paper does; its code always takes the best."""

    def fit(self, context: Context) -> Details:
        from absa_bench_plugins.retrievers.two_towers import in_batch_loss
        from absa_bench_plugins.toolkit.training import train
        from absa_bench_plugins.toolkit.weights import save_weights

        pool = context.task.pool
        rankings = self.ranked(self.by_labels(pool), context)
        towers = self.towers(pool)

        def loss_of(batch: list[int], random: Random) -> Tensor:
            parts = [self.split(rankings[asked]) for asked in batch]
            shown = [random.choice(best) if self.sample_positive else best[0] for best, _, _ in parts]
            shown += [random.choice(worst) for _, _, worst in parts]
            positives = range(len(batch))
            return in_batch_loss(
                towers(batch, shown), positives, towers.false_negatives(batch, shown, positives)
            )

        record = train(
            towers, list(rankings), loss_of, self, context, steps=self.steps_in(self.epochs, rankings)
        )
        save_weights(towers, context.folder)
        return {"scored_pairs": sum(map(len, rankings.values())), **record}
