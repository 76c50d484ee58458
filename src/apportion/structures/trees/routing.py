"""Which way a row goes at a node, and the trees' predictions."""

import numpy as np

from apportion.arrays import Floats, Ints
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.simd import RUN, at_most, choose, signed

_TOGETHER = 16  # rows that take each step side by side, so that their memory reads overlap


@helper
def below(value: float, threshold: float, missing_left: bool) -> bool:
    return (value <= threshold) | (missing_left & np.isnan(value))


@helper
def goes_left(trees: Ensemble, node: int, value: float) -> bool:
    start = trees.set_start[node]
    if start < 0 or np.isnan(value):
        return below(value, trees.threshold[node], trees.missing_left[node])
    if not 0 <= value < 32.0 * trees.sets[start]:
        return False
    level = int(value)
    return (trees.sets[start + 1 + (level >> 5)] >> (level & 31)) & 1 == 1


@helper
def run_of_lefts(trees: Ensemble, node: int, inputs: Floats, start: int) -> int:
    """A word whose bit i says that `inputs[start + i]` goes left."""
    if trees.set_start[node] >= 0:
        lefts = 0
        for i in range(RUN):
            lefts |= signed(goes_left(trees, node, inputs[np.uint64(start + i)])) << i
        return lefts
    if trees.missing_left[node]:
        return at_most(inputs, start, trees.threshold[node], True)
    return at_most(inputs, start, trees.threshold[node], False)


@helper
def _step_down(trees: Ensemble, rows: Floats, start: int, stop: int, at: Ints) -> bool:
    """Move these rows down a level, with no branch on their turns. Says if any was at a split."""
    all_leaves = -1
    for row in range(start, stop):
        index = np.uint64(row)
        node = np.uint64(at[index])
        left, right = trees.left[node], trees.right[node]
        value = rows[index, np.uint64(choose(left < 0, 0, trees.input[node]))]
        if trees.set_start[node] < 0:
            child = choose(value <= trees.threshold[node], left, right)
            if np.isnan(value) and trees.missing_left[node]:
                child = left
        else:
            child = left if goes_left(trees, at[index], value) else right
        at[index] = choose(left < 0, at[index], child)
        all_leaves &= left
    return all_leaves >= 0


@kernel
def add_predictions(trees: Ensemble, rows: Floats, out: Floats, at: Ints) -> None:
    """Add every tree's leaf value to `out` (rows, outputs). `at` is scratch, one entry a row."""
    for tree in range(len(trees.output)):
        at[:] = trees.roots[tree]
        for start in range(0, len(rows), _TOGETHER):
            while _step_down(trees, rows, start, min(start + _TOGETHER, len(rows)), at):
                pass
        for column in range(trees.value.shape[1]):
            output = np.uint64(trees.output[tree] + column)
            for row in range(len(rows)):
                out[row, output] += trees.value[np.uint64(at[row]), column]
