"""MEDLINE text, which PubMed calls its own format and saves as .nbib or .txt."""

from collections.abc import Iterator
from pathlib import Path

from spreadcast.errors import warn
from spreadcast.readers.papers.records import Export, Record, orcid, to_frame
from spreadcast.readers.papers.tagged import Fields, tagged_records


def read_medline(path: Path) -> Export:
    return Export("MEDLINE", to_frame(_records(path)), "pubmed")


def _records(path: Path) -> Iterator[Record]:
    closed = []
    for fields in tagged_records(path, r"(?=.{4}[-–])([A-Z]{2,4})[ \xa0]*[-–]", "PMID"):
        closed.append(bool(fields.first("SO", "BTI")))
        authors, author_ids = _authors(fields)
        pmid = fields.first("PMID").partition("\n")[0]
        yield Record(
            title=fields.first("TI", "TT", "BTI"),
            year=fields.first("DP"),
            authors=authors or fields.all("CN"),
            venue=fields.first("JT", "TA", "BTI"),
            id=pmid,
            doi=next((link for link in fields.all("LID", "AID") if link.endswith("[doi]")), None),
            pmid=pmid,
            abstract=fields.first("AB"),
            author_ids=author_ids,
            # A heading reads "*Descriptor/qualifier", with a star on major subjects.
            keywords=[
                *(heading.partition("/")[0].lstrip("*") for heading in fields.all("MH")),
                *(keyword.lstrip("*") for keyword in fields.all("OT")),
            ],
        )
    # The format has no end mark, but PubMed closes each record with its source line.
    if len(closed) > 1 and all(closed[:-1]) and not closed[-1]:
        warn(f"{path}: the last record stops before its SO line, so the file may be cut off.")


def _authors(fields: Fields) -> tuple[list[str], list[str]]:
    """Each author has a full name (FAU), a short one (AU) or both, and then perhaps an id."""
    names: list[str] = []
    ids: list[str] = []
    previous = ""
    for tag, value in fields.pairs:
        if tag == "FAU" or (tag == "AU" and previous != "FAU"):
            names.append(value)
            ids.append("")
        elif tag == "AUID" and previous in ("FAU", "AU"):
            ids[-1] = ids[-1] or (orcid(value) if "orcid" in value.lower() else "")
        if tag not in ("AUID", "AD"):
            previous = tag
    return names, ids
