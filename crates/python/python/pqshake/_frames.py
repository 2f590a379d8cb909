"""Tables as pandas frames. A column has the same type whether or not it has values."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from . import _native

# Text columns that may have no value, or only values that look like numbers.
_TEXT = frozenset(
    [
        "address",
        "addresses",
        "alert",
        "algorithm",
        "alpn",
        "browser_group",
        "chain_keys",
        "chain_sizes",
        "chain_subjects",
        "cipher",
        "client",
        "code",
        "declared",
        "error",
        "experiment",
        "file",
        "finding_kinds",
        "findings",
        "gate",
        "group",
        "group_code",
        "group_id",
        "group_implementation",
        "host_verdict",
        "nagle_stall",
        "offered",
        "option",
        "outcome",
        "panel",
        "quic_version",
        "remedy",
        "rests_on",
        "series",
        "server",
        "server_name",
        "sig",
        "sig_code",
        "sig_implementation",
        "validation",
        "vantage",
        "verdict",
        "version",
        "warnings",
    ]
)


def of_columns(columns: Iterable[_native.Column]) -> pd.DataFrame:
    arrays = {column.name: _array(column) for column in columns}
    return pd.DataFrame({name: _as_text(array) for name, array in arrays.items()})


def of_samples(folder: _native.Folder, columns: list[str], timings: bool) -> pd.DataFrame:
    """Text is categorical, in the order of the plan, since it repeats for every sample."""
    names, fixed, counts, varying = folder.samples(columns, timings)
    cells = np.repeat(np.arange(len(counts)), counts)
    arrays = {column.name: _array(column).take(cells) for column in fixed}
    arrays |= {column.name: _array(column) for column in varying}
    return pd.DataFrame({name: arrays[name] for name in names}, copy=False)


def of_csv(path: Path | IO[bytes], counts: Iterable[str] = ()) -> pd.DataFrame:
    """`counts` are numbers here, although other tables have text of those names."""
    text: dict[Hashable, str] = dict.fromkeys(_TEXT.difference(counts), "string")
    frame = pd.read_csv(
        path, dtype=text, keep_default_na=False, na_values=[""], dtype_backend="numpy_nullable"
    )
    return pd.DataFrame({name: _from_csv(frame[name]) for name in frame.columns})


def _array(column: _native.Column) -> Any:
    numbers = np.frombuffer(column.take(), dtype=np.float64)
    missing = np.isnan(numbers)
    match column.kind or ("text" if column.name in _TEXT else "float"):
        case "text":
            codes = np.where(missing, -1, numbers).astype(np.int32)
            return pd.Categorical.from_codes(codes, pd.Index(column.labels, dtype=str))
        case "int":
            counts = np.where(missing, 0, numbers).astype(np.int64)
            return pd.arrays.IntegerArray(counts, missing) if missing.any() else counts
        case "bool":
            return pd.arrays.BooleanArray(numbers == 1, missing) if missing.any() else numbers == 1
        case _:
            return numbers


def _as_text(array: Any) -> Any:
    """In pandas's usual type for text, which depends on its version."""
    if not isinstance(array, pd.Categorical):
        return array
    return pd.Series(array).astype(pd.Series([""]).dtype)


def _from_csv(column: "pd.Series[Any]") -> Any:
    name = str(column.name)
    if isinstance(column.dtype, pd.StringDtype):
        # The apostrophe keeps a spreadsheet from taking text for a formula.
        text = column.str.replace(r"^'(?=[-=+@\t\r])", "", regex=True)
        return _as_text(pd.Categorical(text))
    if isinstance(column.dtype, pd.Float64Dtype) or name.endswith(("_ms", "_percent")):
        return column.astype("float64")
    return column if column.hasnans else column.to_numpy()
