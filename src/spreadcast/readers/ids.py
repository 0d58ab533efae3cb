"""Numbering a large column of ids."""

import numpy as np
import polars as pl


def number_ids(*columns: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Number the text ids of `columns`, end to end, by first appearance.

    Returns the int32 code of each value, with -1 for null, and the distinct ids in code order.
    """
    ids = pl.concat(columns, rechunk=False) if len(columns) > 1 else columns[0]
    kind = pl.Categorical(pl.Categories.random())
    hashed = (categories := ids.cast(kind)).to_physical()
    if hashed.has_nulls():
        hashed = hashed.cast(pl.Int32).fill_null(-1)
    # Polars' threads hand out their codes in no fixed order.
    codes, _, first = renumber(hashed.to_numpy().view(np.int32))
    return codes, categories.gather(first).cast(pl.String)


def renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Renumber codes by first appearance; -1 stays.

    Returns the new codes and, for each in turn, the old code and the place where it first stands.
    """
    count = int(codes.max(initial=-1)) + 1
    first = np.full(count + 1, len(codes), np.int32)
    np.minimum.at(first, codes, np.arange(len(codes), dtype=np.int32))
    old = np.argsort(first[:count])[: np.count_nonzero(first[:count] < len(codes))]
    new = np.full(count + 1, -1, np.int32)
    new[old] = np.arange(len(old))
    return new[codes], old, first[old]
