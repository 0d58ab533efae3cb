"""MEDLINE text, which PubMed calls its own format and saves as .nbib or .txt."""

from pathlib import Path

import polars as pl

from spreadcast.errors import warn
from spreadcast.readers.papers.records import Export, from_columns, orcid
from spreadcast.readers.papers.tagged import Fields, read_fields


def read_medline(path: Path) -> Export:
    fields = read_fields(path, r"(?=.{4}[-–])([A-Z]{2,4})[ \xa0]*[-–]", 5, "PMID")
    # The format has no end mark, but PubMed closes each record with its source line.
    unclosed = fields.first("SO", "BTI").is_null().arg_true().to_list()
    if fields.count > 1 and unclosed == [fields.count - 1]:
        warn(f"{path}: the last record stops before its SO line, so the file may be cut off.")
    authors, author_ids = _authors(fields)
    pmid = fields.first("PMID").str.replace(r"(?s)\n.*", "")
    # A heading reads "*Descriptor/qualifier", with a star on major subjects.
    term = pl.col("value").str.strip_chars_start("*")
    term = pl.when(pl.col("tag") == "MH").then(term.str.replace(r"(?s)/.*", "")).otherwise(term)
    records = from_columns(
        title=fields.first("TI", "TT", "BTI"),
        year=fields.first("DP"),
        authors=pl.coalesce(authors, fields.all("CN")),
        venue=fields.first("JT", "TA", "BTI"),
        id=pmid,
        doi=fields.first("LID", "AID", matching=r"\[doi\]$"),
        pmid=pmid,
        abstract=fields.first("AB"),
        author_ids=author_ids,
        keywords=fields.all("MH", "OT", value=term),
    )
    return Export("MEDLINE", records, "pubmed")


def _authors(fields: Fields) -> tuple[pl.Series, pl.Series]:
    """Each author has a full name (FAU), a short one (AU) or both, and then perhaps an id."""
    tag, value = pl.col("tag"), pl.col("value")
    before = pl.when(~tag.is_in(["AUID", "AD"])).then(tag).forward_fill().shift()
    begins = (tag == "FAU") | ((tag == "AU") & (before != "FAU"))
    rows = fields.frame.with_columns(begins=begins, author=begins.cum_sum(), before=before)
    ids = rows.filter(tag == "AUID", pl.col("before").is_in(["FAU", "AU"]))
    ids = ids.filter(value.str.contains("(?i)orcid"))
    ids = ids.select("author", id=pl.Series(map(orcid, ids["value"]), dtype=pl.String))
    ids = ids.filter(pl.col("id") != "").unique("author", keep="first")
    names = rows.filter("begins").join(ids, "author", "left", maintain_order="left")
    return fields.by_record(names), fields.by_record(names.with_columns(value="id"))
