"""Any table in, the wanted columns out: the reader that all table formats share."""

import io
import json
import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Union

import numpy as np
import polars as pl

from spreadcast.errors import InputError
from spreadcast.readers.columns import (
    HEAD_ROWS,
    Role,
    Roles,
    find_layout,
    header_score,
    match_columns,
)
from spreadcast.readers.delimited import read_delimited
from spreadcast.readers.rows import Table, stripped
from spreadcast.readers.text import check_size, decode, read_bytes

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Role", "Table", "TableSource", "check_nesting", "read_table"]

TableSource = Union[str, Path, pl.DataFrame, pl.LazyFrame, "pd.DataFrame"]
MAX_NESTING = 64
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*["}]')


def read_table(
    source: TableSource,
    roles: Roles,
    *,
    positional: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> Table:
    """Read the columns that play `roles` from a file or a frame.

    The format is told by content: delimited text, Parquet, JSON Lines, a JSON list or an Excel
    workbook, gzipped or not. Titles above the header and empty rows are passed over. A field of
    a nested record is a column named like ``user.id``.

    Args:
        positional: The roles of the first columns in a table with no header. By default a
            header is required.
        skip_bad_rows: Whether the table drops and counts a bad row, instead of raising.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_frame(
            "the frame", "frame", _as_polars(source), roles, positional, skip_bad_rows
        )
    name = str(source)
    data = read_bytes(source)
    if data.startswith(b"PAR1"):
        try:
            return _from_frame(
                name, "Parquet", pl.scan_parquet(data), roles, positional, skip_bad_rows
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise _damaged(name, "Parquet file", error) from error
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(name, data, roles, positional, skip_bad_rows)
    # One step at a time, so that a large file is held twice at most.
    text = decode(data, name)
    del data
    data = text.encode()
    del text
    return read_text_table(name, data, roles, positional, skip_bad_rows)


def read_text_table(
    name: str, text: bytes, roles: Roles, positional: Sequence[str], skip_bad_rows: bool
) -> Table:
    """`read_table` for UTF-8 text whose lines end in ``\\n``."""
    read = _read_json if _JSON_START.match(text) else read_delimited
    return read(name, text, roles, positional, skip_bad_rows)


def _damaged(name: str, kind: str, error: BaseException) -> InputError:
    cause = str(error).strip().partition("\n")[0][:200]
    return InputError(f"{name}: is not a readable {kind} ({cause}). Export it again.")


def _as_polars(frame: object) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    if not type(frame).__module__.startswith("pandas") or not hasattr(frame, "columns"):
        raise InputError(
            f"Expected a path, or a polars or pandas frame; got {type(frame).__name__}."
        )
    import pandas as pd

    assert isinstance(frame, pd.DataFrame)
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


def _from_frame(
    name: str,
    format: str,
    frame: pl.DataFrame | pl.LazyFrame,
    roles: Roles,
    positional: Sequence[str],
    skip_bad_rows: bool,
) -> Table:
    while nested := [n for n, kind in frame.collect_schema().items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    header = frame.collect_schema().names()
    needed = sum(roles[role].required for role in positional)
    unnamed = all(role.chosen is None for role in roles.values())
    if positional and unnamed and len(header) >= needed and not header_score(header, roles)[1]:
        taken = dict(zip(positional, header, strict=False))
    else:
        taken = {role: header[i] for role, i in match_columns(name, header, roles).items()}
    if isinstance(frame, pl.LazyFrame):
        frame = frame.select(set(taken.values())).collect()
    rows = pl.DataFrame({role: frame[column] for role, column in taken.items()})
    return Table(name, format, _numbered(rows, 1), taken, "row", skip_bad_rows)


def _numbered(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    """Add `line`, and pass over the rows that hold nothing."""
    all_have_gaps = all(column.has_nulls() for column in rows)
    rows = rows.with_row_index("line", first)
    if all_have_gaps:
        rows = rows.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
    return rows


def check_nesting(name: str, documents: pl.Series) -> None:
    """Refuse JSON texts nested past `MAX_NESTING`, which would overflow a parser's stack."""
    crowded = documents.filter(documents.str.count_matches(r"[\[{]") > MAX_NESTING)
    for brackets in crowded.str.replace_all(r'"(?:[^"\\]|\\.)*"|[^\[\]{}"]+', ""):
        opens = np.isin(np.frombuffer(brackets.encode(), np.uint8), list(b"[{"))
        if np.cumsum(np.where(opens, 1, -1)).max(initial=0) > MAX_NESTING:
            raise InputError(
                f"{name}: is nested deeper than the limit of {MAX_NESTING} levels. "
                "Export flat records."
            )


def _read_json(
    name: str, text: bytes, roles: Roles, positional: Sequence[str], skip_bad_rows: bool
) -> Table:
    try:
        if re.match(rb"\s*\[", text):
            check_nesting(name, pl.Series([text]).cast(pl.String))
            frame = pl.read_json(text, infer_schema_length=None)
            return _from_frame(name, "JSON", frame, roles, positional, skip_bad_rows)
        lines = pl.read_lines(text, name="text", row_index_name="line", row_index_offset=1)
        lines = lines.filter(pl.col("text").str.contains(r"\S"))
        check_nesting(name, lines["text"])
        records = Table(name, "JSON Lines", lines, {}, skip_bad_rows=skip_bad_rows)
        try:
            frame = pl.read_ndjson(text, infer_schema_length=None)
        except pl.exceptions.PolarsError:
            broken = pl.Series([not _is_record(line) for line in lines["text"]])
            records.reject(broken, None, "the line is not one whole JSON record", "Correct it")
            sound = records.frame["text"].str.join("\n").item().encode()
            frame = pl.read_ndjson(sound, infer_schema_length=None)
        table = _from_frame(name, records.format, frame, roles, positional, skip_bad_rows)
        table.put("line", records.frame["line"].gather(table.frame["line"] - 1))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _damaged(name, "JSON table", error) from error
    table.place, table.dropped = records.place, records.dropped
    return table


def _is_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line, parse_constant=int), dict)
    except ValueError:
        return False


def _read_workbook(
    name: str, data: bytes, roles: Roles, positional: Sequence[str], skip_bad_rows: bool
) -> Table:
    """Read the first sheet that has the wanted columns."""
    import fastexcel

    def head(sheet: str) -> list[list[str]]:
        cells = book.load_sheet(
            sheet, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string"
        )
        return [[cell or "" for cell in row] for row in cells.to_polars().rows()]

    def merit(sheet: str) -> tuple[bool, bool]:
        rows = heads[sheet]
        return any(header_score(row, roles)[0] for row in rows), any(map(any, rows))

    try:
        if data.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            check_size(name, len(data), sum(member.file_size for member in members))
        book = fastexcel.read_excel(data)
        heads = {}
        for sheet in book.sheet_names:
            heads[sheet] = head(sheet)
            if merit(sheet)[0]:
                break
        sheet = max(heads, key=merit)
        layout = find_layout(name, heads[sheet], roles, positional)
        cells = book.load_sheet(
            sheet, header_row=None, skip_rows=layout.start, schema_sample_rows=None
        ).to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise _damaged(name, "Excel workbook", error) from error
    rows = cells.select(**{role: pl.nth(index) for role, index in layout.taken.items()})
    rows = rows.with_columns(
        stripped(pl.col(role)) for role, kind in rows.schema.items() if kind == pl.String
    )
    columns = {role: layout.header[index] for role, index in layout.taken.items()}
    numbered = _numbered(rows, layout.start + 1)
    return Table(name, f"Excel, sheet {sheet!r}", numbered, columns, "row", skip_bad_rows)
