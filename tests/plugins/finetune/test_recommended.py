"""The recommended system and its parts."""

import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import absa_bench
from absa_bench import Example, Label, Query, UsageError, cache_info
from absa_bench.specs.grid import load_grid
from absa_bench_plugins.finetune.entailment import JudgeOptions
from absa_bench_plugins.finetune.judging import Judge
from absa_bench_plugins.finetune.tagger import Tagger
from absa_bench_plugins.finetune.tagging import averaged
from absa_bench_plugins.toolkit.pieces import TAGS
from absa_bench_plugins.toolkit.weights import weights_of
from support import MINILM, column, dataset, fitted, head_spec, icl_spec, run, save
from support.models import save_nli

REVIEWS = [
    (f"The {aspect} was {word}, I think.", (aspect, polarity))
    for aspect in ("soup", "battery life", "staff")
    for word, polarity in (("great", "positive"), ("awful", "negative"))
]
LEARNING = {"steps": 60, "learning_rate": 0.01, "dtype": "float32"}


@pytest.fixture
def tagger(tiny_bert):
    return {"use": "tagger", "model": tiny_bert, **LEARNING}


@pytest.fixture
def recommended(tagger, tiny_nli):
    committee = {"use": "committee", "first": tagger, "second": tagger | {"adapted_layers": 1}}
    return {"use": "recommended", "model": tiny_nli, "aspects": committee, **LEARNING}


@pytest.fixture
def first_noun(install):
    """A head that always finds the second word, and calls it neutral."""
    source = """
    class Second(Head):
        def predict(self, queries, context):
            for query in queries:
                yield Prediction(locate(query.text, [Label(query.text.split()[1], "neutral")]), ("guessed",))
    """
    install("second", source, heads={"second": "Second"})
    return "second"


def pairs(results, index=0):
    return [[(each["aspect"], each["polarity"]) for each in own] for own in column(results, "labels", index)]


def test_adapters_start_as_the_model_and_are_all_that_is_kept():
    whole, adapted = (
        Tagger(model=MINILM, adapted_layers=layers, dtype="float32").learner([], None) for layers in (None, 2)
    )
    ids = torch.tensor([[101, 2204, 11350, 102]])
    assert torch.equal(whole.encoder(ids).last_hidden_state, adapted.encoder(ids).last_hidden_state)
    kept = weights_of(adapted.encoder)
    assert {name.split(".")[2] for name in kept} == {"4", "5"}
    assert sum(each.numel() for each in kept.values()) == 2 * 16 * (3 * 2 * 384 + 384 + 1536)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_tagger_learns_through_adapters(tagger, dtype):
    results = run(head_spec(tagger, [dataset(REVIEWS, REVIEWS)], adapted_layers=1, dtype=dtype, steps=120))
    assert pairs(results) == [[pair] for _, pair in REVIEWS]


def test_a_committee_follows_the_surer_tagger_across_tokenizers(tiny_bert, monkeypatch):
    query = Query("1", "the unbelievable soup")

    def believing(model, word, tag, probability):
        tagger = Tagger(model=model).learner([], None)
        (pieces,) = tagger.split([query.text])
        table = torch.zeros(len(pieces.ids), len(TAGS))
        table[pieces.words[word].start, TAGS.index(tag)] = probability
        table[:, 0] = 0.4
        monkeypatch.setattr(tagger, "probabilities", lambda _: [(pieces, table)])
        return tagger, len(pieces.ids)

    (one, many), (other, few) = (
        believing(tiny_bert, 2, "B-positive", 0.6),
        believing(MINILM, 2, "B-negative", 0.9),
    )
    assert many > few
    assert averaged([one], [query])[0].labels == (Label("soup", "positive", 17, 21),)
    for order in ([one, other], [other, one]):
        assert averaged(order, [query])[0].labels == (Label("soup", "negative", 17, 21),)


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_an_untrained_judge_is_the_model_of_inference(architecture, tiny_bert):
    folder = save_nli(f"./{architecture}", tiny_bert, architecture)
    asked = [(text, Label(aspect, "negative")) for text, (aspect, _) in REVIEWS]
    inputs = AutoTokenizer.from_pretrained(folder)(
        [text for text, _ in asked],
        [f"The {label.aspect} is good." for _, label in asked],
        padding=True,
        return_tensors="pt",
    )
    contradictions = torch.zeros(len(asked), dtype=torch.long)
    expected = AutoModelForSequenceClassification.from_pretrained(folder)(**inputs, labels=contradictions)
    pool = [Example("1", "", tuple(Label("x", polarity) for polarity in absa_bench.POLARITIES))]
    judge = Judge(JudgeOptions(model=folder, dtype="float32"), pool)
    assert judge.loss(asked, None).item() == pytest.approx(expected.loss.item(), abs=1e-5)
    names = ["negative", "positive", "neutral"]
    assert judge.polarities(asked) == [names[index] for index in expected.logits.argmax(-1)]


