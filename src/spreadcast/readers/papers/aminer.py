"""AMiner's citation network text, in which `#*` marks the title and `#@` the authors."""

from pathlib import Path

from spreadcast.readers.papers.names import split_names
from spreadcast.readers.papers.records import Export, from_columns
from spreadcast.readers.papers.tagged import read_fields

_TAG = r"#(index|year|conf(?!erence)|citation(?=-?\d)|arnetid|[*@tco%!])"


def read_aminer(path: Path, id_first: bool) -> Export:
    """Some releases open a record with its `#index`, and the others with its title."""
    fields = read_fields(path, _TAG, 11, "index" if id_first else "*")
    records = from_columns(
        title=fields.first("*"),
        year=fields.first("t", "year"),
        authors=split_names(fields.first("@"), str(path)),
        venue=fields.first("c", "conf"),
        id=fields.first("index"),
        abstract=fields.first("!"),
        references=fields.all("%"),
    )
    return Export("AMiner text", records, exact_names=True)
