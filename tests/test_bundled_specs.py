import json
import shutil
import subprocess
import sys
import zipfile

import psutil
import pytest

from absa_bench import Head, plan
from absa_bench.specs.building import build_one
from absa_bench.specs.grid import load_grid
from absa_bench.specs.systems import resolved
from support import ROOT, cli, run


def test_quickstart_compares_four_retrievers_with_a_real_model():
    results = run("quickstart", limit=8, set={"systems.0.retriever.3.epochs": 1})
    assert [cell.axes["retriever"] for cell in results.cells] == [
        "random",
        "bm25",
        "dense",
        "multi-perspective",
    ]
    assert all(cell.flags.get("unparsable", 0) < 4 for cell in results.cells)
    assert max(cell.metrics["f1"] for cell in results.cells) > 0
    assert "reduced" in results.cells[-1].notes[0]
    assert len(results.cells[0].provenance["facts"]["llm"]["revision"]) == 40


CELLS = {
    "table3": 64,
    "table4": 28,
    "table5": 10,
    "table6": 24,
    "table7": 24,
    "table8": 8,
    "figure2": 48,
    "best-prompting": 16,
}


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    yield str(folder)
    shutil.rmtree(folder)  # Gigabytes of weights.


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("spec", CELLS)
def test_smoke_runs_every_cell_and_says_what_stood_in(spec, shared_cache, monkeypatch):
    monkeypatch.setenv("ABSA_BENCH_CACHE", shared_cache)
    results = run(spec, profile="smoke")
    assert (len(results.cells), results.failed) == (CELLS[spec], [])
    for cell in results.cells:
        expected = f"{cell.axes['llm']}: stand-in for" if "llm" in cell.axes else "smoke test"
        assert any(note.startswith(expected) for note in cell.notes)
    figures = {(cell.dataset, cell.published) for cell in results.cells if cell.published}
    assert len(figures) == (CELLS[spec] if spec.startswith("table") else 0)


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize(("spec", "cells", "figures"), [("lrsa-table1", 9, 9), ("lrsa-ablation", 6, 1)])
def test_multimodal_smoke_needs_no_images_and_says_so(spec, cells, figures, shared_cache, monkeypatch):
    monkeypatch.setenv("ABSA_BENCH_CACHE", shared_cache)
    results = run(spec, profile="smoke", only={"dataset": "twitter2017"})
    assert (len(results.cells), results.failed) == (cells, [])
    assert sum(bool(cell.published) for cell in results.cells) == figures
    for cell in results.cells:
        assert ("without pixels" in str(cell.notes)) == (cell.system not in ("SPAN", "D-GCN", "BART"))
    assert all(stand_in in str(results.cells[-1].notes) for stand_in in ("Gemini", "parse", "lexicon"))


@pytest.mark.usefixtures("mirror")
def test_best_100_sets_the_papers_best_beside_the_recommended_system(tiny_nli):
    results = run("best-100", profile="smoke", set={"components.recommended.model": tiny_nli})
    assert (len(results.cells), results.failed) == (8, [])
    quoted = [(cell.system, cell.published.f1) for cell in results.cells if cell.published]
    assert quoted == [("recommended", f1) for f1 in (50.56, 62.59, 44.69, 54.74)]


@pytest.mark.usefixtures("mirror")
def test_triplets_and_quadruples_run(shared_cache, monkeypatch):
    monkeypatch.setenv("ABSA_BENCH_CACHE", shared_cache)
    results = run("tuples", profile="smoke", only={"retriever": "bm25"})
    assert [(cell.status, len(cell.conditions.match.fields)) for cell in results.cells] == [
        ("ok", 3),
        *[("ok", 4)] * 3,
    ]


@pytest.mark.usefixtures("mirror", "nltk_data")
@pytest.mark.parametrize("spec", [*CELLS, "best-100", "best-100-dev", "lrsa-table1", "multimodal-demo"])
def test_a_system_is_the_same_when_rebuilt_from_its_recorded_options(spec):
    grid = load_grid(spec, None, (), (), None)
    for head in {cell.system.head.label: cell.system.head for cell in grid.cells}.values():
        assert build_one(grid.registry, Head, json.loads(json.dumps(resolved(head)))) == head


@pytest.mark.usefixtures("mirror", "nltk_data")
@pytest.mark.parametrize("spec", CELLS)
def test_cpu_has_all_it_needs(spec):
    found = plan(ROOT / f"benchmarks/{spec}.yaml", profile="cpu")
    assert (len(found.cells), found.missing) == (CELLS[spec], [])


@pytest.mark.usefixtures("mirror")
def test_a_cell_is_linked_to_the_figure_of_its_own_row(server):
    only = {"dataset": "books", "retriever": "bm25", "shots": 2}
    (cell,) = run("table3", set={"components.reader": server.llm()}, only=only, limit=1).cells
    assert cell.published.model_dump() == {
        "source": "Wang et al. 2024, Table 3",
        "model": "LLaMA-13B",
        "precision": 30.54,
        "recall": 27.88,
        "f1": 29.15,
    }


def test_table7_says_that_its_chat_model_is_retired(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    request = {"only": {"llm": "chatgpt", "retriever": "bm25"}}
    (missing,) = plan("table7", set={"datasets": ["demo"]}, **request).missing
    assert "gpt-3.5-turbo is retired" in missing
    assert not plan(
        "table7", set={"datasets": ["demo"], "components.chatgpt.model": "newer"}, **request
    ).missing


@pytest.mark.skipif(psutil.virtual_memory().total > 28e9, reason="LLaMA-13B may fit on this machine")
def test_table3_says_that_llama_does_not_fit():
    smaller = [
        "--set",
        "datasets=[demo]",
        "--set",
        "components.reader.device=cpu",
        "--only",
        "retriever=bm25",
    ]
    done = cli("run", "table3", *smaller)
    assert done.returncode == 2
    assert "huggyllama/llama-13b does not fit" in done.stderr
    assert "--profile cpu" in done.stderr


def test_the_wheel_holds_the_core_the_plugins_and_the_specs(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    assert {path.suffix for path in tmp_path.glob("site/absa_bench/benchmarks/**/*.*")} == {".yaml", ".json"}
    assert (tmp_path / "site/absa_bench/benchmarks/wang2024/common.yaml").exists()
    done = cli("run", "quickstart", "--dry-run", env={"PYTHONPATH": "site", "PYTHONVERBOSE": "1"})
    assert "4 cells: 4 pending" in done.stdout
    assert "site/absa_bench_plugins/icl/head.py" in done.stderr
