import json

import pytest

from absa_bench import UsageError, leaderboard, plan
from support import cli, run, save
from support.ledger import answers, entries, grid

pytestmark = pytest.mark.usefixtures("ledger")


def scores(*runs):
    (column,) = leaderboard(*runs).columns
    return {system: (entry.metrics, entry.interval, entry.ranks) for system, entry in column.entries.items()}


def test_shards_on_their_own_machines_merge_into_the_whole_and_fit_nothing_twice(monkeypatch):
    parts = []
    for index in (1, 2, 3):
        monkeypatch.setenv("ABSA_BENCH_CACHE", f"cache-{index}")
        parts.append(run(grid("echo"), shard=f"{index}/3"))
    fits = [entry for entry in entries() if entry.startswith("fit")]
    assert len(fits) == len(set(fits)) == 4
    whole = run(grid("echo"), out="whole")
    assert sum(len(part.cells) for part in parts) == len(whole.cells)
    assert answers(parts[0]) | answers(parts[1]) | answers(parts[2]) == answers(whole)
    assert scores("runs") == scores(whole)
    assert "Incomplete" not in cli("report", "runs").stdout
    assert "lacks the shards 1/3, 3/3" in cli("report", parts[1].folder, "--format", "md").stdout


@pytest.mark.parametrize("count", range(1, 11))
def test_every_cell_is_in_one_part_and_no_part_is_idle(count):
    parts = [plan(grid("echo"), shard=f"{index + 1}/{count}").cells for index in range(count)]
    cells = [(cell.system, cell.seed) for part in parts for cell in part]
    assert (all(parts), len(cells), len(set(cells))) == (True, 10, 10)


def test_mistakes_are_refused_and_no_shard_replaces_another():
    for shard, message in {
        "0/2": "from 1 to N",
        "3/2": "from 1 to N",
        "two": "I/N",
        "1/11": "only 10 cells",
    }.items():
        with pytest.raises(UsageError, match=message):
            run(grid("echo"), shard=shard)
    for _ in range(2):
        done = cli("run", save(grid("echo")), "--shard", "1/2", "--out", "out", "--json")
        assert json.loads(done.stdout)["shard"]["index"] == 1
    assert "is for the shard 1/2" in cli("run", "spec.yaml", "--shard", "2/2", "--out", "out").stderr
