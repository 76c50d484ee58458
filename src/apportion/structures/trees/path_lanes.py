"""The path-dependent game with a lane for each row, for long paths, where few rows share a class.

The integrals are those of `path_leaves`. P is carried down the tree, the sum of V P is carried up,
and each edge credits its player with the change in its slope. Most leaves need far fewer points
than the deepest, so the tree is walked once for each band of path lengths.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Ints
from apportion.structures.trees.classes import BYTE_BITS
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.path_leaves import quadrature
from apportion.structures.trees.routing import run_of_lefts
from apportion.structures.trees.simd import LANES, RUN, aligned_zeros, load, splat, store
from apportion.structures.trees.steps import Outline, Step, Steps

_INVERSE, _SLOPE, _FAILING, _PASSING, _BEFORE, _AFTER = range(6)


class Band(NamedTuple):
    """The leaves whose paths have more than `least` players and at most `most`."""

    least: int
    most: int


class _Space(NamedTuple):
    """A level's entries are of the edge that leads into it. Level 0 stands for h = c = 1."""

    rule: Floats
    points: int
    byte_bits: Floats
    path: Ints  # the step
    passed: Ints  # h, with a bit for each row
    credit_at: Ints  # where its player's values are in the sheet
    factors: Floats  # (levels, 6, points)
    product: Floats  # P: (levels, rows / 8, points, 8)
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
    for band in bands:
        _walk(*where, band, rows, sheet, _new_space(outline.levels, (band.most + 1) // 2))


def _new_space(levels: int, points: int) -> _Space:
    rule, (path, passed, credit_at) = quadrature(points), np.zeros((3, levels), np.int64)
    factors = aligned_zeros(levels * 6 * rule.shape[1]).reshape(levels, 6, -1)
    product, subtotal = aligned_zeros(2 * levels * RUN * points).reshape(2, levels, -1)
    factors[0, _INVERSE] = product[0] = 1.0
    return _Space(rule, points, BYTE_BITS, path, passed, credit_at, factors, product, subtotal)


@helper
def _set_factors(step: Step, scale: float, space: _Space) -> None:
    """The change in u is the share + h_before * BEFORE + h * AFTER, here times `scale`.

    FAILING and PASSING weight the credit of a row that first fails on this edge, or passes it.
    """
    own, before = space.factors[np.uint64(step.level)], space.factors[np.uint64(step.previous)]
    one, cover, lanes = splat(1.0), splat(step.cover), space.rule.shape[1]
    for at in range(0, space.points, LANES):
        t, weight = load(space.rule, at), load(space.rule, lanes + at)
        inverse, if_failed = one / (t + cover * (one - t)), cover * (one - t)
        slope, slope_before = (one - cover) * inverse, load(before, _SLOPE * lanes + at)
        undo = splat(scale) * load(before, _INVERSE * lanes + at)
        store(own, _INVERSE * lanes + at, inverse)
        store(own, _SLOPE * lanes + at, slope)
        store(own, _FAILING * lanes + at, weight * (one / (t - one) - slope_before))
        store(own, _PASSING * lanes + at, weight * (slope - slope_before))
        store(own, _BEFORE * lanes + at, if_failed * undo - splat(scale * step.share))
        store(own, _AFTER * lanes + at, t * undo)


@helper
def _lanes(level: int, row: int, space: _Space) -> Floats:
    return load(space.byte_bits, LANES * ((space.passed[np.uint64(level)] >> row) & 255))


@helper
def _descend(step: Step, space: _Space) -> None:
    level, share = np.uint64(step.level), splat(step.share)
    source, product = space.product[np.uint64(step.level - 1)], space.product[level]
    factors, subtotal = space.factors[level], space.subtotal[level]
    for row in range(0, RUN, LANES):
        before, after = _lanes(step.previous, row, space), _lanes(step.level, row, space)
        for q in range(space.points):
            at = row * space.points + q * LANES
            change = share + before * splat(factors[_BEFORE, q]) + after * splat(factors[_AFTER, q])
            store(product, at, load(source, at) * change)
            store(subtotal, at, splat(0.0))


@helper
def _ascend(step: Step, scaled_share: float | None, space: _Space, sheet: Floats) -> None:
    """Credit the edge's player, and pass its subtotal up. A leaf's is made here, and not stored."""
    level, above = np.uint64(step.level), np.uint64(step.level - 1)
    source = space.subtotal[level] if scaled_share is None else space.product[above]
    factors, parent, credit = space.factors[level], space.subtotal[above], space.credit_at[level]
    for row in range(0, RUN, LANES):
        before, after = _lanes(step.previous, row, space), _lanes(step.level, row, space)
        failing = passing = splat(0.0)
        for q in range(space.points):
            at = row * space.points + q * LANES
            subtotal = load(source, at)
            if scaled_share is not None:
                change = splat(scaled_share) + before * splat(factors[_BEFORE, q])
                subtotal = subtotal * (change + after * splat(factors[_AFTER, q]))
            failing = failing + subtotal * splat(factors[_FAILING, q])
            passing = passing + subtotal * splat(factors[_PASSING, q])
            store(parent, at, load(parent, at) + subtotal)
        earlier = load(sheet, credit + row)
        store(sheet, credit + row, earlier + (before - after) * failing + after * passing)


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
    n = rows.shape[1]
    for wanted in range(0, n, RUN):
        start = min(wanted, n - RUN)
        space.passed[0] = -1 << (wanted - start)  # a row that is done already gets no credit
        for output in range(trees.value.shape[1]):
            at = top = 0
            while True:
                step = steps[np.uint64(min(at, stop - 1))]
                while top >= max(step.level if at < stop else 0, 1):
                    _ascend(steps[space.path[top]], None, space, sheet)
                    top -= 1
                if at >= stop:
                    break
                if step.end <= first or step.most <= band.least or step.players > band.most:
                    at = step.end
                    continue
                if step.level > 0:
                    lefts = run_of_lefts(trees, step.parent, rows[trees.input[step.parent]], start)
                    passes = lefts if step.left else ~lefts
                    space.passed[step.level] = space.passed[step.previous] & passes
                    column = (step.output + output) * n_players + step.player
                    space.credit_at[step.level] = column * sheet.shape[1] + start
                    if step.end == at + 1:
                        value = trees.value[step.node, output]
                        _set_factors(step, value, space)
                        _ascend(step, value * step.share, space, sheet)
                    else:
                        _set_factors(step, 1.0, space)
                        _descend(step, space)
                        top, space.path[step.level] = step.level, at
                at += 1
