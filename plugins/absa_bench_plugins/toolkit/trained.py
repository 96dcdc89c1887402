"""The options of everything that the training loop trains."""

from collections.abc import Sized
from typing import Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from absa_bench import Task, UsageError
from absa_bench_plugins.toolkit.checkpoints import Pretrained, Shape
from absa_bench_plugins.toolkit.devices import DType, Placement, place

Share = Annotated[float, Field(ge=0, lt=1)]

BERT_FAMILY = {"bert", "roberta", "xlm-roberta"}
"""They share one layout, in which only attention and positions look across tokens."""


class Trained(Pretrained):
    """A pretrained model that is trained further. A method gives these options its own defaults."""

    needs: ClassVar[Shape | None] = "an encoder"

    batch_size: PositiveInt = 32
    """Examples in a step."""
    learning_rate: PositiveFloat = 3e-5
    """AdamW's peak rate, which then falls linearly to zero."""
    warmup: Share = 0.0
    """The share of the steps over which the rate rises to its peak."""
    weight_decay: NonNegativeFloat = 0.0
    """Not applied to biases and normalisation weights."""
    max_grad_norm: PositiveFloat | None = 1.0
    """Gradients are clipped to this norm."""
    max_grad_value: PositiveFloat | None = None
    """Each gradient is clipped to this size."""
    max_length: Annotated[int, Field(ge=8)] = 128
    """The most tokens that the model reads at once."""
    dtype: DType = "auto"
    """Of the arithmetic in training; auto is 16 bits where that is fast. All else is float32."""

    @property
    def placement(self) -> Placement:
        return place(self.device, self.dtype)

    @property
    def bytes_per_parameter(self) -> int:
        return 16  # The weight, its gradient and AdamW's two moments.

    @property
    def longest_row(self) -> int:
        return self.max_length

    def check(self, task: Task) -> None:
        super().check(task)
        settings = self.checkpoint.settings()
        positions = settings.get("max_position_embeddings") or settings.get("n_positions")
        if not positions or settings.get("is_encoder_decoder"):
            return
        reserved = 2 * (positions % 64 == 2)  # RoBERTa and its kin count from 2.
        if (excess := self.longest_row + reserved - positions) > 0:
            raise UsageError(
                f"{self.model} reads at most {self.max_length - excess} tokens; lower max_length"
            )

    def steps_in(self, epochs: int, items: Sized) -> int:
        """An epoch's short last batch counts."""
        return epochs * -(-len(items) // self.batch_size)


class Adaptable(Trained):
    """An encoder that is trained whole, or through adapters."""

    adapted_layers: PositiveInt | None = None
    """Freeze the model, train low-rank adapters in this many top layers, and predict in `dtype` too."""

    @property
    def bytes_per_parameter(self) -> int:
        return 4 if self.adapted_layers else super().bytes_per_parameter

    def check(self, task: Task) -> None:
        super().check(task)
        if self.adapted_layers and self.checkpoint.settings().get("model_type") not in BERT_FAMILY:
            raise UsageError(f"adapted_layers needs a BERT, RoBERTa or XLM-RoBERTa, and {self.model} is none")
