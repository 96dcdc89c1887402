"""Read (aspect, polarity) pairs from an LLM's reply.

The answer is the first list of pairs, in square or round brackets or as JSON. As in the paper, neither an
aspect nor a polarity is checked: a made-up one is a wrong prediction, not a missing one.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache

from absa_bench import POLARITIES, Label
from absa_bench_plugins.toolkit.prompt import one_line

QUOTES = "\"'`*“”‘’"
_CLOSERS = {"[": r"\]", "(": r"\)"}
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""

_THOUGHTS = re.compile(r"\A(?:.*</think>|\s*<think>.*)", re.DOTALL)
_FENCE = re.compile(r"```\w*")
_LIST_OF_ITEMS = re.compile(r"\[\s*(?=[\[(])")
NOTHING = re.compile(r"\[\s*(?:\[\s*\]|\(\s*\))?\s*\]|\A\W*none\W*\Z", re.IGNORECASE)
_BETWEEN_ITEMS = re.compile(
    r"""(?: \][ ,]*\[                                     # the seam of [[a, positive]], [[b, negative]]
          | [\s,;*`]* (?:and\ )? [*`]*                    # a comma or a new line
          | .*\n (?:[-*•]|\d+[.)])\ + [*`]* (?:\[(?=[\[(]))?  # any comment, then the next bullet
        ) (?=[\[(])""",
    re.VERBOSE,
)
_JSON_PAIR = re.compile(rf"\[\s*({_STRING})\s*,\s*({_STRING})\s*\]")
_JSON_OBJECT = re.compile(r"\{[^{}]*\}")
_JSON_FIELDS = [
    re.compile(rf"""["']{key}["']\s*:\s*({_STRING})""", re.IGNORECASE)
    for key in ("(?:aspect|term|aspect.term)", "(?:polarity|sentiment|sentiment.polarity)")
]


def parse(
    reply: str, text: str, markers: tuple[str, str] = ("Review:", "Label:")
) -> tuple[Label, ...] | None:
    """The labels that `reply` gives for `text`, or None if it holds no answer."""
    text = one_line(text)
    lines = answer_lines(reply, text, markers)
    for number, line in enumerate(lines):
        rest, bare = "\n".join(lines[number:]), line.strip(QUOTES + ".")
        if NOTHING.match(bare):
            return ()
        pairs = _json_pairs(line, rest) or _bracketed_pairs(line, rest, text)
        labels = tuple(Label(one_line(term), word.strip().lower()) for term, word in pairs if term.strip())
        # Prose has brackets too, as in "the (aspect, sentiment) pairs are", so there a pair must look real.
        if _is_a_list(line) or any(label.polarity in POLARITIES for label in labels):
            return labels or None
        if NOTHING.search(line):
            return ()
    return None


def _is_a_list(line: str) -> bool:
    bare = line.strip(QUOTES + ".")
    return bool(_LIST_OF_ITEMS.match(bare) or re.fullmatch(r"\[.*\]", bare))


def answer_lines(reply: str, text: str, markers: tuple[str, str]) -> list[str]:
    """The lines that may answer: not an echo of the prompt, nor further examples that a model makes up."""
    reply, (starts_text, starts_labels) = _THOUGHTS.sub("", reply), map(_marker_pattern, markers)
    lines = [line for line in map(str.strip, reply.splitlines()) if line and not _FENCE.fullmatch(line)]
    examples = [number for number, line in enumerate(lines) if starts_text.match(line)]
    if examples and not _is_a_list(starts_labels.sub("", lines[0])):
        for number in examples:
            if _is_an_echo(echo := starts_text.sub("", lines[number]), text):
                # Some templates put the labels on the text's own line.
                lines = [
                    echo.removeprefix(text).strip() if echo.startswith(text) else "",
                    *lines[number + 1 :],
                ]
                break
    lines = lines[: next((number for number, line in enumerate(lines) if starts_text.match(line)), None)]
    # Whatever comes before `Label:` is a preamble, unless it is a list itself.
    marked = (number for number, line in enumerate(lines) if starts_labels.match(line) or _is_a_list(line))
    first = next(marked, 0)
    return [
        starts_labels.sub("", line)
        for line in lines[first if lines and starts_labels.match(lines[first]) else 0 :]
    ]


def _is_an_echo(line: str, text: str) -> bool:
    """Models tidy the punctuation and spelling of what they repeat."""
    said, asked = (re.findall(r"\w", each.lower()) for each in (line, text))
    return line.startswith(f"{text} ") or SequenceMatcher(None, said, asked, autojunk=False).ratio() >= 0.9


@cache
def _marker_pattern(marker: str) -> re.Pattern[str]:
    words = re.escape(marker).replace(re.escape("{number}"), r"\d+")
    return re.compile(rf"\A[*#\s]*(?:\d+\.\s*)?{words}[*\s]*" if marker else r"(?!)")


def _json_pairs(line: str, rest: str) -> list[tuple[str, str]]:
    """Objects, or pairs of strings laid out over several lines. Patterns also read what was cut off."""
    found: list[tuple[str, ...]] = []
    if "{" in line or line == "[":
        fields = [[field.search(each) for field in _JSON_FIELDS] for each in _JSON_OBJECT.findall(rest)]
        found = [(term[1], word[1]) for term, word in fields if term and word] or _JSON_PAIR.findall(rest)
    elif _JSON_PAIR.search(line) and "\\" in line:
        found = _JSON_PAIR.findall(line)
    return [(_unescaped(term), _unescaped(word)) for term, word in found]


def _unescaped(string: str) -> str:
    with suppress(ValueError):
        return str(json.loads(string)).encode(errors="replace").decode()  # It may be half a surrogate pair.
    return string[1:-1]


def _bracketed_pairs(line: str, rest: str, text: str) -> Iterator[tuple[str, str]]:
    if (outer := _LIST_OF_ITEMS.search(rest)) and outer.start() < len(line):
        at = outer.end()
    elif (at := line.find("[" if "[" in line else "(")) < 0:
        return
    while True:
        known, any_word, boundary = _item_patterns(rest[at])
        end = found.start() + 1 if (found := boundary.search(rest, at)) else len(rest)
        if item := known.match(rest, at + 1, end) or any_word.match(rest, at + 1, end):
            yield _unquoted(item[1].strip(), item[2].strip(), text)
            end = item.end()
        elif rest[end - 1] == "\n":
            return
        if not (between := _BETWEEN_ITEMS.match(rest, end)):
            return
        at = between.end()


@cache
def _item_patterns(opener: str) -> tuple[re.Pattern[str], ...]:
    """An item that ends in a real polarity, one that ends in any word, and the furthest an item can reach."""
    closer = _CLOSERS[opener]
    polarity = rf"[{QUOTES}]*(?:{'|'.join(POLARITIES)})[{QUOTES}]*"
    return (
        re.compile(rf"(.+?),\s*({polarity})\s*{closer}", re.IGNORECASE),
        re.compile(rf"(.+?),([^,\[\]()\n]+){closer}"),
        re.compile(rf"{closer}\s*,\s*{re.escape(opener)}|{closer}\]?\s*\n|\n"),
    )


def _unquoted(term: str, word: str, text: str) -> tuple[str, str]:
    """Quotes around a term are the model's, unless the text has them and the polarity has none."""
    bare_word = word.strip(QUOTES)
    quoted = re.fullmatch(rf"(\*\*|[{QUOTES}])(.+?)(\*\*|[{QUOTES}])", term)
    return quoted[2] if quoted and (bare_word != word or term not in text) else term, bare_word
