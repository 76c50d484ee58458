"""Exact values of a sum of trees."""

import numpy as np

from apportion.arrays import Floats
from apportion.models.reasons import refuse
from apportion.parallel import progress_bar
from apportion.solvers.closed_form import Reference, Seating, Values
from apportion.structures.trees.engine import TreeEngine, predict
from apportion.structures.trees.ensemble import Ensemble
from apportion.structures.trees.plans import MarginalPlan, PathPlan
from apportion.structures.trees.steps import outline
from apportion.structures.trees.tasks import BLOCK_ROWS


class TreeForm:
    method, subject, caveat = "tree", "trees", ""

    def __init__(self, trees: Ensemble, seating: Seating) -> None:
        self._outline, self._seating = outline(trees, seating.player, seating.n_players), seating
        largest = np.maximum.reduceat(np.abs(trees.value).max(axis=1), trees.roots[:-1]).sum()
        self._size = (len(trees.output) + 16) * (largest + np.abs(trees.intercept).max() + 1e-30)

    def predict(self, rows: Floats) -> Floats:
        return predict(self._outline.trees, rows, self._seating.threads)

    def rounding(self, rows: Floats, own: Floats, epsilon: float) -> float:
        return epsilon * self._size

    def path_mean(self) -> Floats:
        if np.isnan(self._outline.trees.cover).any():
            refuse("it did not record how many training rows reached each node")
        return self._outline.mean

    def against(self, reference: Reference) -> Values:
        threads = self._seating.threads
        if reference.rows is None:
            return TreeEngine(self._outline, PathPlan(self._outline), threads).solve
        expected = reference.expected_rows
        plan = MarginalPlan(self._outline, reference.rows, reference.weights, expected)
        if expected > BLOCK_ROWS:
            with progress_bar(1, reference.progress, "preparing") as advance:
                plan.keep_summaries(threads, advance)
        return TreeEngine(self._outline, plan, threads).solve
