"""Tables that come as polars or pandas frames."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from spreadcast.errors import InputError
from spreadcast.readers.columns import Wanted, header_score, match_columns
from spreadcast.readers.rows import Table, numbered

if TYPE_CHECKING:
    import pandas as pd


def as_polars(frame: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    if not type(frame).__module__.startswith("pandas") or not hasattr(frame, "columns"):
        raise InputError(
            f"Expected a path, or a polars or pandas frame; got {type(frame).__name__}."
        )
    if named := [level for level in frame.index.names if level and level not in frame.columns]:
        frame = frame.reset_index(named)
    if frame.columns.has_duplicates:
        raise InputError("the frame: has two columns of one name. Rename one.")
    return pl.DataFrame([_from_pandas(frame[name]).alias(str(name)) for name in frame.columns])


def _from_pandas(column: "pd.Series") -> pl.Series:
    """Convert without pyarrow, which pandas users may lack, and allow columns of mixed types."""
    if column.dtype.kind == "M" and column.dt.tz is not None:
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
        return pl.Series(column.to_numpy(f"{column.dtype.kind}8[us]"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    values = column.astype(object).where(column.notna(), None).tolist()
    if len(set(map(type, values)) - {type(None)}) > 1:
        values = [None if value is None else str(value) for value in values]
    return pl.Series(values, strict=False)


def read_frame(name: str, format: str, frame: pl.DataFrame | pl.LazyFrame, wanted: Wanted) -> Table:
    while nested := [n for n, kind in frame.collect_schema().items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    header = frame.collect_schema().names()
    roles, positional = wanted.roles, wanted.positional
    needed = sum(roles[role].required for role in positional)
    unnamed = all(role.chosen is None for role in roles.values())
    if positional and unnamed and len(header) >= needed and not header_score(header, roles)[1]:
        taken = dict(zip(positional, header, strict=False))
    else:
        taken = {role: header[i] for role, i in match_columns(name, header, roles).items()}
    if isinstance(frame, pl.LazyFrame):
        frame = frame.select(set(taken.values())).collect()
    rows = pl.DataFrame({role: frame[column] for role, column in taken.items()})
    return Table(name, format, numbered(rows, 1), taken, header, "row", wanted.skip_bad_rows)
