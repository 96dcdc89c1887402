import json
import shutil
from pathlib import Path

import pytest

import absa_bench
from absa_bench import UsageError
from support import cli, column, head_spec, icl_spec, run


def moved_to_another_machine(monkeypatch, *gone):
    absa_bench.export("run", "exported")
    for folder in ("run", "cache", *gone):
        shutil.rmtree(folder)
    monkeypatch.setenv("ABSA_BENCH_CACHE", "other-cache")
    return Path("exported").rename("copied")


def test_a_tagger_predicts_as_in_its_run_without_the_run_the_cache_or_the_base_model(tiny_bert, monkeypatch):
    model = str(shutil.copytree(tiny_bert, Path("base").resolve()))
    results = run(head_spec("tagger", model=model, steps=3, dev_every=None) | {"limit": 5}, out="run")
    texts, labels = column(results, "text"), column(results, "labels")
    folder = moved_to_another_machine(monkeypatch, "base")
    found = absa_bench.load(folder).predict(texts)
    assert any(labels)
    assert [[(each.aspect, each.polarity) for each in one.labels] for one in found] == [
        [(each["aspect"], each["polarity"]) for each in own] for own in labels
    ]
    assert not Path("other-cache/fitted").exists()
    assert str(Path.cwd()) not in (folder / "system.json").read_text()
    with pytest.raises(UsageError, match="fitted with other options"):
        absa_bench.load(folder, set={"steps": 4}).predict(texts)
    (weights,) = folder.glob("fitted/*/weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(UsageError, match="missing or cut short"):
        absa_bench.load(folder)


def test_a_prompted_system_takes_its_pool_and_its_chosen_retriever(server, tiny_bert, monkeypatch):
    retriever = {
        "use": "multi-perspective",
        "model": tiny_bert,
        "epochs": 1,
        "best_of": 2,
        "tagger": "pattern",
    }
    results = run(icl_spec(server.llm(), retriever=retriever, limit=1) | {"pool": 8}, out="run")
    (text,), (prompt,) = column(results, "text"), column(results, "prompt")
    folder = moved_to_another_machine(monkeypatch)
    server.calls.clear()
    absa_bench.load(folder, set={"llm.model": "elsewhere"}).predict([text])
    assert [(call.prompt, call.body["model"]) for call in server.calls] == [(prompt, "elsewhere")]
    assert len(list(folder.glob("fitted/*"))) == 2


def test_the_commands_refuse_a_used_folder_and_a_newer_format(server):
    run(icl_spec(server.llm()), out="run")
    assert [cli("export", "run", "exported").returncode for _ in range(2)] == [0, 2]
    manifest = Path("exported/system.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(UsageError, match="from a newer absa-bench"):
        absa_bench.load("exported")
