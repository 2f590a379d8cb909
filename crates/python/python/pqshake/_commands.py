"""A function for each command. The command's own parser checks the keywords."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike as AnyPath
from typing import TYPE_CHECKING, Literal, cast, overload

from . import _errors, _job, _native, _results
from ._results import Advice, Results
from ._settings import PathLike, Setting, path_word

if TYPE_CHECKING:
    import pandas as pd


@overload
def run(
    plan: PathLike | None = None,
    *,
    dry_run: Literal[False] = False,
    sbatch: Sequence[str] = (),
    check: bool = True,
    progress: bool = True,
    **keys: Setting,
) -> Results: ...
@overload
def run(
    plan: PathLike | None = None,
    *,
    dry_run: Literal[True],
    sbatch: Sequence[str] = (),
    check: bool = True,
    progress: bool = True,
    **keys: Setting,
) -> pd.DataFrame: ...
def run(
    plan: PathLike | None = None,
    *,
    dry_run: bool = False,
    sbatch: Sequence[str] = (),
    check: bool = True,
    progress: bool = True,
    **keys: Setting,
) -> Results | pd.DataFrame:
    """Runs handshakes for every combination of algorithms and networks.

    plan: a plan file, which the keywords override.
    keys: any key of a plan. A list sweeps, and a dict is a table, as in schemes={"mine": {...}}.
    dry_run: only give the time and disk that the run needs, as a frame.
    sbatch: with on="slurm", options for sbatch.
    check: if False, cells that could not run give warnings instead of an exception.
    progress: if False, nothing is shown but warnings.
    """
    words = ["run"] if plan is None else ["run", path_word(plan)]
    if dry_run:
        return _table(words, {**keys, "dry_run": True}, check, progress, sbatch)
    return _saved(words, keys, check, progress, sbatch)


def study(
    name: PathLike,
    *,
    sbatch: Sequence[str] = (),
    check: bool = True,
    progress: bool = True,
    **keys: Setting,
) -> Results:
    """Reruns a paper's experiments. See the results' tables "agreement" and "conclusions"."""
    return _saved(["study", path_word(name)], keys, check, progress, sbatch)


def speed(*, check: bool = True, progress: bool = True, **flags: Setting) -> Results:
    """Times key generation, encapsulation, signing and verification on their own."""
    return _saved(["speed"], flags, check, progress)


def profile(*, check: bool = True, progress: bool = True, **flags: Setting) -> Results:
    """Tells where a handshake's CPU time and memory go. It keeps no samples."""
    return _saved(["profile"], flags, check, progress)


def probe(
    target: str | Iterable[str] | None = None,
    *,
    check: bool = True,
    progress: bool = True,
    **flags: Setting,
) -> Results:
    """Tells what a browser gets from real servers, and times each key exchange with them.

    target: a server such as "example.com:443", or a list of them. hosts= names a file instead.
    check: if False, a server that fails or lacks a group gives a warning instead of an exception.
    """
    if target is None or isinstance(target, str):
        return _saved(["probe"] if target is None else ["probe", target], flags, check, progress)
    if flags.get("hosts") is not None:
        raise _errors.InputError("hosts: the servers are given as a list too; keep one of them")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="hosts-") as hosts:
        print(*target, sep="\n", file=hosts, flush=True)
        return _saved(["probe"], {**flags, "hosts": hosts.name}, check, progress)


def analyze(
    *files: PathLike | Iterable[PathLike], progress: bool = True, **flags: Setting
) -> Results:
    """Times the TLS 1.3 handshakes in packet captures. See also the results' `connections`."""
    lists = ([each] if isinstance(each, str | AnyPath) else each for each in files)
    words = ["analyze", *(path_word(file) for each in lists for file in each)]
    # Without one of these, every connection is printed.
    return _saved(words if flags.get("adoption") else [*words, "--summary"], flags, True, progress)


def advise(
    target: str | None = None, *, check: bool = True, progress: bool = True, **flags: Setting
) -> Advice:
    """Recommends one change for a service, with its cost and the alternatives.

    target: a server to start from, instead of cert=.
    check: if False, a budget that is missed gives a warning instead of an exception.
    """
    words = ["advise"] if target is None else ["advise", target]
    return cast(Advice, _saved(words, flags, check, progress))


def compare(
    a: Results | PathLike, b: Results | PathLike, *, check: bool = True, **flags: Setting
) -> pd.DataFrame:
    """Compares two results cell by cell.

    check: if False, a row that fails fail_above gives a warning instead of an exception.
    """
    folders = [path_word(each.folder if isinstance(each, Results) else each) for each in (a, b)]
    return _table(["compare", *folders], flags, check, progress=False)


def open(folder: PathLike) -> Results:
    """Opens what this or any earlier release saved."""
    with _errors.translated():
        results = _results.of_folder(_native.Folder(folder))
    _errors.warn(results.warnings)
    return results


def _saved(
    words: list[str],
    settings: Mapping[str, Setting],
    check: bool,
    progress: bool,
    last: Sequence[str] = (),
) -> Results:
    _, results = _execute(words, settings, check, progress, last, needs_results=True)
    if results is None:
        raise _errors.InputError(
            "dry-run: nothing was run; drop it, or give it as run(dry_run=True)"
        )
    return results


def _table(
    words: list[str],
    settings: Mapping[str, Setting],
    check: bool,
    progress: bool,
    last: Sequence[str] = (),
) -> pd.DataFrame:
    from . import _frames

    outcome, _ = _execute(words, settings, check, progress, last, needs_results=False)
    return _frames.of_columns(outcome.table)


def _execute(
    words: list[str],
    settings: Mapping[str, Setting],
    check: bool,
    progress: bool,
    last: Sequence[str],
    needs_results: bool,
) -> tuple[_native.Outcome, Results | None]:
    last = [last] if isinstance(last, str) else last
    outcome, error = _job.execute(words, settings, progress=progress, last=last)
    has_answer = bool(outcome.folder if needs_results else outcome.table)
    is_tolerated = not check and has_answer and type(error) in (_errors.Error, _errors.MissedError)
    warnings = [*outcome.warnings, str(error)] if is_tolerated else outcome.warnings
    results = outcome.folder and _results.of_folder(outcome.folder, warnings)
    if error and not is_tolerated:
        error.results = results
        if isinstance(error, _errors.Error):
            _errors.warn(warnings)
        raise error
    _errors.warn(results.warnings if results else warnings)
    return outcome, results
