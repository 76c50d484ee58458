"""The marginal values of one row at a time, against a summary of the background."""

import numpy as np

from apportion.arrays import Floats, Ints, Words
from apportion.structures.trees.classes import WORD, list_disjoint, words_for
from apportion.structures.trees.compiler import kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.marginal_leaves import MarginalSpace, solve_listed
from apportion.structures.trees.marginal_rows import add_leaf
from apportion.structures.trees.routing import goes_left
from apportion.structures.trees.simd import LANES
from apportion.structures.trees.steps import Outline, Steps
from apportion.structures.trees.summaries import Met, Summary
from apportion.structures.trees.tables import Table


def add_summary_rows(
    outline: Outline,
    span: range,
    rows: Floats,
    summary: Summary,
    sheet: Floats,
    space: MarginalSpace,
) -> None:
    k = outline.most_players
    masks = np.zeros((outline.levels, -(-k // WORD), 1), np.uint32)
    scratch = masks, np.empty(k, np.int64), np.empty(k + LANES)
    where = outline.trees, outline.steps, span.start, span.stop, outline.n_players
    _walk(*where, rows, summary, sheet, space, *scratch)


@kernel
def _walk(
    trees: Ensemble,
    steps: Steps,
    first: int,
    stop: int,
    n_players: int,
    rows: Floats,
    summary: Summary,
    sheet: Floats,
    space: MarginalSpace,
    masks: Words,
    player_in: Ints,
    cells: Floats,
) -> None:
    """`masks` has the row's own at each level."""
    for row in range(rows.shape[1]):
        at = 0
        while at < stop:
            step, index = steps[np.uint64(at)], np.uint64(at - first)
            at = at + 1 if step.end > first else step.end
            if step.level == 0 or step.end <= first:
                continue
            own, node, k = masks[np.uint64(step.level)], np.uint32(step.parent), step.players
            for word in range(len(own)):
                own[word, 0] = masks[np.uint64(step.level - 1), word, 0]
            failed = goes_left(trees, node, rows[np.uint64(trees.input[node]), row]) != step.left
            own[np.uint64(step.slot >> 5), 0] |= failed << (step.slot & 31)
            player_in[np.uint64(step.slot)] = step.player
            if step.end > at:
                continue
            start, end = summary.starts[index], summary.starts[index + np.uint64(1)]
            count = list_disjoint(summary.masks, start, end, words_for(k), own, 0, space.found)
            met = Met(summary.masks, summary.weights, start, end)
            solve_listed(k, own, 0, count, met, space, Table(cells, 0, 1, False))
            add_leaf(trees, step, n_players, player_in, cells, sheet[:, row])
