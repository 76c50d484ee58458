"""Failure masks, and classes of the items that share one.

Bit s of a row's mask says that it breaks a condition of the player in slot s. An array of masks is
(words, items). Work is done once for each class, where an item is a row or an earlier class.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion.arrays import Ints, Words
from apportion.structures.trees.compiler import helper
from apportion.structures.trees.simd import (
    LANES,
    RUN,
    aligned_zeros,
    choose,
    count_bits,
    disjoint,
    lowest_bit,
    signed,
)

WORD = 32  # players in one word of a mask
PADDING = RUN  # `disjoint` reads past the end
BYTE_BITS = ((np.arange(256)[:, None] >> np.arange(LANES)) & 1).astype(np.float64)


class Classes(NamedTuple):
    of_item: Words
    masks: Words
    tags: Words
    example: Words  # an item of each class
    buckets: Ints  # the rest of a key's hash, above the serial number of its class
    issued: Ints  # (1,): older serial numbers count as empty, so buckets are seldom cleared


def new_masks(players: int, items: int, *levels: int) -> Words:
    shape = *levels, -(-players // WORD), (items + PADDING + 15) & -16  # whole cache lines
    return aligned_zeros(math.prod(shape), np.uint32).reshape(shape)


def new_classes(players: int, items: int) -> Classes:
    of_item, tags, example = np.zeros((3, items + LANES), np.uint32)
    buckets = np.zeros(4 << items.bit_length(), np.int64)
    return Classes(of_item, new_masks(players, items), tags, example, buckets, np.ones(1, np.int64))


@helper
def words_for(players: int) -> int:
    return max((players + WORD - 1) >> 5, 1)


@helper
def fails(masks: Words, slot: int, item: int) -> int:
    return (masks[np.uint64(slot >> 5), np.uint64(item)] >> (slot & 31)) & 1


@helper
def byte_at(masks: Words, slot: int, item: int) -> int:
    """Where `BYTE_BITS` has the eight bits from `slot` on."""
    return LANES * ((masks[np.uint64(slot >> 5), np.uint64(item)] >> (slot & 31)) & 255)


@helper
def count_failures(masks: Words, words: int, item: int) -> np.uint64:
    count = count_bits(masks[0, np.uint64(item)])
    while words > 1:
        words -= 1
        count += count_bits(masks[words, np.uint64(item)])
    return np.uint64(count)


@helper
def _refine(
    word: Words, tags: Words | None, count: int, k: int, bits: int, classes: Classes
) -> int:
    """Number the items by their word and tag, of `bits` bits together.

    Keys too long to be addresses are hashed, and a collision just starts another class. That costs
    a little repeated work, and spares the loop a branch that could not be predicted. The hash is
    one to one, so a bucket's place and contents together tell its key.
    """
    buckets, place_bits, found = classes.buckets, np.uint64(lowest_bit(len(classes.buckets))), 0
    if classes.issued[0] + count > len(buckets):
        buckets[:], classes.issued[0] = 0, 1
    first, shift = classes.issued[0], (np.uint64(64) - place_bits) & np.uint64(63)
    spread = np.uint64(1) << shift if bits <= place_bits else np.uint64(0x9E3779B97F4A7C15)
    for item in range(count):
        key = np.int64(word[item])
        if tags is not None:
            key |= np.int64(tags[item]) << k
        hashed = np.uint64(key) * spread
        bucket, stamp = hashed >> shift, np.int64(hashed << place_bits) + first
        number = buckets[bucket] - stamp
        new = np.uint64(number) >= np.uint64(count)
        number = choose(new, found, number)
        buckets[bucket], classes.of_item[item] = stamp + number, number
        classes.example[np.uint64(found)] = item  # kept only if the class is new
        found += signed(new)
    classes.issued[0] += found
    return found


@helper
def classify(
    masks: Words,
    k: int,
    tags: Words | None,
    tag_bits: int,
    count: int,
    few: int,
    classes: Classes,
) -> int:
    """Sort `count` items by their masks of k bits and their tags. Returns the number of classes.

    If there are at most `few` possible keys, each is a class, even one that has no item.
    """
    if k + tag_bits < WORD and 1 << (k + tag_bits) <= few:
        for item in range(count):
            classes.of_item[item] = masks[0, item]
            if tags is not None:
                classes.of_item[item] |= np.uint32(tags[item] << (k & 31))
        for key in range(1 << (k + tag_bits)):
            classes.masks[0, key], classes.tags[key] = key & ((1 << k) - 1), key >> k
        return 1 << (k + tag_bits)
    found = _refine(masks[0], tags, count, min(k, WORD), k + tag_bits, classes)
    for word in range(1, words_for(k)):
        found = _refine(masks[word], classes.of_item, count, WORD, 64, classes)
    for word in range(words_for(k)):
        for c in range(found):
            classes.masks[word, c] = masks[word, classes.example[c]]
    if tags is not None:
        for c in range(found):
            classes.tags[c] = tags[classes.example[c]]
    return found


@helper
def list_disjoint(
    masks: Words, start: int, stop: int, words: int, others: Words, other: int, found: Words
) -> int:
    """List the items `start:stop` of `masks` that share no bit with `others[:, other]`."""
    count, first_word = 0, others[0, other]
    while start < stop:
        hits = disjoint(masks, start, first_word)
        if stop - start < PADDING:
            hits &= (1 << (stop - start)) - 1
        for word in range(1, words):
            hits &= disjoint(masks, word * masks.shape[1] + start, others[word, other])
        at, count = count, count + count_bits(hits)
        while True:  # four at a time, wanted or not, since their number cannot be predicted
            for _ in range(4):
                found[np.uint64(at)] = start + lowest_bit(hits)
                hits, at = hits & (hits - 1), at + 1
            if at >= count:
                break
        start += PADDING
    return count
