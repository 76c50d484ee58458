"""Each game's values for one row at a time, where classes of rows would save nothing."""

from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Ints, Words
from apportion.structures.trees.classes import WORD
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.marginal_leaves import (
    MarginalSpace,
    new_marginal_space,
    solve_listed,
)
from apportion.structures.trees.path_leaves import quadrature
from apportion.structures.trees.routing import below, goes_left
from apportion.structures.trees.simd import LANES, aligned_zeros, load, splat, store, total
from apportion.structures.trees.steps import Outline, Step, Steps
from apportion.structures.trees.summaries import Block, Met
from apportion.structures.trees.tables import Table

_PRODUCT, _INVERSE, _SLOPE, _CHANGE, _SUBTOTAL, _PASSED, _LEVEL = range(0, 7 * LANES, LANES)


class _Live(NamedTuple):
    """At each level, the background rows that can still get there when mixed with the row."""

    rows: Words  # (levels, rows)
    masks: Words  # (levels, 1, rows)
    sizes: Ints
    own: Words  # (levels, 1, 1): the explained row's mask
    weights: Floats
    player_in: Ints
    cells: Floats


def add_marginal_rows(
    outline: Outline, span: range, rows: Floats, background: list[Block], sheet: Floats
) -> None:
    """For paths of at most `WORD` players."""
    levels, size = outline.levels, len(background[0].weights) + 1
    live = _Live(
        rows=np.empty((levels, size), np.uint32),
        masks=np.empty((levels, 1, size), np.uint32),
        sizes=np.empty(levels, np.int64),
        own=np.zeros((levels, 1, 1), np.uint32),
        weights=np.empty(size),
        player_in=np.empty(WORD, np.int64),
        cells=np.empty(WORD),
    )
    leaf_space = new_marginal_space(WORD, 0, size, False)
    live.rows[0] = leaf_space.found[:size] = np.arange(size)
    live.masks[0] = 0
    where = outline.trees, outline.steps, span.start, span.stop, outline.n_players
    for block in background:
        _walk_marginal(*where, rows, block, sheet, live, leaf_space)


@helper
def _keep_live(trees: Ensemble, step: Step, own: np.uint32, inputs: Floats, live: _Live) -> int:
    rows, masks = live.rows[step.level - 1], live.masks[step.level - 1, 0]
    kept_rows, kept_masks = live.rows[step.level], live.masks[step.level, 0]
    node, slot, left, kept = step.parent, step.slot & 31, step.left, 0
    threshold, missing_left = trees.threshold[node], trees.missing_left[node]
    plain = trees.set_start[node] < 0
    for i in range(live.sizes[step.level - 1]):
        value = inputs[rows[i]]
        turn = below(value, threshold, missing_left) if plain else goes_left(trees, node, value)
        mask = masks[i] | np.uint32(np.uint32(turn != left) << slot)
        kept_rows[np.uint64(kept)], kept_masks[np.uint64(kept)] = rows[i], mask
        kept += mask & own == 0
    return kept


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
    leaf_space: MarginalSpace,
) -> None:
    live.sizes[0], table = len(block.weights), Table(live.cells, 0, 1, False)
    for row in range(rows.shape[1]):
        at = 0
        while at < stop:
            step = steps[at]
            level, at = step.level, at + 1 if step.end > first else step.end
            if level == 0 or step.end <= first:
                continue
            column = trees.input[step.parent]
            failed = goes_left(trees, step.parent, rows[column, row]) != step.left
            own = np.uint32(live.own[level - 1, 0, 0] | (failed << step.slot))
            count = _keep_live(trees, step, own, block.rows[column], live)
            live.own[level, 0, 0], live.sizes[level] = own, count
            live.player_in[step.slot] = step.player
            if count == 0:
                at = step.end
            elif step.end == at:
                for i in range(count):
                    live.weights[i] = block.weights[live.rows[level, i]]
                met = Met(live.masks[level], live.weights, 0, count)
                solve_listed(step.players, live.own[level], 0, count, met, leaf_space, table)
                for output in range(trees.value.shape[1]):
                    value, start = (
                        trees.value[step.node, output],
                        (step.output + output) * n_players,
                    )
                    for slot in range(step.players):
                        sheet[start + live.player_in[slot], row] += value * live.cells[slot]


