"""The translation between users' ids, which are text, and row numbers."""

import json
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl


class Vocabulary:
    """Distinct ids, numbered from 0 in the order given. It only ever grows."""

    def __init__(self, ids: Iterable[str] | pl.Series = ()) -> None:
        self.ids: list[str] = ids.to_list() if isinstance(ids, pl.Series) else list(ids)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return dict(zip(self.ids, range(len(self.ids)), strict=True))

    def encode(self, ids: Iterable[str]) -> np.ndarray:
        """The int32 code of each id, and -1 for an unknown one."""
        code_of = self._code_of
        return np.array([code_of.get(name, -1) for name in ids], np.int32)

    def add(self, ids: Iterable[str]) -> np.ndarray:
        """Like `encode`, but unknown ids get the next free codes."""
        ids, code_of = list(ids), self._code_of
        for name in ids:
            if name not in code_of:
                code_of[name] = len(self.ids)
                self.ids.append(name)
        return self.encode(ids)

    def decode(self, codes: np.ndarray) -> pl.Series:
        return pl.Series([self.ids[code] for code in codes.tolist()], dtype=pl.String)

    def to_array(self) -> np.ndarray:
        """The ids as bytes, for a model file."""
        return np.frombuffer(json.dumps(self.ids, separators=(",", ":")).encode(), np.uint8)

    @classmethod
    def from_array(cls, array: np.ndarray) -> "Vocabulary":
        return cls(json.loads(array.tobytes()))
