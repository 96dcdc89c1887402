import pytest

from support import run
from support.ledger import entries

pytestmark = pytest.mark.usefixtures("ledger")

PAUSE = 0.3


def test_a_shared_fit_counts_in_the_time_of_every_cell_that_uses_it_even_from_an_earlier_run():
    def fit_seconds(shots):
        retriever = {"use": "learning", "pause": PAUSE}
        system = {"head": "icl", "llm": "echo", "retriever": retriever, "shots": shots}
        results = run({"datasets": ["demo"], "limit": 2, "systems": [system]})
        return [cell.seconds["fit"] for cell in results.cells]

    seconds = fit_seconds([1, 2]) + fit_seconds([3])
    assert sum(entry.startswith("fit") for entry in entries()) == 1
    assert len(seconds) == 3
    assert min(seconds) >= PAUSE
