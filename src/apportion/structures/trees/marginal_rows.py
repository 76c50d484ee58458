"""The marginal values of one row at a time, against the rows of the background."""

from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Ints
from apportion.structures.trees.classes import BYTE_BITS
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.marginal_leaves import gains
from apportion.structures.trees.routing import goes_left
from apportion.structures.trees.simd import LANES, choose, count_bits, load, splat, store
from apportion.structures.trees.steps import Outline, Step, Steps
from apportion.structures.trees.summaries import Block

_NUMBER_BITS = 12
MOST_BLOCK_ROWS, MOST_PLAYERS = 1 << _NUMBER_BITS, 48


class _Live(NamedTuple):
    """At each level, the background rows that can still get there when mixed with the row."""

    items: Ints  # (levels, rows): a row's failure mask, above its number
    sizes: Ints
    own: Ints  # the explained row's mask, in the same place
    player_in: Ints
    gain: Floats
    byte_bits: Floats
    values: Floats  # for each slot


def add_marginal_rows(
    outline: Outline, span: range, rows: Floats, background: list[Block], sheet: Floats
) -> None:
    """For paths of at most `MOST_PLAYERS` players."""
    items = np.empty((outline.levels, len(background[0].weights) + 1), np.int64)
    items[0] = np.arange(items.shape[1])
    sizes, own = np.zeros((2, outline.levels), np.int64)
    weights = gains(MOST_PLAYERS), BYTE_BITS
    live = _Live(items, sizes, own, np.empty(64, np.int64), *weights, np.empty(64))
    where = outline.trees, outline.steps, span.start, span.stop, outline.n_players
    for block in background:
        _walk_marginal(*where, rows, block, sheet, live)


@helper
def _keep_live(trees: Ensemble, step: Step, own: int, inputs: Floats, live: _Live) -> int:
    items, kept_items = live.items[np.uint64(step.level - 1)], live.items[np.uint64(step.level)]
    node, bit, kept = np.uint32(step.parent), MOST_BLOCK_ROWS << step.slot, 0
    if_left, if_right = (0, bit) if step.left else (bit, 0)
    threshold, missing_left = trees.threshold[node], trees.missing_left[node]
    plain = trees.set_start[node] < 0
    for i in range(live.sizes[np.uint64(step.level - 1)]):
        value = inputs[items[i] & (MOST_BLOCK_ROWS - 1)]
        if not plain:
            left = goes_left(trees, node, value)
        else:
            left = not value > threshold if missing_left else value <= threshold
        item = kept_items[np.uint64(kept)] = items[i] | choose(left, if_left, if_right)
        kept += item & own == 0
    return kept


@helper
def _solve_leaf(k: int, own: int, items: Ints, weights: Floats, live: _Live) -> None:
    """As `marginal_leaves` does for a class."""
    q = np.uint64(count_bits(own))
    for slot in range(0, k, 2 * LANES):
        low = high = splat(0.0)
        lost, shift = 0.0, (_NUMBER_BITS + slot) & 63
        for item in items:
            p = np.uint64(count_bits(item >> _NUMBER_BITS))
            weight = weights[item & (MOST_BLOCK_ROWS - 1)]
            gained, bits = splat(weight * live.gain[q, p]), item >> shift
            lost += weight * live.gain[p, q]
            low = low + gained * load(live.byte_bits, LANES * (bits & 255))
            high = high + gained * load(live.byte_bits, LANES * ((bits >> LANES) & 255))
        for half, gained in (0, low), (LANES, high):
            failed = load(live.byte_bits, LANES * ((own >> shift >> half) & 255))
            store(live.values, slot + half, gained - failed * lost)


@helper
def add_leaf(
    trees: Ensemble, leaf: Step, n_players: int, player_in: Ints, values: Floats, result: Floats
) -> None:
    """To one row's result, from each slot's value in the game of a leaf of value 1."""
    for output in range(trees.value.shape[1]):
        scale, first = trees.value[leaf.node, output], (leaf.output + output) * n_players
        for slot in range(leaf.players):
            result[np.uint64(first + player_in[slot])] += scale * values[slot]


@kernel
def _walk_marginal(
    trees: Ensemble,
    steps: Steps,
    first: int,
    stop: int,
    n_players: int,
    rows: Floats,
    block: Block,
    sheet: Floats,
    live: _Live,
) -> None:
    live.sizes[0] = len(block.weights)
    for row in range(rows.shape[1]):
        at = 0
        while at < stop:
            step = steps[np.uint64(at)]
            level, at = np.uint64(step.level), at + 1 if step.end > first else step.end
            if level == 0 or step.end <= first:
                continue
            column = np.uint64(trees.input[np.uint32(step.parent)])
            failed = goes_left(trees, np.uint32(step.parent), rows[column, row]) != step.left
            own = live.own[np.uint64(step.level - 1)] | (failed * MOST_BLOCK_ROWS) << step.slot
            count = _keep_live(trees, step, own, block.rows[column], live)
            live.own[level], live.sizes[level], live.player_in[step.slot] = own, count, step.player
            if count == 0:
                at = step.end
            elif step.end == at:
                _solve_leaf(step.players, own, live.items[level, :count], block.weights, live)
                add_leaf(trees, step, n_players, live.player_in, live.values, sheet[:, row])
