"""A bibliography in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spreadcast.data.arrays import codes_in
from spreadcast.data.matching import topic_pattern


@dataclass(frozen=True)
class Authorships:
    """Who wrote what: one entry for each author of each paper, in the order of the table."""

    paper: NDArray[np.int32]
    """Row of the paper, shape (authorships,), never decreasing."""
    author: NDArray[np.int32]
    """Code of the author, shape (authorships,): a position in `names`."""
    names: pl.Series
    """Each author's name, distinct and sorted, shape (authors,)."""


@dataclass(frozen=True, eq=False, repr=False)
class Papers:
    """A bibliography, as `read_papers` returns it.

    `table` has a row for each paper, with `title`, `year`, `authors` (a list, never empty) and
    `venue` (null where unknown), and `id`, `doi`, `abstract`, `keywords` and `references` where
    the source has them. In `authors` one name is one person: namesakes whom the source tells
    apart carry their ids, as in "Cheng Y [7404914865]".
    """

    table: pl.DataFrame
    sources: Mapping[str, str] = field(default_factory=dict)
    """The format of each file that was read."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many records were left out, by reason."""

    def __len__(self) -> int:
        return self.table.height

    def __repr__(self) -> str:
        return f"Papers({len(self):,} papers by {len(self.authorships.names):,} authors)"

    @cached_property
    def years(self) -> NDArray[np.int32]:
        """Each paper's year, shape (papers,)."""
        return self.table["year"].cast(pl.Int32).to_numpy()

    @cached_property
    def authorships(self) -> Authorships:
        """The authors as integer codes."""
        authors = self.table["authors"]
        written = authors.explode().drop_nulls().rename("author")
        names = written.unique().sort()
        codes = codes_in(names, written)
        rows = np.repeat(np.arange(len(self), dtype=np.int32), authors.list.len().to_numpy())
        return Authorships(rows, codes, names)

    def matches(self, topic: str) -> NDArray[np.bool_]:
        """Whether each paper's title, abstract or one of its keywords names the topic.

        Words match whole, whatever their case, accents, hyphens or plural. `|` joins alternatives.
        """
        pattern = topic_pattern(topic)
        found = [pl.col("title").str.contains(pattern)]
        if "abstract" in self.table.columns:
            found.append(pl.col("abstract").str.contains(pattern))
        if "keywords" in self.table.columns:
            found.append(
                pl.col("keywords").list.eval(pl.element().str.contains(pattern)).list.any()
            )
        return self.table.select(pl.any_horizontal(found).fill_null(False)).to_series().to_numpy()

    def topic_by_year(self, topic: str) -> pl.DataFrame:
        """Columns `year`, `papers` on the topic, and `new_authors`, who first wrote on it then.

        Rows run from the topic's first year to the corpus's last; there are none without a match.
        """
        matched = self.table.select("year", "authors").filter(self.matches(topic))
        years = matched["year"].to_numpy()
        adopted = matched.explode("authors").group_by("authors").agg(pl.min("year"))["year"]
        span = np.arange(years.min(), self.years.max() + 1) if len(years) else np.arange(0)
        size = self.years.max(initial=0) + 1
        return pl.DataFrame(
            {
                "year": span,
                "papers": np.bincount(years, minlength=size)[span],
                "new_authors": np.bincount(adopted.to_numpy(), minlength=size)[span],
            }
        )

    def sample_titles(self, topic: str, count: int = 5) -> list[str]:
        """Titles of matching papers, spread over the topic's history, for a user to check."""
        rows = np.flatnonzero(self.matches(topic))
        rows = rows[np.argsort(self.years[rows], kind="stable")]
        chosen = np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)
        return self.table["title"].gather(rows[chosen]).to_list()

    def describe(self) -> dict[str, int | str]:
        """What was read and what was left out, as labelled values."""
        facts: dict[str, int | str] = {}
        if self.sources:
            facts["files"] = len(self.sources)
            facts["format"] = ", ".join(dict.fromkeys(self.sources.values()))
        facts["papers"] = len(self)
        facts["authors"] = self.table["authors"].explode().n_unique()
        facts["venues"] = self.table["venue"].drop_nulls().n_unique()
        facts["years"] = f"{self.years.min()} to {self.years.max()}"
        for column in ("abstract", "keywords", "references"):
            if column in self.table.columns:
                facts[f"with {column}"] = self.table[column].count()
        return facts | {f"left out: {reason}": count for reason, count in self.dropped.items()}
