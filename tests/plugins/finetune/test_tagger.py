import json
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from absa_bench import Example, Label, Match, Prediction, UsageError, locate
from absa_bench_plugins.datasets.memd import Books
from absa_bench_plugins.datasets.semeval14 import Lap14
from absa_bench_plugins.finetune.augmentation import augmented
from absa_bench_plugins.finetune.tagger import Tagger
from support import cli, column, dataset, fitted, head_spec, run, save

REVIEWS = [
    (f"The {aspect} was {word}, I think.", (aspect, polarity))
    for aspect in ("soup", "battery life", "front desk staff")
    for word, polarity in (("great", "positive"), ("awful", "negative"))
]


@pytest.fixture
def tagger(tiny_bert):
    return {"model": tiny_bert, "steps": 60, "learning_rate": 0.01, "dtype": "float32", "dev_every": 20}


def pieces(model, text):
    return Tagger(model=model).learner([], None).split([text])[0]


def test_a_words_later_pieces_are_inside_its_aspect(tiny_bert):
    split = pieces(tiny_bert, "the zzz room, bed")
    tags = split.tags([Label("zzz room", "negative"), Label("bed", "neutral"), Label("absent", "positive")])
    assert len(split.words[1]) > 1
    by_word = [tags[word.start : word.stop] for word in split.words]
    assert [own[0] for own in by_word] == ["O", "B-negative", "I-negative", "O", "B-neutral"]
    assert set(by_word[1][1:]) == {"I-negative"}


def test_first_pieces_decide_a_stray_inside_opens_and_the_first_polarity_wins(tiny_bert):
    split = pieces(tiny_bert, "zzz room the bed staff")
    firsts = ["I-positive", "I-negative", "O", "B-neutral", "B-negative"]
    tags = [
        first if at == word.start else "O"
        for first, word in zip(firsts, split.words, strict=True)
        for at in word
    ]
    assert list(split.labels(tags)) == [
        Label("zzz room", "positive", 0, 8),
        Label("bed", "neutral", 13, 16),
        Label("staff", "negative", 17, 22),
    ]


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("source", [Lap14, Books])
def test_gold_through_tags_and_back_is_gold(source, tiny_bert):
    examples = source().load()["test"].examples
    split = Tagger(model=tiny_bert).learner([], None).split([example.text for example in examples])
    found = [
        Prediction(tuple(own.labels(own.tags(each.labels))))
        for own, each in zip(split, examples, strict=True)
    ]
    scores = Match().score(examples, found)
    # In Books, some spans have two polarities, of which tags can hold one.
    assert scores.precision > 99.5
    assert scores.recall > (95 if source is Books else 99.5)


def test_it_learns_its_examples_and_reads_past_its_window(tagger):
    long = " ".join(text for text, _ in REVIEWS * 3)
    mine = dataset(REVIEWS, [*REVIEWS, long, "\u200b"])
    *short, joined, blank = column(run(head_spec("tagger", [mine], **tagger, max_length=24)), "labels")
    assert [(label["aspect"], label["polarity"]) for (label,) in short] == [pair for _, pair in REVIEWS]
    assert joined[-1]["start"] > 0.8 * len(long)
    assert blank == []


def test_only_train_on_all_sees_past_the_pool_and_it_says_so(tagger):
    spec = head_spec("tagger", [dataset(REVIEWS, REVIEWS)], **tagger | {"steps": 1}, train_on=["pool", "all"])
    results = run(spec | {"pool": 2})
    assert [fitted(results, index)["examples"] for index in (0, 1)] == [2, 6]
    assert [cell.learns_from for cell in results.cells] == [[], ["all labels"]]
    assert "whole training split" in results.cells[1].notes[0]
    with pytest.raises(UsageError, match="no examples to train on"):
        run(spec | {"pool": 0})


def test_the_checkpoint_is_chosen_on_dev_whatever_the_test_labels(tagger):
    # Dev contradicts the pool's polarities, so that training on makes it worse.
    flipped = [(text, (aspect, "positive")) for text, (aspect, _) in REVIEWS]
    cells = []
    for name, test in (("same", flipped), ("other", REVIEWS)):
        spec = save(head_spec("tagger", [dataset(REVIEWS, test, flipped)], **tagger | {"dev_every": 1}))
        cells += json.loads(cli("run", spec, "--json", env={"ABSA_BENCH_CACHE": name}).stdout)["cells"]
    record = cells[0]["provenance"]["fitted"]
    assert record == cells[1]["provenance"]["fitted"]
    assert cells[0]["metrics"]["f1"] == pytest.approx(max(record["dev_by_step"].values()), abs=0.01)
    assert record["dev_by_step"][str(record["chosen_step"])] > record["dev_by_step"]["60"]


def test_augmentation_adds_copies_to_the_same_budget(tagger):
    results = run(
        head_spec(
            "tagger",
            [dataset(REVIEWS, REVIEWS)],
            **tagger | {"steps": 3},
            augment=[None, "add", "delete", "swap"],
        )
    )
    records = [fitted(results, index) for index in range(4)]
    assert [(each["examples"], each["steps"]) for each in records] == [(6, 3), (30, 3), (30, 3), (30, 3)]
    assert len({tuple(each["losses"]) for each in records}) == 4


@st.composite
def examples(draw):
    words = draw(st.lists(st.sampled_from(["a", "b,", "(c)", "dd", "e  e", "é"]), min_size=1, max_size=12))
    text = " ".join(words)
    spans = draw(st.lists(st.tuples(st.integers(0, len(text) - 1), st.integers(1, 7)), max_size=3))
    aspects = [(text[at : at + size], at) for at, size in spans]
    labels = [
        Label(aspect, "positive", at, at + len(aspect)) for aspect, at in aspects if aspect == aspect.strip()
    ]
    return Example("1", text, tuple(labels))


@given(st.lists(examples(), min_size=1, max_size=3), st.sampled_from(["add", "delete", "swap"]), st.randoms())
def test_augmentation_never_touches_an_aspect(pool, edit, random):
    copies = list(augmented(pool, edit, 2, 0.5, random))
    for original, copy in zip([each for each in pool for _ in range(2)], copies, strict=True):
        assert Counter(copy.text[label.start : label.end] for label in copy.labels) == Counter(
            label.aspect for label in original.labels
        )
        assert copy.text.strip()


def test_each_edit_is_what_its_name_says():
    words = [f"w{n}" for n in range(18)]
    text = " ".join([*words[:9], "hot soup", *words[9:]])
    example = Example("1", text, locate(text, [Label("hot soup", "positive")]))

    def edited(edit):
        return [each.text.split() for each in augmented([example], edit, 200, 0.1, Random(0))]

    assert all(
        len(each) == 22 and set(each) == set(text.split()) and each.count("soup") == 1
        for each in edited("add")
    )
    assert sum(20 - len(each) for each in edited("delete")) / 200 == pytest.approx(1.8, abs=0.25)
    for each in edited("swap"):
        assert sorted(each) == sorted(text.split())
        assert sum(new != old for new, old in zip(each, text.split(), strict=True)) == 2


def test_an_example_whose_aspect_is_not_in_its_text_is_left_alone():
    example = Example("1", "far too dear for me", (Label("price", "negative"),))
    assert set(augmented([example], "delete", 5, 0.5, Random(0))) == {example}
