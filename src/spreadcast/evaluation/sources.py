"""A grid's data: found by path or by name, read, and known by its content."""

import hashlib
import inspect
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spreadcast.data.cascades import Cascades
from spreadcast.data.papers import Papers
from spreadcast.errors import InputError, check_choice
from spreadcast.evaluation.grid import Grid
from spreadcast.files import PathLike
from spreadcast.readers.datasets import data_home, find_dataset
from spreadcast.readers.events import read_cascades


@dataclass(frozen=True, eq=False)
class Source:
    """`digest` follows what was read, whatever the file's name, date or format."""

    name: str
    content: Cascades | Papers
    digest: str


def read_source(grid: Grid, name: str, data_folder: PathLike | None) -> Source:
    reader: Callable[..., Any] = read_cascades
    if grid.topics:
        from spreadcast.readers.papers import read_papers

        reader = read_papers
    options = dict(grid.data[name])
    for key in options:
        check_choice(f"key in data {name}:", key, ["path", *list(_parameters(reader))[1:]])
    for key in options.keys() & {"path", "follows"}:
        options[key] = _located(options[key], grid.folder, data_folder)
    content = reader(options.pop("path"), **options)
    return Source(name, content, _digest(content))


def _parameters(function: Callable[..., Any]) -> Any:
    return inspect.signature(function).parameters


def _located(given: Any, grid_folder: Path, data_folder: PathLike | None) -> Any:
    if isinstance(given, list):
        return [_located(item, grid_folder, data_folder) for item in given]
    if not isinstance(given, str | Path):
        return given  # a frame, or data already read
    beside = grid_folder / Path(given).expanduser()
    found = beside if beside.exists() else find_dataset(str(given), data_folder)
    if found is None:
        raise InputError(
            f"There is no data {str(given)!r}, neither in {grid_folder.absolute()} nor in "
            f"{data_home(data_folder)} or its `cascades` and `papers`. Correct the path, or name "
            "the folder of datasets with --data."
        )
    return found


def _digest(content: Cascades | Papers) -> str:
    if isinstance(content, Papers):
        described: list[Any] = content.table.columns
        arrays = [content.table.hash_rows().to_numpy()]
    else:
        described = [content.cascade_ids.ids, content.users.ids, asdict(content.clock)]
        arrays = [content.cascade, content.user, content.time, content.parent, content.follows]
        arrays += [] if content.part is None else [content.part]
    digest = hashlib.sha256(json.dumps([described, [array.shape for array in arrays]]).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()
