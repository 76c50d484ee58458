"""Why a model's structure cannot be used."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import NoReturn


class Reason(Enum):
    OPAQUE = auto()  # a function, or a kind of model of which nobody expects exact values
    UNSUPPORTED = auto()  # a variant, step or release that its reader does not know
    SCALE = auto()  # it adds up, but not on the scale that was asked for
    MISREAD = auto()  # what was read does not reproduce its predictions


class UnreadableModelError(ValueError):
    """The model's structure cannot be used. The message completes "… because"."""

    def __init__(self, because: str, reason: Reason = Reason.UNSUPPORTED) -> None:
        super().__init__(because)
        self.reason = reason

    @property
    def is_surprising(self) -> bool:
        """Whether the model's user could have expected exact values."""
        return self.reason is not Reason.OPAQUE


def refuse(because: str, reason: Reason = Reason.UNSUPPORTED) -> NoReturn:
    raise UnreadableModelError(because, reason)


def refusing(because: str, reason: Reason = Reason.UNSUPPORTED) -> Callable[[], NoReturn]:
    """The `read` of a model that cannot be read."""
    return partial(refuse, because, reason)


HAS_LINK = "it does not add up on the response scale"
refuse_response = refusing(HAS_LINK, Reason.SCALE)
