"""For each game: spans of steps, the ways of solving them, and what each way should cost.

Costs are rough counts of processor cycles. They depend on the sizes alone, and never on a clock or
on the number of threads, so the same call always gives the same bits.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from apportion.arrays import Floats, batches
from apportion.parallel import ordered_map
from apportion.structures.trees.bundles import new_bundle_space
from apportion.structures.trees.many_rows import add_many_rows, new_space
from apportion.structures.trees.marginal_leaves import new_marginal_space
from apportion.structures.trees.marginal_rows import (
    MOST_BLOCK_ROWS,
    MOST_PLAYERS,
    add_marginal_rows,
)
from apportion.structures.trees.path_lanes import Band, add_path_lanes, bands
from apportion.structures.trees.path_leaves import new_path_space
from apportion.structures.trees.path_rows import add_path_rows
from apportion.structures.trees.simd import LANES, RUN
from apportion.structures.trees.steps import Outline
from apportion.structures.trees.summaries import Block, Summary, most_masks, summarise
from apportion.structures.trees.summary_rows import add_summary_rows
from apportion.structures.trees.tasks import BLOCK_ROWS, Batch, cut, task_cost

KEPT_BYTES = 1 << 28  # of summaries; any others are made again when they are needed
_BACKGROUND_ROWS = MOST_BLOCK_ROWS
_SPAN_ENTRIES = 1 << 21
_MOST_LANE_CELLS = 1 << 15  # levels times players, each of which takes a kilobyte

Way = Callable[[range, Batch], None]  # adds the results of the spans with these numbers


class Plan(ABC):
    total_weight = 1.0

    def __init__(self, outline: Outline) -> None:
        self._outline, self._k = outline, np.arange(outline.most_players + 1)

    @abstractmethod
    def costs(self, rows: int, pairs: bool) -> dict[Way, Floats]:
        """Each span's cost for this many rows, in each of the ways that can solve them."""

    @property
    def blocks_per_task(self) -> int:
        return 1

    def _cut_spans(self, cost: Floats, least_share: Floats | float = 0.0) -> None:
        """Given a leaf's cost, and its least share of a span, for each number of players."""
        players = self._outline.leaf_players
        whole = np.bincount(players)[1:] @ cost[1 : players.max() + 1]
        share = np.maximum(cost / task_cost(float(whole)), least_share) * (self._k > 0)
        self._spans = cut(share[players])
        counts = [np.bincount(players[s.start : s.stop], None, len(cost)) for s in self._spans]
        self._leaves = np.array(counts) * (self._k > 0)  # (spans, players)

    def _steps(self, spans: range) -> range:
        return range(self._spans[spans[0]].start, self._spans[spans[-1]].stop)

    def _handling(self, rows: int, pairs: bool) -> Floats:
        """What a leaf costs apart from solving it: work on the rows, and on its patch's classes."""
        columns, rows = self._k * (self._k + 1) / 2 if pairs else self._k, min(rows, BLOCK_ROWS)
        return 1200 + rows * (3 + columns / 4) + most_masks(self._k + 2, rows) * (10 + 2 * columns)