def test_entailment_keeps_the_aspects_and_gives_only_polarities_of_the_pool(first_noun, tiny_nli):
    def answers(pool, **options):
        spec = head_spec("entailment", [dataset(pool, REVIEWS[:2])], model=tiny_nli, aspects=first_noun)
        return run(spec, set={f"systems.0.{key}": value for key, value in (LEARNING | options).items()})

    results = answers(REVIEWS)
    assert pairs(results) == [[("soup", "positive")], [("soup", "negative")]]
    assert results.cells[0].flags == {"guessed": 2}
    for at, polarity in enumerate(["positive", "negative"]):
        assert pairs(answers(REVIEWS[at::2], steps=1, learning_rate=1e-9)) == [[("soup", polarity)]] * 2


def test_an_aspect_late_in_a_long_text_is_judged_by_the_words_around_it(tiny_nli):
    judge = Judge(JudgeOptions(model=tiny_nli, max_length=32, dtype="float32"), [])

    def loss(far, near):
        text = f"{far} " + "and so on " * 100 + f"the soup was {near}"
        return judge.loss([(text, Label("soup", "positive"))], None).item()

    assert loss("great", "great") == loss("awful", "great") != loss("great", "awful")


def test_what_entailment_cannot_use_is_refused_before_any_work(recommended, tiny_bert):
    with pytest.raises(UsageError, match="with the classes entailment, neutral, contradiction"):
        run(head_spec(recommended, model=tiny_bert))
    with pytest.raises(UsageError, match="no labelled aspects"):
        run(head_spec(recommended, [dataset(["We came at six."], REVIEWS)]))
    with pytest.raises(UsageError, match="hypothesis"):
        run(head_spec(recommended, hypothesis="It is good."))
    assert cache_info().kinds["fitted"].entries == 0


def test_systems_share_the_parts_that_they_have_in_common(recommended, tagger):
    spec = {"datasets": [dataset(REVIEWS, REVIEWS)], "systems": [{"head": recommended}]}
    assert pairs(run(spec)) == [[pair] for _, pair in REVIEWS]
    before = cache_info().kinds["fitted"].entries
    run(spec | {"systems": [{"head": tagger}, {"head": recommended, "aspects": tagger}]})
    assert cache_info().kinds["fitted"].entries == before + 1  # The new system's record, with no weights.


def test_it_needs_no_dev_split_and_its_export_needs_no_cache(recommended, tmp_path):
    mine = dataset(REVIEWS, REVIEWS)["train"]
    run(head_spec(recommended, [mine]) | {"folds": 2}, out="mine")
    absa_bench.export("mine", "exported")
    shutil.rmtree(tmp_path / "cache")
    found = absa_bench.load("exported").predict([REVIEWS[3][0], "", "\u200b"])
    assert [each.labels for each in found] == [(Label("battery life", "negative", 4, 16),), (), ()]
    assert not any(each.error for each in found)


