"""Web of Science plain text, and the author ids that its tables share with it."""

import re
from collections.abc import Sequence
from pathlib import Path

from spreadcast.readers.papers.names import parse_name
from spreadcast.readers.papers.records import Export, Record, orcid, to_frame
from spreadcast.readers.papers.tagged import Fields, tagged_records


def read_wos(path: Path) -> Export:
    records = tagged_records(path, r"([A-Z][A-Z0-9])(?!\S)", "PT", "ER")
    return Export("Web of Science text", to_frame(map(_record, records)), "wos")


def _record(fields: Fields) -> Record:
    short, full = (fields.first(tag).splitlines() for tag in ("AU", "AF"))
    if short and len(full) > len(short):
        # An author has a line, but a long name wraps; each name's first line has its comma.
        full = re.split(r"\n(?=[^\n]*,)", fields.first("AF"))
    authors = full if full and len(short) in (0, len(full)) else short
    return Record(
        title=fields.first("TI"),
        year=fields.first("PY", "EA"),
        authors=authors or fields.first("CA", "GP").splitlines(),
        venue=fields.first("SO"),
        id=fields.first("UT"),
        doi=fields.first("DI"),
        pmid=fields.first("PM"),
        abstract=fields.first("AB"),
        author_ids=wos_author_ids(authors, fields.first("OI"), fields.first("RI")),
        keywords=";".join(fields.all("DE", "ID")).split(";"),
        references=fields.first("CR").splitlines(),
    )


def wos_author_ids(authors: Sequence[str], orcids: str, researcher_ids: str) -> list[str]:
    """Each author's id, from lists such as "Lee, Ann/A-1234-2010; Wu, Bo/B-5678-2011".

    The lists hold only some authors, in any order and in their own spelling, so an id goes to
    the one author with that name or, failing that, with that family name and first initial.
    """
    ids = [""] * len(authors)
    if not (orcids or researcher_ids):
        return ids
    places: dict[object, list[int]] = {}
    for place, name in enumerate(map(parse_name, authors)):
        for key in (name.full, (name.family, name.initials[:1])):
            places.setdefault(key, []).append(place)
    for listed in (orcids, researcher_ids):
        for entry in sorted(listed.split(";"), key=lambda entry: entry.rpartition("/")[2]):
            written, _, value = entry.rpartition("/")
            name, value = parse_name(written), "".join(value.split())
            found = places.get(name.full) or places.get((name.family, name.initials[:1]), [])
            if value and len(found) == 1 and not ids[found[0]]:
                ids[found[0]] = orcid(value) or f"researcherid:{value}"
    return ids
