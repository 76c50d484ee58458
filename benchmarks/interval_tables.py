"""The manual's table on the intervals of a report, from the recorded results."""

from collections.abc import Callable

import pandas as pd
from record import Row, markdown, recorded

_WHAT = {"importance": "Importance", "skill": "Skill", "error": "RMSE or Brier", "auc": "AUC"}
_MODELS = {"linear": "Linear", "lasso": "Lasso", "xgboost": "XGBoost", "forest": "Forest"}
_TASKS = {"regression": "Numbers", "classification": "Classes"}


def _share(part: pd.DataFrame) -> str:
    return f"{part['covered'].sum() / part['intervals'].sum():.0%}" if len(part) else ""


def _line(what: str, part: pd.DataFrame) -> Row:
    return {
        "Intervals of": _WHAT[what],
        "Count": f"{part['intervals'].sum():,}",
        "Covered": _share(part),
        **{name: _share(part[part["task"] == task]) for task, name in _TASKS.items()},
        **{name: _share(part[part["model"] == model]) for model, name in _MODELS.items()},
        "Width": f"{part['width'].median():.2f}",
    }


def intervals() -> str:
    table = recorded("intervals")
    return markdown(_line(what, table[table["what"] == what]) for what in _WHAT)


TABLES: dict[str, Callable[[], str]] = {"intervals": intervals}
