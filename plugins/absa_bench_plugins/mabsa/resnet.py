from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from absa_bench import ImageEncoder, Picture
from absa_bench_plugins.toolkit.checkpoints import ModelName, Pretrained

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SIDE, _AT_ONCE = 224, 16
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ResNet(Pretrained, ImageEncoder):
    """The last map of a frozen ImageNet ResNet on a picture of 224 by 224, as 49 vectors, row by row."""

    libraries = (*Pretrained.libraries, "pillow")

    model: ModelName = "microsoft/resnet-152"

    def encode(self, pictures: Sequence[Picture]) -> Iterator[NDArray[Any]]:
        import numpy as np
        import torch
        from transformers import ResNetModel

        from absa_bench_plugins.toolkit.loading import load_model
        from absa_bench_plugins.toolkit.pictures import pixels

        model = load_model(ResNetModel, self, **self.placement.loading_options())
        for at in range(0, len(pictures), _AT_ONCE):
            squares = np.array([pixels(each).resize((_SIDE, _SIDE)) for each in pictures[at : at + _AT_ONCE]])
            inputs = torch.tensor(
                (squares / 255 - _MEAN) / _DEVIATION, dtype=model.dtype, device=model.device
            )
            with torch.inference_mode():
                maps = model(inputs.permute(0, 3, 1, 2)).last_hidden_state
            yield from maps.flatten(2).mT.half().cpu().numpy()
