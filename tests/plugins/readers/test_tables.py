import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from absa_bench import FileOptions, UsageError, read_examples
from support import cli

REVIEW = 'Crème brûlée was “great”; staff, "rude"'
ROWS = [
    ["id", "text", "aspect", "polarity"],
    ["007", REVIEW, "Crème brûlée", "positive"],
    ["007", REVIEW, "staff", "negative"],
    ["008", "We came at six.", "", ""],
]
EXPECTED = [
    ("007", REVIEW, [("Crème brûlée", "positive"), ("staff", "negative")]),
    ("008", "We came at six.", []),
]


def separated(rows, delimiter=",", encoding="utf-8"):
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(rows)
    return file.getvalue().encode(encoding)


def workbook(*sheets, change=lambda sheet: None):
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet(f"sheet {len(book.worksheets)}")
        for row in rows:
            sheet.append(row)
        change(sheet)
    book.save(file := io.BytesIO())
    return file.getvalue()


def read(content, **options):
    Path("file").write_bytes(content if isinstance(content, bytes) else separated(content))
    examples = read_examples("file", FileOptions(**options)).examples
    return [
        (each.id, each.text, [(label.aspect, label.polarity) for label in each.labels]) for each in examples
    ]


def numeric_ids(sheet):
    for (cell,) in sheet.iter_rows(min_row=2, max_col=1):
        cell.value, cell.number_format = int(cell.value), "000"


def one_row(headings, *cells):
    return [["Review ID", "Review", *headings], ["007", REVIEW, *cells], ["008", "We came at six."]]


VARIANTS = {
    "clean": ROWS,
    "byte-order mark": separated(ROWS, encoding="utf-8-sig"),
    "Windows": separated(ROWS, ";", "cp1252"),
    "Unicode text": separated(ROWS, "\t", "utf-16"),
    "sep= line": b"sep=;\r\n" + separated(ROWS, ";"),
    "title and blank rows": [["Reviews"], ["March, 2026", "", ""], [], *ROWS[:2], ["", "", "", ""], *ROWS[2:], [], []],
    "other names": [[" ID", "Review Text", "Aspect_Term ", "SENTIMENT"], *([*row[:3], row[3][:3].upper()] for row in ROWS[1:])],
    "signed numbers": [ROWS[0], [*ROWS[1][:3], "1.0"], [*ROWS[2][:3], "-1"], ROWS[3]],
    "sorted by aspect": [ROWS[0], ROWS[1], ROWS[3], ROWS[2]],
    "text written once": [*ROWS[:2], ["", "", *ROWS[2][2:]], ROWS[3]],
    "id written once": [*ROWS[:2], ["", *ROWS[2][1:]], ROWS[3]],
    "a sender": [[*ROWS[0], "from"], *([*row, "Ann"] for row in ROWS[1:])],
    "an empty column of labels": [[*ROWS[0], "labels"], *ROWS[1:]],
    "polarities headed labels": [[*ROWS[0][:3], "labels"], *ROWS[1:]],
    "a remark in the margin": workbook([*ROWS[:3], [*ROWS[3], "", "ask Ann"]]),
    "pairs beside a rating": one_row(["aspects", "sentiment"], "Crème brûlée: positive; staff: negative", "neutral"),
    "workbook": workbook([["Notes"]], [["Our labels"], [], *ROWS]),
    "ids as numbers": workbook(ROWS, change=numeric_ids),
    "pairs in a cell": one_row(["labels"], "Crème brûlée: positive; staff: NEG"),
    "brackets in a cell": one_row(["aspects"], "Crème brûlée (Positive), staff (Negative)"),
    "JSON in a cell": one_row(["labels"], json.dumps([["Crème brûlée", "positive"], {"aspect": "staff", "polarity": "neg"}])),
    "two lists": one_row(["aspects", "sentiments"], "Crème brûlée; staff", "positive; negative"),
    "numbered columns": one_row(["Aspect 1", "Sentiment 1", "Aspect 2", "Sentiment 2"], "Crème brûlée", "pos", "staff", "neg"),
}  # fmt: skip


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it(variant):
    assert read(VARIANTS[variant]) == EXPECTED


def test_a_tsv_that_no_program_quoted():
    content = b'text\taspect\tpolarity\n"Best soup ever\tsoup\tpos\nA 13" screen\tscreen\tneu\n'
    assert [text for _, text, _ in read(content)] == ['"Best soup ever', 'A 13" screen']


def test_quotes_that_are_the_reviews_own_swallow_no_row():
    content = b'text\taspect\tpolarity\n"Best soup\tsoup\tpos\nTea\tTea\tneu\nscreen 15"\tscreen\tneu\n'
    assert [text for _, text, _ in read(content)] == ['"Best soup', "Tea", 'screen 15"']
    assert read(b'text,aspect,polarity\n"Best" soup,soup,pos\n')[0][1] == '"Best" soup'


