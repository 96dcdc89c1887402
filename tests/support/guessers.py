"""Systems whose answers a test chooses, and data for them."""

from support import dataset, run

PLUGIN = """
class Guesser(Head):
    '''Gets right the first `knows` of the sentences that `sentences` makes, and `luck` more for each seed.'''
    knows: int = 0
    luck: int = 0
    fails_on: int | None = None
    everything: bool = False
    reads_more: bool = False

    @property
    def learns_from(self):
        return {"all labels"} if self.everything else {"unlabelled text"} if self.reads_more else set()

    def predict(self, queries, context):
        if context.seed == self.fails_on:
            raise AbsaBenchError("out of ideas")
        known = self.knows + self.luck * context.seed
        for query in queries:
            dish = query.text.split()[1]
            yield Prediction((Label(dish, "positive" if int(dish[4:]) < known else "negative"),))

class Scripted(Head):
    answers: list[list[list[str]] | None]

    def predict(self, queries, context):
        for pairs in self.answers:
            yield Prediction(tuple(Label(*pair) for pair in pairs or ()), ("unparsable",) * (pairs is None))
"""


def sentences(count, start=0):
    return [(f"The dish{at} is good.", (f"dish{at}", "positive")) for at in range(start, start + count)]


def contest(out, systems, size=100, datasets=None, **spec):
    """`systems` maps each name to how many sentences it knows, or to its options."""
    entries = [
        {"name": name, "head": "guesser"} | (options if isinstance(options, dict) else {"knows": options})
        for name, options in systems.items()
    ]
    options = {key: spec.pop(key) for key in ("only", "limit") if key in spec}
    datasets = datasets or [dataset(sentences(20, 1000), sentences(size))]
    return run({"datasets": datasets, "pool": 10, "systems": entries} | spec, out=out, **options)
