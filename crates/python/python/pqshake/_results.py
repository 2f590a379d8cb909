"""A results folder, as frames."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _errors, _figure, _job, _native
from ._settings import PathLike, Setting, path_word

if TYPE_CHECKING:
    import pandas as pd


class Results:
    """What a command saved. Printing it shows what the command line does."""

    folder: Path
    """Where the results are."""
    warnings: list[str]
    """What makes some of the numbers doubtful, each with its remedy."""

    def __init__(self, stored: _native.Folder, warnings: Iterable[str] = ()) -> None:
        self._stored = stored
        self.folder = stored.path
        self.warnings = list(dict.fromkeys([*warnings, *stored.warnings()]))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell, with every column of summary.csv."""
        from . import _frames

        return _frames.of_columns(self._stored.summary())

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row for each handshake. One that did not finish has no times: see `outcome`."""
        return self.read_samples()

    def read_samples(self, columns: Iterable[str] = (), *, speed: bool = False) -> pd.DataFrame:
        """Only some columns, which saves memory. `speed` asks for the timings of primitives."""
        from . import _frames

        names = columns.split(",") if isinstance(columns, str) else list(columns)
        with _errors.translated():
            return _frames.of_samples(self._stored, names, speed)

    @cached_property
    def hosts(self) -> pd.DataFrame:
        """From `probe`: a row for each host, with its verdict."""
        return self.section("hosts")

    @cached_property
    def connections(self) -> pd.DataFrame:
        """From `analyze`: a row for each connection."""
        import pandas as pd

        frame = self.table("connections")
        return frame.assign(time=pd.to_datetime(frame["time"], format="ISO8601", utc=True))

    def section(self, name: str, **flags: Setting) -> pd.DataFrame:
        """One of the report's analyses, such as "ranking". It takes the flags of `report`."""
        from . import _frames

        outcome = _job.ask(["report", path_word(self.folder)], {**flags, "section": name})
        return _frames.of_columns(outcome.table)

    def table(self, name: str) -> pd.DataFrame:
        """One of the folder's CSV files, such as "adoption", "agreement" or "conclusions"."""
        from . import _frames

        with _errors.translated():
            path = self._stored.intact(f"{name}.csv")
        if not path.is_file():
            known = ", ".join(sorted(file.stem for file in self.folder.glob("*.csv")))
            raise _errors.InputError(f"{self.folder} has no table {name!r}; choose from {known}")
        return _frames.of_csv(path, counts=["offered"] if name == "adoption" else [])

    def plot(self, *, out: PathLike | None = None, **flags: Setting) -> _figure.Figure:
        """One figure. It takes the flags of `plot`, such as kind, x, y, series and panels.

        out: also write the command's files, with this name.
        """
        return _figure.draw(self.folder, out, flags)

    def report(self, out: PathLike | None = None, **flags: Setting) -> None:
        """Writes report.html, its figures and tables.tex, by default into the results folder."""
        _job.ask(["report", path_word(self.folder)], {**flags, "out": out})

    def __repr__(self) -> str:
        with _errors.translated():
            return self._stored.overview().rstrip() or f"No finished cell in {self.folder}"

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the path is pickled, so that `multiprocessing` can hand results back."""
        return _reopen, (self.folder, self.warnings)


class Advice(Results):
    """What `advise` found. Its `samples` are those behind the figures."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each option and remedy."""
        return self.table("advice")

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each cell that was simulated."""
        return Results(self._stored).summary

    @property
    def recommended(self) -> pd.Series[Any] | None:
        """The recommended row of the summary, or None if nothing meets the budget."""
        rows = self.summary[self.summary["recommended"]]
        return None if rows.empty else rows.iloc[0]


def of_folder(stored: _native.Folder, warnings: Iterable[str] = ()) -> Results:
    kind = Advice if (stored.path / "advice.csv").exists() else Results
    return kind(stored, warnings)


def _reopen(folder: Path, warnings: list[str]) -> Results:
    with _errors.translated():
        return of_folder(_native.Folder(folder), warnings)
