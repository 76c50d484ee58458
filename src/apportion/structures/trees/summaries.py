"""A leaf meets the background only through its distinct failure masks and their weights."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apportion.arrays import Floats, Ints, Words
from apportion.structures.trees.classes import (
    PADDING,
    Classes,
    classify,
    new_classes,
    new_masks,
    words_for,
)
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.patches import Walk, new_walk, next_patch, reaches_leaf
from apportion.structures.trees.steps import Outline, Steps


class Block(NamedTuple):
    """Some rows of the background."""

    rows: Floats  # (inputs, rows)
    weights: Floats


class Summary(NamedTuple):
    """The background, as the leaves in a span of steps see it."""

    starts: Ints  # where each step's entries begin, and the last one's end
    masks: Words
    weights: Floats

    def trimmed(self) -> "Summary":
        used = self.starts[-1]
        masks = self.masks[:, : used + PADDING].copy()
        return Summary(self.starts, masks, self.weights[:used].copy())


class Met(NamedTuple):
    """The background as one leaf sees it: the items `start:stop` of these arrays."""

    masks: Words
    weights: Floats
    start: int
    stop: int


class _Space(NamedTuple):
    """A leaf's items are the patch's classes, and then the entries from earlier blocks."""

    masks: Words
    weights: Floats
    classes: Classes
    totals: Floats  # for each class
    partial: Floats  # (classes, ways)


def most_masks(players: Ints, rows: int) -> Ints:
    return np.minimum(1 << np.minimum(players, 62), rows)


def summarise(outline: Outline, span: range, blocks: Sequence[Block]) -> Summary:
    """Stream the background past these steps once."""
    k, block_rows = outline.most_players, len(blocks[0].weights)
    rows = sum(len(block.weights) for block in blocks)
    sizes = most_masks(outline.leaf_players[span.start : span.stop], rows)
    items = block_rows + (int(sizes.max()) if len(blocks) > 1 else 0)

    def empty(room: int) -> Summary:
        masks = np.empty((len(walk.classes.masks), room + PADDING), np.uint32)
        return Summary(np.zeros(len(span) + 1, np.int64), masks, np.empty(room + 1))

    walk, classes = new_walk(outline, block_rows), new_classes(k, items)
    space = _Space(new_masks(k, items), np.zeros(items), classes, np.zeros(items), np.zeros(items))
    summary, targets = empty(0), [empty(int(sizes.sum())) for _ in blocks[:2]]
    for block, target in zip(blocks, itertools.cycle(targets)):
        _add_block(outline.trees, outline.steps, span.start, block, summary, target, walk, space)
        summary = target
    return summary


@helper
def _weigh(
    weights: Floats, count: int, of_item: Words, classes: int, totals: Floats, partial: Floats
) -> None:
    """With few classes each gets four sums, so that an addition seldom waits for the last."""
    shared = count & -4 if 8 * classes <= count else 0
    totals[:classes] = 0.0
    if shared:
        partial[: 4 * classes] = 0.0
        for item in range(0, shared, 4):
            for way in range(4):
                at = np.uint64(item + way)
                partial[np.uint64(4 * of_item[at] + way)] += weights[at]
        for c in range(classes):
            for way in range(4):
                totals[c] += partial[4 * c + way]
    for item in range(shared, count):
        totals[of_item[np.uint64(item)]] += weights[np.uint64(item)]


@helper
def _add_leaf(
    masks: Words, k: int, count: int, index: int, earlier: Summary, summary: Summary, space: _Space
) -> int:
    """Merge the patch's classes with the leaf's earlier entries. Returns where the new ones end."""
    words, start = words_for(k), earlier.starts[index]
    more = earlier.starts[index + 1] - start
    if more > 0:
        for word in range(words):
            for c in range(count):
                space.masks[word, c] = masks[word, c]
            for i in range(more):
                space.masks[word, np.uint64(count + i)] = earlier.masks[word, np.uint64(start + i)]
        for i in range(more):
            space.weights[np.uint64(count + i)] = earlier.weights[np.uint64(start + i)]
        masks = space.masks
    items = count + more
    found = classify(masks, k, None, 0, items, min(2 * items, len(space.totals)), space.classes)
    _weigh(space.weights, items, space.classes.of_item, found, space.totals, space.partial)
    end = start = summary.starts[index]
    for word in range(words):
        end = start
        for c in range(found):  # a class without weight is written over
            summary.masks[word, np.uint64(end)] = space.classes.masks[word, c]
            summary.weights[np.uint64(end)] = space.totals[c]
            end += space.totals[c] > 0
    return end


@kernel
def _add_block(
    trees: Ensemble,
    steps: Steps,
    first: int,
    block: Block,
    earlier: Summary,
    summary: Summary,
    walk: Walk,
    space: _Space,
) -> None:
    stop, at, done = first + len(summary.starts) - 1, 0, 0
    while True:
        root, count = next_patch(trees, steps, at, first, stop, block.rows, walk)
        while done < min(root, stop) - first:  # the steps above a patch have no entries
            summary.starts[done + 1] = summary.starts[done]
            done += 1
        if root >= stop:
            return
        rows = len(block.weights)
        _weigh(block.weights, rows, walk.classes.of_item, count, space.weights, space.partial)
        for at in range(root, min(steps[root].end, stop)):
            is_leaf = reaches_leaf(steps, root, at, count, walk)
            if at >= first:
                end, masks = summary.starts[done], walk.masks[steps[at].level]
                if is_leaf:
                    end = _add_leaf(masks, steps[at].players, count, done, earlier, summary, space)
                done += 1
                summary.starts[done] = end
        at = steps[root].end
