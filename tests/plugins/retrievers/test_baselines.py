from collections import Counter

import numpy as np
from rank_bm25 import BM25Okapi

from absa_bench_plugins.datasets.files import Demo
from support import MINILM, column, dataset, icl_spec, run


def ranked(server, retriever, pool, queries, shots=None):
    spec = icl_spec(
        server.llm(), [dataset(pool, queries)], limit=None, retriever=retriever, shots=shots or len(pool)
    )
    return [list(map(int, row)) for row in column(run(spec), "demonstrations")]


def test_bm25_on_a_worked_example(server):
    # The scores are 0, 0.190404, 0.211824 and 0.952020.
    pool = ["fast boot", "the keyboard is great great", "the screen is dim", "the battery life is great"]
    assert ranked(server, "bm25", pool, ["The BATTERY is great"]) == [[3, 2, 1, 0]]


def test_bm25_gives_nothing_for_a_word_in_half_the_pool_and_ties_go_by_pool_order(server):
    assert (
        ranked(server, "bm25", ["a x", "b y", "c soup", "d soup"], ["soup", "unseen"]) == [[0, 1, 2, 3]] * 2
    )


def test_bm25_ranks_as_the_library_scores(server):
    pool, queries = ([each.text for each in Demo().load()[name].examples] for name in ("train", "test"))
    index = BM25Okapi([text.lower().split() for text in pool])
    expected = [
        np.argsort(-index.get_scores(text.lower().split()), kind="stable")[:8].tolist() for text in queries
    ]
    assert ranked(server, "bm25", pool, queries, shots=8) == expected


def test_random_is_uniform_and_depends_on_the_text_not_its_place(server):
    pool, queries = [f"p{n}" for n in range(5)], [f"q{n}" for n in range(300)]
    three = ranked(server, "random", pool, queries, shots=3)
    assert all(len(set(row)) == 3 for row in three)
    assert all(40 < count < 80 for count in Counter(row[0] for row in three).values())
    assert ranked(server, "random", pool, queries[9::-1], shots=2) == [row[:2] for row in three[9::-1]]


def test_random_follows_the_seed(server):
    results = run(icl_spec(server.llm(), retriever="random") | {"seeds": [0, 1]})
    assert column(results, "demonstrations", 0) != column(results, "demonstrations", 1)


def test_dense_matches_meaning_where_no_word_is_shared(server):
    pool = ["Battery drains quickly", "Waiters were impolite", "Mattress felt lumpy", "Waiters were impolite"]
    queries = ["uncomfortable bed", "rude restaurant staff", "needs charging every hour"]
    found = ranked(server, {"use": "dense", "model": MINILM}, pool, queries)
    assert [row[0] for row in found] == [2, 1, 0]
    assert found[1][:2] == [1, 3]
