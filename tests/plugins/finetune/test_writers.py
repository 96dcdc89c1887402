"""FSGPT and FS-ABSA."""

from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from absa_bench import Example, Label, cache_info
from absa_bench_plugins.finetune.continuing import parse
from absa_bench_plugins.finetune.fs_absa import FSABSA
from absa_bench_plugins.finetune.fsgpt import FSGPT
from absa_bench_plugins.finetune.infilling import corrupt
from support import column, dataset, fitted, head_spec, run, save
from support.models import save_causal_lm

PAIRS = (Label("hot soup", "positive"), Label("staff", "negative"))
EXAMPLE = Example("1", "Great hot soup, rude staff.", (*PAIRS, PAIRS[0]))
SHORT = Example("2", "ok", (Label("bed", "neutral"),))
REVIEWS = [
    ("the soup was great", ("soup", "positive")),
    ("rude staff and a plain room in an old house", ("staff", "negative"), ("room", "neutral")),
    ("we went there",),
]


@pytest.fixture(scope="module")
def tiny_gpt2(tmp_path_factory):
    dropouts = dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0)
    return save_causal_lm(
        tmp_path_factory.mktemp("gpt2"), "gpt2", initializer_range=0.02, hidden_size=64, **dropouts
    )


def test_fsgpts_line_is_the_papers_under_gpt2s_own_tokenizer():
    learner = FSGPT(model="distilbert/distilgpt2").learner([], None)
    line = "<|endoftext|> <|review|> Great hot soup, rude staff. <|endofreview|> <|term|> hot soup positive , staff negative <|endofterm|> <|endoftext|>"
    assert learner.line(EXAMPLE) == learner.tokenizer.encode(line)
    assert learner.line(Example("1", "<|endoftext|>", ())).count(learner.end) == 2


def test_fsgpts_loss_covers_the_whole_line_and_no_padding(tiny_gpt2):
    learner, batch = (
        FSGPT(model=tiny_gpt2).learner([], None),
        [EXAMPLE, SHORT, Example("3", "very " * 90, ())],
    )
    lines = [torch.tensor(learner.line(example)) for example in batch]
    each_token = [
        -learner.module(line[None]).logits[0, :-1].log_softmax(-1).gather(1, line[1:, None]) for line in lines
    ]
    torch.testing.assert_close(learner.loss(batch, Random(0)), torch.cat(each_token).mean())


def test_fsgpts_answers():
    assert parse(" hot soup positive , staff negative ") == list(PAIRS)
    assert parse("hot soup positive , sta", cut_off=True) == [PAIRS[0]]
    assert parse("") == parse("positive ,") == []


def test_fs_absas_input_and_target_are_the_papers_under_t5s_own_tokenizer():
    learner = FSABSA(model="google-t5/t5-small").learner([], None)
    assert learner.source(EXAMPLE.text) == learner.tokenizer.encode(
        "Great hot soup, rude staff. <extra_id_0> is <extra_id_2>."
    )
    target = learner.tokenizer.encode(
        "<extra_id_0> hot soup <extra_id_2> great <extra_id_0> staff <extra_id_2> bad"
    )
    assert learner.target(EXAMPLE) == target
    assert tuple(learner.parse([*target, learner.end, learner.end])) == PAIRS
    unknown = learner.tokenizer.encode(
        "<extra_id_0> bed <extra_id_2> soft <extra_id_0> staff <extra_id_2> bad <extra_id_0> cut"
    )
    assert list(learner.parse(unknown)) == [PAIRS[1]]


def test_fs_absas_loss_is_the_mean_over_target_tokens(tiny_t5):
    learner, batch = (
        FSABSA(model=tiny_t5).learner([], None),
        [EXAMPLE, SHORT, Example("3", EXAMPLE.text + " ok", ())],
    )
    pairs = [
        (torch.tensor([learner.source(each.text)]), torch.tensor([learner.target(each)])) for each in batch
    ]
    total = sum(learner.module(source, labels=target).loss * target.numel() for source, target in pairs)
    torch.testing.assert_close(
        learner.loss(batch, Random(0)), total / sum(target.numel() for _, target in pairs)
    )


@given(st.integers(2, 300), st.randoms())
def test_span_corruption_hides_a_share_that_the_target_restores(length, random):
    ids, sentinels = list(range(length)), range(-1, -101, -1)
    source, target = corrupt(ids, sentinels, random)
    spans = {}
    for id in target:
        span = spans.setdefault(id, []) if id < 0 else [*spans.values()][-1]
        span += [id] * (id >= 0)
    assert [each for id in source for each in spans.get(id, [id])] == ids
    assert all(spans.values())
    assert len(target) - len(spans) == max(1, round(0.15 * length))
    assert len(spans) == max(1, round((len(target) - len(spans)) / 3))


@pytest.mark.parametrize(("head", "model"), [("fsgpt", "tiny_gpt2"), ("fs-absa", "tiny_t5")])
def test_each_learns_to_write_its_examples(request, head, model):
    options = {
        "model": request.getfixturevalue(model),
        "epochs": 150,
        "learning_rate": 0.006,
        "dtype": "float32",
    }
    results = run(head_spec(head, [dataset(REVIEWS, [*REVIEWS, "very " * 300])], **options))
    found = [
        [(label["aspect"], label["polarity"]) for label in labels] for labels in column(results, "labels")
    ]
    assert found[:3] == [pairs for _, *pairs in REVIEWS]
    assert results.cells[0].flags["text cut short"] == 1


def test_adaptation_reads_unlabelled_text_but_no_test_text_and_is_shared(tiny_t5):
    more = str(
        save(
            "".join(
                f'{{"id": 1, "text": "{text}"}}\n'
                for text in ["a fine view", "", "The Test  text.", "Hello. The test text. Bye."]
            ),
            "more.jsonl",
        )
    )
    mine = dataset(REVIEWS, ["the test text."]) | {"unlabelled": more}
    options = {"model": tiny_t5, "dtype": "float32", "adaptation_rate": 0.01, "max_length": 16}
    results = run(head_spec("fs-absa", [mine], **options, adaptation_steps=[30, 0], epochs=[1, 2]))
    adaptation = fitted(results)["adaptation"]
    assert adaptation["texts"] == 4
    assert adaptation["losses"][-1] < 0.8 * adaptation["losses"][0]
    assert fitted(results, 0)["losses"] != fitted(results, 2)["losses"]
    assert [cell.learns_from for cell in results.cells] == [["unlabelled text"]] * 2 + [[]] * 2
    assert cache_info().kinds["fitted"].entries == 4 + 1
