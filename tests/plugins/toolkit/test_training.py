from pathlib import Path

import pytest
import torch

from absa_bench import UsageError
from absa_bench_plugins.finetune.tagging import Tagging
from support import fitted, head_spec, icl_spec, rows, run


@pytest.fixture
def spec(tiny_bert):
    options = {"model": tiny_bert, "steps": 30, "learning_rate": 0.01, "warmup": 0.1, "dev_every": 4}
    return head_spec("tagger", **options, weight_decay=0.1)


def test_an_interrupted_training_resumes_and_ends_where_an_unbroken_one_does(spec, monkeypatch):
    whole = run(spec, out="whole")
    monkeypatch.setenv("ABSA_BENCH_CACHE", "second")
    monkeypatch.setattr("absa_bench_plugins.toolkit.training._SECONDS_BETWEEN_SAVES", 0)
    steps, loss = [], Tagging.loss

    def interrupted(*arguments):
        steps.append(None)
        if len(steps) in (3, 20):
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(Tagging, "loss", interrupted)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run(spec)
    resumed = run(spec)
    assert len(steps) == 30 + 2
    assert (fitted(resumed), rows(resumed)) == (fitted(whole), rows(whole))
    first, second = (
        next(Path(cache).rglob("weights.safetensors")).read_bytes() for cache in ("cache", "second")
    )
    assert first == second
    assert not list(Path("second").rglob("*.resume"))


def test_the_rate_warms_up_then_falls(spec, monkeypatch):
    rates, step = [], torch.optim.AdamW.step
    monkeypatch.setattr(
        torch.optim.AdamW, "step", lambda self: (rates.append(self.param_groups[0]["lr"]), step(self))
    )
    run(spec, set={"systems.0": {"steps": 6, "warmup": 0.5, "learning_rate": 12.0e-3}})
    assert rates == pytest.approx([0.003, 0.006, 0.009, 0.012, 0.008, 0.004])


def test_the_seed_alone_fixes_the_result(spec):
    results = run(spec | {"seeds": [0, 1]}, set={"systems.0.steps": 3})
    assert fitted(results, 0)["losses"] != fitted(results, 1)["losses"]
    torch.rand(5)
    again = run(spec | {"seeds": [1]}, set={"systems.0.steps": 3, "systems.0.copies": 1})
    assert fitted(again) == fitted(results, 1)


@pytest.mark.parametrize(
    ("head", "model", "options", "message"),
    [
        ("fsgpt", "tiny_bert", {}, "fsgpt needs a causal language model, but .* is an encoder"),
        ("fs-absa", "tiny_bert", {}, "fs-absa needs an encoder-decoder"),
        ("tagger", "tiny_t5", {}, "tagger needs an encoder, but .* is an encoder-decoder"),
        ("tagger", "tiny_bert", {"max_length": 600}, "reads at most 512 tokens; lower max_length"),
    ],
)
def test_an_unsuitable_model_is_refused_before_any_work(request, head, model, options, message):
    with pytest.raises(UsageError, match=message):
        run(head_spec(head, model=request.getfixturevalue(model), **options))


def test_an_encoder_is_no_llm_and_an_llm_no_encoder(tiny_bert, tiny_lm):
    with pytest.raises(UsageError, match=r"(?s)transformers needs a causal.*epr needs an encoder"):
        run(icl_spec(tiny_lm | {"model": tiny_bert}, retriever={"use": "epr", "model": tiny_lm["model"]}))
