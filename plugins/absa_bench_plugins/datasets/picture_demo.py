"""Generated posts whose polarity only the picture tells."""

import io
from pathlib import Path
from random import Random

from absa_bench import POLARITIES, Example, Label, Match, Split, cache_folder
from absa_bench_plugins.datasets.base import Reviews

_NAMES = ("Maple Street", "the harbour", "Nova", "our hotel")
_POSTS = ("{} this morning", "Just got to {}", "A look at {} today", "So this is {} now")
_COLOURS = {"positive": "green", "neutral": "blue", "negative": "red"}
_SIZES = {"train": 48, "dev": 12, "test": 24}


class PictureDemo(Reviews):
    """Generated posts about places. A green disc in the picture is positive, blue neutral, red negative."""

    note: str | None = "generated posts and pictures"
    match: Match = Match(by="position")

    def labelled(self) -> dict[str, Split]:
        return {name: Split(tuple(_post(name, n) for n in range(size))) for name, size in _SIZES.items()}

    def image_folder(self) -> Path:
        folder = cache_folder() / "fetched" / "picture-demo"
        folder.mkdir(parents=True, exist_ok=True)
        for split in self.labelled().values():
            for example in split.examples:
                file, content = folder / str(example.image), _picture(example)
                if not file.exists() or file.read_bytes() != content:
                    file.write_bytes(content)
        return folder


def _post(split: str, number: int) -> Example:
    """Each text comes once with each polarity, so that text alone can do no better than chance."""
    text = number // 3
    name, form = _NAMES[text % len(_NAMES)], _POSTS[(text + text // len(_NAMES)) % len(_POSTS)]
    start = form.index("{")
    label = Label(name, POLARITIES[number % 3], start, start + len(name))
    return Example(f"{split}-{number}", form.format(name), (label,), f"{split}-{number}.jpg")


def _picture(example: Example) -> bytes:
    from PIL import Image, ImageDraw

    random = Random(example.id)
    image = Image.new("RGB", (224, 224), "white")
    centre = random.randint(104, 120), random.randint(104, 120)
    ImageDraw.Draw(image).circle(centre, random.randint(90, 104), _COLOURS[example.labels[0].polarity])
    image.save(content := io.BytesIO(), "JPEG")
    return content.getvalue()
