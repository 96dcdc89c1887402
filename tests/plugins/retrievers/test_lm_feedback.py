"""EPR and UDR."""

from itertools import product
from math import exp, log
from pathlib import Path
from random import Random

import pytest
import torch

from absa_bench import Example, Label, UsageError, cache_info
from absa_bench_plugins.retrievers.epr import EPR
from absa_bench_plugins.retrievers.two_towers import in_batch_loss
from absa_bench_plugins.retrievers.udr import UDR, rank_loss
from support import column, dataset, fitted, icl_spec, run

# A scorer with a taste that no similarity of texts or labels would find: it helps a review of one topic to
# see a review of the next.
TOPICS = ["room", "staff", "screen", "battery"]
SCORER = """
import re
TOPICS = ["room", "staff", "screen", "battery"]

class Scorer(LLM):
    scores = True

    def load(self):
        return self

    def generate(self, requests):
        for request in requests:
            with open("scored.txt", "a") as log:
                print(repr(request.prompt + request.target), file=log)
            shown, asked = (TOPICS.index(each) for each in re.findall(r": the (\\w+)", request.prompt))
            per_token = -1.0 if shown == (asked + 1) % 4 else -2.0
            tokens = 5 if per_token == -1 else 1  # The sum would rank them the other way round.
            yield request, Reply("", completion_tokens=tokens, logprob=per_token * tokens)
"""


def reviews(words):
    return [(f"the {topic} was {word}", (topic, "positive")) for word, topic in product(words, TOPICS)]


@pytest.fixture
def spec(install, server, tiny_bert):
    install("scoring", SCORER, llms={"scorer": "Scorer"})
    mine = dataset(
        reviews(["good", "fine", "great", "clean", "very good", "new"]), reviews(["bright", "quiet", "fast"])
    )

    def spec(use, head=None, **options):
        retriever = {
            "use": use,
            "model": tiny_bert,
            "scorer": "scorer",
            "learning_rate": 0.003,
            "dropout": 0.0,
            "pooling": "mean",
            "dtype": "float32",
        }
        return icl_spec(server.llm(), [mine], 12, shots=1, retriever=retriever | options, **head or {})

    return spec


def scored():
    return Path("scored.txt").read_text().splitlines()


def test_the_in_batch_loss_against_a_value_worked_by_hand():
    similarities = torch.tensor([[2.0, 1.0, 0.0, 9.0], [0.0, 3.0, 1.0, 1.0]])
    ignored = torch.tensor([[False, False, False, True], [False] * 4])
    expected = (log(1 + exp(-1) + exp(-2)) + log(1 + exp(-3) + 2 * exp(-2))) / 2
    assert in_batch_loss(similarities, [0, 1], ignored).item() == pytest.approx(expected)


def test_the_list_wise_loss_against_values_worked_by_hand():
    similarities = torch.tensor([1.0, 2.0, 0.0])  # In the LM's order; the retriever's is 2, 1, 3.
    pairs = [log(1 + exp(1)), log(1 + exp(-1)), log(1 + exp(-2))]
    assert rank_loss(similarities).item() == pytest.approx(pairs[0] / 2 + pairs[1] * 2 / 3 + pairs[2] / 6)
    assert rank_loss(similarities, True).item() == pytest.approx(
        (pairs[0] / 2 + pairs[1] / 6 + pairs[2] * 2 / 3) / 3
    )


def test_udrs_list_is_one_of_the_best_six_between_and_one_of_the_worst():
    ranking = list(range(100, 50, -1))
    for seed in range(20):
        places = [ranking.index(each) for each in UDR().sample(ranking, Random(seed))]
        assert places == sorted(set(places))
        assert (len(places), sum(place < 5 for place in places), sum(place >= 45 for place in places)) == (
            8,
            1,
            1,
        )
    assert UDR().sample([7, 8], Random(0)) == [7, 8]


def test_neither_the_query_nor_a_repeat_of_its_positive_is_a_negative(tiny_bert):
    pool = [Example(str(n), text, ()) for n, text in enumerate(["a", "b", "c", "A "])]
    towers = EPR(model=tiny_bert).towers(pool)
    assert towers.false_negatives([0, 1], [1, 2, 3, 1], [0, 1]).tolist() == [
        [False, False, True, True],
        [True, False, False, True],
    ]
    assert not {id(each) for each in towers.queries.parameters()} & {
        id(each) for each in towers.candidates.parameters()
    }


def test_the_first_candidates_are_nearest_by_label_not_by_text():
    rows = [
        ("nice soup", "soup"),
        ("nice soup here", "price"),
        ("hot broth", "soup"),
        ("x", "bed"),
        ("y", "tv"),
    ]
    pool = [Example(text, text, (Label(aspect, "neutral"),)) for text, aspect in rows]
    assert next(EPR().by_labels(pool))[:2] == [0, 2]
    assert list(EPR().by_labels(pool))[3] == [3, 4, 0, 1, 2]


@pytest.mark.parametrize(
    ("use", "options"),
    [
        ("epr", {}),
        ("epr", {"sample_positive": True}),
        ("udr", {"rounds": 2}),
        ("udr", {"rounds": 1, "loss": "code"}),
    ],
)
def test_agreement_with_the_lm_rises_on_held_out_queries(spec, use, options):
    results = run(spec(use, **options, epochs={"sweep": [1, 80]}))

    def agreement(index):
        shown = [int(id) % 4 for (id,) in column(results, "demonstrations", index)]
        return sum(topic == (asked + 1) % 4 for asked, topic in enumerate(shown)) / len(shown)

    assert agreement(0) < 0.4 < 0.7 < agreement(1)  # Chance is 0.25.
    record = fitted(results, 1)["retrievers"][0]
    losses = record.get("rounds", [record])[-1]["losses"]
    assert losses[-1] < losses[0]


def test_scores_are_shared_and_later_rounds_score_only_what_they_mine(spec):
    run(spec("epr", shortlist=6, epochs=1))
    assert len(scored()) == 24 * 6
    run(spec("udr", shortlist=6, epochs=1, rounds=1))
    assert len(scored()) == 24 * 6
    rounds = fitted(run(spec("udr", shortlist=6, epochs=1)))["retrievers"][0]["rounds"]
    assert [each["scored_pairs"] for each in rounds] == [24 * 6] * 3
    assert 24 * 6 < len(scored()) == len(set(scored())) <= 24 * 18


def test_scoring_uses_the_heads_wording_and_never_an_example_for_itself(spec):
    run(spec("epr", {"format": "DF-2", "instruction": "none", "label_style": "figure"}, epochs=1))
    assert len(scored()) == 24 * 23
    assert (
        repr(
            "1.Input: the staff was good\nOutput: [(staff, positive)]\nInput: the room was good\nOutput: [(room, positive)]"
        )
        in scored()
    )


def test_the_heads_llm_scores_unless_it_is_an_api(server, tiny_lm, tiny_bert):
    retriever = {"use": "epr", "model": tiny_bert, "epochs": 1, "shortlist": 3}
    results = run(icl_spec(tiny_lm, retriever=retriever) | {"pool": 5})
    assert results.cells[0].provenance["options"]["retriever"]["scorer"]["model"] == tiny_lm["model"]
    assert cache_info().kinds["replies"].entries == 5 * 3 + 6
    with pytest.raises(UsageError, match="which m does not give; name a local model as its `scorer`"):
        run(icl_spec(server.llm(), retriever=retriever))
