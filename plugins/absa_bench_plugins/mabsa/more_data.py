"""Files that only some methods need: pre-training data and a sentiment lexicon."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from absa_bench import DataFile, Picture, Query, UsageError, read_rows
from absa_bench_plugins.toolkit.pictures import blank_note, pictures_in

_LEXICON_LINE = re.compile(r'([^\t"]*[^\s",;])[ \t]+([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)')


class Relation(BaseModel):
    words: list[str] = Field(min_length=1)
    image_id: str
    ifpairs: Annotated[list[Literal[0, 1]], Field(min_length=2, max_length=2)]
    """Whether the text is shown in the image, and whether the image adds to its meaning."""


class Annotations(BaseModel):
    """A post to pre-train VLP-MABSA on."""

    text: str = Field(min_length=1)
    image: str
    aspects: list[str] | None = None
    sentiment: Literal["positive", "neutral", "negative"] | None = None


def read_relations(file: Path, folder: Path | None) -> list[tuple[Query, Relation]]:
    try:
        rows = TypeAdapter(Annotated[list[Relation], Field(min_length=1)]).validate_json(
            DataFile(file).text()
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(
            f"{file}: {'.'.join(map(str, fault['loc']))} {fault['msg']}."
            " It should be a JSON list of records with words, image_id and ifpairs"
        ) from None
    return _paired(
        rows, [(" ".join(row.words), row.image_id) for row in rows], folder or file.parent, "relation_images"
    )


def read_pretraining(file: Path, folder: Path | None) -> list[tuple[Query, Annotations]]:
    rows = read_rows(file, Annotations)
    return _paired(rows, [(row.text, row.image) for row in rows], folder or file.parent, "pretraining_images")


def fingerprint(posts: Sequence[tuple[Query, BaseModel]]) -> dict[str, str | int]:
    contents = [(query.picture and query.picture.sha256, row.model_dump()) for query, row in posts]
    return {
        "posts": len(posts),
        "sha256": hashlib.sha256(json.dumps(contents).encode()).hexdigest(),
    }


def read_lexicon(file: Path | None) -> Callable[[str], float]:
    """A word's score, which is 0 if it has none. Case matters, as in AoM."""
    if file is None:
        from textblob.en import sentiment

        return lambda word: float(sentiment([word])[0])
    scores = {}
    for number, line in enumerate(DataFile(file).text().splitlines(), start=1):
        if entry := _LEXICON_LINE.fullmatch(line.strip()):
            scores[entry[1]] = float(entry[2])
        if line.strip() and not (entry and -1 <= scores[entry[1]] <= 1):
            raise UsageError(f"{file}:{number}: a line should be a word, a tab and a number from -1 to 1")
    if not scores:
        raise UsageError(f"{file} holds no words")
    return lambda word: scores.get(word, 0.0)


def blank_images(posts: Sequence[tuple[Query, BaseModel]], stage: str) -> list[str]:
    names = {query.id for query, _ in posts if not (query.picture and query.picture.sha256)}
    return [f"in {stage}, {blank_note(names)}"] if names else []


def _paired[T](
    rows: Sequence[T], posts: list[tuple[str, str]], folder: Path, option: str
) -> list[tuple[Query, T]]:
    if empty := [image for text, image in posts if not text.strip()]:
        raise UsageError(f"the post with the image {empty[0]} has no text")
    pictures = pictures_in(folder, [image for _, image in posts], option)
    return [
        (Query(image, text, image, pictures.get(image, Picture())), row)
        for (text, image), row in zip(posts, rows, strict=True)
    ]
