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
from apportion.structures.trees.steps import Outline, Steps

_PRODUCT, _INVERSE, _SLOPE, _CHANGE, _SUBTOTAL, _LEVEL = range(0, 6 * LANES, LANES)
_LEAST_COVER = 1e-100  # so that u can be divided by, where no training row went


def add_path_rows(outline: Outline, span: range, rows: Floats, sheet: Floats) -> None:
    """The integrals of `path_leaves`, with a lane for each point.

    P is carried down the tree, the sum of V P is carried up, and each edge credits its player with
    the change in its slope. So the work at a node does not grow with the length of its path.
    """
    rule = quadrature(max((outline.most_players + 1) // 2, LANES))
    state = aligned_zeros(outline.levels * _LEVEL + len(sheet) * LANES)
    where = outline.trees, outline.steps, span.start, span.stop, outline.n_players
    _walk(*where, rows, rule, sheet, state, np.empty((2, outline.levels), np.int64))


@helper
def _add(state: Floats, at: int, amount: Floats) -> None:
    store(state, at, load(state, at) + amount)


@helper
def _ascend(top: int, level: int, credit_at: Ints, state: Floats) -> None:
    """Leave the levels from `top` up to `level`."""
    while top >= level:
        subtotal = load(state, top * _LEVEL + _SUBTOTAL)
        _add(state, credit_at[np.uint64(top)], subtotal * load(state, top * _LEVEL + _CHANGE))
        _add(state, (top - 1) * _LEVEL + _SUBTOTAL, subtotal)
        top -= 1


@kernel
def _walk(
    trees: Ensemble,
    steps: Steps,
    first: int,
    stop: int,
    n_players: int,
    rows: Floats,
    rule: Floats,
    sheet: Floats,
    state: Floats,
    notes: Ints,
) -> None:
    """`state` has a few vectors for each level, and then one for each row of the sheet."""
    credit_at, passed, one = notes[0], notes[1], splat(1.0)
    credits, width = len(passed) * _LEVEL, trees.value.shape[1]
    store(state, _INVERSE, one)  # level 0 stands for a player that has no edge yet
    passed[0] = 1
    for row in range(rows.shape[1]):
        for walk in range(width * rule.shape[1] // LANES):
            output, lane = walk % width, walk // width * LANES
            t, at, top = load(rule[0], lane), 0, 0
            store(state, _PRODUCT, load(rule[1], lane))
            while at < stop:
                step = steps[np.uint64(at)]
                at = at + 1 if step.end > first else step.end
                if step.level == 0 or step.end <= first:
                    continue
                _ascend(top, step.level, credit_at, state)
                own, before = step.level * _LEVEL, step.previous * _LEVEL
                node = np.uint32(step.parent)
                left = goes_left(trees, node, rows[np.uint64(trees.input[node]), row])
                h = passed[np.uint32(step.previous)] & (left == step.left)
                c = max(step.cover, _LEAST_COVER)
                u, slope_before = t * (h - c) + c, load(state, before + _SLOPE)
                others = load(state, own - _LEVEL + _PRODUCT) * load(state, before + _INVERSE)
                credit = credits + ((step.output + output) * n_players + step.player) * LANES
                if step.end == at:
                    top, worth = step.level - 1, others * trees.value[np.uint32(step.node), output]
                    _add(state, credit, worth * (splat(h - c) - u * slope_before))
                    _add(state, own - _LEVEL + _SUBTOTAL, worth * u)
                    continue
                top, inverse = step.level, one / u
                passed[np.uint32(top)], credit_at[np.uint32(top)] = h, credit
                store(state, own + _PRODUCT, others * u)
                store(state, own + _INVERSE, inverse)
                store(state, own + _SLOPE, inverse * (h - c))
                store(state, own + _CHANGE, inverse * (h - c) - slope_before)
                store(state, own + _SUBTOTAL, splat(0.0))
            _ascend(top, 1, credit_at, state)
        for column in range(len(sheet)):
            sheet[column, row] += total(load(state, credits + column * LANES))
            store(state, credits + column * LANES, splat(0.0))
