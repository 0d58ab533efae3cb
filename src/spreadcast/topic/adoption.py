"""Who took up a topic and when, in a bibliography or in a network."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from spreadcast.data.network import Network
from spreadcast.data.papers import Papers
from spreadcast.errors import InputError
from spreadcast.topic.snapshot import Snapshot

NEVER = np.iinfo(np.int32).max
Source = Papers | Network


class TopicError(InputError):
    """A topic that this data cannot answer, though it may answer others."""


@dataclass(eq=False)
class Topic:
    """Every use of a topic: `nodes[i]` used it in `years[i]`. The first use is the adoption."""

    name: str
    nodes: np.ndarray
    years: np.ndarray
    size: int
    papers: np.ndarray | None = None
    """In a bibliography, whether each paper is on the topic."""
    kept: dict[Hashable, Any] = field(default_factory=dict)
    """Work on this topic that models share."""

    @cached_property
    def adopted(self) -> np.ndarray:
        """Each adopter's year of adoption, or `NEVER`; shape (adopters,)."""
        adopted = np.full(self.size, NEVER, np.int32)
        np.minimum.at(adopted, self.nodes, self.years)
        return adopted

    def candidates(self, snapshot: Snapshot) -> np.ndarray:
        """Whether each adopter is in the network, and not yet active."""
        return snapshot.present & (self.adopted > snapshot.year)


def find_topic(source: Source, name: str) -> Topic:
    """A topic by its words in a bibliography, or by its name in an adoption table."""
    if isinstance(source, Papers):
        return topic_of_papers(source, name, source.matches(name))
    assert source.adoptions is not None
    names = [text.strip().lower() for text in (name, *name.split("|"))]
    rows = source.adoptions.filter(pl.col("topic").str.to_lowercase().is_in(names))
    return Topic(name, rows["node"].to_numpy(), rows["year"].to_numpy(), len(names_in(source)))


def topic_of_papers(papers: Papers, name: str, matched: np.ndarray) -> Topic:
    wrote = papers.authorships
    uses = matched[wrote.paper]
    years = papers.years[wrote.paper[uses]]
    return Topic(name, wrote.author[uses], years, len(wrote.names), matched)


def names_in(source: Source) -> pl.Series:
    return source.authorships.names if isinstance(source, Papers) else source.ids[source.adopter]


def years_in(source: Source) -> np.ndarray:
    """The year of each paper, or of each adoption."""
    if isinstance(source, Papers):
        return source.years
    assert source.adoptions is not None
    return source.adoptions["year"].to_numpy()


def last_year(source: Source) -> int:
    links = source.links.values() if isinstance(source, Network) else ()
    return int(max([years_in(source).max(), *(some.year.max() for some in links)]))
