"""The marginal game of one leaf of value 1, solved for each class of explained rows.

An explained row with failure mask a and a background row with mask r reach the leaf only if the
masks share no bit. With p = |r| and q = |a|, each player in r then gains (p-1)! q! / (p+q)!, and
each player in a loses p! (q-1)! / (p+q)!. Results go to a `Table`.
"""

from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Words
from apportion.structures.trees.bundles import BundleSpace, solve_bundles
from apportion.structures.trees.classes import (
    BYTE_BITS,
    PADDING,
    byte_at,
    count_failures,
    fails,
    list_disjoint,
    words_for,
)
from apportion.structures.trees.compiler import helper
from apportion.structures.trees.simd import (
    LANES,
    aligned_zeros,
    count_bits,
    load,
    lowest_bit,
    signed,
    splat,
    store,
    subset_sums,
)
from apportion.structures.trees.summaries import Met
from apportion.structures.trees.tables import Table, pair_column

MOST_DENSE_PLAYERS = 20
_PLAIN, _INSIDE, _OUTSIDE, _NEITHER_OUT, _ONE_OUT, _BOTH_OUT = range(6)


class MarginalSpace(NamedTuple):
    gain: Floats  # gain[q, p] = (p-1)! q! / (p+q)!, and 0 for p = 0
    byte_bits: Floats
    size_weights: Floats
    sums: Floats  # (sums, subsets)
    found: Words
    slots: Words
    beside_loser: Floats  # for each slot, its index with any player that the row fails


@cache
def gains(players: int) -> Floats:
    q, p = np.ogrid[: players + 1, 1 : players + 1]
    return np.hstack([np.zeros((players + 1, 1)), np.cumprod(p / (p + q), axis=1) / p])


@cache
def _size_weights() -> Floats:
    """(k, kind, size, lane): the weight of a subset of `size` high bits and a lane's low ones."""
    sizes = np.arange(MOST_DENSE_PLAYERS + 1)[:, None] + np.bitwise_count(np.arange(LANES))

    def shapley(k: int, fewer: int) -> Floats:
        weights = [1 / (k * comb(k - 1, size)) for size in range(k)]
        return np.array([0.0] * fewer + weights + [0.0] * (len(sizes) + 3))[sizes]

    def kinds(k: int) -> list[Floats]:
        both, one, neither = shapley(k - 1, 2), -shapley(k - 1, 1), shapley(k - 1, 0)
        values = [shapley(k, 1), shapley(k, 1) + shapley(k, 0)]
        return [np.ones(sizes.shape), *values, both, one - both, neither - 2 * one + both]

    return np.array([kinds(k) for k in range(MOST_DENSE_PLAYERS + 1)])


