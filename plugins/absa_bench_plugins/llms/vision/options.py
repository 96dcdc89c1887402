from pathlib import PurePath
from typing import ClassVar

from pydantic import PositiveInt

from absa_bench import LLM, Engine
from absa_bench_plugins.toolkit.checkpoints import ModelName, Pretrained
from absa_bench_plugins.toolkit.devices import DType, Placement, place


class VisionLLM(Pretrained, LLM):
    """A vision-language chat model that transformers loads, run greedily on this machine."""

    harmless: ClassVar = Pretrained.harmless | {"batch_size"}

    model: ModelName = "HuggingFaceTB/SmolVLM-256M-Instruct"
    dtype: DType = "auto"
    """auto is 16 bits where the hardware is fast at them, and float32 elsewhere."""
    max_tokens: PositiveInt = 96
    """The most tokens in a reply."""
    tiles: bool = False
    """Let a model that can cut an image into tiles do so, for more detail at many times the cost."""
    batch_size: PositiveInt = 8
    """Prompts under way at once."""

    @property
    def title(self) -> str:
        return PurePath(self.model).name if self.checkpoint.is_local else self.model

    @property
    def placement(self) -> Placement:
        return place(self.device, self.dtype)

    @property
    def samples(self) -> bool:
        return False

    @property
    def takes_pictures(self) -> bool:
        return True

    def load(self) -> Engine:
        from absa_bench_plugins.llms.vision.engine import VisionEngine

        return VisionEngine(self)
