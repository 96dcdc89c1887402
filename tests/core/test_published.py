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


def test_a_nearly_right_name_is_reported(server, caplog):
    file = save(FIGURES.replace("retriever", "retreiver").replace("demo", "dmeo"), "figures.yaml")
    plan(icl_spec(server.llm()) | {"published": str(file)})
    assert "figures.yaml:4: unknown axis 'retreiver'" in caplog.text
    assert "did you mean 'demo'" in caplog.text


def test_a_renamed_dataset_keeps_its_values_and_layers_lose_none(server):
    datasets = [{"use": "demo", "name": "renamed"}, dataset(list("abcde"), ["f"])]
    assert shots(icl_spec(server.llm(), datasets, shots={"by_dataset": {"demo": 1}})) == [
        ("renamed", 1),
        ("mine", 4),
    ]
    assert shots(icl_spec(server.llm(), datasets), set={"systems.0.shots.by_dataset.mine": 3}) == [
        ("renamed", 2),
        ("mine", 3),
    ]
    llm = {"by_dataset": {"demo": server.llm(model="a"), "otherwise": server.llm(model="b")}}
    run(
        icl_spec(llm, datasets),
        set={"systems.0.llm.max_tokens": 7, "systems.0.retriever.by_dataset.mine": "random"},
    )
    assert {(call.body["model"], call.body["max_tokens"]) for call in server.calls} == {("a", 7), ("b", 7)}


def test_a_value_that_no_dataset_takes_is_not_saved(server):
    results = run(icl_spec(server.llm(api_key_env={"by_dataset": {"lap14": "sk-pasted"}})))
    assert "sk-pasted" not in (results.folder / "results.json").read_text()
