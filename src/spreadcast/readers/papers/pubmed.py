"""PubMed XML: baseline and update files, and what efetch returns."""

from pathlib import Path

from lxml import etree

from spreadcast.readers.papers.records import Export, Record, orcid, to_frame
from spreadcast.readers.papers.xml import text_of, xml_records


def _texts(*paths: str) -> etree.XPath:
    return etree.XPath("|".join(f"{path}/text()" for path in paths), smart_strings=False)


_JOURNAL = "MedlineCitation/Article/Journal"
_PMID = _texts("MedlineCitation/PMID", "BookDocument/PMID")
_DATE = _texts(f"{_JOURNAL}/JournalIssue/PubDate/*", "BookDocument/Book/PubDate/*")
_VENUE = _texts(f"{_JOURNAL}/Title", f"{_JOURNAL}/ISOAbbreviation", "BookDocument/Book/BookTitle")
_DOI = _texts(
    "MedlineCitation/Article/ELocationID[@EIdType='doi']",
    "*/ArticleIdList/ArticleId[@IdType='doi']",
)
_MESH = _texts("MedlineCitation/MeshHeadingList/MeshHeading/DescriptorName")
_KEYWORDS = etree.XPath("*/KeywordList/Keyword")
_REFERENCES = _texts("*/ReferenceList/Reference/ArticleIdList/ArticleId[@IdType='pubmed']")
_FIELDS = etree.XPath("MedlineCitation/Article/*|BookDocument/*")


def read_pubmed(path: Path) -> Export:
    articles = xml_records(path, "PubmedArticleSet")
    records = (_record(article) for article in articles if article.tag != "DeleteCitation")
    return Export("PubMed XML", to_frame(records), "pubmed")


def _record(article: etree._Element) -> Record:
    title = abstract = ""
    people: list[tuple[str, str]] = []
    for field in _FIELDS(article):
        tag = field.tag
        if tag == "ArticleTitle" or tag == "VernacularTitle":
            title = title or text_of(field)
        elif tag == "Abstract":
            abstract = " ".join(map(text_of, field.iterchildren("AbstractText")))
        elif tag == "AuthorList" and field.get("Type") != "editors":
            people = _authors(field)
    pmid = next(iter(_PMID(article)), None)
    venue = next(iter(_VENUE(article)), None)
    return Record(
        title=title or (venue if article.tag == "PubmedBookArticle" else None),
        year=" ".join(_DATE(article)),
        authors=[name for name, _ in people],
        venue=venue,
        id=pmid,
        doi=next(iter(_DOI(article)), None),
        pmid=pmid,
        abstract=abstract,
        author_ids=[author_id for _, author_id in people],
        keywords=[*_MESH(article), *map(text_of, _KEYWORDS(article))],
        references=_REFERENCES(article),
    )


def _authors(listed: etree._Element) -> list[tuple[str, str]]:
    """Names as MEDLINE writes them in full, with ORCIDs. A group counts only if no person signs."""
    people, groups = [], []
    for author in listed:
        if author.get("ValidYN") == "N":  # a misprint, kept beside its correction
            continue
        family = given = suffix = author_id = ""
        for part in author:
            tag = part.tag
            if tag == "LastName":
                family = part.text
            elif tag == "ForeName" or tag == "Initials":
                given = given or part.text
            elif tag == "Suffix":
                suffix = part.text
            elif tag == "Identifier" and part.get("Source") == "ORCID":
                author_id = orcid(part.text)
            elif tag == "CollectiveName":
                groups.append((text_of(part), ""))
        if family:
            name = f"{family}, {given}" if given else family
            people.append((f"{name} {suffix}" if suffix else name, author_id))
    return people or groups
