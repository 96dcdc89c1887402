import json
from math import exp, log
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from transformers import AutoConfig, AutoModel

from absa_bench import Example, Label, UsageError, cache_info
from absa_bench_plugins.retrievers.multi_perspective import MultiPerspective, by_rank_sum, contrastive_loss
from absa_bench_plugins.toolkit.encoder import TextEncoder
from absa_bench_plugins.toolkit.unpadded import token_states
from support import cli, column, dataset, fitted, icl_spec, run, save

EXAMPLE = Example(
    "1",
    "The food is good but the Service is slow.",
    (Label("food", "positive"), Label("Service", "negative")),
)


@pytest.fixture
def retriever(tiny_bert):
    quick = {"epochs": 2, "learning_rate": 0.01, "best_of": 1, "tagger": "pattern", "dtype": "float32"}
    return {"use": "multi-perspective", "model": tiny_bert, **quick}


def test_the_loss_against_a_value_worked_by_hand():
    anchors = torch.tensor([[2.0, 0.0], [0.0, 1.0]])
    aligned, slanted = torch.tensor([[1.0, 0.0], [0.0, 3.0]]), torch.tensor([[3.0, 4.0], [0.0, 1.0]])
    # Cosines are [[1, 0], [0, 1]] and [[0.6, 0], [0.8, 1]]; the temperature doubles them.
    first = log(1 + exp(-2))
    second = (log(1 + exp(-1.2)) + log(1 + exp(-0.4))) / 2
    assert contrastive_loss(anchors, [aligned, slanted], [1, 0.1], 0.5).item() == pytest.approx(
        first + 0.1 * second
    )


def test_ranks_are_summed_not_scores_or_reciprocal_ranks():
    # Example 0 has the ranks 1, 1, 5 and the best sum of scores; example 1 has the ranks 2, 2, 2.
    cosines = torch.tensor([[0.9, 0.3, 0.2, 0.1, 0.0], [0.9, 0.3, 0.2, 0.1, 0.0], [0.0, 0.3, 0.2, 0.1, 0.4]])
    assert by_rank_sum(list(cosines)).tolist() == [1, 0, 2, 4, 3]


def test_tied_sums_go_to_the_better_sentence_then_to_the_earlier_example():
    assert by_rank_sum(list(torch.tensor([[0.1, 0.2], [0.2, 0.1]]))).tolist() == [1, 0]
    assert by_rank_sum(list(torch.tensor([[0.1, 0.1, 0.2], [0.5, 0.5, 0.5]]))).tolist() == [2, 0, 1]


@pytest.mark.parametrize("tagger", ["nltk", "pattern"])
def test_the_three_views(request, tagger):
    if tagger == "nltk":
        request.getfixturevalue("nltk_data")
    views = MultiPerspective(tagger=tagger).view_texts([EXAMPLE])
    assert views["semantics"] == ["the food is good but the service is slow."]
    assert views["syntax"] == ["dt nn vbz jj cc dt nnp vbz jj ."]
    assert views["sentiment"] == [
        'in this sentence , the aspect " food " is positive , the aspect " service " is negative .'
    ]


def test_presets_fill_only_what_is_left_out():
    def settings(**options):
        each = MultiPerspective(**options)
        return each.epochs, each.pooling, tuple(each.weights.model_dump().values()), each.best_of

    assert settings() == (40, "cls", (1, 1, 1), None)
    assert settings(preset="code") == (50, "pooler", (1, 0.1, 0.1), 1)
    assert settings(preset="code", epochs=3, weights={"syntax": 0.5}) == (3, "pooler", (1, 0.5, 0.1), 1)


@pytest.mark.parametrize("pooling", ["cls", "pooler", "mean"])
def test_a_vector_is_the_same_alone_and_in_a_batch(tiny_bert, pooling):
    encoder = TextEncoder(MultiPerspective(model=tiny_bert), pooling, 128, 0.1)
    texts = [f"the {'very ' * (n * 7 % 11)}good room {n}" for n in range(40)]
    torch.testing.assert_close(encoder.embed(texts), torch.cat([encoder.embed([text]) for text in texts]))
    assert not torch.equal(*encoder.train()(["good room"] * 2))


def test_the_code_preset_does_not_split_punctuation(tiny_bert):
    def pieces(split):
        return TextEncoder(MultiPerspective(model=tiny_bert), "cls", 128, 0.1, split).tokenizer.tokenize(
            "room."
        )

    assert pieces(True) == ["room", "."] != pieces(False)


@pytest.mark.parametrize("preset", ["paper", "code"])
def test_training_lowers_the_loss_and_changes_the_choice(server, retriever, preset):
    results = run(
        icl_spec(server.llm(), retriever=retriever | {"preset": preset, "epochs": {"sweep": [12, 1]}})
    )
    losses = fitted(results)["retrievers"][0]["losses"]
    assert len(losses) == 10
    assert losses[-1] < 0.9 * losses[0]
    assert column(results, "demonstrations", 0) != column(results, "demonstrations", 1)


