"""What every format is read into: one frame of records for each file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import polars as pl

YEAR = r"(?:^|\D)((?:1[4-9]|20)\d\d)(?:\D|$|[01]\d[0-3]\d$)"
"""A year from 1400 to 2099, alone or within a date."""
LISTS = ("authors", "author_ids", "keywords", "references")
_NOBODY = (
    r"(?i)^\s*\[?(?:no author name available|anonymous|others|n/a|-+)\]?\s*$|(?:^|,? )et al\.?$"
)
_UNTIDY = r"^$|^ | $|  |[^\S ]|[\p{M}\p{Cc}\ufeff\u200b]"
_BATCH = 5_000
_JOINER = "\x1f"
_ORCID = re.compile(r"(\d{4})-?(\d{4})-?(\d{4})-?(\d{3}[\dX])")


class Record(NamedTuple):
    """One paper as its source wrote it. Empty text stands for a missing value."""

    title: str | None
    year: str | None
    authors: list[str]
    venue: str | None
    id: str | None = None
    doi: str | None = None
    pmid: str | None = None
    abstract: str | None = None
    author_ids: Iterable[str] = ()
    """Nothing, or one for each author: empty, or a scheme and a value, as in "orcid:0000-..."."""
    keywords: Iterable[str] = ()
    references: Iterable[str] = ()


@dataclass(frozen=True)
class Export:
    """The records of one file, in those columns of `Record` that it fills."""

    format: str
    records: pl.DataFrame
    registry: str | None = None
    """The database behind `id`, if in it different ids always mean different papers."""
    exact_names: bool = False
    """Whether the source spells each person and venue one way, so that any difference counts."""


def orcid(text: str | None) -> str:
    """An entry of `Record.author_ids` for the ORCID in `text`, however it is written."""
    found = _ORCID.search(text.upper()) if text else None
    return "orcid:" + "-".join(found.groups()) if found else ""


def to_frame(records: Iterable[Record]) -> pl.DataFrame:
    """Collect records a batch at a time, so that few are ever held as Python objects."""
    records = iter(records)
    batches = [_text_columns(islice(records, _BATCH))]
    while len(batches[-1]) == _BATCH:
        batches.append(_text_columns(islice(records, _BATCH)))
    texts = pl.concat(batches)
    # Polars builds lists far faster by splitting text than from Python lists.
    lists = texts.with_columns(pl.col(LISTS).replace("", None).str.split(_JOINER))
    return from_columns(**lists.to_dict())


def from_columns(**columns: pl.Series | pl.Expr) -> pl.DataFrame:
    """The frame of records from columns named, and filled, as the fields of `Record`."""
    frame = pl.DataFrame().select(**columns)
    return frame.with_columns(without_placeholders(pl.col("authors")), year=years_in(frame["year"]))


def _text_columns(records: Iterator[Record]) -> pl.DataFrame:
    columns: dict[str, list[str | None]] = {name: [] for name in Record._fields}
    # Records that die young never wake the garbage collector.
    while few := list(islice(records, 50)):
        for (name, column), cells in zip(columns.items(), zip(*few, strict=True), strict=True):
            column.extend(map(_JOINER.join, cells) if name in LISTS else cells)
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))


def years_in(dates: pl.Series) -> pl.Series:
    """The year in each text, or null."""
    distinct = dates.unique()
    # A spreadsheet may show a year as "2,019" or "2.019E+03".
    number = r"^([12])[,.'’\s](\d{3})(?:[.,]?0*)(?:[eE]\+0*3)?$"
    years = distinct.str.normalize("NFKC").str.replace(number, "$1$2").str.extract(YEAR)
    return dates.replace_strict(distinct, years.cast(pl.Int16, strict=False), return_dtype=pl.Int16)


def without_placeholders(authors: pl.Expr) -> pl.Expr:
    """Blank out "et al.", "[Anonymous]" and the like, which would pass for prolific authors."""
    return authors.list.eval(pl.element().str.replace(_NOBODY, ""))


def tidy(records: pl.DataFrame) -> pl.DataFrame:
    """Even out white space, make missing values null, and drop optional columns left empty."""
    if "venue" not in records.columns:
        records = records.with_columns(venue=pl.lit(None, pl.String))
    records, columns = _named_authors(records), []
    for column in records:
        cells = pl.col(column.name)
        if column.name in ("keywords", "references"):
            cells = cells.list.eval(_text(pl.element())).list.drop_nulls()
            cells = pl.when(cells.list.len() > 0).then(cells.list.unique(maintain_order=True))
        elif column.name == "doi":
            cells = cells.str.extract_all(r"10\.[0-9]{4,9}/\S+").list.first().str.to_lowercase()
        elif column.dtype == pl.String:
            cells = _text(cells)
        columns.append(cells)
    clean = records.lazy().select(columns).collect(engine="streaming")
    return clean.drop(c.name for c in clean if not c.count() and c.name not in Record._fields[:4])


def _text(cells: pl.Expr) -> pl.Expr:
    cells = cells.str.replace_all(r"[\s\p{Cc}]{2,}|[^\S ]|\p{Cc}", " ").str.strip_chars(
        " \ufeff\u200b"
    )
    return cells.replace("", None)


def _named_authors(records: pl.DataFrame) -> pl.DataFrame:
    """Drop the authors who have no name, with their ids. An unknown id becomes null."""
    written = records["authors"].explode()
    odd = written.filter(written.str.contains(_UNTIDY)).unique()
    if len(odd):
        clean = pl.select(_text(pl.lit(odd)).str.normalize("NFC")).to_series()
        records = records.with_columns(
            pl.col("authors").list.eval(pl.element().replace(odd, clean))
        )
    if "author_ids" in records.columns:
        ids = pl.col("author_ids").list.eval(pl.element().replace("", None))
        if len(odd) or written.has_nulls():
            named = pl.col("authors").list.eval(pl.element().is_not_null().arg_true())
            ids = ids.list.gather(named.fill_null([]), null_on_oob=True)
        records = records.with_columns(pl.when(ids.list.drop_nulls().list.len() > 0).then(ids))
    return records.with_columns(pl.col("authors").list.drop_nulls())
