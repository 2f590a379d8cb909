"""Runs one command, and stays responsive while it does."""

import json
from collections.abc import Mapping, Sequence

from . import _errors, _installation, _native, _progress, _settings
from ._settings import Setting

# How long Ctrl-C may go unnoticed, and how often a notebook's progress is redrawn.
_POLL_SECONDS = 0.2


def execute(
    words: Sequence[str],
    settings: Mapping[str, Setting],
    *,
    progress: bool,
    last: Sequence[str] = (),
) -> tuple[_native.Outcome, _errors.Error | _errors.Interrupted | None]:
    """What the command left, and the exception for its exit status. Its warnings are not yet given."""
    flags, tables = _settings.split(settings)
    display = _progress.Display() if progress and _progress.in_notebook() else None
    installation = (_installation.command(), _installation.PROVIDER)
    uses_terminal = progress and display is None
    with _errors.translated():
        job = _native.Job(words, flags, last, json.dumps(tables), installation, uses_terminal)

    def follow() -> None:
        while not job.wait(_POLL_SECONDS):
            if display:
                display.update(job)

    was_interrupted = False
    try:
        follow()
    except BaseException as reason:
        # The command saves its work and ends its processes. A second Ctrl-C does not wait for that.
        job.cancel()
        follow()
        if not isinstance(reason, KeyboardInterrupt):
            raise
        was_interrupted = True
    if display:
        display.update(job)

    outcome = job.outcome()
    message = "\n".join([outcome.message, *outcome.errors])
    if was_interrupted and outcome.status != _errors.INTERRUPTED:
        return outcome, _errors.Interrupted(f"interrupted; {message or 'the work was finished'}")
    return outcome, _errors.for_status(outcome.status, message) if outcome.status else None


def ask(words: Sequence[str], settings: Mapping[str, Setting]) -> _native.Outcome:
    """For a command that only reads results, whose warnings were given when they were opened."""
    outcome, error = execute(words, settings, progress=False)
    if error:
        raise error
    return outcome
