"""From keyword arguments to a command's flags and a plan's tables."""

import datetime
import os
from collections.abc import Iterable, Mapping
from typing import SupportsFloat, TypeAlias

from ._errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Scalar: TypeAlias = PathLike | SupportsFloat | datetime.timedelta
# A list sweeps, a mapping is a table of the plan, and None leaves the default.
Setting: TypeAlias = Scalar | Iterable["Setting"] | Mapping[str, "Setting"] | None
Plain: TypeAlias = str | int | float | list["Plain"] | dict[str, "Plain"]
Flags: TypeAlias = list[tuple[str, list[str]]]

# These only say what the command line prints.
_FOR_PRINTING = {"format", "columns", "print_plan", "summary", "per_host", "per_group", "help"}


def split(settings: Mapping[str, Setting]) -> tuple[Flags, dict[str, Plain]]:
    """Each flag's name and values, and the tables."""
    flags, tables = [], {}
    for name, setting in settings.items():
        if name in _FOR_PRINTING:
            raise InputError(f"{name}: only the command line prints; drop it, and use the frames")
        if setting is None:
            continue
        value = _plain(name, setting)
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict) for item in items):
            tables[name] = value
        else:
            # As from_, a flag may be one of Python's own words.
            flags.append((name.removesuffix("_"), [_text(name, item) for item in items]))
    return flags, tables


def path_word(path: PathLike) -> str:
    """A path that is not taken for a flag."""
    word = os.fsdecode(path)
    return os.path.join(".", word) if word.startswith("-") and word != "-" else word


def _plain(name: str, setting: object) -> Plain:
    match setting:
        case str() | bool():
            return setting
        case os.PathLike():
            return os.fsdecode(setting)
        case datetime.timedelta():
            return f"{setting // datetime.timedelta(microseconds=1)}us"
        # NumPy's and pandas's arrays and numbers.
        case _ if hasattr(setting, "tolist"):
            return _plain(name, setting.tolist())
        case int():
            return setting
        case float() if setting.is_integer():
            return int(setting)
        case float():
            return repr(setting)
        case Mapping():
            items = setting.items()
            return {str(k): _plain(f"{name}.{k}", v) for k, v in items if v is not None}
        case set() | frozenset():
            # A set's order changes from one process to the next, and the first cell is the baseline.
            return sorted((_plain(name, item) for item in setting), key=str)
        case Iterable() if not isinstance(setting, bytes | bytearray):
            return [_plain(name, item) for item in setting]
    kind = type(setting).__name__
    raise InputError(f"{name}: it cannot take a {kind}; give text, a number, or a list of those")


def _text(name: str, value: Plain) -> str:
    if isinstance(value, list | dict):
        raise InputError(f"{name}: a list cannot hold lists; give one flat list")
    return str(value).lower() if isinstance(value, bool) else str(value)
