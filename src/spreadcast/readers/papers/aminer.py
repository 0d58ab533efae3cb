"""AMiner's citation network text, in which `#*` marks the title and `#@` the authors."""

import re
from pathlib import Path

import polars as pl

from spreadcast.readers.papers.names import split_names
from spreadcast.readers.papers.records import Export, Record, to_frame
from spreadcast.readers.papers.tagged import Fields, tagged_records

_TAG = r"#(index|year|conf(?!erence)|citation(?=-?\d)|arnetid|[*@tco%!])"


def read_aminer(path: Path, id_first: bool) -> Export:
    """Some releases open a record with its `#index`, and the others with its title."""
    fields = tagged_records(path, _TAG, "index" if id_first else re.escape("*"))
    records = to_frame(map(_record, fields))
    authors = split_names(records.select(pl.col("authors").list.first()).to_series(), str(path))
    return Export("AMiner text", records.with_columns(authors), exact_names=True)


def _record(fields: Fields) -> Record:
    return Record(
        title=fields.first("*"),
        year=fields.first("t", "year"),
        authors=[fields.first("@")],
        venue=fields.first("c", "conf"),
        id=fields.first("index"),
        abstract=fields.first("!"),
        references=fields.all("%"),
    )