class PathPlan(Plan):
    def __init__(self, outline: Outline) -> None:
        super().__init__(outline)
        self._cut_spans(self._leaf_cost(BLOCK_ROWS, False))

    def _leaf_cost(self, rows: int, pairs: bool) -> Floats:
        classes, k = most_masks(self._k, min(rows, BLOCK_ROWS) // 2 + 1), self._k
        solving = classes * (20 + 3 * k + k * k / 6 * (1 + pairs * k / 2))
        return (self._handling(rows, pairs) + solving) * -(-rows // BLOCK_ROWS)

    def costs(self, rows: int, pairs: bool) -> dict[Way, Floats]:
        costs: dict[Way, Floats] = {self.by_class: self._leaves @ self._leaf_cost(rows, pairs)}
        if pairs:
            return costs
        width, walks = self._outline.trees.value.shape[1], -(-self._k[-1] // (2 * LANES))
        costs[self.by_row] = (self._leaves.sum(axis=1) + 1) * (150.0 * width * walks * rows)
        if self._outline.levels * self._k[-1] <= _MOST_LANE_CELLS:
            per_vector = self._leaves @ (20 + 10 * self._k + 0.9 * self._k**2)
            costs[self.by_lane] = per_vector * width * (max(rows, RUN) + RUN / 2) / LANES
        return costs

    def by_class(self, spans: range, batch: Batch) -> None:
        outline, steps = self._outline, self._steps(spans)
        where = outline.trees, outline.steps, steps.start, steps.stop
        space = new_space(outline, batch.most_rows, batch.pairs)
        for rows, sheet in batch.parts:
            add_many_rows(*where, rows, sheet, space, new_path_space(outline.most_players), None)

    def by_row(self, spans: range, batch: Batch) -> None:
        for rows, sheet in batch.parts:
            add_path_rows(self._outline, self._steps(spans), rows, sheet)

    def by_lane(self, spans: range, batch: Batch) -> None:
        for rows, sheet in batch.parts:
            add_path_lanes(self._outline, self._steps(spans), self._bands, rows, sheet)

    @cached_property
    def _bands(self) -> list[Band]:
        return bands(self._leaves.sum(axis=0))


class MarginalPlan(Plan):
    def __init__(
        self, outline: Outline, rows: Floats, weights: Floats | None, expected_rows: float
    ) -> None:
        super().__init__(outline)
        weights = np.ones(len(rows)) if weights is None else weights
        self.total_weight, self._size = weights.sum(), len(rows)
        self._blocks = [
            Block(np.array(rows[part].T, float, order="C"), weights[part].copy())
            for part in batches(len(rows), _BACKGROUND_ROWS)
        ]
        self._entries = most_masks(self._k, len(rows))
        patch_classes = most_masks(self._k + 2, min(len(rows), _BACKGROUND_ROWS))
        self._summarising = (
            200 + 2 * len(rows) + (8 * patch_classes + self._entries) * len(self._blocks)
        )
        solving = self._leaf_cost(int(min(expected_rows, BLOCK_ROWS)), False)
        self._cut_spans(self._summarising + solving, self._entries / _SPAN_ENTRIES)
        self._mixed = np.add.reduceat(outline.mixed, [span.start for span in self._spans])
        self._kept: list[Summary] = []

    @property
    def blocks_per_task(self) -> int:
        """A summary that is not kept should serve many rows."""
        return 1 if len(self._kept) == len(self._spans) else 16

    def keep_summaries(self, threads: int, advance: Callable[[float], object]) -> None:
        """Summarise the background for as many spans as memory allows."""
        room = KEPT_BYTES
        for summary in ordered_map(
            lambda span: summarise(self._outline, span, self._blocks).trimmed(),
            self._spans,
            min(threads, len(self._spans)),
        ):
            room -= sum(array.nbytes for array in summary)
            if room < 0:
                return
            self._kept.append(summary)
            advance(1 / len(self._spans))

    def _leaf_cost(self, rows: int, pairs: bool) -> Floats:
        classes, k = most_masks(self._k, min(rows, BLOCK_ROWS)), self._k
        solving = np.minimum(
            10 * 2.0 ** np.minimum(k, 62) + classes * k, classes * self._entries / 4
        )
        return (self._handling(rows, pairs) + solving * (1 + 3 * pairs)) * -(-rows // BLOCK_ROWS)

    def costs(self, rows: int, pairs: bool) -> dict[Way, Floats]:
        summarising = self._leaves @ self._summarising
        summarising[: len(self._kept)] = 0
        by_class = self._leaves @ self._leaf_cost(rows, pairs)
        costs: dict[Way, Floats] = {self.by_class: by_class + summarising}
        if not pairs:
            by_summary = self._leaves @ (300 + 20 * self._k + self._entries) * rows
            costs[self.by_summary] = by_summary + summarising
        if not pairs and self._outline.most_players <= MOST_PLAYERS:
            costs[self.by_row] = (self._mixed + 1) * (13.0 * rows * (self._size + 20))
        return costs

    def by_class(self, spans: range, batch: Batch) -> None:
        outline, most = self._outline, batch.most_rows
        space = new_space(outline, most, batch.pairs)
        leaves = new_marginal_space(outline.most_players, most, int(self._entries[-1]), batch.pairs)
        bundles = new_bundle_space(leaves.gain, most)
        for span, summary in self._summaries(spans):
            where = outline.trees, outline.steps, span.start, span.stop
            for rows, sheet in batch.parts:
                add_many_rows(*where, rows, sheet, space, None, (leaves, bundles, summary))

    def by_summary(self, spans: range, batch: Batch) -> None:
        leaves = new_marginal_space(self._outline.most_players, 0, int(self._entries[-1]), False)
        for span, summary in self._summaries(spans):
            for rows, sheet in batch.parts:
                add_summary_rows(self._outline, span, rows, summary, sheet, leaves)

    def by_row(self, spans: range, batch: Batch) -> None:
        for rows, sheet in batch.parts:
            add_marginal_rows(self._outline, self._steps(spans), rows, self._blocks, sheet)

    def _summaries(self, spans: range) -> Iterator[tuple[range, Summary]]:
        for index in spans:
            span, kept = self._spans[index], index < len(self._kept)
            yield span, self._kept[index] if kept else summarise(self._outline, span, self._blocks)
