"""Whether the packed path gives a model's own results, and up to which length."""

from math import inf
from typing import Any

import numpy as np
import torch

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
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        limits.append(rope.get("original_max_position_embeddings", 1))
    return min(filter(None, limits), default=inf)


@torch.inference_mode()
def slot_bytes(model: Any) -> int | None:
    """The memory that a token's keys and values take, or None if the packed path cannot serve this model.

    Unless its configuration rules it out, the model is tried: two sequences that share a prefix, one of them
    finished in a second pass, must give the logits that each gives alone.
    """
    layers = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
    if (
        not model.is_backend_compatible()
        or getattr(model, "_is_stateful", False)
        or layers - _ATTENTION_LAYERS
    ):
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
        expected, found = (logits.float().log_softmax(-1) for logits in (alone, together))
        error = (found - expected).square().mean().sqrt() / expected.std()
    except Exception:
        return None
    return slots.bytes_each if error <= _TOLERANCE[model.dtype] else None
