"""The conditional game for any columns, by regression; and when it takes the Gaussian's place."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from apportion.arrays import Bools, Floats, batches
from apportion.errors import BudgetError
from apportion.estimators.estimate import Estimate, Method
from apportion.estimators.methods import AUTO, METHODS
from apportion.games.base import Model
from apportion.games.conditional import Conditional
from apportion.games.gaussian import NotGaussianError
from apportion.games.regressed import RegressedGame, Regressions
from apportion.games.regressors import choose, copies_of
from apportion.inputs.codes import Coding
from apportion.messages import listed
from apportion.models.parsed import dense
from apportion.solvers.calling import free_pass, same_outputs, still_predicts
from apportion.solvers.conditional import fit_features
from apportion.solvers.design import Design
from apportion.solvers.problem import Advance, Outcome, Problem, Solver
from apportion.solvers.sampling import shortfalls

MOST_ENUMERATED_PLAYERS = 12
_USUAL_COALITIONS, _MOST_UNASKED = 1024, 1 << 14
_MOST_WORTHS = 1 << 23


def conditional_solver(problem: Problem, method: Method, gaussian: Callable[[], Solver]) -> Solver:
    """Regression if it is asked for, or where the plain game's Gaussian cannot be fitted."""
    assert isinstance(problem.game, Conditional)
    if problem.game.regressor is not None:
        return ByRegression(problem, method)
    if problem.game.copula:
        return gaussian()
    try:
        fit_features(problem.inputs, problem.game)
    except NotGaussianError as reason:
        return ByRegression(problem, method, f"A Gaussian {reason.cause}. ")
    preface = "A Gaussian cannot condition on a missing value, so for the rows that have one: "
    return _GaussianWhereComplete(gaussian(), partial(ByRegression, problem, method, preface))


@dataclass(frozen=True)
class _Fitted:
    predictions: Floats  # of the background
    regressions: Regressions
    regressor: str


