"""JSON: the common form, and the two that count words."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from absa_bench import IMPLICIT, DataFile, Label, Reader, Record, json_lines
from absa_bench_plugins.readers.shared import Words

_WORD_FORMS = {"memd": re.compile(r'"quadruples"\s*:'), "aom": re.compile(r'"(?:words|token)"\s*:\s*\[')}


class LabelRow(BaseModel, coerce_numbers_to_str=True):
    aspect: str | None = Field(validation_alias=AliasChoices("aspect", "term", "target"))
    polarity: str | None = Field(None, validation_alias=AliasChoices("polarity", "sentiment"))
    start: int | None = Field(None, validation_alias=AliasChoices("start", "from"))
    end: int | None = Field(None, validation_alias=AliasChoices("end", "to"))
    opinion: str | None = None
    category: str | None = None

    @property
    def label(self) -> Label:
        aspect = IMPLICIT if self.aspect is None else self.aspect
        return Label(aspect, self.polarity or "", self.start, self.end, self.opinion, self.category)


class _Row(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    text: str | None = None
    labels: list[LabelRow]
    image: str | None = None
    gold: object = None
    flags: object = None


class JsonLines(Reader):
    """The common form: objects with `text` and `labels`, one on each line or all in a list."""

    def recognises(self, file: DataFile) -> bool:
        looks_like_json = re.match(r'(\[\s*)?\{\s*["}]', file.head) or (
            file.head[:1] in "[{" and ".json" in file.path.suffix
        )
        return bool(looks_like_json and file.head) and _word_form(file) is None

    def read(self, file: DataFile) -> Iterator[Record]:
        for place, row in _objects(file, _Row):
            from_a_run = isinstance(row.gold, list) and isinstance(row.flags, list)
            yield Record(
                place, row.text, [each.label for each in row.labels], row.id, row.image, (), from_a_run
            )


class _Span(BaseModel):
    first: int = Field(alias="from")
    stop: int = Field(alias="to")


class _Quadruple(BaseModel):
    aspect: _Span
    opinion: _Span
    category: str
    sentiment: str


class _Review(BaseModel):
    raw_words: str
    quadruples: list[_Quadruple]


class Memd(Reader):
    """MEMD-ABSA's JSON: `raw_words` and `quadruples`."""

    def recognises(self, file: DataFile) -> bool:
        return _word_form(file) == "memd"

    def read(self, file: DataFile) -> Iterator[Record]:
        for place, review in _objects(file, _Review):
            words = Words(review.raw_words)
            with file.at(place):
                labels = [
                    words.label(
                        each.aspect.first,
                        each.aspect.stop,
                        each.sentiment,
                        opinion=words.term(each.opinion.first, each.opinion.stop),
                        category=each.category,
                    )
                    for each in review.quadruples
                ]
            yield Record(place, words.text, labels)


class _Aspect(_Span):
    polarity: str


class _Post(BaseModel):
    words: list[str] = Field(validation_alias=AliasChoices("words", "token"))
    aspects: list[_Aspect]
    image_id: str | None = None


class Aom(Reader):
    """The JSON of AoM, VLP-MABSA and BARTABSA: `words`, and `aspects` with `from`, `to` and `polarity`."""

    def recognises(self, file: DataFile) -> bool:
        return _word_form(file) == "aom"

    def read(self, file: DataFile) -> Iterator[Record]:
        for place, post in _objects(file, _Post):
            words = Words.joined(post.words)
            with file.at(place):
                labels = [words.label(each.first, each.stop, each.polarity) for each in post.aspects]
            yield Record(place, words.text, labels, image=post.image_id)


def _word_form(file: DataFile) -> str | None:
    if not file.head.startswith(("[", "{")) or re.search(r'"labels"\s*:', file.head):
        return None
    return next((name for name, key in _WORD_FORMS.items() if key.search(file.head)), None)


def _objects[M: BaseModel](file: DataFile, row_type: type[M]) -> Iterator[tuple[int | str, M]]:
    if not file.head.startswith("["):
        yield from json_lines(file, row_type)
        return
    with file.at("its list"):
        items = TypeAdapter(list[Any]).validate_json(file.text())
    for number, item in enumerate(items, start=1):
        with file.at(place := f"item {number}"):
            row = row_type.model_validate(item)
        yield place, row
