"""The field's formats: small files of our own, then the public ones."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from absa_bench import FileOptions, UsageError, data, read_examples

TEXT = "Rao's fish soup is great but staff are rude"
PAIRS = [("fish soup", "positive"), ("staff", "negative")]
FIRST, SECOND = "Rao's $T$ is great but staff are rude", "Rao's fish soup is great but $T$ are rude"


def atepc(soup, staff):
    tags = {"fish": f"B-ASP {soup}", "soup": f"I-ASP {soup}", "staff": f"B-ASP {staff}"}
    return "".join(f"{word} {tags.get(word, 'O -100')}\n" for word in TEXT.split())


def span(first, stop):
    return {"from": first, "to": stop}


SAMPLES = [
    ("jsonl", json.dumps([{"text": TEXT, "labels": [{"term": aspect, "sentiment": word} for aspect, word in PAIRS]}], indent=1)),
    ("aom", json.dumps([{"words": TEXT.split(), "aspects": [span(1, 3) | {"polarity": "POS"}, span(6, 7) | {"polarity": "NEG"}]}])),
    ("memd", json.dumps([{"raw_words": TEXT, "quadruples": [
        {"aspect": span(1, 3), "opinion": span(4, 5), "category": "food", "sentiment": "POS"},
        {"aspect": span(6, 7), "opinion": span(-1, -1), "category": "service", "sentiment": "NEG"},
    ]}])),
    ("semeval", f'<?xml version="1.0" encoding="UTF-8"?>\n<sentences><sentence id="1"><text>{TEXT}</text><aspectTerms>'
     '<aspectTerm term="fish soup" polarity="positive" from="6" to="15"/><aspectTerm term="staff" polarity="negative" from="29" to="34"/>'
     '<aspectTerm term="Rao" polarity="conflict" from="0" to="3"/></aspectTerms></sentence></sentences>'),
    ("semeval", f'<Reviews><Review><sentences><sentence><text>{TEXT}</text><Opinions><Opinion target="fish soup" category="A#B" polarity="positive" from="6" to="15"/>'
     '<Opinion target="staff" category="C#D" polarity="negative" from="29" to="34"/></Opinions></sentence></sentences></Review></Reviews>'),
    ("three-line", f"{FIRST}\nfish soup\n1\n{SECOND.replace('Rao', 'Rao ')}\nstaff\n-1\n"),
    ("three-line", f"{FIRST}\nfish soup\nPositive\n{SECOND}\nstaff\nNegative\n"),
    ("three-line", f"{FIRST}\nfish soup\n2\na.jpg\n{SECOND}\nstaff\n0\na.jpg\n"),
    ("tombert", f"index\t#1 ImageID\t#2 String\t#2 String\n1\t2\ta.jpg\t{FIRST}\tfish soup\n2\t0\ta.jpg\t{SECOND}\tstaff\n"),
    ("hashes", f"{TEXT}####[([1, 2], 'POS'), ([6], 'NEG')]\n"),
    ("hashes", f"{TEXT}####[([1, 2], [4], 'POS'), ([6], [8], 'NEG')]\n"),
    ("hashes", f"{TEXT}####[['fish soup', 'Rao's food', 'positive'], ['staff', 'service', 'negative']]\n"),
    ("hashes", f"{TEXT}####[['fish soup', 'food', 'positive', 'great'], ['staff', 'service', 'negative', 'NULL']]\n"),
    ("hashes", f"{TEXT}####Rao=O 's=O fish=T-POS soup=T-POS is=O great=O but=O staff=T-NEG are=O rude=O\n"),
    ("acos", f"{TEXT}\t1,3 FOOD#QUALITY 2 4,5\t6,7 SERVICE#GENERAL 0 -1,-1\n"),
    ("atepc", f"{atepc('Positive', -100)}\n{atepc(-100, 'Negative')}"),
    ("inference", "Rao's [B-ASP]fish soup[E-ASP] is great but [B-ASP]staff[E-ASP] are rude $LABEL$ Positive, Negative\n"),
    ("table", f"raw_text,aspectTerms\n{TEXT},\"{[{'term': aspect, 'polarity': word} for aspect, word in PAIRS]}\"\n"),
]  # fmt: skip
SAVINGS = [
    lambda text: text.encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: f"\n{text}\n\n".encode("utf-16"),
]


def read(content, **options):
    Path("file").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_examples("file", FileOptions(**options))


@pytest.mark.parametrize("save", SAVINGS)
@pytest.mark.parametrize(("name", "content"), SAMPLES, ids=lambda value: value[:12])
def test_each_format_is_recognised_and_gives_the_same_example(name, content, save):
    split = read(save(content))
    (example,) = split.examples
    assert (split.format.partition(":")[0], example.text) == (name, TEXT)
    assert [(label.aspect, label.polarity) for label in example.labels] == PAIRS
    assert all(
        label.start is None or TEXT[label.start : label.end] == label.aspect for label in example.labels
    )


def test_the_middle_of_a_triplet_is_an_opinion_if_the_sentences_hold_it():
    (opinion,), (category,) = (
        read(f"{TEXT}####[('staff', '{middle}', 'NEG')]").examples[0].labels for middle in ("rude", "service")
    )
    assert (opinion.opinion, opinion.category, category.opinion, category.category) == (
        "rude",
        None,
        None,
        "service",
    )


def test_a_shuffled_file_gives_each_sentence_all_its_labels():
    examples = read(f"{FIRST}\nfish soup\n1\n$T$ is fine\nIt\n0\n{SECOND}\nstaff\n-1\n").examples
    assert [len(example.labels) for example in examples] == [2, 1]


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'<!DOCTYPE s [<!ENTITY e0 "x">{BOMB}]><sentences>&e12;</sentences>', "defines XML entities"),
        ("<sentences><sentence>", "not well-formed XML"),
        (f"{TEXT}####[__import__('os').mkdir('ran')]", "file:1: the labels are not a list"),
        (f"{TEXT}####{'[' * 50_000}", "the labels are not a list"),
        (f"a####[]\n{TEXT}####[([9], 'POS')]", "file:2: words 9 to 9 are not among the sentence's 9"),
        (f"{TEXT}####[([1], [4])]", "with a polarity"),
        (f"{FIRST}\nfish soup\n1\n{SECOND}\nstaff\n", "file:4: a sentence with .T. must be followed"),
        (b"PK\x03\x04 not really", "cannot be read as a workbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_refused_with_the_cause(content, message):
    with pytest.raises(UsageError, match=message):
        read(content)
    assert not Path("ran").exists()


@settings(max_examples=300)
@given(
    st.sampled_from(SAMPLES),
    st.integers(0, 400),
    st.integers(0, 20),
    st.text("\n\t ,;'\"[](){}#$T-=<>/019é\0", max_size=4),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(sample, at, length, inserted):
    name, content = sample
    at %= len(content)
    with suppress(UsageError):
        for example in read(
            content[:at] + inserted + content[at + length :], format=name if length % 2 else None
        ).examples:
            assert {label.polarity for label in example.labels} <= {"positive", "neutral", "negative"}


def test_a_plugin_can_add_a_reader(install):
    source = """
    class Arrows(Reader):
        def recognises(self, file):
            return " => " in file.head

        def read(self, file):
            for number, line in file.numbered():
                text, _, label = line.partition(" => ")
                yield Record(number, text, [Label(*label.split("/"))])
    """
    install("arrows", source, readers={"arrows": "Arrows"})
    assert read("Good soup => soup/POS").examples[0].labels[0].polarity == "positive"


def counted_by_patterns(name, text):
    """Sentences and labels, counted without the readers. None where sentences are merged."""
    lines, count = len(text.strip().split("\n")), lambda pattern: len(re.findall(pattern, text, re.MULTILINE))
    if name.endswith(".xml"):
        return count("<sentence[ >]"), count('polarity="(positive|neutral|negative)"')
    if name.endswith(".json"):
        return count('"(raw_)?words":'), count(r'"(polarity|sentiment)":\s*"(POS|NEU|NEG)"')
    if name.endswith(".atepc"):
        return None, count("B-ASP [PN]")
    if "$T$" in text:
        return None, count(r"\$T\$")
    if "=O " in text:
        return lines, count(r"=T-\w+(?!\w)(?! \S+=T-)")
    if "####[['" in text:
        return lines, count(r"""(####\[|\], )\[['"]""")
    if "ACOS" in name:
        return lines, count("\t")
    return lines - name.endswith(".csv"), count("'(POS|NEU|NEG|positive|neutral|negative)'[,)\\]}]")


@pytest.mark.usefixtures("mirror")
def test_every_public_file_has_the_counts_that_patterns_find():
    root = Path(os.environ["ABSA_BENCH_MIRROR"])
    files = [path for path in root.glob("*/**/*") if path.is_file()]
    assert files
    for path in files:
        if "phaseB" in path.name:
            with pytest.raises(UsageError, match="has no polarity"):
                data(path)
            continue
        split, (examples, labels) = (
            data(path).splits["all"],
            counted_by_patterns(str(path), path.read_text(encoding="utf-8")),
        )
        assert (split.examples, split.labels) == (examples or split.examples, labels), path
