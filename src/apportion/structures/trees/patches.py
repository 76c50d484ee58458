"""The walk that carries many rows' failure masks down to every leaf.

Rows are carried only as far as a patch: a subtree of a few splits. There they are sorted into
classes, by their masks and the turns that they take in the patch, and the classes go on in their
place. A turn is left out where the row has failed that player already, so deep patches have few.
"""

from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Ints, Words
from apportion.structures.trees.classes import (
    WORD,
    Classes,
    classify,
    new_classes,
    new_masks,
    words_for,
)
from apportion.structures.trees.compiler import helper
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.routing import goes_left, run_of_lefts
from apportion.structures.trees.simd import RUN, aligned_zeros, disjoint, mark
from apportion.structures.trees.steps import Outline, Step, Steps

MOST_SPLITS = 15
_MOST_SHALLOW_SPLITS, _SHALLOW_PLAYERS = 3, 4  # near the root, most turns tell rows apart


class Walk(NamedTuple):
    masks: Words  # (levels, words, items): of rows above the patch, and of classes within it
    turns: Words  # for each row, a bit for each of the patch's splits at which it goes left
    path: Ints  # the step at each level
    classes: Classes


def new_walk(outline: Outline, rows: int) -> Walk:
    k, levels = outline.most_players, outline.levels
    turns, path = aligned_zeros(rows, np.uint32), np.zeros(levels, np.int64)
    return Walk(new_masks(k, rows, levels), turns, path, new_classes(k, rows))


@helper
def _inherit(step: Step, count: int, masks: Words) -> tuple[Words, Words]:
    """Copy the words that this edge cannot change. Returns its own word, before and after."""
    before, after, own = masks[step.level - 1], masks[step.level], step.slot >> 5
    for word in range(words_for(step.players)):
        for item in range(count if word != own else 0):
            after[word, item] = before[word, item]
    if own > 0 and step.slot == own * WORD and step.previous == 0:  # the word is new on this path
        before[own, :count] = 0
    return before[own], after[own]


@helper
def _carry_rows(trees: Ensemble, step: Step, inputs: Floats, masks: Words) -> None:
    before, after = _inherit(step, len(inputs), masks)
    bit, node, n = np.uint32(1 << (step.slot & 31)), step.parent, len(inputs)
    if n >= RUN:
        flip = -np.int64(step.left)
        for start in range(0, n, RUN):
            at = min(start, n - RUN)  # marking a row twice does no harm
            mark(before, at, after, run_of_lefts(trees, node, inputs, at) ^ flip, bit)
    else:
        for row in range(n):
            after[row] = before[row] | bit * (goes_left(trees, node, inputs[row]) != step.left)


@helper
def _note_turns(
    trees: Ensemble, step: Step, inputs: Floats, masks: Words, turn: np.uint32, turns: Words
) -> None:
    word, bit = masks[step.slot >> 5], np.uint32(1 << (step.slot & 31))
    node, n = step.parent, len(inputs)
    if n >= RUN:
        for start in range(0, n, RUN):
            at = min(start, n - RUN)
            lefts = run_of_lefts(trees, node, inputs, at) & disjoint(word, at, bit)
            mark(turns, at, turns, lefts, turn)
    else:
        for row in range(n):
            turns[row] |= turn * ((word[row] & bit == 0) & goes_left(trees, node, inputs[row]))


@helper
def _classify_rows(trees: Ensemble, steps: Steps, root: int, rows: Floats, walk: Walk) -> int:
    top, n, splits = steps[root], rows.shape[1], 0
    masks, classes = walk.masks[top.level], walk.classes
    walk.turns[:n] = 0
    for word in range(words_for(top.players), len(masks)):  # no row has failed a later player
        masks[word, :n] = 0
    for at in range(root + 1, top.end):
        if steps[at].left:
            inputs = rows[trees.input[steps[at].parent]]
            _note_turns(trees, steps[at], inputs, masks, np.uint32(1 << splits), walk.turns)
            splits += 1
    count = classify(masks, top.players, walk.turns, splits, n, n >> 1, classes)
    for word in range(words_for(top.players)):
        for c in range(count):
            masks[word, c] = classes.masks[word, c]
    return count


@helper
def next_patch(
    trees: Ensemble, steps: Steps, at: int, first: int, stop: int, rows: Floats, walk: Walk
) -> tuple[int, int]:
    """From step `at`, the next patch that meets `first:stop`: its root, and how many classes.

    `rows` is (inputs, rows). When no patch is left, the root is `stop` or more.
    """
    while at < stop:
        step = steps[at]
        if step.end <= first:
            at = step.end
            continue
        walk.path[step.level] = at
        if step.level > 0:
            _carry_rows(trees, step, rows[trees.input[step.parent]], walk.masks)
        most = MOST_SPLITS if step.players > _SHALLOW_PLAYERS else _MOST_SHALLOW_SPLITS
        if step.end - at <= 2 * most + 1:
            return at, _classify_rows(trees, steps, at, rows, walk)
        at += 1
    return at, 0


@helper
def reaches_leaf(steps: Steps, root: int, at: int, count: int, walk: Walk) -> bool:
    """Carry the patch's classes on to step `at`, and say if that is a leaf with players."""
    step = steps[at]
    if at > root:
        walk.path[step.level] = at
        before, after = _inherit(step, count, walk.masks)
        bit = np.uint32(1 << (step.slot & 31))
        turn = np.uint32(1 << (step.split - steps[root + 1].split))
        if_left, if_right = (np.uint32(0), bit) if step.left else (bit, np.uint32(0))
        for c in range(count):
            after[c] = before[c] | (if_left if np.uint32(walk.classes.tags[c] & turn) else if_right)
    return step.end == at + 1 and step.players > 0
