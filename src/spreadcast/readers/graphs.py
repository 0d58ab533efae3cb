"""Edge lists, networkx graphs and scipy matrices in, a `Graph` out."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from spreadcast.data.graph import Graph, in_node_order
from spreadcast.data.vocabulary import Vocabulary
from spreadcast.errors import DataWarning, InputError
from spreadcast.readers.columns import plain_name
from spreadcast.readers.ids import number_ids
from spreadcast.readers.tables import Role, Table, read_table

WEIGHTED_CASCADE = "weighted-cascade"
_LIMITS = {"nodes": 100_000_000, "edges": 1_000_000_000}  # the simulator counts in 32 bits

_SOURCE = Role(
    "source from src followee influencer source_id source_node from_id from_node from_node_id "
    "followee_id followed",
    "u node1",
    option="--source-column",
)
_TARGET = Role(
    "target to dst follower destination target_id target_node to_id to_node to_node_id follower_id",
    "v node2",
    option="--target-column",
)
_PROBABILITY = Role(
    "probability prob p activation_prob", "influence weight", False, option="--probability"
)


@dataclass(frozen=True)
class _Edges:
    """Edges as they were given. `where` describes the place of one, by its index."""

    name: str
    ids: pl.Series
    source: np.ndarray
    target: np.ndarray
    probability: np.ndarray | None
    where: Callable[[int], str]


def read_graph(
    edges: Any,
    probability: float | str | None = None,
    *,
    undirected: bool = False,
    reverse: bool = False,
    source_column: str | None = None,
    target_column: str | None = None,
) -> Graph:
    """Read a graph to simulate on. Influence runs source -> target, or followee -> follower.

    Args:
        edges: A table's path, a polars or pandas frame, a list of (source, target[, probability]),
            a networkx graph, or a square scipy or numpy matrix with a row for each source.
        probability: One number for all edges, "weighted-cascade" for 1 / the target's in-degree,
            or the name of a column or edge attribute. Without it, the edges must bring their own,
            under a usual name such as `probability` or `weight`.
        undirected: Take each edge both ways, as an undirected networkx graph always is.
        reverse: Turn each edge around, as a follow list with no header needs.

    Self-loops are left out, and an edge that is listed twice counts once.
    """
    column, rule = _parse_probability(probability)
    if isinstance(edges, Graph):
        if probability is None and not undirected and not reverse:
            return edges
        given = _from_graph(edges, column)
    elif hasattr(edges, "is_directed") and hasattr(edges, "adjacency"):
        given = _from_networkx(edges, column, rule is None)
        undirected = undirected or not edges.is_directed()
    elif hasattr(edges, "tocoo") or isinstance(edges, np.ndarray):
        given = _from_matrix(edges, column, rule is None)
    else:
        roles = {
            "source": replace(_SOURCE, chosen=source_column),
            "target": replace(_TARGET, chosen=target_column),
        }
        if rule is None:
            roles["probability"] = replace(_PROBABILITY, chosen=column)
        given = _from_table(read_table(_as_table(edges), roles, positional=list(roles)))
    if not len(given.ids):
        raise InputError(f"{given.name}: has no edges. List them as source, target, probability.")
    if rule is not None:
        given = replace(given, probability=None)
    else:
        _check_probabilities(given)
    if reverse:
        given = replace(given, source=given.target, target=given.source)
    return _assemble(given, rule, undirected)


def _parse_probability(given: Any) -> tuple[str | None, float | str | None]:
    """Either a column's name, or a rule that needs no column."""
    if given is None:
        return None, None
    if isinstance(given, str):
        if plain_name(given) in ("weightedcascade", "wc"):
            return None, WEIGHTED_CASCADE
        text = given.strip().replace(",", ".")
        try:
            value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            return given, None
    else:
        value = float(given) if isinstance(given, Real) else np.nan
    if not 0 <= value <= 1:
        raise InputError(
            f"The probability {given!r} is not from 0 to 1. Give a fraction such as 0.05, "
            f"{WEIGHTED_CASCADE}, or the name of a column."
        )
    return None, value


