import json
import shutil
from pathlib import Path

import psutil
import pytest
from safetensors.torch import load_file, save_file

from absa_bench import UsageError, list_components, plan
from absa_bench_plugins.llms.local.options import LocalLLM
from support import cli, column, dataset, icl_spec, rows, run, save
from support.local import PROMPTS, greedy_tokens, replies, texts
from support.models import save_causal_lm
from support.server import error


@pytest.fixture(params=["packed", "padded"])
def own_lm(tiny_lm, request):
    """A copy that a test may edit."""
    return tiny_lm | {
        "packing": request.param == "packed",
        "model": str(Path(shutil.copytree(tiny_lm["model"], "model")).resolve()),
    }


def edit(llm, file, **changes):
    path = Path(llm["model"], file)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("packing", [True, False])
def test_one_rows_stop_does_not_end_the_others(tiny_lm, packing):
    tiny_lm = tiny_lm | {"packing": packing}
    whole = texts(tiny_lm)
    stop = next(whole[0].lstrip()[n : n + 2] for n in range(1, 9) if whole[0].lstrip()[n : n + 2].isalpha())
    cut = texts(tiny_lm, stop=(stop,))
    assert cut == [text.partition(stop)[0] for text in whole]
    assert len(cut[0]) < len(whole[0])
    assert set(cut) & set(whole)


def test_each_of_two_end_tokens_stops(own_lm):
    first, second = (greedy_tokens(own_lm["model"], prompt) for prompt in PROMPTS[:2])
    ends = [first[2], second[4]]
    edit(own_lm, "generation_config.json", eos_token_id=ends)
    lengths = [1 + min(tokens.index(end) for end in ends if end in tokens) for tokens in (first, second)]
    assert [reply.completion_tokens for reply in replies(own_lm, PROMPTS[:2])] == lengths


def test_a_checkpoints_generation_settings_change_nothing(own_lm):
    before = texts(own_lm)
    edit(
        own_lm,
        "generation_config.json",
        repetition_penalty=5.0,
        do_sample=True,
        temperature=2.0,
        num_beams=3,
        suppress_tokens=list(range(300)),
    )
    assert texts(own_lm) == before


@pytest.mark.parametrize(("chat", "specials"), [(False, [0]), (True, [0, 2, 1, 3])])
@pytest.mark.parametrize("prompt", ["Nice soup", "<s>Nice </s> soup<assistant>"])
def test_there_is_one_start_token_and_a_review_adds_no_special_one(tiny_lm, chat, specials, prompt):
    ((ids, _),) = LocalLLM(**tiny_lm, chat=chat).load().vocabulary.encode([prompt], [""])
    assert ids[0] == 0
    assert [id for id in ids if id < 4] == specials


@pytest.mark.parametrize("packing", [True, False])
def test_samples_follow_the_seed_and_not_the_batch(tiny_lm, packing):
    tiny_lm = tiny_lm | {"packing": packing}
    sampled = texts(tiny_lm, temperature=1.0, seed=1)
    assert texts(tiny_lm, temperature=1.0, seed=1, batch_size=3) == sampled
    assert texts(tiny_lm, temperature=1.0, seed=2) != sampled != texts(tiny_lm)
    assert texts(tiny_lm, temperature=1e-6) == texts(tiny_lm)


def test_a_small_context_drops_whole_demonstrations_worst_first(tiny_lm):
    whole, cut = (
        run(icl_spec(tiny_lm | {"context": size}, shots=6, order="best-last")) for size in (1024, 260)
    )
    for full, short in zip(rows(whole), rows(cut), strict=True):
        count = len(short["demonstrations"])
        assert 0 < count < 6
        assert short["demonstrations"] == full["demonstrations"][-count:]
        instruction, *lines = full["prompt"].split("\n")
        assert short["prompt"].split("\n") == [instruction, *lines[-2 * count - 2 :]]
    assert cut.cells[0].flags["fewer shots"] == 6


def test_a_text_too_long_by_itself_is_counted_and_only_all_of_them_fail_the_cell(tiny_lm):
    mine = dataset(["a", "b"], ["fine", "long " * 2000])
    assert run(icl_spec(tiny_lm, [mine])).cells[0].flags["too long"] == 1
    assert "no prompt fits" in run(icl_spec(tiny_lm | {"context": 20}, [mine])).cells[0].error


