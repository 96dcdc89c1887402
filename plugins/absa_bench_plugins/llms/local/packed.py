"""The fast path: every forward pass is one row of real tokens, from prompts and from replies under way.

Rows are taken in sorted order, so the longest prefix that one shares with any earlier row is shared with the
row just before it, and is not computed again. New rows join as soon as others finish. On a CPU, two lanes
work from the two ends of that order, each on half of the cores.
"""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from absa_bench_plugins.llms.local.attention import Indices, Slots
from absa_bench_plugins.llms.local.cpu import core_groups, splits_well
from absa_bench_plugins.llms.local.drafts import Drafter
from absa_bench_plugins.llms.local.forward import Feed, forward, packed_attention
from absa_bench_plugins.llms.local.rows import Generation, Row
from absa_bench_plugins.llms.local.vocabulary import Tokens
from absa_bench_plugins.toolkit.devices import Placement

_STEP_TOKENS = {"cpu": 2048, "mps": 2048, "cuda": 8192}
_SLOTS_PER_STEP_TOKEN = 16
_SHARE_OF_FREE_MEMORY = 0.5
_LOGITS_PER_STEP_TOKEN = 2**15  # With a large vocabulary, a pass reads fewer positions.
_FEW_ROWS = 20


class Packed:
    name = "packed"

    def __init__(self, model: Any, placement: Placement, trial: Slots) -> None:
        self.model, self.placement, self._trial = model, placement, trial
        self.drafter = Drafter()

    def run(self, rows: Sequence[Row], most_rows: int | None, share: float) -> Iterator[Row]:
        """Finish the rows, using `share` of the usual memory."""
        step_tokens = max(1, int(share * _STEP_TOKENS[self.placement.kind]))
        affordable = int(share * _SHARE_OF_FREE_MEMORY * self.placement.free_memory) // self._trial.bytes_each
        wanted = min(affordable, _SLOTS_PER_STEP_TOKEN * step_tokens, sum(row.size for row in rows))
        # Each lane keeps its latest row in memory, for its prefix, while the next one starts.
        slots = self._trial.enlarged(max(wanted, 3 * max(row.size for row in rows)))
        waiting = deque(sorted(rows, key=lambda row: row.ids.tobytes()))
        self.drafter.prime([row for row in rows if isinstance(row, Generation)])
        read_weight = self.model.config.get_text_config().vocab_size // _LOGITS_PER_STEP_TOKEN
        first, last = (_Lane(waiting, end, slots, self.drafter, step_tokens, read_weight) for end in (0, -1))
        most_rows = most_rows or step_tokens
        with packed_attention(self.model):
            if splits_well(self.placement) and min(most_rows, len(rows)) > _FEW_ROWS:
                yield from self._side_by_side([first, last], waiting, most_rows // 2)
                first.running += last.running
            while first.fill(most_rows):
                yield from first.retire(first.advance(self.model))

    def _side_by_side(self, lanes: list[_Lane], waiting: deque[Row], most_rows: int) -> Iterator[Row]:
        """Until so few rows are left that a pass mostly reads weights, which one lane does only once."""
        busy: dict[Future[float], _Lane] = {}
        finished: list[Row] = []
        with core_groups(len(lanes)) as cores:
            while True:
                if waiting or sum(len(lane.running) for lane in lanes) > _FEW_ROWS:
                    fair_share = len(waiting) // len(lanes) + 1  # So that the lanes finish together.
                    for lane in [lane for lane in lanes if lane not in busy.values()]:
                        if lane.fill(min(most_rows, len(lane.running) + fair_share)):
                            busy[cores.submit(lane.advance, self.model)] = lane
                yield from finished
                if not busy:
                    return
                future = wait(busy, return_when=FIRST_COMPLETED).done.pop()
                finished = busy.pop(future).retire(future.result() / len(lanes))


@dataclass
class _Running:
    row: Row
    slots: Indices
    new: int
    """How many of its last tokens have not been run."""
    draft: list[int] = field(default_factory=list)

    def feed(self, slots: Slots) -> Feed:
        ids = np.append(self.row.ids, np.array(self.draft, np.int32))
        self.slots = np.append(self.slots, slots.take(len(ids) - len(self.slots)))
        return Feed(ids, self.slots[: len(ids)], self.new + len(self.draft), self.row.reads + len(self.draft))


class _Lane:
    """Takes rows from one `end` of those waiting. Only `advance` runs on another thread."""

    def __init__(
        self,
        waiting: deque[Row],
        end: int,
        slots: Slots,
        drafter: Drafter,
        step_tokens: int,
        read_weight: int,
    ) -> None:
        self._waiting, self._end, self._slots, self._drafter = waiting, end, slots, drafter
        self._step_tokens, self._read_weight = step_tokens, read_weight
        self.running: list[_Running] = []
        self._feeds: list[Feed] = []
        self._last_ids: Tokens = np.empty(0, np.int32)
        self._last_slots: Indices = np.empty(0, np.int64)

    def fill(self, most_rows: int) -> bool:
        """Choose what the next forward pass runs, and say whether there is anything."""
        self._feeds = [self._feed(each) for each in self.running]
        load = sum(map(self._load, self._feeds))
        while (
            self._waiting
            and load < self._step_tokens
            and len(self.running) < most_rows
            and self._start_next()
        ):
            self._feeds.append(self._feed(self.running[-1]))
            load += self._load(self._feeds[-1])
        return bool(self._feeds)

    def advance(self, model: Any) -> float:
        """Run the forward pass, give each row its logits, and return the seconds that took."""
        started = time.perf_counter()
        logits = forward(model, self._slots, self._feeds)
        for each, own in zip(self.running, logits.split([feed.reads for feed in self._feeds]), strict=True):
            each.row.read(own, each.draft)
            each.new = 1
        return time.perf_counter() - started

    def retire(self, seconds: float) -> list[Row]:
        """Share out the seconds by tokens, and let go of the rows that have finished."""
        tokens = sum(feed.new for feed in self._feeds)
        for each, feed in zip(self.running, self._feeds, strict=True):
            each.row.seconds += seconds * feed.new / tokens
            if isinstance(each.row, Generation):
                self._drafter.learn(each.row, len(each.row.ids) - len(feed.ids) + len(each.draft))
        finished = [each for each in self.running if each.row.done]
        self.running = [each for each in self.running if not each.row.done]
        for each in finished:
            self._slots.release(each.slots, unused=each.row.size - len(each.slots))
        return [each.row for each in finished]

    def _load(self, feed: Feed) -> int:
        return max(feed.new, feed.reads * self._read_weight)

    def _feed(self, running: _Running) -> Feed:
        if isinstance(running.row, Generation):
            running.draft = self._drafter.guess(
                running.row, 1 / len(self.running) if not self._waiting else 0
            )
        return running.feed(self._slots)

    def _start_next(self) -> bool:
        """Start the next row, unless the free slots are too few for all the rows to finish."""
        row, slots = self._waiting[self._end], self._slots
        limit = min(len(self._last_ids), len(row.ids) - row.reads)
        differing = np.flatnonzero(self._last_ids[:limit] != row.ids[:limit])
        shared = int(differing[0]) if len(differing) else limit
        if not slots.reserve(row.size - shared):
            return False
        del self._waiting[self._end]
        own = np.concatenate([slots.share(self._last_slots[:shared]), slots.take(len(row.ids) - shared)])
        slots.release(self._last_slots)
        self._last_ids, self._last_slots = row.ids, slots.share(own)
        self.running.append(_Running(row, own, len(row.ids) - shared))
        return True