def _as_table(edges: Any) -> Any:
    if isinstance(edges, str | os.PathLike | pl.LazyFrame) or hasattr(edges, "columns"):
        return edges
    rows = list(edges) if hasattr(edges, "__iter__") else [edges]
    widths = {len(row) if isinstance(row, tuple | list) else 0 for row in rows}
    if widths not in ({2}, {3}):
        raise InputError(
            "A graph is a path, a frame, a networkx graph, a matrix, or a list of "
            f"(source, target, probability); got {str(edges)[:60]!r}."
        )
    cells = [[None if cell is None else str(cell) for cell in row] for row in rows]
    names = ["source", "target", "probability"][: widths.pop()]
    return pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row")


def _from_table(table: Table) -> _Edges:
    try:
        table.clean_ids("source")
        table.clean_ids("target")
        probability = _fractions(table) if "probability" in table.columns else None
    except InputError as error:
        # Dropping an edge would change the answer, so these commands have no such option.
        hint = ", or drop such rows with --skip-bad-rows"
        raise InputError(str(error).replace(hint, "")) from None
    codes, ids = number_ids(table.frame["source"], table.frame["target"])
    source, target = np.split(codes, 2)
    lines, place = table.frame["line"], f"{table.name}, {table.place}"
    return _Edges(table.name, ids, source, target, probability, lambda i: f"{place} {lines[i]}")


def _fractions(table: Table) -> np.ndarray:
    """The probability column, in which a spreadsheet may have written 0.25 as 25%."""
    cells, scale = table.frame["probability"], np.ones(1)
    if cells.dtype == pl.String and (percent := cells.str.ends_with("%")).any():
        table.put("probability", cells.str.strip_suffix("%"))
        scale = np.where(percent.fill_null(False), 100, 1)
    table.clean_numbers("probability")
    return table.frame["probability"].to_numpy() / scale


def _from_graph(graph: Graph, column: str | None) -> _Edges:
    name = "the graph"
    if column not in (None, "probability"):
        raise InputError(f"This graph has no column {column!r}. Name it in read_graph instead.")
    return _Edges(name, graph.names, graph.source, graph.target, graph.probability, lambda _: name)


def _from_networkx(graph: Any, attribute: str | None, valued: bool) -> _Edges:
    name, code = "the networkx graph", {node: index for index, node in enumerate(graph)}
    ids = pl.Series([str(node) for node in code], dtype=pl.String)
    if len(twins := ids.filter(ids.is_duplicated())):
        raise InputError(f"{name}: two nodes are both written {twins[0]!r}. Rename one.")
    rows = list(iter(graph.edges(data=True)))  # len() of the view would walk it too
    source, target = (np.array([code[row[end]] for row in rows], np.int32) for end in (0, 1))
    probability = None if rows else np.empty(0)
    if valued and rows:
        present = {key for _, _, attributes in rows for key in attributes}
        usual = f"{_PROBABILITY.names} {_PROBABILITY.fallbacks}".split()
        attribute = attribute or next((key for key in usual if key in present), None)
    if valued and rows and attribute:
        values = [attributes.get(attribute) for _, _, attributes in rows]
        probability = np.empty(len(rows))
        for index, value in enumerate(values):
            try:
                probability[index] = float(value)
            except (TypeError, ValueError):
                raise InputError(
                    f"{name}: the edge {rows[index][0]!r} -> {rows[index][1]!r} has {value!r} as "
                    f"its {attribute!r}. Give every edge a number from 0 to 1."
                ) from None
    return _Edges(name, ids, source, target, probability, lambda _: name)


