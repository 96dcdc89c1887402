from math import ceil
from pathlib import PurePath
from typing import ClassVar

from pydantic import Field

from absa_bench import LLM, Engine
from absa_bench_plugins.toolkit.checkpoints import Pretrained
from absa_bench_plugins.toolkit.devices import DType, Placement, place


class LocalLLM(Pretrained, LLM):
    """Any causal language model that transformers loads, run on this machine."""

    harmless: ClassVar = Pretrained.harmless | {"batch_size"}
    needs = "a causal language model"
    scores = True

    dtype: DType = "auto"
    """auto is 16 bits where the hardware is fast at them, and float32 elsewhere."""
    chat: bool = False
    """Send the prompt as one user message through the model's chat template."""
    max_tokens: int = Field(80, ge=1)
    """The most tokens in a reply."""
    temperature: float = Field(0.0, ge=0)
    """0 is greedy. Above it, tokens are sampled from the cell's seed."""
    context: int | None = Field(None, ge=2)
    """The most tokens in a prompt and its reply together; by default, the model's limit."""
    batch_size: int | None = Field(None, ge=1)
    """The most prompts under way at once; by default, as many as is fastest and fits."""
    packing: bool = True
    """Use the fast path where it is exact for the model. If false, always run plain padded batches."""

    @property
    def title(self) -> str:
        return PurePath(self.model).name if self.checkpoint.is_local else self.model

    @property
    def placement(self) -> Placement:
        """A model that is too big for one GPU takes them all, unless one was named."""
        one = place(self.device, self.dtype)
        if self.device in ("auto", "cuda") and (spread := one.with_all_gpus()).more_gpus:
            weights = (self.checkpoint.parameters() or 0) * one.bytes_per_weight
            return spread if weights > one.usable_memory else one
        return one

    def gpus(self) -> int:
        if self.device not in ("auto", "cuda"):
            return super().gpus()
        one = place(self.device, self.dtype)
        return max(1, ceil((self.checkpoint.parameters() or 0) * one.bytes_per_weight / one.usable_memory))

    @property
    def samples(self) -> bool:
        return self.temperature > 0

    def load(self) -> Engine:
        from absa_bench_plugins.llms.local.engine import LocalEngine

        return LocalEngine(self)
