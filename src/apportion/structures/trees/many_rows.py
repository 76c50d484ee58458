"""Either game for a block of rows: solve each leaf by class, and hand the results back up."""

from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Ints, Words
from apportion.structures.trees.bundles import BundleSpace
from apportion.structures.trees.classes import Classes, classify, new_classes
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.marginal_leaves import MarginalSpace, solve_marginal
from apportion.structures.trees.patches import MOST_SPLITS, Walk, new_walk, next_patch, reaches_leaf
from apportion.structures.trees.path_leaves import PathSpace, solve_path
from apportion.structures.trees.simd import LANES, aligned_zeros, splat, store
from apportion.structures.trees.steps import Outline, Steps
from apportion.structures.trees.summaries import Met, Summary
from apportion.structures.trees.tables import (
    Table,
    count_columns,
    hand_out,
    pair_column,
    sheet_stride,
    tabulate,
    whole_vectors,
)


class Space(NamedTuple):
    n_players: int
    pairs: bool
    walk: Walk
    leaf_classes: Classes
    counting: Words
    player_in: Ints  # for each slot
    cover_in: Floats
    cells: Floats  # a leaf's table, and then the patch's
    targets: Ints
    patch_sheet: Floats  # has rows only for the columns that the patch's leaves touch
    patch_row_of: Ints  # for each column of the result, or -1
    column_of: Ints  # for each row of the patch's sheet


def patch_columns(outline: Outline, pairs: bool) -> int:
    """A bound on the columns of the result that one patch touches."""
    players = min(outline.most_players + MOST_SPLITS, outline.n_players)
    return count_columns(players, pairs) * outline.trees.value.shape[1] + LANES


def new_space(outline: Outline, rows: int, pairs: bool) -> Space:
    k, columns = outline.most_players, patch_columns(outline, pairs)
    results = count_columns(outline.n_players, pairs) * len(outline.mean)
    return Space(
        n_players=outline.n_players,
        pairs=pairs,
        walk=new_walk(outline, rows),
        leaf_classes=new_classes(k, rows),
        counting=np.arange(columns, dtype=np.uint32),
        player_in=np.zeros(k, np.int64),
        cover_in=np.ones(k + LANES),
        cells=aligned_zeros(columns * (sheet_stride(rows) + 1)),
        targets=np.zeros(columns, np.int64),
        patch_sheet=aligned_zeros(columns * sheet_stride(rows)),
        patch_row_of=np.full(results, -1),
        column_of=np.zeros(columns, np.int64),
    )


@helper
def _aim(k: int, first_column: int, used: int, stride: int, space: Space) -> int:
    """Find the patch's row for each of a leaf's columns. Returns how many rows are now in use."""
    targets, player_in = space.targets, space.player_in
    for i in range(k):
        targets[i] = first_column + player_in[i]
        for j in range(i if space.pairs else 0):
            low, high = min(player_in[i], player_in[j]), max(player_in[i], player_in[j])
            targets[pair_column(k, i, j)] = first_column + pair_column(space.n_players, high, low)
    for j in range(pair_column(k, k, 0) if space.pairs else k):
        column = np.uint64(targets[j])
        if space.patch_row_of[column] < 0:
            space.patch_row_of[column], space.column_of[used] = used, column
            for at in range(0, stride, LANES):
                store(space.patch_sheet, used * stride + at, splat(0.0))
            used += 1
        targets[j] = space.patch_row_of[column] * stride
    return used


@helper
def _close_patch(
    count: int, used: int, stride: int, rows: int, space: Space, sheet: Floats
) -> None:
    table = Table(space.cells, whole_vectors(used), count, space.pairs)
    tabulate(space.patch_sheet, stride, space.counting, table)
    for row in range(used):
        column = space.column_of[row]
        space.targets[row], space.patch_row_of[column] = column * sheet.shape[1], -1
    hand_out(table, 1.0, space.walk.classes.of_item, rows, space.targets[:used], sheet)


@kernel
def add_many_rows(
    trees: Ensemble,
    steps: Steps,
    first: int,
    stop: int,
    rows: Floats,
    sheet: Floats,
    space: Space,
    path: PathSpace | None,
    marginal: tuple[MarginalSpace, BundleSpace, Summary] | None,
) -> None:
    """Add the results of the leaves in `first:stop`, in the one game that is not None."""
    walk, classes, d = space.walk, space.leaf_classes, space.n_players
    per_output, at = pair_column(d, d, 0) if space.pairs else d, 0
    while True:
        root, count = next_patch(trees, steps, at, first, stop, rows, walk)
        if root >= stop:
            return
        used, stride = 0, whole_vectors(count)
        for at in range(root, min(steps[root].end, stop)):
            if not reaches_leaf(steps, root, at, count, walk) or at < first:
                continue
            leaf = steps[at]
            k = np.int64(leaf.players)
            for level in range(leaf.level):
                edge = steps[walk.path[level + 1]]
                space.player_in[edge.slot], space.cover_in[edge.slot] = edge.player, edge.cover
            columns = pair_column(k, k, 0) if space.pairs else k
            found = classify(walk.masks[leaf.level], k, None, 0, count, count >> 1, classes)
            table = Table(space.cells, whole_vectors(columns), found, space.pairs)
            if path is not None:
                solve_path(k, classes.masks, space.cover_in, path, table)
            if marginal is not None:
                leaf_space, bundles, summary = marginal
                entries = summary.starts[at - first], summary.starts[at - first + 1]
                met = Met(summary.masks, summary.weights, entries[0], entries[1])
                solve_marginal(k, classes.masks, met, leaf_space, bundles, table)
            for output in range(trees.value.shape[1]):
                value = trees.value[leaf.node, output]
                if value != 0.0:
                    used = _aim(k, (leaf.output + output) * per_output, used, stride, space)
                    targets = space.targets[:columns]
                    hand_out(table, value, classes.of_item, count, targets, space.patch_sheet)
        _close_patch(count, used, stride, rows.shape[1], space, sheet)
        at = steps[root].end
