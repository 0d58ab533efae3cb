"""RIS, as reference managers and publishers write it."""

import re
from pathlib import Path

from spreadcast.readers.papers.records import YEAR, Export, Record, to_frame
from spreadcast.readers.papers.tagged import Fields, tagged_records

# EndNote gives each keyword a line of its own; a wrapped keyword is indented.
_KEYWORD_BREAK = re.compile(r";|\n(?=\S)")


def read_ris(path: Path) -> Export:
    records = tagged_records(path, r"([A-Z][A-Z0-9])[ \xa0]{1,2}[-–](?!\S)", "TY", "ER")
    return Export("RIS", to_frame(map(_record, records)))


def _record(fields: Fields) -> Record:
    dates = fields.all("PY", "Y1", "DA")
    return Record(
        title=fields.first("TI", "T1", "CT", "BT"),
        year=next((date for date in dates if re.search(YEAR, date)), None),
        authors=fields.all("AU") or fields.all("A1"),
        venue=fields.first("JF", "T2", "JO", "JA", "J2", "J1", "C3", "BT"),
        id=fields.first("AN", "ID"),
        doi=fields.first("DO"),
        abstract=fields.first("AB", "N2"),
        keywords=[word for value in fields.all("KW") for word in _KEYWORD_BREAK.split(value)],
    )
