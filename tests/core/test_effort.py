import json
import time
from pathlib import Path

import pytest

from absa_bench import cache_info, leaderboard
from support import dataset, run

HOUR = 3600
PLUGIN = """
import os, time

class Slow(Head):
    hours: int
    left: Head | None = None
    right: Head | None = None

    def fit(self, context):
        for part in filter(None, [self.left, self.right]):
            context.fit(part, context.seed)
        time.skipped.append(self.hours)

    def predict(self, queries, context):
        return [Prediction(()) for _ in queries]

class Interrupted(Slow):
    def fit(self, context):
        context.fit(self.left, context.seed)
        saved = context.resume_folder / "hours"
        done = int(saved.read_text()) if saved.exists() else 0
        if done == self.hours:
            time.skipped.append(1)
            return
        saved.write_text(str(done + 1))
        for earlier in {*context.resume_folder.parent.glob("*")} - {context.folder}:
            os.utime(earlier, (time.time() - 3600,) * 2)
        raise KeyboardInterrupt
"""


@pytest.fixture(autouse=True)
def skipped(install, monkeypatch):
    """The hours that each fit has put the clock forward."""
    hours, clock = [], time.perf_counter
    monkeypatch.setattr(time, "skipped", hours, raising=False)
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + HOUR * sum(hours))
    install("slowly", PLUGIN, heads={"slow": "Slow", "interrupted": "Interrupted"})
    return hours


def fit_hours(*systems):
    results = run({"datasets": ["demo"], "limit": 2, "systems": [{"head": "slow", **own} for own in systems]})
    return [round(cell.seconds["fit"] / HOUR) for cell in results.cells]


def test_a_shared_fit_counts_once_in_each_cell_that_uses_it_whichever_run_computed_it(skipped):
    shared = {"use": "slow", "hours": 1}
    middle = {"use": "slow", "hours": 10, "left": shared}
    assert fit_hours({"hours": 100, "left": shared}, {"hours": 200, "left": shared, "right": middle}) == [
        101,
        211,
    ]
    assert fit_hours({"hours": 300, "left": middle}) == [311]
    assert sorted(skipped) == [1, 10, 100, 200, 300]


def test_a_resumed_fit_counts_the_work_that_earlier_attempts_saved():
    """Each of two attempts saves an hour's work, and a third finishes in another hour."""
    system = {"head": "interrupted", "hours": 2, "left": {"use": "slow", "hours": 10}}
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            fit_hours(system)
    assert fit_hours(system) == [13]
    assert cache_info().kinds["fitted"].entries == 2


def test_a_fit_resumes_though_its_earlier_time_was_lost():
    system = {"head": "interrupted", "hours": 1, "left": {"use": "slow", "hours": 10}}
    with pytest.raises(KeyboardInterrupt):
        fit_hours(system)
    next(Path("cache").rglob("*.seconds")).write_text("")
    assert fit_hours(system) == [11]


def test_a_time_that_was_not_recorded_is_unknown_rather_than_zero():
    pool = [("Great soup", ("soup", "positive"))]
    datasets = [dataset(pool, [(f"Bad {dish}", (dish, "negative"))], name=dish) for dish in ("tea", "pie")]
    run({"datasets": datasets, "limit": 2, "systems": [{"head": "slow", "hours": 1}]}, out="out")
    saved = json.loads((file := Path("out/results.json")).read_text())
    saved["cells"][1]["seconds"] = {}
    file.write_text(json.dumps(saved))
    seconds = [entry.seconds for column in leaderboard("out").columns for entry in column.entries.values()]
    assert seconds == [pytest.approx(HOUR, rel=0.1), None, None]
