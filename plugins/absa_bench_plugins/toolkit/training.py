"""One training loop: AdamW, linear decay, clipping and mixed precision."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeVar

import torch
from torch import Tensor, nn

from absa_bench import AbsaBenchError, Context
from absa_bench_plugins.toolkit.devices import Placement

T = TypeVar("T")


def train(
    model: nn.Module,
    items: Sequence[T],
    loss_of: Callable[[list[T]], Tensor],
    context: Context,
    placement: Placement,
    *,
    description: str,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    weight_decay: float,
    max_grad_norm: float,
) -> list[float]:
    """Train on `items`, shuffled each epoch with the short last batch kept. Return each epoch's mean loss."""
    batches = []
    for epoch in range(epochs):
        shuffled = context.random("epoch", epoch).sample(items, len(items))
        batches += [(epoch, shuffled[at : at + batch_size]) for at in range(0, len(items), batch_size)]
    # Biases and normalisation weights, the one-dimensional parameters, do not decay.
    groups = [
        {
            "params": [p for p in model.parameters() if (p.ndim > 1) == decays],
            "weight_decay": weight_decay * decays,
        }
        for decays in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, lr=learning_rate, fused=placement.kind != "mps")
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, total_iters=len(batches))
    scaler = torch.amp.GradScaler(placement.kind, enabled=placement.dtype == "float16")
    losses = defaultdict(list)
    devices = [] if placement.kind == "cpu" else [torch.device(placement.device).index or 0]
    model.train()
    with torch.random.fork_rng(devices, device_type=placement.kind):
        torch.manual_seed(context.random("dropout").getrandbits(63))
        for epoch, batch in context.progress(batches, description):
            with torch.autocast(
                placement.kind, getattr(torch, placement.dtype), placement.dtype != "float32"
            ):
                loss = loss_of(batch)
            if not loss.isfinite():
                raise AbsaBenchError(f"{description}: the loss became {loss.item()}; lower the learning rate")
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), max_grad_norm)
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
            optimizer.zero_grad()
            losses[epoch].append(loss.item())
    model.eval()
    return [fmean(values) for values in losses.values()]
