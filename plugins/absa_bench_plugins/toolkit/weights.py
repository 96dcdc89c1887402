"""A model's weights as safetensors."""

import os
from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import load_file, save
from torch import Tensor, nn

_FILE = "weights.safetensors"


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """Its own tensors, not copies. Tied ones appear once, and frozen ones not at all."""
    named = {
        tensor.data_ptr(): (name, tensor.detach())
        for name, tensor in model.state_dict(keep_vars=True).items()
        if tensor.requires_grad or not isinstance(tensor, nn.Parameter)
    }
    return dict(named.values())


def set_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    for name, tensor in weights_of(model).items():
        tensor.copy_(weights[name])


def save_weights(model: nn.Module, folder: Path) -> None:
    write_tensors(folder / _FILE, weights_of(model))


def restore_weights[M: nn.Module](model: M, folder: Path) -> M:
    set_weights(model, load_file(folder / _FILE))
    return model


def write_tensors(file: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    """Replace the file whole. Python writes it, so that a full disk is an OSError."""
    draft = file.with_suffix(".draft")
    try:
        with draft.open("wb") as stream:
            stream.write(save({name: each.cpu().contiguous() for name, each in tensors.items()}, metadata))
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
