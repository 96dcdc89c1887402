from collections.abc import Sequence

from absa_bench import Context, Details, Head, Prediction, Query
from absa_bench_plugins.finetune.tagger import Tagger
from absa_bench_plugins.toolkit.fine_tuned import in_batches

BASE = Tagger(use="tagger", model="FacebookAI/roberta-base", dev_every=None)
LARGE = Tagger(
    use="tagger",
    model="FacebookAI/roberta-large",
    adapted_layers=16,
    steps=160,
    learning_rate=1e-3,
    warmup=0.1,
    dev_every=None,
)


class Committee(Head):
    """Two taggers whose tag probabilities are averaged. Each is stored by itself."""

    first: Tagger = BASE
    """The tagger whose words are tagged."""
    second: Tagger = LARGE

    def fit(self, context: Context) -> Details:
        return {"members": [own.fitted for _, own in self._members(context)]}

    def predict(self, queries: Sequence[Query], context: Context) -> list[Prediction]:
        from absa_bench_plugins.finetune.tagging import averaged

        members = [tagger.trained(queries, own) for tagger, own in self._members(context)]
        return in_batches(lambda batch: averaged(members, batch), queries, context, self.label)

    def _members(self, context: Context) -> list[tuple[Tagger, Context]]:
        return [(tagger, context.fit(tagger, context.seed)) for tagger in (self.first, self.second)]
