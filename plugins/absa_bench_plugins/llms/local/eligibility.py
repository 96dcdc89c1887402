"""Which ways of batching give a model's own results."""

from math import inf
from typing import Any

import numpy as np
import torch
from torch import Tensor

from absa_bench_plugins.llms.local.attention import Slots
from absa_bench_plugins.llms.local.forward import Feed, forward, packed_attention

_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.03, torch.bfloat16: 0.1}


def exact_length(model: Any) -> float:
    """The longest sequence in which every token attends to all before it, with fixed position encodings."""
    config = model.config.get_text_config()
    limits = [
        getattr(config, name, None) for name in ("sliding_window", "attention_chunk_size", "window_size")
    ]
    return min(filter(None, [*limits, _rescaled_past(config)]), default=inf)


def ignores_padding(model: Any) -> bool:
    """Some models read padding as text, or count it among the positions."""
    ids = torch.tensor([[5] * 5 + [11, 23, 37]], device=model.device)
    settings = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
    alone, padded = (
        model.generate(each, attention_mask=(each != 5).long(), **settings) for each in (ids[:, 5:], ids)
    )
    return _agree(padded.logits[0], alone.logits[0], model) and not _rescaled_past(
        model.config.get_text_config()
    )


@torch.inference_mode()
def trial_slots(model: Any) -> Slots | None:
    """A few slots of this model's shape, or None if the packed path cannot serve this model.

    Unless its configuration rules it out, the model is tried: two sequences that share a prefix, one of them
    finished in a second pass, must give the logits that each gives alone.
    """
    config = model.config.get_text_config()
    other_layers = set(getattr(config, "layer_types", None) or ()) - _ATTENTION_LAYERS
    # Llama 4's tuning goes by a token's place in the row, and starts too late for the trial to see.
    unsuited = getattr(model, "_is_stateful", False) or getattr(config, "attn_temperature_tuning", False)
    if other_layers or unsuited or not model.is_backend_compatible():
        return None
    first, second = ids = np.array([[11, 23, 37, 41, 53, 67], [11, 23, 71, 83, 97, 13]], np.int32)
    slots, branch = Slots(10), np.array([0, 1, 6, 7, 8, 9])
    passes = [
        [Feed(first, np.arange(6), 6, 3), Feed(second[:4], branch[:4], 2, 1)],
        [Feed(second, branch, 2, 2)],
    ]
    try:
        alone = model(input_ids=torch.tensor(ids, device=model.device).long()).logits[:, 3:].flatten(0, 1)
        with packed_attention(model):
            together = torch.cat([forward(model, slots, feeds) for feeds in passes])
        return slots if _agree(together, alone, model) else None
    except Exception:
        return None


def _rescaled_past(config: Any) -> int | None:
    """LongRoPE changes every position's encoding once any in the batch is past this."""
    rope = getattr(config, "rope_parameters", None) or {}
    return rope.get("original_max_position_embeddings", 1) if rope.get("rope_type") == "longrope" else None


def _agree(found: Tensor, expected: Tensor, model: Any) -> bool:
    found, expected = (logits.float().log_softmax(-1) for logits in (found, expected))
    return bool((found - expected).square().mean().sqrt() <= _TOLERANCE[model.dtype] * expected.std())
