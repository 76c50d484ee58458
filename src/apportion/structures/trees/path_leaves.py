"""The path-dependent game of one leaf of value 1, solved for each class of explained rows.

For a player on the leaf's path, let c be the product of its cover shares, h = 1 if the row passes
all its conditions and 0 otherwise, and u(t) = h t + c (1 - t). Its slope is (h - c) / u, which is
-1 / (1 - t) where h = 0. With P the product of all players' u, a player gets the integral over
[0, 1] of P times its slope, and a pair that of P times both slopes. These are polynomials, for
which Gauss-Legendre quadrature is exact.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Words
from apportion.structures.quadrature import gauss_legendre
from apportion.structures.trees.classes import BYTE_BITS, byte_at, fails
from apportion.structures.trees.compiler import helper
from apportion.structures.trees.simd import LANES, aligned_zeros, load, splat, store
from apportion.structures.trees.tables import Table, pair_column, whole_vectors


class PathSpace(NamedTuple):
    rules: Floats  # (points, 2, lanes): each rule's points and weights
    byte_bits: Floats
    factors: Floats  # u: (slots, passed or failed, points)
    slopes: Floats  # (points, 3, slots): if passed, the change if failed, and the class's own
    product: Floats  # P times the weight: (points,)


@cache
def quadrature(points: int) -> Floats:
    """Points and weights on [0, 1], padded to whole vectors."""
    rule = np.array([[0.5], [0.0]]).repeat(-(-points // LANES) * LANES, axis=1)
    rule[:, :points] = gauss_legendre(points)
    return rule


@cache
def _rules(most: int) -> Floats:
    """Long rules are rounded up, to make fewer."""
    rules = np.zeros((most + 1, *quadrature(most).shape))
    for points in range(1, most + 1):
        rule = quadrature(points if points < LANES else -(-points // LANES) * LANES)
        rules[points, :, : rule.shape[1]] = rule
    return rules


def new_path_space(players: int) -> PathSpace:
    rules, slots = _rules((players + 1) // 2), -(-players // LANES) * LANES
    points = rules.shape[2]
    factors = aligned_zeros(2 * slots * points).reshape(slots, 2, points)
    slopes = aligned_zeros(3 * slots * points).reshape(points, 3, slots)
    return PathSpace(rules, BYTE_BITS, factors, slopes, aligned_zeros(points))


@helper
def _set_up(k: int, cover: Floats, rule: Floats, points: int, space: PathSpace) -> None:
    one = splat(1.0)
    for at in range(0, points, LANES):
        t = load(rule[0], at)
        for slot in range(k):
            failed = splat(cover[slot]) * (one - t)
            store(space.factors[slot, 0], at, failed + t)
            store(space.factors[slot, 1], at, failed)
    for q in range(points):
        t, if_failed = splat(rule[0, q]), splat(-1 / (1 - rule[0, q]))
        for chunk in range(0, k, LANES):
            c = load(cover, chunk)
            if_passed = (one - c) / (t + c * (one - t))
            store(space.slopes[q, 0], chunk, if_passed)
            store(space.slopes[q, 1], chunk, if_failed - if_passed)


@helper
def solve_path(k: int, masks: Words, cover: Floats, space: PathSpace, table: Table) -> None:
    needed = (k + 1) >> 1
    rule, points = space.rules[needed], needed if needed < LANES else whole_vectors(needed)
    _set_up(k, cover, rule, points, space)
    lanes, slots = space.factors.shape[2], space.slopes.shape[2]
    for c in range(table.classes):
        for at in range(0, points, LANES):
            product = load(rule, lanes + at)
            for slot in range(k):
                product = product * load(
                    space.factors, (2 * slot + fails(masks, slot, c)) * lanes + at
                )
            store(space.product, at, product)
        for chunk in range(0, k, LANES):
            failed, value = load(space.byte_bits, byte_at(masks, chunk, c)), splat(0.0)
            for q in range(points):
                at = 3 * q * slots + chunk
                slope = load(space.slopes, at) + failed * load(space.slopes, at + slots)
                store(space.slopes, at + 2 * slots, slope)
                value = value + splat(space.product[q]) * slope
            store(table.cells, c * table.stride + chunk, value)
        for i in range(k if table.pairs else 0):
            for chunk in range(0, i, LANES):
                index = splat(0.0)
                for q in range(points):
                    own = splat(space.product[q] * space.slopes[q, 2, i])
                    index = index + own * load(space.slopes, (3 * q + 2) * slots + chunk)
                store(table.cells, c * table.stride + pair_column(k, i, chunk), index)