@pytest.mark.parametrize("ids", [[1, 1, 2], ["", "", ""]])
def test_one_row_with_two_labels_splits_no_other_review(ids):
    rows = [
        ["Soup, staff", "Soup", "pos"],
        ["Soup, staff", "staff", "neg"],
        ["Wine, beer", "Wine; beer", "pos"],
    ]
    found = read([ROWS[0], *([id, *row] for id, row in zip(ids, rows, strict=True))])
    assert [len(labels) for _, _, labels in found] == [2, 2]


def test_offsets_count_leading_spaces_and_lists_keep_their_categories():
    read(
        [
            ["text", "aspect", "polarity", "start", "end", "category"],
            ["  Tea", "Tea", "pos", 2, 5],
            ["Tea, cup", "Tea; cup", "pos; neg", "", "", "A; B"],
        ]
    )
    first, second = read_examples("file").examples
    assert (first.labels[0].start, [label.category for label in second.labels]) == (2, ["A", "B"])


def test_data_says_which_columns_and_rows_it_passed_over():
    read([["Our labels"], [*ROWS[0], "second aspect"], *ROWS[1:]])
    shown = cli("data", "file").stdout
    assert "aspect from 'aspect', polarity from 'polarity'; not used: 'second aspect'" in shown
    assert "rows above the heading: 1" in shown


def test_reviews_in_the_same_words_stay_apart_and_labels_with_their_own_ids_join():
    rows = [
        ROWS[0],
        [1, "Good soup", "soup", "pos"],
        [2, "Good soup", "soup", "pos"],
        [3, "Tea, cake", "Tea", "neu"],
        [4, "Tea, cake", "cake", "neu"],
    ]
    assert [(id, len(labels)) for id, _, labels in read(rows)] == [("1", 1), ("2", 1), ("3", 2)]


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (
            [["id", "Kommentar", "aspect", "polarity"], *ROWS[1:]],
            "no column headed 'text'",
            {"columns": {"text": "kommentar"}},
        ),
        (
            [["id", "review", "aspect", "polarity", "comment"], *ROWS[1:]],
            "'review' and 'comment' could each be",
            {"columns": {"text": "review"}},
        ),
        (
            [ROWS[0], [*ROWS[1][:3], 1], [*ROWS[2][:3], 0], ROWS[3]],
            "file:2: unknown polarity '1'",
            {"polarities": {1: "positive", 0: "negative"}},
        ),
        (
            [[*ROWS[0], "labels"], *([*row, "a: pos"] for row in ROWS[1:])],
            "could each hold the labels",
            {"columns": {"aspect": "aspect"}},
        ),
        (workbook(ROWS, ROWS[:2]), "several sheets", {"sheet": "sheet 1"}),
    ],
)
def test_what_is_ambiguous_is_asked_about_and_an_option_settles_it(content, message, options):
    with pytest.raises(UsageError, match=message):
        read(content)
    assert read(content, **options) == EXPECTED


def test_a_sheet_that_is_mostly_unlabelled_is_not_taken_for_reviews_without_aspects():
    with pytest.raises(UsageError, match="31 of 33 rows have no label"):
        read([*ROWS, *([n, f"Review {n}"] for n in range(30))])
    summary = json.loads(cli("data", "file", "--blank", "unlabelled", "--json").stdout)["splits"]["all"]
    assert (summary["examples"], summary["left_out"]) == (1, {"unlabelled rows": 31})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("9,Good soup, bad tea,soup,positive", "file:5: the row has more cells"),
        ('9,"Good soup,soup,positive\n10,Tea,tea,neutral', "file:5: a quotation mark"),
        ("9,Good soup,soup,", "file:5: the aspect 'soup' has no polarity"),
        (",,soup,positive", "file:5: the row has a label but no text"),
    ],
)
def test_a_bad_row_is_named(line, message):
    with pytest.raises(UsageError, match=message):
        read(separated(ROWS) + line.encode())


WORDS = st.lists(
    st.text("abé好😀,;\"'|=\t\n", min_size=1, max_size=5).map("x{}x".format),
    min_size=1,
    max_size=4,
    unique=True,
)


@settings(max_examples=80)
@given(
    st.lists(WORDS, min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", None]),
)
def test_any_text_survives_any_way_of_saving(reviews, delimiter, encoding):
    expected = [
        (f"0{at}", " ".join(words), [(word, "neutral") for word in words]) for at, words in enumerate(reviews)
    ]
    rows = [ROWS[0], *([id, text, *label] for id, text, labels in expected for label in labels)]
    assert read(separated(rows, delimiter, encoding) if encoding else workbook(rows)) == expected
