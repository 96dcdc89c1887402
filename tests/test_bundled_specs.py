import subprocess
import sys
import zipfile

import psutil
import pytest

from absa_bench import plan
from support import ROOT, SMOL, cli, run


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


@pytest.mark.usefixtures("mirror")
def test_table3_smoke_names_the_models_that_ran():
    results = run("table3", profile="smoke")
    assert (len(results.cells), results.failed) == (24, [])
    assert {cell.axes["llm"] for cell in results.cells} == {SMOL}
    assert all(f"{SMOL}: stand-in for LLaMA-13B" in cell.notes for cell in results.cells)


@pytest.mark.usefixtures("mirror", "nltk_data")
def test_table3_cpu_has_all_it_needs():
    found = plan(ROOT / "benchmarks/table3.yaml", profile="cpu")
    assert (len(found.cells), found.missing) == (24, [])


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
    assert not list(tmp_path.glob("site/absa_bench/benchmarks/*/*"))
    done = cli("run", "quickstart", "--dry-run", env={"PYTHONPATH": "site", "PYTHONVERBOSE": "1"})
    assert "4 cells: 4 pending" in done.stdout
    assert "site/absa_bench_plugins/icl/head.py" in done.stderr
