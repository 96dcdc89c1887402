"""The prompt of Wang et al. 2024, its variants, and users' own."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import field_validator

from absa_bench import IMPLICIT, Example, Label, LabelField, Options, Task

Style = Literal["code", "figure"]

INSTRUCTIONS = {
    "TI-1": "Given a review, extract the aspect term(s) and determine their corresponding sentiment polarity."
    " Here are some examples:",
    "TI-2": "Please perform Unified Aspect-Based Sentiment Analysis task."
    " Given a review, tag all [aspect, sentiment] pairs.",
    "none": "",
}
FIELD_NAMES = {"DF-1": ("Review", "Label"), "DF-2": ("Input", "Output")}

_PAIR: tuple[LabelField, ...] = ("aspect", "polarity")
_FIELD_WORDS = {
    "aspect": "aspect term",
    "category": "category",
    "opinion": "opinion term",
    "polarity": "sentiment polarity",
}
_MOST_CATEGORIES = 30
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Template(Options):
    """Your own wording. What is left out stays as the head's other options have it."""

    instruction: str | None = None
    demonstration: str | None = None
    """With `{text}`, then `{labels}`, and optionally `{number}`."""
    separator: str = "\n"

    @field_validator("demonstration")
    @classmethod
    def _has_its_placeholders(cls, template: str | None) -> str | None:
        found = [name for name in _PLACEHOLDER.findall(template or "") if name != "number"]
        if template is not None and found != ["text", "labels"]:
            raise ValueError(
                "it needs {text} and then {labels}, once each; the only other placeholder is {number}"
            )
        return template


class Wording(Options):
    """The options that say how a prompt is written."""

    instruction: Literal["TI-1", "TI-2", "none"] | None = "TI-1"
    """The paper's task instruction, the other one of its Table 8, or none."""
    format: Literal["DF-1", "DF-2"] = "DF-1"
    """The field names: Review and Label, or Input and Output."""
    label_style: Style = "code"
    """`[[staff, negative]]` as in the authors' code, or numbered `[(staff, negative)]` as in Figure 1."""
    template: Template = Template()
    """Your own `instruction`, `demonstration` (with {text} and {labels}) or `separator`."""

    @property
    def wording(self) -> Wording:
        """These options alone, of a class that has more."""
        return Wording(**{option: getattr(self, option) for option in Wording.model_fields})

    def prompt(self, task: Task) -> Prompt:
        """For the label fields that the task is scored on."""
        plain = Prompt.of(self.instruction or "none", self.format, self.label_style, self.template)
        if (fields := task.match.fields) == plain.fields:
            return plain
        ours = plain.instruction and self.template.instruction is None
        return replace(plain, fields=fields, instruction=_instruction(task) if ours else plain.instruction)


@dataclass(frozen=True)
class Prompt:
    instruction: str
    demonstration: str
    question: str
    separator: str
    style: Style
    fields: tuple[LabelField, ...] = _PAIR

    @classmethod
    def of(cls, instruction: str, fields: str, style: Style, template: Template) -> Prompt:
        review, label = FIELD_NAMES[fields]
        plain = template.demonstration or f"{review}: {{text}}\n{label}:{' ' * (style == 'figure')}{{labels}}"
        # The paper's figure numbers the demonstrations, but not the test input.
        numbering = "{number}." if style == "figure" and not template.demonstration else ""
        return cls(
            instruction=INSTRUCTIONS[instruction]
            if template.instruction is None
            else template.instruction.rstrip("\n"),
            demonstration=numbering + plain.rstrip("\n"),
            question=plain.partition("{labels}")[0].rstrip(" "),
            separator=template.separator,
            style=style,
        )

    @property
    def markers(self) -> tuple[str, str]:
        """The words that introduce a text, and those that introduce its labels."""
        before, _, after = self.question.partition("{text}")
        return before.strip(), after.strip().rpartition("\n")[2]

    def render(self, demonstrations: Sequence[Example], text: str) -> str:
        shown = [
            _fill(
                self.demonstration,
                number,
                example.text,
                format_labels(example.labels, self.style, self.fields),
            )
            for number, example in enumerate(demonstrations, start=1)
        ]
        parts = [self.instruction, *shown, _fill(self.question, len(shown) + 1, text)]
        return self.separator.join(filter(None, parts))

    def answer(self, labels: Iterable[Label]) -> str:
        """What should follow a rendered prompt."""
        before = self.demonstration.partition("{labels}")[0]
        return before[len(before.rstrip(" ")) :] + format_labels(labels, self.style, self.fields)


def format_labels(labels: Iterable[Label], style: Style, fields: Sequence[LabelField] = _PAIR) -> str:
    opening, closing = "[]" if style == "code" else "()"
    items = (", ".join(one_line(getattr(label, field)) for field in fields) for label in labels)
    return f"[{', '.join(opening + item + closing for item in items)}]"


def _instruction(task: Task) -> str:
    """Ours, as the paper has none for other fields. It names the pool's categories, where they are few."""
    fields, labels = task.match.fields, [label for example in task.pool for label in example.labels]
    parts = [f"Given a review, list each [{', '.join(_FIELD_WORDS[field] for field in fields)}]."]
    if any(getattr(label, field) == IMPLICIT for label in labels for field in fields):
        parts.append(f"Write {IMPLICIT} for a term that is only implied.")
    categories = sorted({one_line(label.category) for label in labels if label.category})
    if "category" in fields and 0 < len(categories) <= _MOST_CATEGORIES:
        parts.append(f"The categories are: {', '.join(categories)}.")
    return " ".join([*parts, "Here are some examples:"])


def one_line(text: str) -> str:
    """A line break in a review must not start a line of the prompt."""
    return " ".join(text.split())


def _fill(template: str, number: int, text: str, labels: str = "") -> str:
    values = {"number": str(number), "text": one_line(text), "labels": labels}
    return _PLACEHOLDER.sub(lambda match: values[match[1]], template)
