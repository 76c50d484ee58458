"""The ensemble as one list of steps, in the order of a depth-first walk.

A step is a node with the edge that leads into it, and a subtree is a run of steps. So every kernel
is a plain loop, and work can be cut anywhere, inside a tree too. A player's slot is its place among
the distinct players on a path.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from apportion.arrays import Floats, Ints
from apportion.structures.trees.compiler import helper, kernel
from apportion.structures.trees.ensemble import Ensemble

Steps = np.ndarray
Step = Any
_STEP = np.dtype(
    [
        ("share", "f8"),  # of the parent's cover
        ("cover", "f8"),  # the product of the shares of this player's edges so far
        ("node", "i4"),
        ("parent", "i4"),  # the node whose split the edge leaves
        ("split", "i4"),  # that split's number in the walk
        ("end", "i4"),  # the step after this subtree
        ("level", "i4"),  # 0 for a root, which has no edge
        ("previous", "i4"),  # the level of the same player's edge before this one, or 0
        ("player", "i4"),
        ("slot", "i4"),
        ("players", "i4"),  # on the path so far
        ("most", "i4"),  # players on any path through this step
        ("output", "i4"),
        ("left", "?"),
    ],
    align=True,
)


@dataclass(frozen=True)
class Outline:
    trees: Ensemble
    n_players: int
    steps: Steps
    leaf_players: Ints  # for each step, the players on its path if it is a leaf, or 0
    mixed: Floats  # for each step, the chance that some mixture of two training rows gets there
    mean: Floats  # the prediction, averaged by cover
    levels: int
    most_players: int


def outline(trees: Ensemble, player: Ints, n_players: int) -> Outline:
    nodes, largest = trees.roots[-1], np.diff(trees.roots).max()
    steps, leaf_players, mixed = np.empty(nodes, _STEP), np.zeros(nodes, np.int64), np.empty(nodes)
    mean, path, reach = trees.intercept.copy(), np.empty(largest, np.int64), np.empty(largest)
    latest = np.zeros(n_players, np.int64)
    count, levels = _list_steps(
        trees, player, steps, leaf_players, mixed, mean, path, reach, latest
    )
    used = steps[:count], leaf_players[:count], mixed[:count]  # pruned nodes are never reached
    return Outline(trees, n_players, *used, mean, levels, max(int(leaf_players.max()), 1))


@helper
def _either(cover: float) -> float:
    return cover * (2 - cover)


@kernel
def _list_steps(
    trees: Ensemble,
    player: Ints,
    steps: Steps,
    leaf_players: Ints,
    mixed: Floats,
    mean: Floats,
    path: Ints,
    reach: Floats,
    latest: Ints,
) -> tuple[int, int]:
    """`path` and `reach` have an entry for each level, and `latest` a level for each player."""
    count = splits = deepest = 0
    for tree in range(len(trees.output)):
        root = steps[count]
        root.node, root.output, root.cover = trees.roots[tree], trees.output[tree], 1.0
        root.level = root.players = root.most = 0
        path[0], reach[0], mixed[count] = count, 1.0, 1.0
        count, level = count + 1, 0
        while level >= 0:
            at = path[level]
            above, first = steps[at], at + 1 == count
            left, right = trees.left[above.node], trees.right[above.node]
            if left < 0:
                leaf_players[at], deepest = above.players, max(deepest, level)
                for column in range(trees.value.shape[1]):
                    mean[root.output + column] += reach[level] * trees.value[above.node, column]
            if left < 0 or not (first or steps[at + 1].end == count):
                above.end = count
                if level > 0:
                    latest[above.player] = above.previous
                    steps[path[level - 1]].most = max(steps[path[level - 1]].most, above.most)
                level -= 1
                continue
            step = steps[count]
            step.node, step.parent, step.left = left if first else right, above.node, first
            step.split = splits if first else steps[at + 1].split
            step.player, step.output = player[trees.input[above.node]], root.output
            step.level, step.previous = level + 1, latest[step.player]
            before = steps[path[step.previous]]
            step.slot = before.slot if step.previous else above.players
            step.players = step.most = max(above.players, step.slot + 1)
            both = trees.cover[left] + trees.cover[right]
            step.share = trees.cover[step.node] / both if both > 0 else 0.5
            step.cover = before.cover * step.share
            mixed[count] = mixed[at] * _either(step.cover) / max(_either(before.cover), 1e-300)
            splits, level = splits + first, level + 1
            path[level], reach[level] = count, reach[level - 1] * step.share
            latest[step.player] = level
            count += 1
    return count, deepest + 1
