"""Progress and notes in a notebook. Elsewhere they go to standard error, as the command's do."""

import html
import sys
from typing import Any

from . import _native


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Display:
    """One output of the cell, which is redrawn in place. It needs no widget."""

    def __init__(self) -> None:
        self._notes: list[str] = []
        self._shown: list[str] = []
        self._handle: Any = None

    def update(self, job: _native.Job) -> None:
        self._notes += job.notes()
        stages = job.stages()
        lines = self._notes + [line for _, line in stages]
        if lines == self._shown:
            return
        self._shown = lines
        rows = [html.escape(note) for note in self._notes]
        rows += [
            f'<progress value="{done:.3f}"></progress> {html.escape(it)}' for done, it in stages
        ]
        bundle = {
            "text/plain": "\n".join(lines),
            "text/html": "".join(f"<div>{row}</div>" for row in rows),
        }
        if self._handle is None:
            self._handle = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)
