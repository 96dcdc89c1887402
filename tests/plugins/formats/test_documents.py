import csv
import io
import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from absa_bench import UsageError, report
from support import dataset, icl_spec, run, save
from support.guessers import contest, sentences

pytestmark = pytest.mark.usefixtures("guessing")

HOSTILE = [
    "=HYPERLINK(1)", "+1;=2", "@SUM(1)", "[x](http://a.b) ![y](z) <img src=x> &amp;", "*a* _b_ `c` ~~d~~ e|f \\| $g$",
    "\\input{secret} 100% a_b #1 {x ^ ~ & --", "[2em] two\n\nlines", "café “naïve” \"q\" α ≥ β",
]  # fmt: skip


@pytest.fixture
def results():
    save(
        "source: Paper\nrows: [{only: {system: good}, model: Big, scores: {mine: [1, 2, 91.23]}}]",
        "figures.yaml",
    )
    systems = {
        "good": {"knows": 80, "note": "a stand-in for Big"},
        "close": 78,
        "poor": 20,
        "broken": {"fails_on": 0},
    }
    return contest("out", systems, size=120, limit=100, published="figures.yaml")


@pytest.fixture
def hostile():
    data = [dataset(sentences(20, 1000), sentences(9)) | {"name": "-<b>a|b_c</b>"}]
    systems = {name: {"knows": at, "note": name} for at, name in enumerate(HOSTILE)}
    return contest("hostile", systems, datasets=data, description=HOSTILE[5])


def test_markdown_marks_the_best_the_ties_and_every_caveat(results):
    table = report(results, format="md", set={"intervals": False}).splitlines()
    assert table[:6] == [
        "| system | mine (partial) F1 | *quoted* |",
        "| --- | --: | --: |",
        "| good <sub>(stand-in)</sub><sup>1</sup> | **80.0**<sup>†</sup> | *91.23* |",
        "| close | <ins>78.0</ins><sup>†</sup> |  |",
        "| poor | 20.0 |  |",
        "| broken <sub>(failed)</sub><sup>2</sup> |  <sub>(failed)</sub> |  |",
    ]
    assert "not measured here: it is from Paper, with its own settings and Big" in table[7]


def test_names_stay_text_in_markdown(hostile):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(report(hostile, format="md"))
    tree = ElementTree.fromstring(f"<p>{page}</p>")
    assert [row[0].text.strip() for row in tree.find(".//tbody")] == [
        " ".join(name.split()) for name in HOSTILE
    ]
    assert not {"a", "img", "b", "code", "s"} & {element.tag for element in tree.iter()}


def test_latex_compiles_whatever_the_names(results, hostile, program):
    table = report(results, format="tex", set={"metrics": ["f1"]})
    assert "\\textbf{80.0}\\textsuperscript{\\dag{}} \\\\\nclose & \\underline{78.0}" in table
    assert "\\textbf{80.0}\\textsuperscript{{*}}" in report(contest("clear", {"a": 80, "b": 9}), format="tex")
    body = table + report(hostile, results, format="tex", set={"intervals": True, "quoted": True})
    save(
        f"\\documentclass[twocolumn]{{article}}\\usepackage{{booktabs,graphicx}}\\begin{{document}}Text.\n{body}\\end{{document}}",
        "paper.tex",
    )
    done = subprocess.run(
        [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper"], capture_output=True
    )
    assert (done.returncode, b"Overfull" in done.stdout) == (0, False), done.stdout


def test_csv_has_the_figures_and_no_formula(results, hostile):
    good, _, poor, broken = csv.DictReader(io.StringIO(report(results, format="csv")))
    assert [good[name] for name in ("f1", "worst_rank", "quoted_f1", "tags", "partial")] == [
        "80.0",
        "2",
        "91.23",
        "stand-in",
        "True",
    ]
    assert float(poor["f1_low"]) < 20 < float(poor["f1_high"])
    assert (broken["status"], broken["f1"], broken["notes"]) == ("failed", "", "failed: out of ideas")
    rows = list(csv.reader(io.StringIO(report(hostile, format="csv"))))
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "+", "-", "@"))]
    assert [row[1].removeprefix("'") for row in rows[1:]] == HOSTILE


def test_json_has_every_pair(results):
    (column,) = json.loads(report(results, format="json"))["columns"]
    assert column["systems"] == ["good", "close", "poor"]
    assert [p < 0.05 for p in column["p_holm"][0]] == [False, False, True]


def test_figures(results, hostile, server):
    def words(*runs, **options):
        return list(ElementTree.fromstring(report(*runs, format="svg", set=options).encode()).itertext())

    assert {"good [1]", "failed", "quoted", "mine (partial)"} <= set(words(results))
    assert {f"{HOSTILE[3]} [4]", f"{HOSTILE[4]} [5]", "boundary"} <= set(words(hostile, figure="mistakes"))
    with pytest.raises(UsageError, match="needs a system run with several `shots`"):
        words(results, figure="shots")
    llm = server.llm() | {"prices": {"prompt": 1, "completion": 2}}
    grid = run(icl_spec(llm, retriever=["random", "bm25"], shots=[1, 2, 4]))
    assert {"random", "bm25", "demonstrations"} <= set(words(grid, figure="shots"))
    assert "cost of the tokens" in words(grid, figure="cost")
    report(grid, to="figures.pdf")
    assert Path("figures.pdf").read_bytes().count(b"/Type /Page ") >= 4
