"""Giving each person one name, and each name one person."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from spreadcast.data.arrays import codes_in
from spreadcast.readers.papers.names import parse_name

MAX_TEAM = 50
"""Larger teams say little about which of two namesakes signed."""


def identify_authors(records: pl.DataFrame, exact_names: bool) -> pl.Series:
    """Each paper's authors under their final names, from `authors` and perhaps `author_ids`.

    An id is one person, however the name is spelled. A name without an id joins the one id that
    bears it; among several, the one with whom it shares co-authors, and otherwise none.
    """
    has_ids = "author_ids" in records.columns
    if exact_names and not has_ids:
        return records["authors"].list.unique(maintain_order=True)
    signed = records.select(name="authors").with_row_index("paper")
    if has_ids:
        blank = pl.col("name").list.eval(pl.element().str.head(0))
        signed = signed.with_columns(id=pl.coalesce(records["author_ids"], blank))
        signed = signed.explode("name", "id").with_columns(pl.col("id").replace("", None))
    else:
        signed = signed.explode("name").with_columns(id=pl.lit(None, pl.String))
    signed = signed.with_row_index("row")

    names = signed["name"].unique().sort()
    keys = np.arange(len(names)) if exact_names else _spelling_groups(names)
    spelling = codes_in(names, signed["name"])
    signed = signed.with_columns(key=keys[spelling], spelling=spelling)
    signed = signed.with_columns(person=_people(signed, len(names)) if has_ids else pl.col("key"))

    signed = signed.unique(["paper", "person"], keep="first", maintain_order=True)
    labels = _labels(signed, names)
    named = signed.select("paper", "person").join(labels, on="person", maintain_order="left")
    return named.group_by("paper", maintain_order=True).agg(authors="label")["authors"]


def _spelling_groups(names: pl.Series) -> np.ndarray:
    """A code for each name, shared by its spellings.

    "Lee AB" joins "Lee, Ann B" if no other full name fits it: exports hold only initials before
    about 2002 to 2006, and would otherwise cut each career in two.
    """
    parsed = pl.DataFrame(
        list(map(parse_name, names)),
        {"full": str, "family": str, "initials": str, "abbreviated": bool},
        orient="row",
    )
    spelled_out = pl.when(~pl.col("abbreviated")).then("full")
    low, high = (
        extreme.over("family", "initials") for extreme in (spelled_out.min(), spelled_out.max())
    )
    key = pl.when(pl.col("abbreviated") & (low == high)).then(low).otherwise("full")
    return parsed.select(key.rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()


def _people(signed: pl.DataFrame, key_count: int) -> pl.Series:
    """A person's code for each row of `signed`: a component of the graph of names and ids."""
    known = signed.drop_nulls("id")
    # Publishers sometimes put one author's ORCID on the co-authors too.
    known = known.filter(pl.col("key").n_unique().over("paper", "id") == 1)
    known = known.with_columns(node=pl.col("id").rank("dense").cast(pl.Int64) - 1 + key_count)
    pairs = known.unique(["key", "node"])
    scheme = pl.col("id").str.extract("^([^:]*)")
    pairs = pairs.with_columns(shared=(pl.len().over("key", scheme) > 1).any().over("key"))
    links = pairs.filter(~pl.col("shared"))
    size = key_count + len(pairs)
    graph = coo_array((np.ones(len(links)), (links["key"], links["node"])), shape=(size, size))
    component = connected_components(graph, directed=False)[1]

    nodes = signed["key"].to_numpy().copy()
    nodes[known["row"].to_numpy()] = known["node"].to_numpy()
    signed = signed.select("row", "paper", "key", person=component[nodes], bare=nodes < key_count)
    placed = _place_by_coauthors(signed, pairs.filter("shared")["key"])
    return signed["person"].clone().scatter(placed["row"], placed["person"])


def _place_by_coauthors(signed: pl.DataFrame, shared_keys: pl.Series) -> pl.DataFrame:
    """`row` and `person`, for the bare names of namesakes where the team knows just one of them."""
    doubtful = signed.filter(pl.col("key").is_in(shared_keys.implode()))
    doubtful = doubtful.filter(pl.col("bare").any().over("key"))
    teams = signed.join(doubtful, on="paper", how="semi").filter(pl.len().over("paper") <= MAX_TEAM)
    ties = doubtful.join(teams.select("paper", mate="person", mate_key="key"), on="paper")
    ties = ties.filter(pl.col("key") != pl.col("mate_key"))
    circles = ties.filter(~pl.col("bare")).select("key", "mate", "person").unique()
    circles = circles.filter(pl.len().over("key", "mate") == 1)
    votes = ties.filter("bare").drop("person").join(circles, on=["key", "mate"])
    votes = votes.unique(["row", "person"]).filter(pl.len().over("row") == 1)
    return votes.select("row", "person")


def _labels(signed: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    """`person` and `label`: the fullest spelling, with an id where namesakes need telling apart."""
    fullness = names.str.count_matches(r"\p{Ll}").to_numpy()
    used = signed.group_by("person", "spelling").agg(pl.len(), pl.first("key"))
    used = used.with_columns(fullness=fullness[used["spelling"].to_numpy()])
    best = used.sort("fullness", "len", "spelling").unique("person", keep="last")
    ids = signed.drop_nulls("id").group_by("person").agg(pl.min("id").str.replace("^[^:]*:", ""))
    best = best.with_columns(name=names.gather(best["spelling"])).join(ids, "person", "left")
    tagged = pl.format("{} [{}]", "name", "id")
    label = pl.when(pl.len().over("key") > 1).then(pl.coalesce(tagged, "name")).otherwise("name")
    return best.select("person", label=label)
