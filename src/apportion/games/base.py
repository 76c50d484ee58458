"""What every sampler needs of a game."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from apportion.arrays import Bools, Floats, Ints, batches
from apportion.games.players import Players

Model = Callable[[Floats], Floats]  # (rows, columns) to (rows, outputs)

_BATCH_CELLS = 1 << 21
_BATCH_ROWS = 1 << 16


class Game(ABC):
    """One explained row. A coalition's worth is the mean of `evaluate` over all draws."""

    population: int | None  # how many draws there are, or None when they are fresh noise
    weights: Floats | None = None  # the draws' shares, if they are not equal
    rows_per_evaluation = 1

    def __init__(
        self, model: Model, players: Players, row: Floats, prediction: Floats, base: Floats
    ) -> None:
        self.players, self.row, self.prediction, self.base = players, row, prediction, base
        self.n_players = len(players)
        self.batch_size = max(min(_BATCH_CELLS // len(row), _BATCH_ROWS), 1)
        self.model_rows, self.budget = 0, np.inf
        self._model = model

    @cached_property
    def shares(self) -> Floats:
        """Each draw's part in a worth."""
        assert self.population is not None
        return (
            np.full(self.population, 1 / self.population) if self.weights is None else self.weights
        )

    def evaluate(self, masks: Bools, draws: Ints) -> Floats:
        """(evaluations, outputs): the model with the players in each mask present."""
        parts = [self._evaluate(masks[b], draws[b]) for b in batches(len(masks), self.batch_size)]
        return np.concatenate([np.empty((0, len(self.base))), *parts])

    def walk(self, ranks: Ints, lengths: Ints, draws: Ints) -> Floats:
        """`evaluate` after each of a walk's first `length - 1` steps, walk after walk."""
        walk, step = np.nonzero(np.arange(self.n_players) < lengths[:, None] - 1)
        ranks, step = ranks.astype(np.int32), step.astype(np.int32)
        return self.evaluate(ranks[walk] <= step[:, None], draws[walk])

    @abstractmethod
    def start(self, draws: Ints) -> Floats:
        """The empty coalition's worth for each draw. It costs no model rows."""

    @abstractmethod
    def differs(self, draws: Ints) -> Bools:
        """(draws, players): the players that can matter under each draw."""

    @abstractmethod
    def _evaluate(self, masks: Bools, draws: Ints) -> Floats: ...

    def _predict(self, rows: Floats) -> Floats:
        if self.model_rows + len(rows) > self.budget:
            raise RuntimeError(f"The estimator went over its budget of {self.budget:,} model rows.")
        self.model_rows += len(rows)
        return self._model(rows)
