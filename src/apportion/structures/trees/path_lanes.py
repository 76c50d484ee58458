"""The path-dependent game with a lane for each row, for long paths, where few rows share a class.

The integrals are those of `path_leaves`. P is carried down the tree, the sum of V P is carried up,
and each edge credits its player with the change in its slope. Most leaves need far fewer points
than the deepest, so the tree is walked once for each band of path lengths.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Ints, batches
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.path_leaves import quadrature
from apportion.structures.trees.routing import run_of_lefts
from apportion.structures.trees.simd import (
    LANES,
    RUN,
    WIDE,
    aligned_zeros,
    load,
    load_wide,
    splat,
    store,
    wide_bits,
)
from apportion.structures.trees.steps import Outline, Step, Steps

_RUNS = 2  # of rows in one walk; more would leave the nearest cache
_PARTS = RUN // WIDE
_INVERSE, _SLOPE, _FAILING, _PASSING, _BEFORE, _AFTER = range(6)


class Band(NamedTuple):
    """The leaves whose paths have more than `least` players and at most `most`."""

    least: int
    most: int


class _Space(NamedTuple):
    """A level's entries are of the edge that leads into it. Level 0 stands for h = c = 1."""

    rule: Floats  # the points, their weights, and the slope of a failure
    starts: Ints  # the first row of each run in hand
    path: Ints  # the step
    passed: Ints  # h: (levels, runs), with a bit for each row
    factors: Floats  # (levels, 6, points)
    product: Floats  # P: (levels, wide vectors of rows, points, lanes)
    subtotal: Floats  # the sum of V P, likewise


def bands(leaves: Ints) -> list[Band]:
    """From the count of leaves with each number of players."""
    most = len(leaves) - 1
    usual = np.searchsorted(np.cumsum(leaves), np.array([0.7, 0.95]) * leaves.sum())
    edges = sorted({edge for edge in (usual + usual % 2).tolist() if 6 <= edge <= 0.8 * most})
    return [Band(*ends) for ends in pairwise([0, *edges, most])]


