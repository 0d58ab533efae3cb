"""Files, folders and frames in, one bibliography out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from spreadcast.data.papers import Papers


def _files(source: str | Path | Sequence[str | Path]) -> list[Path]:
    paths = [Path(source)] if isinstance(source, str | Path) else [Path(path) for path in source]
    return [
        file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]


def read_papers(source: Any) -> Papers:
    """Read a path, several paths, a folder, or a polars or pandas frame."""
    if isinstance(source, Papers):
        return source
    if not isinstance(source, pl.DataFrame):
        source = pl.concat([pl.read_parquet(file) for file in _files(source)])
    return Papers(source.with_columns(pl.col("authors").list.unique(maintain_order=True)))


def is_bibliography(paths: str | Path | Sequence[str | Path]) -> bool:
    """Whether the files hold papers rather than events."""
    files = [file for file in _files(paths) if file.suffix == ".parquet"]
    return any({"title", "authors"} <= set(pl.read_parquet_schema(file)) for file in files)
