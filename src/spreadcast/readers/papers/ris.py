"""RIS, as reference managers and publishers write it."""

from pathlib import Path

import polars as pl

from spreadcast.readers.papers.records import YEAR, Export, from_columns
from spreadcast.readers.papers.tagged import read_fields


def read_ris(path: Path) -> Export:
    fields = read_fields(path, r"([A-Z][A-Z0-9])[ \xa0]{1,2}[-–](?!\S)", 6, "TY", "ER")
    # EndNote gives each keyword a line of its own; a wrapped keyword is indented.
    keywords = pl.col("value").str.replace_all(r"\n(\S)", ";$1").str.split(";")
    records = from_columns(
        title=fields.first("TI", "T1", "CT", "BT"),
        year=fields.first("PY", "Y1", "DA", matching=YEAR),
        authors=pl.coalesce(fields.all("AU"), fields.all("A1")),
        venue=fields.first("JF", "T2", "JO", "JA", "J2", "J1", "C3", "BT"),
        id=fields.first("AN", "ID"),
        doi=fields.first("DO"),
        abstract=fields.first("AB", "N2"),
        keywords=fields.all("KW", value=keywords),
    )
    return Export("RIS", records)
