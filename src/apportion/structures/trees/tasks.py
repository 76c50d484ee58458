"""What a task works on, and how large one should be."""

from itertools import pairwise

import numpy as np

from apportion.arrays import Floats
from apportion.structures.trees.simd import aligned_zeros
from apportion.structures.trees.steps import Outline
from apportion.structures.trees.tables import count_columns, sheet_stride

BLOCK_ROWS = 2048  # larger blocks share more classes, until they leave the cache
_TASKS, _SHORTEST_TASK, _LONGEST_TASK = 16, 1 << 22, 1 << 29


def task_cost(whole: float) -> float:
    """Small enough to share among threads and to stop soon, but worth starting."""
    return min(max(whole / _TASKS, _SHORTEST_TASK), _LONGEST_TASK)


def cut(shares: Floats) -> list[range]:
    """Runs of neighbours whose shares add up to about one."""
    before = np.cumsum(shares) - shares
    edges = np.unique(np.searchsorted(before, np.arange(int(before[-1]) + 1)))
    return [range(*ends) for ends in pairwise([*edges.tolist(), len(shares)])]


class Batch:
    """One task's blocks of rows, each (inputs, rows), with the sheets that their results go to."""

    def __init__(self, outline: Outline, blocks: list[Floats], pairs: bool) -> None:
        self.pairs, self.most_rows = pairs, blocks[0].shape[1]
        columns = count_columns(outline.n_players, pairs) * len(outline.mean)
        stride = sheet_stride(self.most_rows)
        self.sheets = aligned_zeros(len(blocks) * columns * stride).reshape(-1, columns, stride)
        self.parts = list(zip(blocks, self.sheets, strict=True))
