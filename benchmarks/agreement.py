"""How well EPR or UDR, under table3's cpu profile, ranks the pool as its LM does for unseen dev sentences.

python benchmarks/agreement.py clothing epr [--set KEY=VALUE]...
"""

import argparse
import json
from statistics import fmean

from scipy.stats import spearmanr

from absa_bench import Request
from absa_bench.execution.context import Services, StoredContext
from absa_bench.execution.planning import survey
from absa_bench.execution.site import Site
from absa_bench.execution.spending import Budget
from absa_bench.specs.grid import load_grid

HELD_OUT, SHOTS = 40, 4


def fitted_retriever(dataset, name, overrides):
    grid = load_grid("table3", "cpu", overrides, {"dataset": dataset, "retriever": name, "shots": 4}, None)
    services = Services.open(True, Budget(None))
    (job,) = survey(grid, Site(services)).jobs.values()
    retriever = job.cell.system.head.retriever
    return retriever, StoredContext(services, job.data.material, frozenset(), 0).fit(retriever, 0)


def likelihoods(retriever, context, asked):
    prompt = retriever.wording.prompt(context.task)
    requests = [
        Request(prompt.render([shown], each.text), target=prompt.answer(each.labels))
        for each in asked
        for shown in context.task.pool
    ]
    replies = iter(context.generate(retriever.scorer, requests))
    return [
        [(one := next(replies)).logprob / one.completion_tokens for _ in context.task.pool] for _ in asked
    ]


def agreement(orders, scores):
    """Spearman's correlation over the pool, and the LM's mean rank of the examples that would be shown."""
    ranked = [[own[index] for index in order] for order, own in zip(orders, scores, strict=True)]
    ranks = [1 + sum(other > score for other in own) for own in ranked for score in own[:SHOTS]]
    correlation = fmean(-spearmanr(own, range(len(own))).statistic for own in ranked)
    return {"spearman": round(correlation, 3), "rank_of_chosen": round(fmean(ranks), 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("retriever", choices=["epr", "udr"])
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    retriever, context = fitted_retriever(options.dataset, options.retriever, options.set)
    asked, pool = context.task.dev[:HELD_OUT], context.task.pool
    scores = likelihoods(retriever, context, asked)
    before = retriever.towers(pool).search([each.text for each in asked], len(pool))
    after = retriever.select([each.query for each in asked], len(pool), context)
    result = {"untrained": agreement(before, scores), "trained": agreement(after, scores)}
    print(json.dumps({**vars(options), **result, "fitted": context.fitted}))


if __name__ == "__main__":
    main()
