"""A directed graph with a probability on each edge. Influence runs source -> target."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from spreadcast.data.vocabulary import Vocabulary
from spreadcast.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Edges sorted by source and then target, with no repeats and no self-loops.

    Attributes:
        nodes: the ids, in the order of `in_node_order`, so that the order of rows never matters.
        starts: int64 (nodes + 1); node u's edges are `starts[u]:starts[u + 1]`.
        target: int32 code of each edge's target.
        probability: float64 for each edge; the linear threshold model takes it as the weight.
        tables: what the simulator has worked out for this graph, kept for the next call.
    """

    nodes: Vocabulary
    starts: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    tables: dict[Any, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for array in (self.starts, self.target, self.probability):
            array.flags.writeable = False  # a change would leave `tables` out of date

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        return f"Graph({len(self):,} nodes, {len(self.target):,} edges)"

    @property
    def degree(self) -> np.ndarray:
        """The number of edges out of each node."""
        return np.diff(self.starts)

    @property
    def source(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.degree)

    @property
    def names(self) -> pl.Series:
        return self.nodes.names.alias("node")

    @property
    def table(self) -> pl.DataFrame:
        """The edges: `source`, `target`, `probability`. `read_graph` takes this frame back."""
        names = self.names
        return pl.DataFrame(
            {
                "source": names.gather(self.source),
                "target": names.gather(self.target),
                "probability": self.probability,
            }
        )

    def find(self, ids: Iterable[Any] | str | int, role: str) -> np.ndarray:
        """The distinct codes of one id or several, sorted. `role` names them in an error."""
        several = isinstance(ids, Iterable) and not isinstance(ids, str)
        if hasattr(ids, "columns"):  # such as the result of `choose_seeds`
            if "node" not in ids.columns:
                raise InputError(f"A frame of {role}s needs a `node` column. Or pass one column.")
            ids = ids["node"]  # type: ignore[index]
        names = [str(name) for name in (ids if several else [ids])]  # type: ignore[union-attr]
        codes = self.nodes.encode(names)
        unknown = [name for name, code in zip(names, codes, strict=True) if code < 0]
        if unknown:
            listed = ", ".join(map(repr, unknown[:5]))
            more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
            raise InputError(
                f"Unknown {role} {listed}{more}: not in the graph. Ids are text and must match "
                f"exactly; the graph's look like {', '.join(map(repr, self.nodes.ids[:3]))}."
            )
        return np.unique(codes).astype(np.uint32)


def in_node_order(ids: pl.Series) -> np.ndarray:
    """The permutation that sorts ids by length and then text, which puts numbers in order."""
    order = pl.arg_sort_by(pl.col("id").str.len_bytes(), "id")
    return ids.to_frame("id").select(order).to_series().to_numpy()
