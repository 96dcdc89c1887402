"""The paper's architectures, as tiny random checkpoints in the file layouts of the real ones."""

import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM, LlamaTokenizer

from absa_bench import AbsaBenchError, DoesNotFitError, Request
from absa_bench_plugins.llms.named import Baichuan2, Llama7B, Llama30B
from support import column, icl_spec, run, save
from support.local import PROMPTS
from support.models import save_causal_lm, save_sentencepiece

SHAPE = {
    "vocab_size": 600,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 1024,
    "rms_norm_eps": 1e-6,
    "hidden_act": "silu",
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
PIECES = {
    "model_type": "bpe",
    "vocab_size": 600,
    "byte_fallback": True,
    "split_digits": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
}


def llama():
    torch.manual_seed(0)
    return LlamaForCausalLM(LlamaConfig(**SHAPE, initializer_range=0.3, tie_word_embeddings=False)).eval()


def save_bin_shards(folder, weights):
    files = {name: f"pytorch_model-0000{1 + n % 2}-of-00002.bin" for n, name in enumerate(weights)}
    for file in set(files.values()):
        torch.save({name: weights[name] for name in weights if files[name] == file}, folder / file)
    save({"metadata": {}, "weight_map": files}, folder / "pytorch_model.bin.index.json")


@pytest.fixture
def baichuan(tmp_path):
    """Its folder, the Llama that it should equal, and its tokenizer."""
    folder, model = tmp_path / "baichuan", llama()
    remote = {"auto_map": {"AutoConfig": "remote.Config", "AutoModelForCausalLM": "remote.Model"}}
    save(
        SHAPE
        | remote
        | {"model_type": "baichuan", "architectures": ["BaichuanForCausalLM"], "torch_dtype": "bfloat16"},
        folder / "config.json",
    )
    save(
        {"tokenizer_class": "BaichuanTokenizer", "auto_map": {"AutoTokenizer": ["remote.Tokenizer", None]}},
        folder / "tokenizer_config.json",
    )
    save("raise SystemExit('remote code ran')", folder / "remote.py")
    model.lm_head.weight.data /= model.lm_head.weight.data.norm(dim=1, keepdim=True)
    weights = dict(model.state_dict())
    weights["lm_head.weight"] = weights["lm_head.weight"] * (0.1 + 5 * torch.rand(600, 1))
    for layer in (f"model.layers.{n}.self_attn" for n in range(2)):
        weights[f"{layer}.W_pack.weight"] = torch.cat(
            [weights.pop(f"{layer}.{part}_proj.weight") for part in "qkv"]
        )
    save_bin_shards(folder, weights)
    return folder, model, save_sentencepiece(folder / "tokenizer.model", **PIECES, add_dummy_prefix=False)


def test_baichuans_logits_equal_the_unpacked_models_and_its_tokens_sentencepieces(baichuan):
    folder, model, pieces = baichuan
    engine = Baichuan2(model=str(folder), dtype="float32").load()
    for prompt in [*PROMPTS, " two  spaces, 2024 and 汤"]:
        ((ids, _),) = engine.vocabulary.encode([prompt], [""])
        assert ids.tolist() == pieces.encode(prompt)
        row = torch.tensor([ids.tolist()])
        torch.testing.assert_close(engine.model(row).logits, model(row).logits)
    ((_, reply),) = engine.generate([Request("the room was", target=" clean")])
    whole = torch.tensor(pieces.encode("the room was clean"))
    each_token = model(whole[None]).logits[0, :-1].log_softmax(-1).gather(1, whole[1:, None])
    assert reply.logprob == pytest.approx(each_token[-reply.completion_tokens :].sum().item(), abs=1e-4)


@pytest.mark.parametrize(
    "change", [{"architectures": ["BaiChuanForCausalLM"]}, {"max_position_embeddings": None}]
)
def test_other_baichuans_are_refused(baichuan, change):
    config = json.loads((baichuan[0] / "config.json").read_text()) | change
    save({name: value for name, value in config.items() if value is not None}, baichuan[0] / "config.json")
    with pytest.raises(AbsaBenchError, match="only Baichuan2-7B is a Llama"):
        Baichuan2(model=str(baichuan[0])).load()


def llama_folder(folder):
    llama().half().save_pretrained(folder, max_shard_size="50KB")
    save_sentencepiece(folder / "tokenizer.model", **PIECES)
    LlamaTokenizer.from_pretrained(folder, add_bos_token=True).save_pretrained(folder)


def gpt_j_folder(folder):
    """More output rows than tokens, and one .bin file that also holds old attention buffers."""
    save_causal_lm(folder, "gptj", rotary_dim=4, vocab_size=640)
    weights = AutoModelForCausalLM.from_pretrained(folder).state_dict()
    torch.save(
        weights | {"transformer.h.0.attn.masked_bias": torch.tensor(-1e9)}, folder / "pytorch_model.bin"
    )
    (folder / "model.safetensors").unlink()


@pytest.mark.parametrize("name", ["llama-7b", "llama-13b", "llama-30b", "gpt-j-6b", "baichuan2-7b"])
def test_each_runs_from_its_files_to_a_score_and_both_paths_agree(request, name):
    folder = request.getfixturevalue("baichuan")[0] if name == "baichuan2-7b" else Path("model").absolute()
    if not folder.exists():
        (gpt_j_folder if name == "gpt-j-6b" else llama_folder)(folder)
    llm = {
        "use": name,
        "model": str(folder),
        "dtype": "float32",
        "max_tokens": 8,
        "packing": {"sweep": [True, False]},
    }
    results = run(icl_spec(llm))
    assert [cell.provenance.get("engines") for cell in results.cells] == [{"packed": 6}, {"padded": 6}]
    assert column(results, "output", 0) == column(results, "output", 1)
    assert len(set(column(results, "output"))) > 1


def test_a_model_too_big_for_one_gpu_takes_them_all(monkeypatch):
    """With made-up GPUs: only the placement is tested."""
    gpus = {f"cuda:{n}": {"dtype": "bfloat16", "memory": 40 * 10**9} for n in range(2)}
    monkeypatch.setattr("absa_bench_plugins.toolkit.devices._devices", lambda: gpus)
    monkeypatch.setattr(Llama30B, "needs", None)  # Its shape is on the hub.
    assert [llm.gpus() for llm in (Llama7B(device="cpu"), Llama7B(), Llama30B())] == [0, 1, 2]
    assert Llama7B().placement.loading_options() == {"dtype": "bfloat16", "device_map": "cuda:0"}
    spread = Llama30B().placement.loading_options()
    assert (spread["device_map"], list(spread["max_memory"])) == ("balanced", [0, 1])
    Llama30B().check(None)
    with pytest.raises(DoesNotFitError, match="cuda:1 has 36 GB"):
        Llama30B(device="cuda:1").check(None)
    with pytest.raises(DoesNotFitError, match=r"130 GB in float32, and cuda:0 \+ cuda:1 has 72 GB"):
        Llama30B(dtype="float32").check(None)
