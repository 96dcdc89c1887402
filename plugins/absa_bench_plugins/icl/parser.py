"""Read (aspect, polarity) pairs from an LLM's reply.

The answer is the first list of pairs in the reply, in square or round brackets, or as JSON. As in the paper,
neither an aspect nor a polarity is checked: a made-up one is a wrong prediction, not a missing one.
"""

import json
import re
from collections.abc import Iterator
from functools import cache

from absa_bench import POLARITIES, Label
from absa_bench_plugins.icl.prompt import one_line

_QUOTES = "\"'`*“”‘’"
_CLOSERS = {"[": r"\]", "(": r"\)"}
_ASPECT_KEYS = ("aspect", "aspect_term", "term")
_POLARITY_KEYS = ("polarity", "sentiment", "sentiment_polarity")

_THOUGHTS = re.compile(r"\A(?:.*</think>|\s*<think>.*)", re.DOTALL)
_LIST_OF_ITEMS = re.compile(r"\[\s*(?=[\[(])")
_JSON = re.compile(r'\[\s*\{|\{\s*"|\[\s*\[\s*"')
_NOTHING = re.compile(r"\[\s*(?:\[\s*\]|\(\s*\))?\s*\]|\A\W*none\W*\Z", re.IGNORECASE)
# A comma, a bullet on a new line, or the seam of `[[a, positive]], [[b, negative]]`.
_BETWEEN_ITEMS = re.compile(r"(?:\][ ,]*\[|[\s,;]*(?:and |[-*•] |\d+[.)] )?)(?=[\[(])")


def parse(
    reply: str, text: str, markers: tuple[str, str] = ("Review:", "Label:")
) -> tuple[Label, ...] | None:
    """The distinct labels that `reply` gives for `text`, or None if it holds no answer."""
    text = one_line(text)
    lines = list(_own_lines(_THOUGHTS.sub("", reply), text, *markers))
    for number, line in enumerate(lines):
        rest, bare = "\n".join(lines[number:]), line.strip(_QUOTES + ".")
        if _NOTHING.match(bare):
            return ()
        pairs = _json_pairs(line, rest) or _bracketed_pairs(line, rest, text)
        labels = tuple(
            dict.fromkeys(Label(one_line(term), word.lower()) for term, word in pairs if term.strip())
        )
        # Prose has brackets too, as in "the (aspect, sentiment) pairs are", so there a pair must look real.
        is_the_answer = _LIST_OF_ITEMS.match(bare) or re.fullmatch(r"\[.*\]", bare)
        if is_the_answer or any(label.polarity in POLARITIES for label in labels):
            return labels or None
        if _NOTHING.search(line):
            return ()
    return None


def _own_lines(reply: str, text: str, text_marker: str, label_marker: str) -> Iterator[str]:
    """The lines about `text`: not an echo of the prompt, nor further examples that a model makes up."""
    lines = [
        line.strip()
        for line in reply.splitlines()
        if line.strip() and not re.fullmatch(r"\s*```\w*\s*", line)
    ]
    starts_example = _marker_pattern(text_marker)
    echoes = [n for n, line in enumerate(lines) if one_line(starts_example.sub("", line)).startswith(text)]
    # A model that answers first and repeats the text later has given its answer.
    if echoes and not lines[0].startswith(("[", "(")):
        lines = [
            one_line(starts_example.sub("", lines[echoes[0]])).removeprefix(text),
            *lines[echoes[0] + 1 :],
        ]
    for line in lines:
        if starts_example.match(line):
            return
        yield _marker_pattern(label_marker).sub("", line.strip())


@cache
def _marker_pattern(marker: str) -> re.Pattern[str]:
    words = re.escape(marker).replace(re.escape("{number}"), r"\d+")
    return re.compile(rf"\A[*#\s]*(?:\d+\.\s*)?{words}[*\s]*" if marker else r"(?!)")


def _json_pairs(line: str, rest: str) -> list[tuple[str, str]]:
    if not (start := _JSON.search(rest)) or start.start() >= len(line):
        return []
    try:
        value = json.JSONDecoder().raw_decode(rest, start.start())[0]
    except (ValueError, RecursionError):
        return []
    if isinstance(value, dict):  # One pair, or a list of them under some key.
        value = next((each for each in value.values() if isinstance(each, list)), [value])
    pairs = []
    for item in value:
        if isinstance(item, dict):
            fields = {key.lower().replace(" ", "_"): each for key, each in item.items()}
            item = [fields[key] for key in (*_ASPECT_KEYS, *_POLARITY_KEYS) if key in fields]
        match item:
            case [str(term), str(word)]:
                pairs.append((term, word.strip()))
    return pairs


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
    polarity = rf"[{_QUOTES}]*(?:{'|'.join(POLARITIES)})[{_QUOTES}]*"
    return (
        re.compile(rf"(.+?),\s*({polarity})\s*{closer}", re.IGNORECASE),
        re.compile(rf"(.+?),([^,\[\]()\n]+){closer}"),
        re.compile(rf"{closer}\s*,\s*{re.escape(opener)}|{closer}\]?\s*\n|\n"),
    )


def _unquoted(term: str, word: str, text: str) -> tuple[str, str]:
    """Quotes around a term are the model's, unless the text has them and the polarity has none."""
    bare_word = word.strip(_QUOTES)
    if (quoted := re.fullmatch(rf"(\*\*|[{_QUOTES}])(.+?)(\*\*|[{_QUOTES}])", term)) and (
        bare_word != word or term not in text
    ):
        term = quoted[2]
    return term, bare_word
