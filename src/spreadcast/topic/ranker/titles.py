"""The words of a bibliography's titles, and the phrases that recur in them."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from spreadcast.data.arrays import codes_in
from spreadcast.data.matching import words
from spreadcast.data.papers import Papers

_FUNCTION_WORDS = frozenset(
    """a about across after against among an and are as at based be between beyond by can do during
    for from how in into is it its new non not novel of on or over the their through to toward
    under use using versus via what when with within without""".split()  # noqa: SIM905
)
_CHUNK = 250_000


class Titles:
    """Titles and keywords as one run of word codes, with the paper of each word."""

    def __init__(self, papers: Papers) -> None:
        texts = papers.table["title"].fill_null("")
        if "keywords" in papers.table.columns:
            # A function word keeps phrases from running across two keywords.
            texts += " and " + papers.table["keywords"].list.join(" and ").fill_null("")
        known = pl.Series(dtype=pl.String)
        codes, lengths = [], []
        for start in range(0, len(texts), _CHUNK):
            listed = words(texts[start : start + _CHUNK])
            found = listed.explode().drop_nulls()
            known = pl.concat([known, found.unique().sort()]).unique(maintain_order=True)
            codes.append(codes_in(known, found))
            lengths.append(listed.list.len().to_numpy())
        self.years, self.vocabulary = papers.years, known
        self.word = np.concatenate(codes)
        self.paper = np.repeat(np.arange(len(texts), dtype=np.int32), np.concatenate(lengths))
        self._telling = (~known.is_in(_FUNCTION_WORDS) & ~known.str.contains(r"^\d+$")).to_numpy()

    @cached_property
    def matrix(self) -> csr_array:
        """Whether a paper has a word, shape (papers, words), without function words."""
        kept = self._telling[self.word]
        ones = np.ones(kept.sum(), np.float32)
        shape = len(self.years), len(self.vocabulary)
        matrix = csr_array((ones, (self.paper[kept], self.word[kept])), shape)
        matrix.data[:] = 1
        return matrix

    def matches(self, phrase: str) -> np.ndarray:
        """Whether each paper has one of `phrases`. Far quicker than a search of the texts."""
        first, *rest = (self.vocabulary.index_of(word) for word in phrase.split())
        places = np.flatnonzero(self.word[: len(self.word) - len(rest)] == first)
        for offset, code in enumerate(rest, 1):
            follows = places + offset
            places = places[
                (self.word[follows] == code) & (self.paper[follows] == self.paper[places])
            ]
        return np.bincount(self.paper[places], minlength=len(self.years)) > 0

    def alternatives(self, topic: str) -> list[np.ndarray]:
        """The codes of the known words in each of a topic's `|` alternatives."""
        return [
            np.flatnonzero(self.vocabulary.is_in(phrase.to_list()).to_numpy() & self._telling)
            for phrase in words(pl.Series(topic.split("|")))
        ]

    def phrases(self, first_year: int, last_year: int, count: int, rng: int) -> list[str]:
        """Up to `count` topic-like phrases from those years: two-word terms and single words."""
        in_years = (self.years >= first_year) & (self.years <= last_year)
        kept = in_years[self.paper] & self._telling[self.word]
        paired = kept[:-1] & kept[1:] & (self.paper[:-1] == self.paper[1:])
        size = len(self.vocabulary)
        singles = np.bincount(self.word[kept], minlength=size)
        keys = self.word[:-1][paired].astype(np.int64) * size + self.word[1:][paired]
        keys, doubles = np.unique(keys, return_counts=True)
        firsts, seconds = np.divmod(keys, size)
        # A pair of words is a term if it is far commoner than chance would make it.
        term = doubles * singles.sum() > 8 * singles[firsts] * singles[seconds]
        most = max(0.03 * in_years.sum(), min(0.2 * in_years.sum(), 200))
        pairs = _commonest(np.where(term & (doubles <= most), doubles, 0), count)
        lone = _commonest(np.where(singles <= most, singles, 0), 2 * count)
        random = np.random.default_rng(rng)
        pairs = random.permutation(pairs)[: count * 2 // 3]
        lone = random.permutation(lone)[: count - len(pairs)]
        name = self.vocabulary.gather
        return [*(name(firsts[pairs]) + " " + name(seconds[pairs])), *name(lone)]


def _commonest(counts: np.ndarray, limit: int) -> np.ndarray:
    usable = np.flatnonzero(counts >= 4)
    return usable[np.argsort(-counts[usable], kind="stable")[:limit]]
