"""One training loop: AdamW, warm-up and linear decay, clipping, mixed precision, selection and resuming."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from absa_bench import AbsaBenchError, Context
from absa_bench_plugins.toolkit.devices import Placement
from absa_bench_plugins.toolkit.dropout import CheapDropout
from absa_bench_plugins.toolkit.trained import Trained
from absa_bench_plugins.toolkit.weights import set_weights, weights_of, write_tensors

_SECONDS_BETWEEN_SAVES = 180
_REPORTED_LOSSES = 10


def train[T](
    model: nn.Module,
    items: Sequence[T],
    loss_of: Callable[[list[T], Random], Tensor],
    options: Trained,
    context: Context,
    *,
    steps: int,
    stage: str = "training",
    dev_score: Callable[[], float] | None = None,
    dev_every: int = 1,
    own_rates: Mapping[nn.Module, float] | None = None,
) -> dict[str, Any]:
    """Train on batches of `items`, shuffled each epoch, and return what to record about it.

    With `dev_score`, the model is left with the weights that scored best; otherwise with the last. A step's
    randomness comes from its number alone, so a resumed training ends where an unbroken one would.
    `own_rates` gives parts of the model another learning rate than the options'.
    """
    placement, description = options.placement, f"{stage} {options.label}"
    state = _State(model, options, own_rates or {}, context.resume_folder / f"{stage}.safetensors")
    batches = islice(_batches(items, options.batch_size, context), len(state.losses), None)
    for step in context.progress(range(len(state.losses), steps), description):
        model.train()
        with seeded(context, placement, stage, step):
            with mixed_precision(placement), CheapDropout():
                loss = loss_of(next(batches), context.random(stage, step))
            if not loss.isfinite():
                raise AbsaBenchError(f"{description}: the loss became {loss.item()}; lower the learning rate")
            state.update(loss, _schedule(step, steps, options.warmup))
        model.eval()
        if dev_score and ((step + 1) % dev_every == 0 or step + 1 == steps):
            state.consider(dev_score())
        state.save_if_due()
    return state.finish()


def mixed_precision(placement: Placement) -> torch.autocast:
    return torch.autocast(placement.kind, getattr(torch, placement.dtype), placement.dtype != "float32")


@contextmanager
def seeded(context: Context, placement: Placement, *about: object) -> Iterator[None]:
    """Make torch's own randomness, in dropout and in new weights, follow from the context's seed."""
    devices = [] if placement.kind == "cpu" else [torch.device(placement.device).index or 0]
    with torch.random.fork_rng(devices, device_type=placement.kind):
        torch.manual_seed(context.random("torch", *about).getrandbits(63))
        yield


def _batches[T](items: Sequence[T], size: int, context: Context) -> Iterator[list[T]]:
    if not items:
        raise AbsaBenchError("there is nothing to train on")
    for epoch in count():
        shuffled = context.random("epoch", epoch).sample(items, len(items))
        yield from (shuffled[at : at + size] for at in range(0, len(items), size))


def _schedule(step: int, steps: int, warmup: float) -> float:
    rising = int(warmup * steps)
    return min((step + 1) / (rising + 1), (steps - step) / (steps - rising))


class _State:
    """All that changes in training. It starts from `file`, if an earlier attempt left one."""

    def __init__(
        self, model: nn.Module, options: Trained, own_rates: Mapping[nn.Module, float], file: Path
    ) -> None:
        self._model, self._options, self._file = model.eval(), options, file
        rates = {each: rate for part, rate in own_rates.items() for each in part.parameters()}
        alike = defaultdict(list)
        for each in model.parameters():
            # Biases and normalisation weights, the one-dimensional parameters, do not decay.
            alike[rates.get(each, options.learning_rate), options.weight_decay * (each.ndim > 1)].append(each)
        groups = [
            {"params": own, "peak": rate, "weight_decay": decay} for (rate, decay), own in alike.items()
        ]
        self._optimizer = torch.optim.AdamW(groups, fused=options.placement.kind != "mps")
        self._scaler = torch.amp.GradScaler(
            options.placement.kind, enabled=options.placement.dtype == "float16"
        )
        self.losses: list[float] = []
        self._scores: dict[str, float] = {}
        self._best: dict[str, Tensor] = {}
        self._saved = time.monotonic()
        if file.exists():
            self._restore()

    def update(self, loss: Tensor, share_of_peak: float) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = share_of_peak * group["peak"]
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        if self._options.max_grad_norm:
            nn.utils.clip_grad_norm_(self._model.parameters(), self._options.max_grad_norm)
        if self._options.max_grad_value:
            nn.utils.clip_grad_value_(self._model.parameters(), self._options.max_grad_value)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        self.losses.append(loss.item())

    def consider(self, score: float) -> None:
        """Of equal scores the later wins, as it has learnt more."""
        if all(score >= earlier for earlier in self._scores.values()):
            self._best = {name: each.to("cpu", copy=True) for name, each in weights_of(self._model).items()}
        self._scores[str(len(self.losses))] = score

    def finish(self) -> dict[str, Any]:
        size = -(-len(self.losses) // _REPORTED_LOSSES)
        means = [fmean(self.losses[at : at + size]) for at in range(0, len(self.losses), size)]
        record: dict[str, Any] = {"steps": len(self.losses), "losses": [round(mean, 4) for mean in means]}
        if self._best:
            set_weights(self._model, self._best)
            record["chosen_step"] = int(max(reversed(self._scores), key=self._scores.__getitem__))
            record["dev_by_step"] = {step: round(score, 2) for step, score in self._scores.items()}
        return record

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved < _SECONDS_BETWEEN_SAVES:
            return
        groups = {
            "model": weights_of(self._model),
            "best": self._best,
            **self._optimizer.state_dict()["state"],
        }
        tensors = {f"{group}/{name}": each for group, own in groups.items() for name, each in own.items()}
        progress = json.dumps([self.losses, self._scores, self._scaler.state_dict()])
        write_tensors(self._file, tensors, {"progress": progress})
        self._saved = time.monotonic()

    def _restore(self) -> None:
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(self._file, "pt") as saved:
            self.losses, self._scores, scale = json.loads(saved.metadata()["progress"])
            for key in saved.keys():  # noqa: SIM118
                group, _, name = key.partition("/")
                groups[group][name] = saved.get_tensor(key).clone()
        set_weights(self._model, groups.pop("model"))
        self._best = groups.pop("best", {})
        moments = {int(index): own for index, own in groups.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        self._scaler.load_state_dict(scale)
