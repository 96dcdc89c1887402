"""Baichuan2-7B is a Llama in another layout, so it loads without the code that comes with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers import LlamaConfig, LlamaForCausalLM, LlamaTokenizer

from absa_bench import AbsaBenchError
from absa_bench_plugins.toolkit.checkpoints import Pretrained
from absa_bench_plugins.toolkit.loading import load_model, loading

_SHARED_SETTINGS = (
    *("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"),
    *(
        "max_position_embeddings",
        "hidden_act",
        "rms_norm_eps",
        "bos_token_id",
        "eos_token_id",
        "pad_token_id",
    ),
)


def is_baichuan(component: Pretrained) -> bool:
    return component.checkpoint.settings().get("model_type") == "baichuan" and not component.trust_remote_code


def load_baichuan_tokenizer(component: Pretrained) -> Any:
    """SentencePiece as Baichuan calls it: no start token, and no space before the text."""
    _llama_config(component)
    with loading(component):
        folder = component.checkpoint.download("tokenizer.model")
        vocabulary = LlamaTokenizer.convert_to_native_format(vocab_file=str(folder / "tokenizer.model"))
        return LlamaTokenizer(**vocabulary | {"add_prefix_space": False, "add_bos_token": False})


def load_baichuan(component: Pretrained, **options: Any) -> Any:
    config = _llama_config(component)
    with loading(component):
        folder = component.checkpoint.download("pytorch_model*.bin", "*.safetensors")
    return load_model(LlamaForCausalLM, component, weights=dict(_as_llama(folder)), config=config, **options)


def _llama_config(component: Pretrained) -> LlamaConfig:
    settings = component.checkpoint.settings()
    # The 13B models have ALiBi and so no table of positions; Baichuan 1's 7B is spelt BaiChuan.
    unlike = "max_position_embeddings" not in settings or settings.get("hidden_size") == 5120
    if unlike or settings.get("architectures") != ["BaichuanForCausalLM"]:
        raise AbsaBenchError(
            "of the Baichuan models only Baichuan2-7B is a Llama: the 13B ones use ALiBi, and Baichuan 1 has"
            " another output layer"
        )
    return LlamaConfig(**{name: settings[name] for name in _SHARED_SETTINGS}, tie_word_embeddings=False)


def _as_llama(folder: Path) -> Iterator[tuple[str, Tensor]]:
    shards = [load_file(file) for file in sorted(folder.glob("*.safetensors"))] or [
        torch.load(file, "cpu", weights_only=True, mmap=True)
        for file in sorted(folder.glob("pytorch_model*.bin"))
    ]
    for name, tensor in (item for shard in shards for item in shard.items()):
        if "W_pack" in name:
            for part, rows in zip(("q_proj", "k_proj", "v_proj"), tensor.chunk(3), strict=True):
                yield name.replace("W_pack", part), rows
        elif name == "lm_head.weight":  # Baichuan 2 normalises these rows each time it runs.
            yield name, torch.nn.functional.normalize(tensor.float())
        else:
            yield name, tensor