def new_marginal_space(players: int, rows: int, entries: int, pairs: bool) -> MarginalSpace:
    """For leaves with at most `entries` background masks."""
    dense = max(min(players, MOST_DENSE_PLAYERS, (rows * entries // 8).bit_length()), 3)
    sums = aligned_zeros((3 + pairs) * ((1 << dense) + LANES)).reshape(3 + pairs, -1)
    found, slots = np.empty(entries + PADDING, np.uint32), np.empty(players, np.uint32)
    weights = gains(players), BYTE_BITS, _size_weights()
    return MarginalSpace(*weights, sums, found, slots, np.empty(players))


@helper
def _sum_over_subsets(source: Floats, weights: Floats, size: int, sums: Floats) -> None:
    """For each set, add up `source` over its subsets, each weighted by its size."""
    for at in range(0, size, LANES):
        store(sums, at, subset_sums(load(source, at) * load(weights, LANES * count_bits(at))))
    bit = LANES
    while 4 * bit <= size:  # two bits in a pass
        for rest in range(0, size >> 2, LANES):
            at = (rest & (bit - 1)) | ((rest & -bit) << 2)
            neither, high = load(sums, at), load(sums, at + 2 * bit)
            low = load(sums, at + bit) + neither
            store(sums, at + bit, low)
            store(sums, at + 2 * bit, high + neither)
            store(sums, at + 3 * bit, load(sums, at + 3 * bit) + high + low)
        bit *= 4
    for at in range(0, size - bit, LANES):
        store(sums, at + bit, load(sums, at + bit) + load(sums, at))


@helper
def _solve_dense(k: int, masks: Words, met: Met, space: MarginalSpace, table: Table) -> None:
    """Sums over all 2^k subsets replace the loop over pairs of classes.

    With C(S) the weight of the background whose failures lie in S, and w the Shapley weight, a row
    that passes the set P gives player i the amount A(P) - D(P without i). A sums w(|S|-1) C(S), and
    D sums (w(|S|-1) + w(|S|)) C(S), over the subsets S of their argument. A pair's index is made
    likewise, of three sums.
    """
    size, weights, sums = 1 << k, space.size_weights[k], space.sums
    for at in range(0, size, LANES):
        store(sums, at, splat(0.0))
    for z in range(met.start, met.stop):
        sums[0, met.masks[0, np.uint64(z)]] += met.weights[np.uint64(z)]
    for kind in range(_PLAIN, _OUTSIDE + 1):
        _sum_over_subsets(sums[0], weights[kind], size, sums[kind])
    for c in range(table.classes):
        passed = np.uint64((size - 1) ^ masks[0, c])
        inside, outside = sums[_INSIDE, passed], sums[_OUTSIDE]
        for chunk in range(0, k, 4):
            for lane in range(4):
                cell = np.uint64(c * table.stride + chunk + lane)
                table.cells[cell] = inside - outside[passed & ~np.uint64(1 << (chunk + lane))]
    if not table.pairs:
        return
    for kind in range(_NEITHER_OUT, _BOTH_OUT + 1):
        _sum_over_subsets(sums[0], weights[kind], size, sums[kind - _OUTSIDE])
    for c in range(table.classes):
        passed = np.uint64((size - 1) ^ masks[0, c])
        for i in range(k):
            but_i, at = passed & ~np.uint64(1 << i), c * table.stride + pair_column(k, i, 0)
            common = sums[1, passed] + sums[2, but_i]
            for j in range(i):
                but_j = ~np.uint64(1 << j)
                index = common + sums[2, passed & but_j] + sums[3, but_i & but_j]
                table.cells[np.uint64(at + j)] = index


@helper
def solve_listed(
    k: int, masks: Words, c: int, count: int, met: Met, space: MarginalSpace, table: Table
) -> None:
    """The values of class c against the `count` items of the background in `space.found`."""
    words, at = words_for(k), c * table.stride
    q = count_failures(masks, words, c)
    for slot in range(0, k, 2 * LANES):  # two vectors share a word, and a pass
        low = high = splat(0.0)
        lost, word = 0.0, met.masks[np.uint64(slot >> 5)]
        for i in range(count):
            z = space.found[i]
            p, bits = count_failures(met.masks, words, z), word[z] >> (slot & 31)
            gained = splat(met.weights[z] * space.gain[q, p])
            lost += met.weights[z] * space.gain[p, q]
            low = low + gained * load(space.byte_bits, LANES * (bits & 255))
            high = high + gained * load(space.byte_bits, LANES * ((bits >> LANES) & 255))
        failed = load(space.byte_bits, byte_at(masks, slot, c))
        store(table.cells, at + slot, low - splat(lost) * failed)
        if slot + LANES < k:
            failed = load(space.byte_bits, byte_at(masks, slot + LANES, c))
            store(table.cells, at + slot + LANES, high - splat(lost) * failed)


@helper
def _solve_listed_pairs(
    k: int, masks: Words, c: int, count: int, met: Met, space: MarginalSpace, table: Table
) -> None:
    """Fixing one player of a pair leaves a game of the same form with one player fewer."""
    words, cells, beside_loser = words_for(k), table.cells[c * table.stride :], space.beside_loser
    q, both_lose = signed(count_failures(masks, words, c)), 0.0
    for column in range(pair_column(k, k, 0) - k):
        cells[k + column] = 0.0
    for slot in range(k):
        beside_loser[slot] = 0.0
    for z in space.found[:count]:
        p, weight = 0, met.weights[z]
        for word in range(words):
            bits = np.int64(met.masks[word, z])
            while bits:
                space.slots[p] = (word << 5) + lowest_bit(bits)
                bits, p = bits & (bits - 1), p + 1
        both_lose += weight * space.gain[p, max(q - 1, 0)]
        for later in range(p):
            i = signed(space.slots[later])
            beside_loser[i] -= weight * space.gain[max(q - 1, 0), p]
            for j in space.slots[:later]:
                cells[pair_column(k, i, j)] += weight * space.gain[q, p - 1]
    for i in range(k):
        for j in range(i):
            i_loses, j_loses = fails(masks, i, c), fails(masks, j, c)
            index = both_lose * (i_loses & j_loses)
            cells[pair_column(k, i, j)] += (
                index + i_loses * beside_loser[j] + j_loses * beside_loser[i]
            )


@helper
def solve_marginal(
    k: int, masks: Words, met: Met, space: MarginalSpace, bundles: BundleSpace, table: Table
) -> None:
    """By subset sums or by the pairs of classes that share no bit, whichever should be quicker."""
    if k <= MOST_DENSE_PLAYERS and 1 << k < space.sums.shape[1]:
        dense = (1 << k) * (6 + max(k - 12, 0)) + 150
        if dense < table.classes * (met.stop - met.start + 40) * (1 + 3 * table.pairs) // 2:
            _solve_dense(k, masks, met, space, table)
            return
    if table.classes >= LANES and not table.pairs:
        solve_bundles(k, masks, met, bundles, table)
        return
    for c in range(table.classes):
        count = list_disjoint(met.masks, met.start, met.stop, words_for(k), masks, c, space.found)
        solve_listed(k, masks, c, count, met, space, table)
        if table.pairs:
            _solve_listed_pairs(k, masks, c, count, met, space, table)