def _from_matrix(matrix: Any, column: str | None, valued: bool) -> _Edges:
    from scipy import sparse

    name = "the matrix"
    if column is not None:
        raise InputError(
            f"A matrix has no column {column!r}. Its entries are the probabilities; "
            f"or give a number, or {WEIGHTED_CASCADE}."
        )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be square and hold numbers, but it is {matrix.dtype} of shape "
            f"{matrix.shape}. Pass a list of edges as a frame."
        )
    _check_size(name, nodes=matrix.shape[0])
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = rows.tocoo()
    if valued and entries.nnz and (entries.data == 1).all():
        warnings.warn(
            "Every entry of the matrix is 1, so every edge is certain. If it only says which "
            f"nodes are linked, give a probability: a number, or {WEIGHTED_CASCADE}.",
            DataWarning,
            stacklevel=3,
        )
    ids = pl.int_range(matrix.shape[0], eager=True).cast(pl.String)
    return _Edges(name, ids, entries.row, entries.col, entries.data, lambda _: name)


def _check_size(name: str, **counts: int) -> None:
    for what, count in counts.items():
        if count > _LIMITS[what]:
            raise InputError(f"{name}: is past the limit of {_LIMITS[what]:,} {what}. Use a part.")


def _describe(edges: _Edges, index: int) -> str:
    assert edges.probability is not None
    source, target = edges.ids[int(edges.source[index])], edges.ids[int(edges.target[index])]
    return (
        f"{edges.where(index)}: the edge {source!r} -> {target!r} has the probability "
        f"{edges.probability[index]:.15g}"
    )


def _check_probabilities(edges: _Edges) -> None:
    ways = (
        f"one number for all edges, {WEIGHTED_CASCADE}, or a column's name, with --probability "
        "(in Python, probability=)"
    )
    if edges.probability is None:
        raise InputError(
            f"{edges.name}: gives no probability for its edges. Give {ways}, or learn them from "
            "an event log with --log (learn_graph)."
        )
    outside = ~((edges.probability >= 0) & (edges.probability <= 1))
    if outside.any():
        raise InputError(
            f"{_describe(edges, int(outside.argmax()))}, which is not from 0 to 1. "
            f"Correct it, or give {ways}."
        )


def _assemble(edges: _Edges, rule: float | str | None, undirected: bool) -> Graph:
    listed, nodes = len(edges.source), len(edges.ids)
    _check_size(edges.name, nodes=nodes, edges=listed)
    order = in_node_order(edges.ids)
    code = np.empty(nodes, np.int64)
    code[order] = np.arange(nodes)
    keys = code[edges.source] << 32 | code[edges.target]
    if undirected:
        keys = np.concatenate([keys, keys >> 32 | keys << 32])
    if edges.probability is not None:
        rows = keys.argsort() % max(listed, 1)
    keys.sort()
    loop = keys >> 32 == keys.astype(np.int32)
    repeat = np.zeros(len(keys), bool)
    repeat[1:] = (keys[1:] == keys[:-1]) & ~loop[1:]
    if edges.probability is not None and repeat.any():
        _check_repeats(edges, rows, np.flatnonzero(repeat), undirected)
    kept = ~(loop | repeat)
    keys = keys[kept]
    starts, target = np.searchsorted(keys, np.arange(nodes + 1) << 32), keys.astype(np.int32)
    if edges.probability is not None:
        probability = edges.probability[rows[kept]]
    elif rule == WEIGHTED_CASCADE:
        probability = 1 / np.bincount(target, minlength=nodes)[target]
    else:
        probability = np.full(len(target), rule)
    return Graph(Vocabulary(edges.ids.gather(order)), starts, target, probability)


def _check_repeats(edges: _Edges, rows: np.ndarray, repeats: np.ndarray, undirected: bool) -> None:
    assert edges.probability is not None
    pairs = np.sort([rows[repeats - 1], rows[repeats]], axis=0)
    differ = edges.probability[pairs[0]] != edges.probability[pairs[1]]
    if differ.any():
        first, second = pairs[:, differ.argmax()].tolist()
        raise InputError(
            f"{_describe(edges, second)}, but it already has {edges.probability[first]:.15g} "
            f"({edges.where(first)}). List each edge once."
        )
    if not undirected:
        warnings.warn(
            f"{edges.name}: {len(repeats):,} repeated edges count once each.",
            DataWarning,
            stacklevel=4,
        )
