"""The marginal values of a long path's classes, in bundles, with a lane for each class.

Most of the background is ruled out for a class by the few players that the background fails most.
Classes that agree on those players meet nearly the same entries, so a bundle shares one list of
them. What a class's failed players lose follows from what the others gain.
"""

from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Words
from apportion.structures.trees.classes import (
    BYTE_BITS,
    PADDING,
    byte_at,
    count_failures,
    list_disjoint,
    new_masks,
    words_for,
)
from apportion.structures.trees.compiler import helper
from apportion.structures.trees.simd import (
    LANES,
    RUN,
    aligned_zeros,
    disjoint,
    load,
    load_columns,
    lowest_bit,
    signed,
    splat,
    store,
    where_disjoint,
)
from apportion.structures.trees.summaries import Met
from apportion.structures.trees.tables import Table

BUNDLE = 2 * LANES
_SORTING_PLAYERS = 5
_SAMPLE = 32  # entries from which those players are chosen
_TILE = 1024  # entries listed at once


class BundleSpace(NamedTuple):
    gain: Floats  # (q, p), with whole vectors in a row
    byte_bits: Floats
    counting: Words
    often: Floats  # for each slot
    keys: Words
    places: Words  # for each key
    order: Words
    masks: Words  # the bundle's, and then the bits that all of them have
    sizes: Words  # the bundle's q
    divisors: Floats  # the same, but at least 1
    own_gain: Floats  # (p, lanes)
    found: Words
    found_masks: Words
    gained: Floats  # (found, lanes): by each player that the entry fails
    values: Floats  # (slots, lanes)


