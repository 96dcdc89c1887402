"""From what any reader found to checked examples. All formats share these rules."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from absa_bench.datafiles.file import DataFile
from absa_bench.errors import UsageError, unknown
from absa_bench.examples import IMPLICIT, POLARITIES, Example, Label, Split

MAX_EXAMPLES = 2_000_000
MAX_TEXT_CHARACTERS = 100_000
MAX_LABELS = 1_000

_SPELLINGS = {spelling: name for name in POLARITIES for spelling in (name, name[:3])}
_SIGNS = {"1": "positive", "+1": "positive", "0": "neutral", "-1": "negative"}


@dataclass(frozen=True, slots=True)
class Record:
    """An example as its file has it, with polarities spelt in any way."""

    place: int | str
    """Its line, or a phrase such as "sentence 3", for messages."""
    text: str | None
    """None only in a file of predictions."""
    labels: Sequence[Label] | None
    """None leaves the whole record out."""
    id: str | None = None
    image: str | None = None
    left_out: Sequence[str] = ()
    """A reason for each thing in it that is not read."""
    is_prediction: bool = False
    """Whether its labels are whatever a model said."""


def checked(file: DataFile, found: Iterable[Record]) -> Split:
    """Examples without an id are numbered, but predictions are not: a number could be some gold example's."""
    if len(records := list(islice(found, MAX_EXAMPLES + 1))) > MAX_EXAMPLES:
        raise UsageError(f"{file.path} is over the limit of {MAX_EXAMPLES:,} examples")
    used = {label.polarity.strip() for record in records for label in record.labels or ()}
    # Without a -1, numbers could be on any scale.
    spellings = (
        _SPELLINGS | (_SIGNS if "-1" in used and not {"2", "-2"} & used else {}) | file.options.polarities
    )
    left_out = Counter(reason for record in records for reason in record.left_out)
    examples: list[Example] = []
    places: dict[str, int | str] = {}
    for record in (record for record in records if record.labels is not None):
        with file.at(record.place):
            labels = _labels(record, spellings, file.predicted, left_out)
            number = "" if file.predicted else str(len(examples) + 1)
            example = Example(record.id or number, record.text or "", labels, record.image)
            if not (example.text.strip() or example.image or file.predicted):
                raise ValueError("the text is empty")
            if example.id and example.id in places:
                raise ValueError(f"the id '{example.id}' is also on line {places[example.id]}")
        places[example.id] = record.place
        examples.append(example)
    if not examples:
        raise UsageError(f"{file.path} holds no examples")
    return Split(tuple(examples), dict(left_out))


def _labels(
    record: Record, spellings: Mapping[str, str], predicted: bool, left_out: Counter[str]
) -> tuple[Label, ...]:
    if len(record.text or "") > MAX_TEXT_CHARACTERS or len(record.labels or ()) > MAX_LABELS:
        raise ValueError(f"an example has at most {MAX_TEXT_CHARACTERS} characters and {MAX_LABELS} labels")
    labels = []
    for found in record.labels or ():
        spelt = found.polarity.strip().casefold()
        label = replace(found, aspect=found.aspect.strip(), polarity=spellings.get(spelt, spelt))
        if label.aspect == IMPLICIT:
            label = replace(label, start=None, end=None)
        if predicted:
            labels.append(replace(label, start=None, end=None) if _misplaced(label, record.text) else label)
        elif label.polarity == "conflict":
            left_out["labels of conflicting polarity"] += 1
        elif not (fault := _malformed(label) or _misplaced(label, record.text)):
            labels.append(label)
        elif record.is_prediction:
            left_out["malformed predicted labels"] += 1
        else:
            raise ValueError(fault)
    return tuple(labels)


def _malformed(label: Label) -> str | None:
    if not label.aspect:
        return "an aspect is empty"
    if not label.polarity:
        return f"the aspect '{label.aspect}' has no polarity, so it can be neither learnt from nor scored"
    if label.polarity not in POLARITIES:
        advice = f"or say what yours mean, as in `polarities: {{'{label.polarity}': positive}}`"
        return f"{unknown('polarity', label.polarity, POLARITIES)} ({advice})"
    return None


def _misplaced(label: Label, text: str | None) -> str | None:
    if (label.start is None) != (label.end is None):
        return f"'{label.aspect}' needs both start and end, or neither"
    if label.start is None or text is None or label.is_at(text):
        return None
    span = text[label.start : label.end][:60]
    return f"characters {label.start} to {label.end} are '{span}', not the aspect '{label.aspect}'"
