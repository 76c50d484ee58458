"""Deep SHAP values of a multilayer perceptron."""

import numpy as np

from apportion.arrays import Floats, batches
from apportion.models.reasons import UnreadableModelError
from apportion.solvers.closed_form import Reference, Seating, Values
from apportion.solvers.problem import Advance
from apportion.structures.linear import sum_by_player
from apportion.structures.network import NOTE, Network, deep_values


class DeepForm:
    method, subject, caveat = "deep", "a multilayer perceptron", NOTE

    def __init__(self, network: Network, seating: Seating) -> None:
        self._network, self._seating = network, seating

    def predict(self, rows: Floats) -> Floats:
        return self._network.predict(rows)

    def rounding(self, rows: Floats, own: Floats, epsilon: float) -> float:
        return epsilon**0.5 * np.abs(own).max()

    def path_mean(self) -> Floats:
        raise UnreadableModelError(f"it is {self.subject}")

    def against(self, reference: Reference) -> Values:
        def values(rows: Floats, pairs: bool, advance: Advance) -> Floats:
            assert reference.rows is not None and not pairs
            parts = []
            for part in batches(len(rows), 16):
                by_input = deep_values(self._network, rows[part], reference.rows, reference.weights)
                parts.append(sum_by_player(by_input, self._seating.player, self._seating.n_players))
                advance(len(by_input))
            return np.concatenate(parts)

        return values