def new_bundle_space(gain: Floats, classes: int) -> BundleSpace:
    slots = -(-len(gain) // LANES) * LANES
    padded = np.zeros((len(gain), slots))
    padded[:, : len(gain)] = gain
    keys, order = np.empty((2, classes + BUNDLE), np.uint32)
    return BundleSpace(
        gain=padded,
        byte_bits=BYTE_BITS,
        counting=np.arange(slots, dtype=np.uint32),
        often=np.empty(slots),
        keys=keys,
        places=np.empty(1 << _SORTING_PLAYERS, np.uint32),
        order=order,
        masks=new_masks(slots, BUNDLE + 1),
        sizes=np.empty(BUNDLE, np.uint32),
        divisors=np.empty(BUNDLE),
        own_gain=aligned_zeros(slots * BUNDLE),
        found=np.empty(_TILE + PADDING, np.uint32),
        found_masks=new_masks(slots, _TILE),
        gained=aligned_zeros(_TILE * BUNDLE),
        values=aligned_zeros(slots * BUNDLE),
    )


@helper
def _sort(k: int, masks: Words, classes: int, met: Met, space: BundleSpace) -> None:
    """In the order of a Gray code, so that a bundle across two keys loses only one player."""
    often, keys, places = space.often, space.keys, space.places
    for chunk in range(0, k, LANES):
        count = splat(0.0)
        for z in range(met.start, met.stop, (met.stop - met.start) // _SAMPLE + 1):
            count = count + load(space.byte_bits, byte_at(met.masks, chunk, z))
        store(often, chunk, count)
    keys[:classes] = 0
    for _ in range(_SORTING_PLAYERS):
        slot = 0
        for other in range(k):
            slot = other if often[other] > often[slot] else slot
        word, bit, often[slot] = masks[slot >> 5], np.uint32(1 << (slot & 31)), -1.0
        for c in range(classes):
            keys[c] = 2 * keys[c] + ((keys[c] ^ (np.uint32(word[c] & bit) != 0)) & 1)
    places[:], before = 0, 0
    for c in range(classes):
        places[keys[c]] += 1
    for key in range(len(places)):
        places[key], before = before, before + places[key]
    for c in range(classes):
        space.order[places[keys[c]]] = c
        places[keys[c]] += 1
    space.order[classes : classes + BUNDLE] = space.order[classes - 1]


@helper
def _gather(k: int, masks: Words, first: int, space: BundleSpace) -> None:
    """Make a bundle of the classes from place `first` in the order."""
    words = words_for(k)
    for word in range(words):
        common = np.uint32(0xFFFFFFFF)
        for lane in range(BUNDLE):
            mask = masks[word, space.order[np.uint64(first + lane)]]
            space.masks[word, lane], common = mask, common & mask
        space.masks[word, BUNDLE] = common
    for lane in range(BUNDLE):
        q = count_failures(space.masks, words, lane)
        space.sizes[lane], space.divisors[lane] = q, max(signed(q), 1)
    for half in range(0, BUNDLE, LANES):
        for chunk in range(0, k + 1, LANES):
            columns = load_columns(space.gain, chunk, space.gain.shape[1], space.sizes, half)
            for p in range(LANES):
                store(space.own_gain, (chunk + p) * BUNDLE + half, columns[p])
    for at in range(0, k * BUNDLE, LANES):
        store(space.values, at, splat(0.0))


@helper
def _weigh_found(words: int, count: int, met: Met, space: BundleSpace) -> None:
    for i in range(count):
        z = space.found[i]
        at, mask = BUNDLE * signed(count_failures(met.masks, words, z)), met.masks[0, z]
        space.found_masks[0, i], weight = mask, splat(met.weights[z])
        for half in range(0, BUNDLE, LANES):
            gained = weight * load(space.own_gain, at + half)
            store(space.gained, i * BUNDLE + half, where_disjoint(gained, space.masks, half, mask))
    for word in range(1, words):
        for i in range(count):
            mask = space.found_masks[word, i] = met.masks[word, space.found[i]]
            for half in range(0, BUNDLE, LANES):
                at = i * BUNDLE + half
                gained = where_disjoint(load(space.gained, at), space.masks[word], half, mask)
                store(space.gained, at, gained)


@helper
def _credit(k: int, count: int, space: BundleSpace) -> None:
    for start in range(0, count, RUN):
        wanted = -1 if count - start >= RUN else (1 << (count - start)) - 1
        for slot in range(k):
            word, at = start + (slot >> 5) * space.found_masks.shape[1], slot * BUNDLE
            failing = wanted & ~disjoint(space.found_masks, word, np.uint32(1 << (slot & 31)))
            low, high = load(space.values, at), load(space.values, at + LANES)
            while failing:
                entry = (start + lowest_bit(failing)) * BUNDLE
                low = low + load(space.gained, entry)
                high = high + load(space.gained, entry + LANES)
                failing &= failing - 1
            store(space.values, at, low)
            store(space.values, at + LANES, high)


@helper
def _settle(k: int, arrived: float, first: int, space: BundleSpace, table: Table) -> None:
    """Failed players share the loss of what the others gain, and of the rows that had arrived."""
    for half in range(0, BUNDLE, LANES):
        lost = splat(arrived)
        for slot in range(k):
            lost = lost + load(space.values, slot * BUNDLE + half)
        lost = lost / load(space.divisors, half)
        for slot in range(k):
            at, word = slot * BUNDLE + half, half + (slot >> 5) * space.masks.shape[1]
            spared = where_disjoint(lost, space.masks, word, np.uint32(1 << (slot & 31)))
            store(space.values, at, load(space.values, at) - (lost - spared))
        for chunk in range(0, k, LANES):
            rows = load_columns(space.values, half, BUNDLE, space.counting, chunk)
            for lane in range(LANES):
                c = space.order[np.uint64(first + half + lane)]
                store(table.cells, c * table.stride + chunk, rows[lane])


@helper
def solve_bundles(k: int, masks: Words, met: Met, space: BundleSpace, table: Table) -> None:
    words, arrived = words_for(k), 0.0
    for z in range(met.start, met.stop):
        if count_failures(met.masks, words, z) == 0:
            arrived += met.weights[z]
    _sort(k, masks, table.classes, met, space)
    for first in range(0, table.classes, BUNDLE):
        _gather(k, masks, first, space)
        for start in range(met.start, met.stop, _TILE):
            stop = min(start + _TILE, met.stop)
            count = list_disjoint(met.masks, start, stop, words, space.masks, BUNDLE, space.found)
            _weigh_found(words, count, met, space)
            _credit(k, count, space)
        _settle(k, arrived, first, space, table)
