import json
from pathlib import Path

import pytest

from absa_bench import Example, FileOptions, Label, UsageError, data, read_examples
from support import dataset, icl_spec, run, write_examples

CLEAN = (
    '{"id": "007", "text": "Crème brûlée\u2028was “great”", "labels": [{"aspect": "Crème brûlée", "polarity": "positive"}]}\n'
    '{"id": "8", "text": "We came at six.", "labels": []}\n'
)
EXPECTED = (
    Example("007", "Crème brûlée\u2028was “great”", (Label("Crème brûlée", "positive"),)),
    Example("8", "We came at six.", ()),
)


def read(content, encoding=None):
    Path("file.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_examples("file.jsonl", FileOptions(encoding=encoding)).examples


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n \n"),
        CLEAN.rstrip(),
        CLEAN.replace("positive", " POS"),
        CLEAN.replace('"8"', '8, "stars": 3'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert read(content) == EXPECTED


def test_western_windows_text_is_read_and_other_code_pages_must_be_named():
    western = '{"text": "The crème brûlée was “great” – it’s €5", "labels": []}'
    assert read(western.encode("cp1252")) == read(western)
    for text, encoding in {
        "Очень вкусный суп": "cp1251",
        "服务员很好，食物很美味": "gb18030",
        "Příliš drahé": "cp1250",
    }.items():
        with pytest.raises(UsageError, match="name its `encoding`"):
            read(json.dumps({"text": text, "labels": []}, ensure_ascii=False).encode(encoding))
    content = '{"text": "ok", "labels": []}\n{"text": "Świetna obsługa", "labels": []}'.encode("cp1250")
    with pytest.raises(UsageError, match=r"file.jsonl:2: not utf-8 text.*`encoding`"):
        read(content)
    assert read(content, "cp1250")[1] == Example("2", "Świetna obsługa", ())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a", "labels": [}', "Each line must be one JSON object"),
        ('["a", []]', "Each line must be one JSON object"),
        ("[" * 100_000, "Each line must be one JSON object"),
        ('{"text": "a", "label": []}', "'labels' is missing; the keys there are: text, label"),
        ('{"text": " ", "labels": []}', "the text is empty"),
        ('{"id": 8, "text": "a", "labels": []}', "the id '8' is also on line 2"),
        (
            '{"text": "a", "gold": true, "labels": [{"aspect": "a", "polarity": "postive"}]}',
            "did you mean 'positive'?",
        ),
        ('{"text": "a", "labels": [{"aspect": "a", "polarity": 1}]}', "as in `polarities: {'1': positive}`"),
        ('{"text": "a", "labels": [{"aspect": "", "polarity": "pos"}]}', "an aspect is empty"),
        (
            '{"text": "a b", "labels": [{"aspect": "a", "polarity": "pos", "start": 2, "end": 3}]}',
            "are 'b', not",
        ),
        (json.dumps({"text": "a" * 100_001, "labels": []}), "at most 100000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named(line, message):
    with pytest.raises(UsageError, match=r"^file.jsonl:3: ") as error:
        read(CLEAN + line)
    assert message in str(error.value)


def test_missing_empty_and_huge_files():
    with pytest.raises(UsageError, match=r"cannot read gone.jsonl: No such file"):
        data("gone.jsonl")
    with pytest.raises(UsageError, match="holds no examples"):
        read("\n")
    with Path("huge.jsonl").open("wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(UsageError, match="over the limit of 500 MB"):
        data("huge.jsonl")


def test_the_summary_counts_what_could_distort_a_score():
    examples = [("Good soup", ("soup", "positive"), ("tea", "negative")), "good  SOUP", "Other"]
    summary = data(write_examples("a.jsonl", examples)).splits["all"]
    assert (summary.examples, summary.labels, summary.without_labels) == (3, 2, 2)
    assert (summary.duplicates, summary.aspects_not_in_text) == (1, 1)
    assert summary.polarities == {"positive": 1, "neutral": 0, "negative": 1}


def test_export_reads_back_and_never_replaces_a_file():
    original = data("demo", split="dev", to="dev.jsonl").splits["dev"]
    assert data("dev.jsonl").splits["all"] == original
    data("demo", to="all.jsonl")
    assert data("all.jsonl").splits["all"].examples == 210
    with pytest.raises(UsageError, match="already exists"):
        data("demo", to="dev.jsonl")
    with pytest.raises(UsageError, match=r"must end in \.jsonl"):
        data("demo", to=".")


def test_a_predictions_file_is_a_dataset_too(server):
    server.script = lambda call: "[[soup, positive], [tea, lovely]]"
    results = run(icl_spec(server.llm(), [dataset(["a", "b"], ["soup and tea"])]))
    summary = data(results.folder / results.cells[0].predictions).splits["all"]
    assert (summary.labels, summary.left_out) == (1, {"malformed predicted labels": 1})


def test_an_unknown_name_suggests_a_dataset():
    with pytest.raises(UsageError, match="did you mean 'lap14'"):
        data("lap41")
