"""What a command's exit statuses and warnings become."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    from ._results import Results


class Error(Exception):
    """Some of the work could not be done. `results` has the rest, if any was saved."""

    results: Results | None = None


class InputError(Error, ValueError):
    """Bad usage or input."""


class MissedError(Error):
    """The work was done, and a gate such as `budget` or `require` was not passed."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the work. `results` has what was finished, if any was saved."""

    results: Results | None = None


class ResultsWarning(UserWarning):
    """Something makes a number doubtful. The message names the remedy."""


BAD_INPUT, INTERRUPTED = 2, 130

for _public in (Error, InputError, MissedError, Interrupted, ResultsWarning):
    _public.__module__ = "pqshake"


def for_status(status: int, message: str) -> Error | Interrupted:
    """The exception for one of the command line's exit statuses."""
    if status == INTERRUPTED:
        return Interrupted(message)
    return {BAD_INPUT: InputError, 3: MissedError}.get(status, Error)(message)


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except _native.Failure as failure:
        raise for_status(*failure.args) from None


def warn(messages: Iterable[str]) -> None:
    """Each warning names the line that called pqshake."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, ResultsWarning, stacklevel=level)
