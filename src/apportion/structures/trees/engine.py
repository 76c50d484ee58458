"""Cuts a call into small tasks, and adds their results in a fixed order."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache, partial

import numpy as np

from apportion.arrays import Floats, batches
from apportion.parallel import ordered_map
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.many_rows import patch_columns
from apportion.structures.trees.plans import Plan, Way
from apportion.structures.trees.routing import add_predictions
from apportion.structures.trees.steps import Outline
from apportion.structures.trees.tables import count_columns
from apportion.structures.trees.tasks import BLOCK_ROWS, Batch, cut, task_cost

_TASK_BYTES = 1 << 25
_Band = list[slice]  # the blocks of rows that one task works on
_Lot = list[tuple[Way, range]]  # the spans that it solves, and how


def predict(trees: Ensemble, rows: Floats, threads: int) -> Floats:
    out = np.empty((len(rows), len(trees.intercept)))
    out[:] = trees.intercept

    def add(block: slice) -> None:
        part = np.ascontiguousarray(rows[block], float)
        add_predictions(trees, part, out[block], np.empty(len(part), np.int64))

    blocks = _blocks(len(rows), 1024)
    list(ordered_map(add, blocks, min(threads, len(blocks))))
    return out


class TreeEngine:
    """Exact values of one ensemble in one game."""

    def __init__(self, outline: Outline, plan: Plan, threads: int) -> None:
        self._outline, self._plan, self._threads = outline, plan, threads
        self._schedule = lru_cache(8)(partial(_schedule, outline, plan))

    def solve(self, rows: Floats, pairs: bool, advance: Callable[[float], object]) -> Floats:
        """Values (rows, players, outputs), or interactions (rows, players, players, outputs)."""
        d, outputs = self._outline.n_players, len(self._outline.mean)
        bands, lots = self._schedule(len(rows), pairs)

        def tasks() -> Iterator[tuple[list[Floats], _Lot]]:
            for band in bands:
                blocks = [np.array(rows[block].T, float, order="C") for block in band]
                yield from ((blocks, lot) for lot in lots)

        threads = min(self._threads, len(bands) * len(lots))
        result = np.empty((len(rows), d, d, outputs) if pairs else (len(rows), d, outputs))
        # Closed at once on Ctrl-C, since a notebook keeps the traceback, and this frame with it.
        with closing(ordered_map(lambda task: self._run(*task, pairs), tasks(), threads)) as parts:
            for band in bands:
                total = None
                for part in itertools.islice(parts, len(lots)):
                    total = part if total is None else np.add(total, part, out=total)
                    advance((band[-1].stop - band[0].start) / len(lots))
                for block, sheet in zip(band, total, strict=True):  # type: ignore[arg-type]
                    sheet = sheet[:, : block.stop - block.start] / self._plan.total_weight
                    sheet = sheet.reshape(outputs, -1, sheet.shape[1])
                    result[block] = (_as_matrix(sheet, d) if pairs else sheet).T
        return result

    def _run(self, blocks: list[Floats], lot: _Lot, pairs: bool) -> Floats:
        batch = Batch(self._outline, blocks, pairs)
        for way, spans in lot:
            way(spans, batch)
        return batch.sheets


def _schedule(
    outline: Outline, plan: Plan, rows: int, pairs: bool
) -> tuple[list[_Band], list[_Lot]]:
    sheet_bytes = 8 * count_columns(outline.n_players, pairs) * len(outline.mean)
    walk_bytes = 16 * patch_columns(outline, pairs) + outline.levels * outline.most_players // 8
    size = min(max(_TASK_BYTES // (sheet_bytes + walk_bytes), 1), BLOCK_ROWS)
    blocks = _blocks(rows, size)
    per_band = min(max(_TASK_BYTES // (sheet_bytes * size), 1), plan.blocks_per_task)
    bands = [blocks[at : at + per_band] for at in range(0, len(blocks), per_band)]
    ways, costs = zip(*plan.costs(bands[0][-1].stop, pairs).items(), strict=True)
    least, cheapest = np.min(costs, axis=0), [ways[i] for i in np.argmin(costs, axis=0)]
    lots = cut(least / task_cost(least.sum() * len(bands)))
    return bands, [list(_runs(lot, cheapest)) for lot in lots]


def _runs(spans: range, ways: list[Way]) -> Iterator[tuple[Way, range]]:
    for way, group in itertools.groupby(spans, ways.__getitem__):
        run = list(group)
        yield way, range(run[0], run[-1] + 1)


def _blocks(count: int, most: int) -> list[slice]:
    """Nearly equal slices of at most `most` rows."""
    return list(batches(count, -(-count // -(-count // most))))


def _as_matrix(sheet: Floats, d: int) -> Floats:
    """Half of a pair's index goes to each side, and the rest of a value to the diagonal."""
    column = np.zeros((d, d), int)
    column[np.tril_indices(d, -1)] = np.arange(d, sheet.shape[1])
    matrix = sheet[:, column + column.T]
    matrix /= 2
    matrix[:, range(d), range(d)] = 0.0
    matrix[:, range(d), range(d)] = sheet[:, :d] - matrix.sum(axis=2)
    return matrix
