"""Image files: which ones a folder holds, whether they can be read, and their pixels."""

import base64
import hashlib
import io
import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageOps

from absa_bench import Picture, Split, UsageError, remember

MAX_PIXELS = 100_000_000
MAX_BYTES = 100_000_000

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_BLANK_SIZE, _SENT_SIZE = 224, 1024


def with_pictures(split: Split, folder: Path | None) -> Split:
    """An example that has no readable image gets a blank one, and a note says which. No folder blanks all."""
    names = [example.image for example in split.examples if example.image]
    found = pictures_in(folder, names) if folder else {}
    examples = tuple(replace(each, picture=found.get(each.image or "", Picture())) for each in split.examples)
    notes = [] if folder else ["run without pixels: every image is blank"]
    if folder and (unreadable := set(names) - found.keys()):
        notes.append(blank_note(unreadable))
    if folder and (unnamed := len(examples) - len(names)):
        notes.append(f"{unnamed} examples name no image, and have a blank one")
    return replace(split, examples=examples, notes=(*split.notes, *notes))


def blank_note(names: Collection[str]) -> str:
    return f"{len(names)} missing or unreadable images are blank: {', '.join(sorted(names))}"


def pictures_in(folder: Path, names: Iterable[str], option: str = "images") -> dict[str, Picture]:
    """Those that can be read. The files are read again only after one has been touched."""
    paths = {name: _inside(folder, name, option) for name in names}
    files = {name: path for name, path in paths.items() if path.is_file()}
    if paths and not files:
        raise UsageError(
            f"{folder} holds none of the images, such as {min(paths)[:80]}; name their folder in `{option}`"
        )
    stats = {name: path.stat() for name, path in files.items()}
    about = [
        folder,
        {name: (each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in stats.items()},
    ]
    hashes = remember(about, lambda: {name: _hash_if_readable(path) for name, path in files.items()})
    return {name: Picture(sha256=sha256, path=files[name]) for name, sha256 in hashes.items() if sha256}


def pixels(picture: Picture) -> Image.Image:
    """RGB, upright, on white where it is transparent, and the first frame if it moves."""
    if picture.path is None:
        return Image.new("RGB", (_BLANK_SIZE, _BLANK_SIZE), "white")
    with warnings.catch_warnings(action="ignore"), Image.open(picture.path, formats=_FORMATS) as file:
        if file.width * file.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image = ImageOps.exif_transpose(file)
        if image.mode.startswith("I;16"):  # Converting would clip it rather than scale it.
            image = image.convert("I").point(lambda value: value / 257)
        image = image.convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def data_url(picture: Picture) -> str:
    """A JPEG for an API. It holds the pixels alone, and none of the file's metadata, such as a location."""
    image = pixels(picture)
    image.thumbnail((_SENT_SIZE, _SENT_SIZE))
    image.save(content := io.BytesIO(), "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"


def _inside(folder: Path, name: str, option: str) -> Path:
    """A link in the folder may lead anywhere, as the folder's owner made it; a name in the data may not."""
    path = Path(name.replace("\\", "/"))
    if ".." in path.parts or not (folder / path).is_relative_to(folder):
        raise UsageError(
            f"the image '{name}' is outside {folder}; name a folder that holds them all in `{option}`"
        )
    return folder / path


def _hash_if_readable(path: Path) -> str | None:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Image.DecompressionBombError
        pixels(Picture(path=path))
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except Image.DecompressionBombError:
        limits = f"{MAX_PIXELS // 10**6} megapixels or {MAX_BYTES // 10**6} MB"
        raise UsageError(f"{path} is over the limit of {limits} for an image; shrink it") from None
    except OSError, ValueError, SyntaxError:
        return None