def test_a_student_learns_the_teachers_labels_for_text_that_is_not_tested(first_noun, tagger):
    unseen = [(f"The {aspect} was fine.", (aspect, "negative")) for aspect in ("bed", "room", "wine")]
    test = [("The bed was fine!", ("bed", "neutral")), unseen[2]]
    spec = head_spec(tagger | {"use": "self-trained"}, [dataset(REVIEWS + unseen, test)], teacher=first_noun)
    results = run(spec | {"pool": 6})
    assert pairs(results)[0] == [("bed", "neutral")]
    assert (fitted(results)["examples"], results.cells[0].learns_from) == (6 + 2, ["unlabelled text"])


def test_a_student_of_sentences_is_taught_a_review_sentence_by_sentence(first_noun, tagger):
    review = f"The bed was hard. The room was cold. {REVIEWS[0][0]} The wine was sour."
    mine = dataset(REVIEWS, REVIEWS[1:2]) | {"unlabelled": str(save(review, "more.txt"))}
    student = tagger | {"use": "self-trained", "teacher": first_noun, "steps": 2}
    assert fitted(run(head_spec(student, [mine])))["examples"] == 6 + 3
    with pytest.raises(UsageError, match="give the dataset `unlabelled`"):
        run(head_spec(student, [dataset(REVIEWS, REVIEWS[1:2])]))


def test_scoring_on_dev_shows_a_system_neither_dev_nor_test(tagger):
    mine = dataset(REVIEWS, REVIEWS[:1], REVIEWS[:4]) | {"scored": "dev"}
    results = run(head_spec(tagger, [mine], steps=2, dev_every=1))
    assert (results.cells[0].dataset, results.cells[0].examples) == ("mine dev", 4)
    assert "dev_by_step" not in fitted(results)
    with pytest.raises(UsageError, match="mine has no dev split"):
        run(head_spec(tagger, [dataset(REVIEWS, REVIEWS) | {"scored": "dev"}]))


def test_dev_scores_are_not_set_beside_figures_published_for_test():
    grid = load_grid(
        "table3", None, {"datasets": ["lap14", {"use": "lap14", "scored": "dev"}]}, {"system": "FT-CP"}, None
    )
    assert [bool(cell.published) for cell in grid.cells] == [True, False]


def test_one_option_of_a_default_part_can_be_changed():
    def head(**changes):
        return load_grid(head_spec("recommended"), None, changes, (), None).cells[0].system.head

    usual, changed = head(), head(**{"systems.0.aspects.second.steps": 80})
    assert changed.aspects.second == usual.aspects.second.model_copy(update={"steps": 80})
    assert changed.aspects.first == usual.aspects.first
    with pytest.raises(UsageError, match="first: Input should be a tagger"):
        head(**{"systems.0.aspects.first": "fsgpt"})


def test_parts_that_an_export_could_confuse_need_names(tagger, tiny_bert):
    first, second = (
        tagger | {"model": shutil.copytree(tiny_bert, f"./{at}/final"), "steps": 1} for at in "ab"
    )
    Path("b/final/note.txt").write_text("Another model.")
    run(head_spec("committee", first=first, second=second), out="alike")
    with pytest.raises(UsageError, match="give each a `name`"):
        absa_bench.export("alike", "exported")
    run(head_spec("committee", first=first, second=second | {"name": "other"}), out="named")
    assert absa_bench.export("named", "exported").bytes


def test_an_llm_that_finds_the_aspects_is_counted_and_costed(server, tiny_nli):
    (system,) = icl_spec(server.llm(prices={"prompt": 1000.0, "completion": 2000.0}))["systems"]
    aspects = {"use": system.pop("head"), **system}
    spec = head_spec("entailment", model=tiny_nli, steps=1, aspects=aspects) | {"limit": 6}
    assert absa_bench.plan(spec).usage[0].requests == 6
    assert run(spec).cells[0].cost == pytest.approx(6 * 0.016)
