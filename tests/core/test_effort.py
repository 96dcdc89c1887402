import json
import time
from pathlib import Path

import pytest

from absa_bench import leaderboard
from support import dataset, run

HOUR = 3600
PLUGIN = """
import time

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
"""


@pytest.fixture(autouse=True)
def skipped(install, monkeypatch):
    """The hours that each fit has put the clock forward."""
    hours, clock = [], time.perf_counter
    monkeypatch.setattr(time, "skipped", hours, raising=False)
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + HOUR * sum(hours))
    install("slowly", PLUGIN, heads={"slow": "Slow"})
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


def test_a_time_that_was_not_recorded_is_unknown_rather_than_zero():
    pool = [("Great soup", ("soup", "positive"))]
    datasets = [dataset(pool, [(f"Bad {dish}", (dish, "negative"))], name=dish) for dish in ("tea", "pie")]
    run({"datasets": datasets, "limit": 2, "systems": [{"head": "slow", "hours": 1}]}, out="out")
    saved = json.loads((file := Path("out/results.json")).read_text())
    saved["cells"][1]["seconds"] = {}
    file.write_text(json.dumps(saved))
    seconds = [entry.seconds for column in leaderboard("out").columns for entry in column.entries.values()]
    assert seconds == [pytest.approx(HOUR, rel=0.1), None, None]