class ByRegression:
    """The coalitions depend on the seed alone, so their fits serve every row."""

    def __init__(self, problem: Problem, method: Method, preface: str = "") -> None:
        assert problem.inputs.background is not None
        self._problem, self._preface = problem, preface
        self._design, self._fitting = Design(problem.inputs.background), threading.Lock()
        self._method, self._budget = _plan(problem, method)
        self._coalitions = min(self._budget, 2 ** len(problem.players) - 2)
        self._fitted = self._fit(*self._model_on(problem.inputs.rows[:1])[:2])

    def solve(self, rows: pd.DataFrame, pairs: bool, advance: Advance) -> Outcome:
        model, background, coded = self._model_on(rows)
        with self._fitting:
            if not still_predicts(model, background, self._fitted.predictions):
                self._fitted = self._fit(model, background)
            fitted = self._fitted
        predictions = same_outputs(free_pass(model, coded), fitted.predictions)
        numbers, new = self._design(rows)
        estimates = [
            estimate
            for block in batches(len(rows), self._block(predictions))
            for estimate in self._play(fitted, numbers[block], predictions[block], advance)
        ]
        warnings = shortfalls(estimates, self._problem.settings.tolerance)
        if new.any():
            names = listed(
                n for n, is_new in zip(self._problem.inputs.names, new, strict=True) if is_new
            )
            warnings.append(
                f"Some rows have a category or a missing value in {names} that the background "
                "never has. The regressions take it to tell nothing of the other columns."
            )
        return Outcome(
            "regression",
            np.array([estimate.values for estimate in estimates]),
            np.array([estimate.std_errors for estimate in estimates]),
            fitted.predictions.mean(axis=0),
            predictions,
            np.zeros(len(rows), np.int64),
            notes=[note for note in (self._note(fitted), self._method.note) if note],
            warnings=warnings,
        )

    def _model_on(self, rows: pd.DataFrame) -> tuple[Model, Floats, Floats]:
        coding = Coding(replace(self._problem.inputs, rows=rows))
        predictor = self._problem.predictor
        return lambda coded: predictor(coding.decode(coded)), coding.background, coding.rows

    def _block(self, predictions: Floats) -> int:
        return max(_MOST_WORTHS // (self._budget * predictions.shape[1]), 1)

    def _fit(self, model: Model, background: Floats) -> _Fitted:
        problem, design, targets = (
            self._problem,
            self._design.background,
            free_pass(model, background),
        )
        assert isinstance(problem.game, Conditional)
        owner, seed = problem.players.of_column[self._design.column], problem.settings.seed
        if (given := problem.game.regressor) is None:
            make, name = choose(
                design, owner, targets, self._coalitions, np.random.default_rng(seed)
            )
        else:
            make, name = copies_of(given, seed), type(given).__name__
        # Thousands of forests are large, so fits that one block of rows uses up are dropped.
        kept = problem.expected_rows > self._block(targets)
        fitted = _Fitted(targets, Regressions(make, design, owner, targets, kept), name)
        if problem.expected_rows == np.inf:
            self._play(fitted, design[:1], targets[:1], lambda done: None)
        return fitted

    def _play(
        self, fitted: _Fitted, rows: Floats, predictions: Floats, advance: Advance
    ) -> list[Estimate]:
        def worth(coalition: Bools) -> Floats:
            advance(len(rows) / self._coalitions)
            return fitted.regressions.worth(coalition, rows)

        settings, base = self._problem.settings, fitted.predictions.mean(axis=0)
        threads = max(settings.n_jobs, 1)  # a regressor may start threads of its own
        game = RegressedGame(worth, self._problem.players, predictions, base, threads)
        whole = self._method.sample(game, self._budget, np.random.default_rng(settings.seed))
        values, errors = (np.split(a, len(rows), axis=1) for a in (whole.values, whole.std_errors))
        return [Estimate(*row, whole.draws) for row in zip(values, errors, strict=True)]

    def _note(self, fitted: _Fitted) -> str:
        if self._method.name == "exact":
            coalitions = "Every coalition was used, so the standard errors are zero, but they"
        else:
            coalitions = (
                f"Coalitions were sampled, by method={self._method.name!r}. The standard errors"
            )
        return (
            f"{self._preface}Each coalition's worth was estimated by {fitted.regressor}. "
            f"{coalitions} leave out the regression's own error."
        )


def _plan(problem: Problem, method: Method) -> tuple[Method, int]:
    """The method, and how many coalitions it may use. They cost fits, and no model rows."""
    d, budget = len(problem.players), problem.settings.budget
    if method is AUTO:
        if d <= MOST_ENUMERATED_PLAYERS or 2**d - 2 <= (budget or 0):
            return METHODS["exact"], max(2**d - 2, 1)
        method = METHODS["kernel"]
    game = RegressedGame(np.asarray, problem.players, np.zeros((1, 1)), np.zeros(1))
    budget = budget or min(max(_USUAL_COALITIONS, method.reliable_budget(game)), _MOST_UNASKED)
    if budget < (least := method.least_budget(game)):
        raise BudgetError(
            f"method={method.name!r} needs regressions on at least {least} coalitions of {d} "
            f"players, and the budget allows {budget}. Raise it, or group the columns."
        )
    return method, budget


class _GaussianWhereComplete:
    """Each row gets the answer that it would get alone."""

    def __init__(self, gaussian: Solver, regression: Callable[[], Solver]) -> None:
        self._gaussian, self._regression = gaussian, cache(regression)

    def solve(self, rows: pd.DataFrame, pairs: bool, advance: Advance) -> Outcome:
        complete = np.isfinite(dense(rows)).all(axis=1)
        if complete.all():
            return self._gaussian.solve(rows, pairs, advance)
        second = self._regression().solve(rows[~complete], pairs, advance)
        if not complete.any():
            return second
        first = self._gaussian.solve(rows[complete], pairs, advance)
        order = np.argsort(np.argsort(~complete, kind="stable"))
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(first, name), getattr(second, name)])[order]
            for name in ("values", "std_errors", "predictions", "model_rows")
        }
        return replace(
            first,
            method=f"{first.method}+{second.method}",
            notes=first.notes + second.notes,
            warnings=first.warnings + second.warnings,
            **joined,
        )
