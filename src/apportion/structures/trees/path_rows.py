"""The path-dependent values of one row at a time, where lanes or classes would save nothing."""

import numpy as np

from apportion.arrays import Floats, Ints
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.path_leaves import quadrature
from apportion.structures.trees.routing import goes_left
from apportion.structures.trees.simd import (
    LANES,
    aligned_zeros,
    load,
    splat,
    store,
    total,
)
from apportion.structures.trees.steps import Outline, Step, Steps

_PRODUCT, _INVERSE, _SLOPE, _CHANGE, _SUBTOTAL, _PASSED, _LEVEL = range(0, 7 * LANES, LANES)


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
