"""The check that a model was read correctly.

On every row used, what was read must predict as the real model does. So it must on mixes of those
rows, where its inputs are mixed player by player and the real model is given the mixed table. That
shows that each input belongs to the right player, and reaches leaves that no whole row does.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from apportion.arrays import Floats, batches
from apportion.inputs.codes import Coding
from apportion.inputs.dtypes import common_number
from apportion.inputs.forms import ARRAY, FRAME
from apportion.models.parsed import Body, Parsed
from apportion.models.reasons import Reason, UnreadableModelError
from apportion.parallel import thread_count
from apportion.solvers.closed_form import ClosedForm
from apportion.solvers.problem import Advance, Problem
from apportion.structures.kernel_machine import KernelMachine
from apportion.structures.sums import Sum
from apportion.structures.trees.ensemble import Ensemble

MIXED_ROWS = 256
_MIXED_ROWS_IF_UNFAMILIAR = 4096
_BLOCK_CELLS = 1 << 22
_BLOCK_ROWS = 1 << 15
_BLOCK_EFFORT = 1 << 23  # Ctrl-C waits for one block of the model's own predictions
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


class Check:
    """Its methods raise UnreadableModelError, and once one has, they all do."""

    def __init__(self, problem: Problem, parsed: Parsed, form: ClosedForm) -> None:
        self._problem, self._parsed, self._form = problem, parsed, form
        self._epsilon = float(np.finfo(parsed.precision).eps)
        self._most_rows = (
            _BLOCK_CELLS // max(len(parsed.column_of_input), len(problem.inputs.names)) + 1
        )
        self._block = min(self._most_rows, _BLOCK_EFFORT // _effort(parsed.body) + 1, _BLOCK_ROWS)
        self._is_beside = (
            problem.predictor.wants_threads and thread_count(problem.settings.n_jobs) > 1
        )
        self.floats = _floats_for_direct(problem)
        self._has_passed = False
        self._fault: str | None = None

    def __call__(self, frame: pd.DataFrame, advance: Advance = float) -> tuple[Floats, Floats]:
        """The rows' encoded inputs and predictions."""
        if self._fault:
            self._fail(self._fault)
        if len(frame) <= self._block:
            return self._of_block(frame)
        encoded, predictions = np.empty((len(frame), len(self._parsed.column_of_input))), []
        for block in batches(len(frame), self._block):
            encoded[block], predicted = self._of_block(frame.iloc[block])
            predictions.append(predicted)
            advance(len(predicted))
        return encoded, np.concatenate(predictions)

    def mixes(self, rows: pd.DataFrame, others: pd.DataFrame) -> None:
        """Check mixes of these two tables' rows, in which each player is drawn from either."""
        problem, parsed, rng = self._problem, self._parsed, np.random.default_rng(0)
        count = MIXED_ROWS if parsed.is_familiar else _MIXED_ROWS_IF_UNFAMILIAR
        count = min(count, max(self._most_rows // 4, 8))
        x, z = (frame.take(rng.integers(len(frame), size=count)) for frame in (rows, others))
        coding = Coding(replace(problem.inputs, rows=x, background=z))
        present = rng.random((count, len(problem.players))) < rng.uniform(0.1, 0.9, (count, 1))
        present = problem.players.per_column(present)
        mixed = np.where(present, coding.rows, coding.background)
        apart = np.split(
            self._encoded(coding.decode(np.vstack([coding.rows, coding.background]))), 2
        )
        encoded = np.where(present[:, parsed.column_of_input], *apart)
        ours = self._form.predict(encoded)
        if self.floats is not None and self._agrees(encoded, ours, self._directly(mixed)):
            return
        if not self._agrees(encoded, ours, problem.predictor(coding.decode(mixed))):
            self._fail(
                "what was read of it does not reproduce its predictions on mixes of the rows"
            )

    def confirm(self, numbers: np.ndarray) -> tuple[Floats, Floats] | None:
        """As a call, for an array of `floats`, by the direct route. None leaves it in doubt."""
        if self._fault or (own := self._directly(numbers)) is None:
            return None
        encoded = self._parsed.encode(numbers)
        ours = self._form.predict(encoded)
        return (encoded, ours) if self._agrees(encoded, ours, own) else None

    def _of_block(self, frame: pd.DataFrame) -> tuple[Floats, Floats]:
        is_small = self.floats is not None and self._has_passed and len(frame) <= MIXED_ROWS
        if is_small and (confirmed := self.confirm(frame.to_numpy(self.floats))):
            return confirmed
        predictor, inputs = self._problem.predictor, self._problem.inputs

        def table() -> Any:  # a copy each, if there may be steps that work in place
            return inputs.for_model(frame if predictor.direct else frame.copy())

        def as_read() -> tuple[Floats, Floats]:
            encoded = self._encoded(table())
            return encoded, self._form.predict(encoded)

        if self._is_beside and len(frame) > 100:
            with ThreadPoolExecutor(1) as beside:
                reading, own = beside.submit(as_read), predictor(table())
            encoded, ours = reading.result()
        else:
            own, (encoded, ours) = predictor(table()), as_read()
        if not self._agrees(encoded, ours, own):
            self._fail("what was read of it does not reproduce its predictions")
        self._has_passed = True
        return encoded, ours

    def _directly(self, numbers: np.ndarray) -> Any:
        """The library's shortest route. It can only confirm: the usual one settles any doubt."""
        direct = self._problem.predictor.direct
        if direct is None or not self._has_passed or (np.abs(numbers) > _LARGEST_SINGLE).any():
            return None
        return direct(np.ascontiguousarray(numbers, self.floats))

    def _encoded(self, table: Any) -> Floats:
        try:
            encoded = self._parsed.encode(table)
        except (TypeError, ValueError) as error:  # the model's own error, if any, is raised first
            self._fail(f"it takes a table that the reader does not know ({error})")
        if encoded.shape[1] != len(self._parsed.column_of_input):
            self._fail("its inputs could not be matched to its columns")
        return encoded

    def _agrees(self, encoded: Floats, ours: Floats, own: Floats | None) -> bool:
        if own is None or own.shape != ours.shape:
            return False
        return bool((np.abs(ours - own) <= self._form.rounding(encoded, own, self._epsilon)).all())

    def _fail(self, because: str) -> NoReturn:
        self._fault = because
        raise UnreadableModelError(because, Reason.MISREAD)


def _floats_for_direct(problem: Problem) -> np.dtype | None:
    """The array that the model itself would make of these tables, if it has a direct route."""
    form, common = problem.inputs.forms[0], common_number(problem.inputs.rows)
    if problem.predictor.direct is None or common is None or form not in (FRAME, ARRAY):
        return None
    floats = np.result_type(common, np.float32)
    return floats if floats.itemsize <= 8 and (form == FRAME or floats == common) else None


def _effort(body: Body) -> int:
    """What predicting one row costs, in walks down a tree."""
    if isinstance(body, Sum):
        return sum(_effort(part.body) for part in body.parts)
    if isinstance(body, KernelMachine):
        return len(body.centres) + body.centres.size // 16
    return len(body.output) if isinstance(body, Ensemble) else 1
