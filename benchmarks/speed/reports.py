"""The page for a grid of Table 3's shape: the real sentences and prompts, with simulated answers."""

import shutil
import subprocess
import sys
import time
from random import Random

import absa_bench
from absa_bench import POLARITIES, Label, Prediction
from absa_bench.execution.collecting import dataset_details, new_results, score_cell
from absa_bench.registry import Registry
from absa_bench.reporting.directory import write_directory
from absa_bench.reporting.results import Conditions
from absa_bench_plugins.formats.records import Csv
from absa_bench_plugins.toolkit.prompt import Wording


def _answer(example, pool, prompt, random):
    shown = random.sample(pool, random.choice([2, 4]))
    words = [random.choice(each.text.split()) for each in (example, *shown)]
    labels = [
        each if random.random() < 0.4 else Label(random.choice(words), random.choice(POLARITIES))
        for each in example.labels
    ]
    trace = {
        "demonstrations": [each.id for each in shown],
        "prompt": prompt.render(shown, example.text),
        "output": prompt.answer(labels),
    }
    return Prediction(tuple(Label(each.aspect, each.polarity) for each in labels), trace=trace)


def _write_run(name, systems, folder):
    dataset, random = Registry().load("dataset", name)(use=name), Random(0)
    splits = dataset.load()
    pool, test = splits["train"].examples[:100], splits["test"].examples
    prompt = Wording().prompt(absa_bench.Task(pool, (), dataset.match))
    conditions = Conditions(
        test=name,
        match=dataset.match,
        training="",
        pool="",
        pool_size=100,
        pool_select="first",
        pictures=None,
    )
    shared = {
        "dataset": name,
        "seed": 0,
        "status": "failed",
        "examples": len(test),
        "axes": {},
        "conditions": conditions,
    }
    cells = [
        absa_bench.CellResult(system=f"system {at}", provenance={"key": at}, **shared)
        for at in range(systems)
    ]
    files = [
        score_cell(cell, test, [_answer(each, pool, prompt, random) for each in test], pool) for cell in cells
    ]
    write_directory(
        folder, new_results("simulated", cells, {name: dataset_details(dataset, splits)}), files, Csv()
    )
    return systems * len(test)


def measure(options):
    """`--size` systems on the four datasets. It opens when it has loaded; then examples are shown."""
    from playwright.sync_api import sync_playwright

    runs, page = absa_bench.cache_folder() / "runs", absa_bench.cache_folder() / "report.html"
    count = sum(
        _write_run(name, options.size, runs / name) for name in ("lap14", "rest14", "books", "clothing")
    )
    marks = [time.perf_counter()]
    subprocess.run([sys.executable, "-m", "absa_bench", "report", runs, "-o", page], check=True)
    built = time.perf_counter() - marks.pop()
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        marks.append(time.perf_counter())
        tab.goto(page.as_uri())
        marks.append(time.perf_counter())
        tab.locator("nav [href='#examples']").click()
        tab.locator("#sentences > details").first.wait_for()
        marks.append(time.perf_counter())
    seconds = {"build": built, "open": marks[1] - marks[0], "examples": marks[2] - marks[1]}
    sizes = {
        "cells": 4 * options.size,
        "predictions": count,
        "megabytes": round(page.stat().st_size / 1e6, 1),
    }
    return sizes | {step: round(value, 2) for step, value in seconds.items()}