def test_a_removed_view_affects_neither_training_nor_ranking(server, retriever):
    def outcome(polarity, views):
        pool = [
            (f"room {n} {'was fine ' * n}", ("room", polarity if n % 2 else "neutral")) for n in range(12)
        ]
        mine = dataset(pool, ["the room was small", "fine staff"])
        results = run(
            icl_spec(
                server.llm(), [mine], retriever=retriever | {"views": views, "pooling": "mean"}, shots=12
            )
        )
        return fitted(results), column(results, "demonstrations")

    assert outcome("positive", ["semantics", "syntax"]) == outcome("negative", ["semantics", "syntax"])
    with_labels = [outcome(polarity, ["semantics", "sentiment"]) for polarity in ("positive", "negative")]
    assert all(first != second for first, second in zip(*with_labels, strict=True))


def test_the_best_seed_is_chosen_on_dev_whatever_the_test_labels(server, retriever):
    pool = [
        (f"the {word} was fine", (word, "positive")) for word in ["room", "staff", "screen", "bed", "food"]
    ]
    dev = [(f"{word} {n}", (word, "positive")) for _, (word, _) in pool for n in range(6)]
    choices = []
    for polarity in ("positive", "negative"):
        mine = dataset(pool, [("a room", ("room", polarity))], dev)
        spec = save(icl_spec(server.llm(), [mine], retriever=retriever | {"best_of": None}))
        done = cli("run", spec, "--json", env={"ABSA_BENCH_CACHE": polarity})
        choices.append(json.loads(done.stdout)["cells"][0]["provenance"]["fitted"])
    scores = [each["dev_f1"] for each in choices[0]["retrievers"]]
    assert len(scores) == 3
    assert scores[choices[0]["chosen"]] == max(scores) > min(scores)
    assert choices[0] == choices[1]


def test_without_dev_one_seed_is_trained_and_asking_for_more_is_refused(server, retriever):
    mine = dataset(["a room", "a bed", "a view"], ["a screen"])
    results = run(icl_spec(server.llm(), [mine], retriever=retriever | {"best_of": None}))
    assert len(fitted(results)["retrievers"]) == 1
    with pytest.raises(UsageError, match="best_of 2 needs a dev split"):
        run(icl_spec(server.llm(), [mine], retriever=retriever | {"best_of": 2}))


def test_fitted_state_is_safetensors_and_json_and_reloads_in_a_new_process(server, retriever):
    spec = icl_spec(server.llm(), retriever=retriever)
    before = column(run(spec), "demonstrations")
    (weights,) = Path("cache/fitted").rglob("*.safetensors")
    written = weights.stat().st_mtime_ns
    assert cli("run", save(spec), "--limit", 7).returncode == 0
    assert column(run(spec, limit=7), "demonstrations")[:6] == before
    assert weights.stat().st_mtime_ns == written
    assert {path.suffix for path in Path("cache/fitted").rglob("*.*")} == {".safetensors", ".json"}


def test_a_closed_network_is_met_before_any_work_with_the_way_out(server, retriever, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    monkeypatch.setattr("nltk.download", Mock(side_effect=ValueError("Error loading")))
    with pytest.raises(UsageError, match=r"NLTK_DATA.*tagger: pattern"):
        run(icl_spec(server.llm(), retriever=retriever | {"tagger": "nltk"}))
    assert cache_info().kinds["fitted"].entries == 0


def test_nltks_tagger_is_fetched_once_on_first_use(monkeypatch):
    def stand_in_download(name, download_dir, **_):
        for part, content in {"classes": ["NN"], "tagdict": {"The": "DT"}, "weights": {}}.items():
            save(content, Path(download_dir, "taggers", name, f"{name}.{part}.json"))

    monkeypatch.setattr("nltk.data.path", [])
    monkeypatch.setattr("nltk.download", download := Mock(side_effect=stand_in_download))
    for _ in range(2):
        assert MultiPerspective().view_texts([Example("1", "The room", ())])["syntax"] == ["dt nn"]
    download.assert_called_once()


@pytest.mark.parametrize("architecture", ["bert", "roberta", "mpnet"])
def test_unpadded_states_and_gradients_equal_the_models_own(architecture):
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    model = AutoModel.from_config(AutoConfig.for_model(architecture, vocab_size=50, **shape)).double().eval()
    rows = [torch.randint(5, 50, (length,)) for length in (9, 3, 4, 9, 3, 9)]

    def with_gradient(states):
        joined = torch.cat(list(states))
        return joined, torch.autograd.grad(joined[:, 0].sum(), model.get_input_embeddings().weight)

    expected = with_gradient(model(row[None]).last_hidden_state[0] for row in rows)
    torch.testing.assert_close(
        with_gradient(token_states(model, [row.tolist() for row in rows])), expected, atol=1e-6, rtol=1e-5
    )
