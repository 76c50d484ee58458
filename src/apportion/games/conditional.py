"""The conditional game: absent players follow their distribution given the present ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from apportion.arrays import Bools, Floats, Ints, batches
from apportion.games.base import Game, Model
from apportion.games.gaussian import GaussianFeatures
from apportion.games.marginal import Background

_DRAWS_PER_STREAM = 256


@dataclass(frozen=True, kw_only=True)
class Conditional:
    """The conditional game, with options.

    By default the features are Gaussian. Where they cannot be, a regressor is chosen for them.
    `copula`: a Gaussian copula, with each column's own distribution.
    `regressor`: a scikit-learn regressor, for columns of any kind. For each coalition, a copy is
    fitted to the background's predictions on that coalition's columns.
    """

    copula: bool = False
    regressor: Any = None  # older pickles have none, and get this default

    def __post_init__(self) -> None:
        if (given := self.regressor) is None:
            return
        if self.copula:
            raise ValueError("Give copula=True or a regressor, and not both.")
        fits = hasattr(given, "fit") and hasattr(given, "predict") and not isinstance(given, type)
        if not fits or hasattr(given, "predict_proba") or hasattr(given, "decision_function"):
            raise TypeError(
                f"regressor must be a regressor such as LinearRegression(), not {given!r}. It is "
                "fitted to the model's outputs, which are numbers even for a classifier."
            )


class ConditionalGame(Game):
    """A draw is one noise vector, used with both signs: a linear model then has no noise at all.

    The empty coalition is worth the background's mean prediction, as in the marginal game.
    """

    population = None
    rows_per_evaluation = 2

    def __init__(
        self,
        model: Model,
        background: Background,
        row: Floats,
        prediction: Floats,
        features: GaussianFeatures,
        seed: int,
    ) -> None:
        base = background.predictions.mean(axis=0)
        super().__init__(model, background.players, row, prediction, base)
        self._features, self._seed = features, seed
        self._scores = features.scores(row[None])[0]

    def start(self, draws: Ints) -> Floats:
        return np.tile(self.base, (len(draws), 1))

    def differs(self, draws: Ints) -> Bools:
        return np.ones((len(draws), self.n_players), bool)

    def walk(self, ranks: Ints, lengths: Ints, draws: Ints) -> Floats:
        size = max(self.batch_size // len(self.row), 1)
        return np.concatenate([self._walk(ranks[b], draws[b]) for b in batches(len(draws), size)])

    def _walk(self, ranks: Ints, draws: Ints) -> Floats:
        # One Cholesky factor, in the walk's order, conditions on every prefix at once.
        column_ranks = self.players.per_column(ranks)
        order = np.argsort(column_ranks, axis=1, kind="stable")
        factor = np.linalg.cholesky(self._features.correlation[order[:, :, None], order[:, None]])
        noise = self._noise(draws)
        known = np.stack([self._scores[order], np.take_along_axis(noise, order, axis=1)], axis=2)
        whitened = np.linalg.solve(factor, known)
        loadings = np.take_along_axis(factor, np.argsort(order)[:, :, None], axis=1).swapaxes(1, 2)
        present = column_ranks[:, None] <= np.arange(self.n_players - 1)[:, None]
        last = present.sum(axis=2, keepdims=True) - 1
        mean, explained = (
            np.take_along_axis(np.cumsum(loadings * whitened[:, :, [side]], axis=1), last, axis=1)
            for side in range(2)
        )
        flat, residual = (-1, len(self.row)), noise[:, None] - explained
        return self._both_signs(mean.reshape(flat), residual.reshape(flat), present.reshape(flat))

    def _evaluate(self, masks: Bools, draws: Ints) -> Floats:
        present, residual = self.players.per_column(masks), self._noise(draws)
        mean = np.empty_like(residual)
        order = np.lexsort(np.packbits(masks, axis=1).T)
        changes = np.flatnonzero((masks[order[1:]] != masks[order[:-1]]).any(axis=1))
        for members in np.split(order, changes + 1):
            known = present[members[0]]
            shift = self._features.shift(known)
            mean[members] = self._scores[known] @ shift
            residual[members] -= residual[members][:, known] @ shift
        return self._both_signs(mean, residual, present)

    def _both_signs(self, mean: Floats, residual: Floats, present: Bools) -> Floats:
        if not len(mean):
            return np.empty((0, len(self.base)))
        sides = [self._features.rows(mean + sign * residual) for sign in (1, -1)]
        predictions = self._predict(np.vstack([np.where(present, self.row, s) for s in sides]))
        return (predictions[: len(mean)] + predictions[len(mean) :]) / 2

    def _noise(self, draws: Ints) -> Floats:
        streams, stream_of = np.unique(draws // _DRAWS_PER_STREAM, return_inverse=True)
        shape = _DRAWS_PER_STREAM, len(self.row)
        normal = np.stack(
            [np.random.default_rng([self._seed, s]).normal(size=shape) for s in streams]
        )
        return normal[stream_of, draws % _DRAWS_PER_STREAM] @ self._features.factor.T