def add_path_rows(outline: Outline, span: range, rows: Floats, sheet: Floats) -> None:
    """The integrals of `path_leaves`, with a lane for each point.

    P is carried down the tree, the sum of V P is carried up, and each edge credits its player with
    the change in its slope. So the work at a node does not grow with the length of its path.
    """
    rule = quadrature(max((outline.most_players + 1) // 2, LANES))
    state = aligned_zeros(outline.levels * _LEVEL + len(sheet) * LANES)
    where = outline.trees, outline.steps, span.start, span.stop, outline.n_players
    _walk_path(*where, rows, rule, sheet, state, np.empty(outline.levels, np.int64))


@helper
def _descend(step: Step, turns_here: bool, value: float, point: Floats, state: Floats) -> None:
    at, before, one = step.level * _LEVEL, step.previous * _LEVEL, splat(1.0)
    t, cover, passed_before = load(point, 0), splat(step.cover), load(state, before + _PASSED)
    passed, if_failed = passed_before * splat(1.0 * turns_here), cover * (one - t)
    inverse = one / (if_failed + t)
    change = passed_before * (if_failed + passed * t) * load(state, before + _INVERSE)
    change = change + (one - passed_before) * splat(step.share)
    product = load(state, at - _LEVEL + _PRODUCT) * change
    slope = passed * (one - cover) * inverse + (passed - one) * load(state, _CHANGE)
    store(state, at + _PASSED, passed)
    store(state, at + _INVERSE, inverse)
    store(state, at + _PRODUCT, product)
    store(state, at + _SLOPE, slope)
    store(state, at + _CHANGE, slope - load(state, before + _SLOPE))
    store(state, at + _SUBTOTAL, product * splat(value))


@helper
def _ascend(top: int, level: int, credit_at: Ints, state: Floats) -> None:
    """Leave the levels from `top` up to `level`."""
    while top >= level:
        at, credit = top * _LEVEL, credit_at[np.uint64(top)]
        subtotal, above = load(state, at + _SUBTOTAL), at - _LEVEL + _SUBTOTAL
        store(state, credit, load(state, credit) + subtotal * load(state, at + _CHANGE))
        store(state, above, load(state, above) + subtotal)
        top -= 1


@kernel
def _walk_path(
    trees: Ensemble,
    steps: Steps,
    first: int,
    stop: int,
    n_players: int,
    rows: Floats,
    rule: Floats,
    sheet: Floats,
    state: Floats,
    credit_at: Ints,
) -> None:
    """`state` has a few vectors for each level, and then one for each row of the sheet."""
    credits, one, width = len(credit_at) * _LEVEL, splat(1.0), trees.value.shape[1]
    store(state, _PASSED, one)  # level 0 stands for a player that has no edge yet
    store(state, _INVERSE, one)
    for row in range(rows.shape[1]):
        for walk in range(width * rule.shape[1] // LANES):
            output, lane = walk % width, walk // width * LANES
            point, at, top = rule[0, lane:], 0, 0
            store(state, _PRODUCT, load(rule[1], lane))
            store(state, _CHANGE, one / (one - load(point, 0)))  # minus the slope of a failure
            while at < stop:
                step = steps[np.uint64(at)]
                at = at + 1 if step.end > first else step.end
                if step.level == 0 or step.end <= first:
                    continue
                _ascend(top, step.level, credit_at, state)
                top, parent = step.level, np.uint32(step.parent)
                left = goes_left(trees, parent, rows[np.uint64(trees.input[parent]), row])
                value = trees.value[np.uint32(step.node), output]
                _descend(step, left == step.left, value if step.end == at else 0.0, point, state)
                column = (step.output + output) * n_players + step.player
                credit_at[np.uint64(top)] = credits + column * LANES
            _ascend(top, 1, credit_at, state)
        for column in range(len(sheet)):
            sheet[column, row] += total(load(state, credits + column * LANES))
            store(state, credits + column * LANES, splat(0.0))