def add_path_lanes(
    outline: Outline, span: range, bands: list[Band], rows: Floats, sheet: Floats
) -> None:
    if (n := rows.shape[1]) < RUN:
        whole = np.zeros((len(sheet), RUN))
        add_path_lanes(outline, span, bands, np.pad(rows, [(0, 0), (0, RUN - n)]), whole)
        sheet[:, :n] += whole[:, :n]
        return
    where = outline.trees, outline.steps, span.start, span.stop, outline.n_players
    wanted = np.arange(0, n, RUN)
    starts = np.minimum(wanted, n - RUN)
    fresh = -1 << (wanted - starts)  # the last run overlaps, and a row is credited only once
    for band in bands:
        space = _new_space(outline.levels, (band.most + 1) // 2)
        for runs in batches(len(starts), _RUNS):
            space.passed[0, : runs.stop - runs.start] = fresh[runs]
            _walk(*where, band, rows, sheet, space._replace(starts=starts[runs]))


def _new_space(levels: int, points: int) -> _Space:
    point, weight = quadrature(points)
    factors = aligned_zeros(levels * 6 * len(point)).reshape(levels, 6, -1)
    both = aligned_zeros(2 * levels * _RUNS * RUN * points).reshape(2, levels, -1, points, WIDE)
    factors[0, _INVERSE] = both[0, 0] = 1.0
    rule, path = np.array([point, weight, 1 / (point - 1)]), np.zeros(levels, np.int64)
    return _Space(rule, path[:0], path, np.zeros((levels, _RUNS), np.int64), factors, *both)


@helper
def _set_factors(step: Step, scale: float, space: _Space) -> None:
    """The change in u is the share + h_before * BEFORE + h * AFTER, here times `scale`.

    FAILING and PASSING weight the credit of a row that first fails on this edge, or passes it.
    """
    own, before = space.factors[np.uint64(step.level)], space.factors[np.uint64(step.previous)]
    one, lanes = splat(1.0), space.rule.shape[1]
    for at in range(0, lanes, LANES):
        t, weight = load(space.rule, at), load(space.rule, lanes + at)
        if_failed = (one - t) * step.cover
        inverse, undo = one / (t + if_failed), load(before, _INVERSE * lanes + at) * scale
        slope, slope_before = inverse * (1 - step.cover), load(before, _SLOPE * lanes + at)
        store(own, _INVERSE * lanes + at, inverse)
        store(own, _SLOPE * lanes + at, slope)
        store(
            own, _FAILING * lanes + at, weight * (load(space.rule, 2 * lanes + at) - slope_before)
        )
        store(own, _PASSING * lanes + at, weight * (slope - slope_before))
        store(own, _BEFORE * lanes + at, if_failed * undo - scale * step.share)
        store(own, _AFTER * lanes + at, t * undo)


@helper
def _passed(level: int, part: int, space: _Space) -> Floats:
    """h for one of the wide vectors of rows."""
    word = space.passed[np.uint64(level), np.uint64(part // _PARTS)]
    return wide_bits(word >> part % _PARTS * WIDE)


@helper
def _descend(step: Step, space: _Space) -> None:
    level, share, points = np.uint64(step.level), step.share, space.product.shape[2]
    source, product = space.product[np.uint64(step.level - 1)], space.product[level]
    factors, subtotal = space.factors[level], space.subtotal[level]
    for part in range(_PARTS * len(space.starts)):
        before, after = _passed(step.previous, part, space), _passed(step.level, part, space)
        for q in range(points):
            at = (part * points + q) * WIDE
            change = before * factors[_BEFORE, q] + share + after * factors[_AFTER, q]
            store(product, at, load_wide(source, at) * change)
            store(subtotal, at, wide_bits(0))


@helper
def _ascend(step: Step, scaled_share: float | None, space: _Space, values: Floats) -> None:
    """Credit the edge's player, and pass its subtotal up. A leaf's is made here, and not stored."""
    level, above = np.uint64(step.level), np.uint64(step.level - 1)
    source = space.subtotal[level] if scaled_share is None else space.product[above]
    factors, parent, points = space.factors[level], space.subtotal[above], space.product.shape[2]
    for part in range(_PARTS * len(space.starts)):
        before, after = _passed(step.previous, part, space), _passed(step.level, part, space)
        failing = passing = wide_bits(0)
        for q in range(points):
            at = (part * points + q) * WIDE
            subtotal = load_wide(source, at)
            if scaled_share is not None:
                change = before * factors[_BEFORE, q] + scaled_share + after * factors[_AFTER, q]
                subtotal = subtotal * change
            failing = failing + subtotal * factors[_FAILING, q]
            passing = passing + subtotal * factors[_PASSING, q]
            store(parent, at, load_wide(parent, at) + subtotal)
        row = space.starts[np.uint64(part // _PARTS)] + part % _PARTS * WIDE
        store(values, row, load_wide(values, row) + (before - after) * failing + after * passing)


@kernel
def _walk(
    trees: Ensemble,
    steps: Steps,
    first: int,
    stop: int,
    n_players: int,
    band: Band,
    rows: Floats,
    sheet: Floats,
    space: _Space,
) -> None:
    for output in range(trees.value.shape[1]):
        at = top = 0
        while True:
            step = steps[np.uint64(min(at, stop - 1))]
            while top >= max(step.level if at < stop else 0, 1):
                done, top = steps[space.path[top]], top - 1
                _ascend(done, None, space, sheet[(done.output + output) * n_players + done.player])
            if at >= stop:
                break
            if step.end <= first or step.most <= band.least or step.players > band.most:
                at = step.end
                continue
            at += 1
            if step.level == 0:
                continue
            inputs, flip = rows[trees.input[step.parent]], np.int64(step.left) - 1
            for run, start in enumerate(space.starts):
                passes = run_of_lefts(trees, step.parent, inputs, start) ^ flip
                space.passed[step.level, run] = space.passed[step.previous, run] & passes
            if step.end == at:
                value, column = trees.value[step.node, output], (step.output + output) * n_players
                _set_factors(step, value, space)
                _ascend(step, value * step.share, space, sheet[column + step.player])
            else:
                _set_factors(step, 1.0, space)
                _descend(step, space)
                top, space.path[step.level] = step.level, at - 1
