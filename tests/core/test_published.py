"""Options by dataset, and the figures that cells are linked to."""

import pytest

from absa_bench import UsageError, plan
from support import cli, dataset, icl_spec, run, save

FIGURES = """
source: A <paper>
rows:
  - {only: {retriever: bm25, shots: 2}, model: Big-70B, scores: {demo: [50, 60.5, 54.76]}}
"""


def shots(spec, **options):
    return [(cell.dataset, cell.axes["shots"]) for cell in plan(spec, **options).cells]


def test_an_option_by_dataset_falls_to_otherwise_and_then_to_its_default(server):
    datasets = ["demo", dataset(list("abcde"), ["f"])]
    spec = icl_spec(server.llm(), datasets, shots={"by_dataset": {"mine": 1, "lap14": 9}})
    assert shots(spec) == [("demo", 4), ("mine", 1)]
    assert shots(spec, set={"systems.0.shots.by_dataset.otherwise": [2, 3]}) == [
        ("demo", 2),
        ("demo", 3),
        ("mine", 1),
    ]
    assert shots(spec, set={"systems.0.shots": 2}) == [("demo", 2), ("mine", 2)]
    assert cli("run", save(spec)).returncode == 0
    with pytest.raises(UsageError, match="unknown dataset 'mien'; did you mean 'mine'"):
        plan(spec, set={"systems.0.shots.by_dataset.mien": 2})


def test_a_published_figure_is_shown_as_quoted_beside_its_cell_alone(server):
    save(FIGURES, "specs/figures.yaml")
    spec = save(icl_spec(server.llm(), shots=[2, 4]) | {"published": "figures.yaml"}, "specs/spec.yaml")
    results = run(spec)
    assert [cell.published and cell.published.f1 for cell in results.cells] == [54.76, None]
    assert (
        "it is from A &lt;paper&gt;, with its own settings and Big-70B"
        in (results.folder / "report.html").read_text()
    )
    assert all(text in cli("run", spec).stdout for text in ("quoted F1", "54.76", "not measured here"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            "{only: {head: icl}, scores: {demo: [1, 2, 3]}}",
            r"figures.yaml:5: this row and an earlier one both match",
        ),
        (
            "{only: {shots: 4}, scores: {demo: [1, 2]}}",
            r"figures.yaml:5: scores.demo: List should have at least 3",
        ),
    ],
)
def test_a_wrong_row_is_named(server, row, message):
    with pytest.raises(UsageError, match=message):
        plan(icl_spec(server.llm()) | {"published": str(save(f"{FIGURES}  - {row}", "figures.yaml"))})
