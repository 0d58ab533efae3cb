"""Tables in JSON Lines, or in one JSON list of records."""

import json
import re

import numpy as np
import polars as pl

from spreadcast.errors import InputError
from spreadcast.readers.columns import Wanted
from spreadcast.readers.frames import read_frame
from spreadcast.readers.rows import Table, damaged

MAX_NESTING = 64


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


def read_json(name: str, text: bytes, wanted: Wanted) -> Table:
    try:
        if re.match(rb"\s*\[", text):
            check_nesting(name, pl.Series([text]).cast(pl.String))
            frame = pl.read_json(text, infer_schema_length=None)
            return read_frame(name, "JSON", frame, wanted)
        lines = pl.read_lines(text, name="text", row_index_name="line", row_index_offset=1)
        lines = lines.filter(pl.col("text").str.contains(r"\S"))
        check_nesting(name, lines["text"])
        records = Table(name, "JSON Lines", lines, {}, skip_bad_rows=wanted.skip_bad_rows)
        try:
            frame = pl.read_ndjson(text, infer_schema_length=None)
        except pl.exceptions.PolarsError:
            records.put(
                "text", pl.Series(list(map(_strict_record, lines["text"])), dtype=pl.String)
            )
            broken = records.frame["text"].is_null()
            records.reject(broken, None, "the line is not one whole JSON record", "Correct it")
            sound = records.frame["text"].str.join("\n").item().encode()
            frame = pl.read_ndjson(sound, infer_schema_length=None)
        table = read_frame(name, records.format, frame, wanted)
        table.put("line", records.frame["line"].gather(table.frame["line"] - 1))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise damaged(name, "JSON table", error) from error
    table.place, table.dropped = records.place, records.dropped
    return table


def _strict_record(line: str) -> str | None:
    """The line with null for the NaN that Python writes, or None if it is no record."""
    try:
        record = json.loads(line, parse_constant=lambda _: None)
    except ValueError:
        return None
    return json.dumps(record) if isinstance(record, dict) else None