def test_overwriting_a_checkpoint_is_a_miss(own_lm):
    before = column(run(icl_spec(own_lm)), "output")
    save_causal_lm(own_lm["model"], seed=1)
    assert column(run(icl_spec(own_lm)), "output") != before


def test_each_option_changes_the_key_unless_it_is_harmless(tiny_lm, tmp_path):
    harmless = {"batch_size": 2, "device": "auto", "revision": "main"}
    telling = {
        "model": save_causal_lm(tmp_path / "other", seed=1),
        "trust_remote_code": True,
        "dtype": "bfloat16",
        "chat": True,
        "max_tokens": 5,
        "temperature": 0.5,
        "context": 900,
        "packing": False,
    }
    (listed,) = [each for each in list_components("llm") if each.name == "transformers"]
    assert {option.name for option in listed.options} == harmless.keys() | telling.keys()
    run(icl_spec(tiny_lm))
    for option, value in (harmless | telling).items():
        assert plan(icl_spec(tiny_lm | {option: value})).cells[0].status == (
            "pending" if option in telling else "stored"
        )


def test_a_model_folder_is_relative_to_the_spec(tiny_lm):
    shutil.copytree(tiny_lm["model"], "project/model")
    (cell,) = run(save(icl_spec(tiny_lm | {"model": "model"}), "project/spec.yaml")).cells
    assert (cell.status, cell.provenance["facts"]["llm"]["dtype"]) == ("ok", "float32")


def test_remote_code_does_not_run_by_default(own_lm):
    edit(
        own_lm,
        "config.json",
        model_type="custom",
        auto_map={"AutoConfig": "code.C", "AutoModelForCausalLM": "code.M"},
    )
    save(f"open({str(Path('ran').resolve())!r}, 'w')", "model/code.py")
    assert "trust_remote_code" in run(icl_spec(own_lm)).cells[0].error
    assert not Path("ran").exists()


def test_missing_weights_are_not_filled_at_random(own_lm):
    weights = load_file("model/model.safetensors")
    save_file(
        {name: each.clone() for name, each in weights.items() if "layers.1" not in name},
        "model/model.safetensors",
    )
    assert "lacks weights" in run(icl_spec(own_lm)).cells[0].error


def test_faults_known_before_any_work(own_lm):
    with pytest.raises(UsageError, match="there is no model in"):
        run(icl_spec(own_lm | {"model": "./gone"}))
    with pytest.raises(UsageError, match="neither a folder nor a hub name"):
        run(icl_spec(own_lm | {"model": "not a name"}))
    with pytest.raises(UsageError, match="no device 'cuda:99'"):
        run(icl_spec(own_lm | {"device": "cuda:99"}))
    Path("model/model.safetensors").write_bytes(Path("model/model.safetensors").read_bytes()[:9000])
    with pytest.raises(UsageError, match="is damaged"):
        run(icl_spec(own_lm))


def test_a_model_that_the_hub_lacks(server):
    server.script = lambda call: error(404, "Repository not found")
    done = cli(
        "run",
        save(icl_spec({"use": "transformers", "model": "nobody/nothing"})),
        env={"HF_ENDPOINT": server.url},
    )
    assert done.returncode == 2
    assert "the model 'nobody/nothing' is not a folder here, and the hub does not serve it" in done.stderr


def test_a_model_too_big_is_refused_with_the_profiles_that_fit(tiny_lm, tmp_path, monkeypatch):
    big = save_causal_lm(tmp_path / "big", hidden_size=256)
    memory = psutil.virtual_memory()._replace(total=1_000_000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    profiles = {"small": {"components": {"reader": {"model": tiny_lm["model"]}}}, "other": {"pool": 5}}
    spec = icl_spec("reader") | {
        "components": {"reader": tiny_lm | {"model": big, "device": "cpu"}},
        "profiles": profiles,
    }
    with pytest.raises(UsageError, match=r"big does not fit.*\n.*with `--profile small`\.$"):
        run(spec)
