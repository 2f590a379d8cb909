"""One figure from `plot`."""

from __future__ import annotations

import base64
import html
import io
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from . import _errors, _job
from ._settings import PathLike, Setting, path_word

if TYPE_CHECKING:
    import pandas as pd


_ENDINGS = (".pdf", ".svg", ".png", ".csv")


class Figure:
    """A figure in every format. A notebook shows it with its caption."""

    caption: str
    """What it shows, and how that was made. It is not in the picture."""

    def __init__(self, files: Mapping[str, bytes], caption: str) -> None:
        self._files = dict(files)
        self.caption = caption

    @cached_property
    def data(self) -> pd.DataFrame:
        """The numbers that it shows."""
        from . import _frames

        return _frames.of_csv(io.BytesIO(self._files[".csv"]))

    def save(self, path: PathLike) -> None:
        """Writes one file, in the format that its name ends with: .pdf, .svg, .png or .csv."""
        path = Path(path)
        content = self._files.get(path.suffix.lower())
        if content is None:
            raise _errors.InputError(f"{path}: end the name with one of {', '.join(self._files)}")
        path.write_bytes(content)

    def __repr__(self) -> str:
        return f"<Figure: {self.caption}>"

    def _repr_png_(self) -> bytes:
        return self._files[".png"]

    def _repr_html_(self) -> str:
        picture = base64.b64encode(self._files[".svg"]).decode()
        return (
            f'<figure><img src="data:image/svg+xml;base64,{picture}" style="zoom: 1.5">'
            f"<figcaption>{html.escape(self.caption)}</figcaption></figure>"
        )


def draw(folder: Path, out: PathLike | None, flags: Mapping[str, Setting]) -> Figure:
    settings = {name: _as_flag(name, setting) for name, setting in flags.items()}
    with tempfile.TemporaryDirectory(prefix="pqshake-") as scratch:
        stem = Path(scratch, "plot") if out is None else Path(out)
        if stem.suffix.lower() in (*_ENDINGS, ".tex"):
            stem = stem.with_suffix("")
        outcome = _job.ask(["plot", path_word(folder)], {**settings, "out": out or stem})
        files = {ending: Path(f"{stem}{ending}").read_bytes() for ending in _ENDINGS}
    _errors.warn(outcome.warnings)
    return Figure(files, caption=outcome.notes[0])


def _as_flag(name: str, setting: Setting) -> Setting:
    match name, setting:
        case "rename", Mapping() as names:
            return [f"{old}={new}" for old, new in names.items()]
        case "x_range" | "y_range", [low, high]:
            return ":".join("" if end is None else str(end) for end in (low, high))
        case _:
            return setting
