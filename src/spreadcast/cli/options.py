"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spreadcast.errors import InputError


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _writable(path: Path | None) -> Path | None:
    """Fail before the work, and not after it."""
    if path and path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if path and not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    return path


FormatOption = Annotated[
    Format | None,
    Option(
        "--format",
        case_sensitive=False,
        help="How to write the result. Default: by the ending of -o, else a table.",
    ),
]
Output = Annotated[
    Path | None, Option("--output", "-o", callback=_writable, help="Write the result to this file.")
]
ModelOutput = Annotated[
    Path, Option("--output", "-o", callback=_writable, help="The model file to write.")
]
Report = Annotated[
    Path | None, Option(callback=_writable, help="Also write a self-contained HTML page.")
]
Rng = Annotated[int, Option(min=0, help="The same number gives the same result.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A model setting; repeatable.")
]
Device = Annotated[str, Option(help="Where neural models run: auto, cpu or cuda.")]

Log = Annotated[Path, Argument(help="An event table, or a folder in a benchmark layout.")]
Follows = Annotated[Path | None, Option(help="A table of follower,followee pairs.")]
CascadeColumn = Annotated[str | None, Option(help="The column that names the cascade.")]
UserColumn = Annotated[str | None, Option(help="The column that names the user.")]
TimeColumn = Annotated[str | None, Option(help="The column that holds the time.")]
ParentColumn = Annotated[str | None, Option(help="The column that says from whom a user took it.")]
DateOrder = Annotated[str | None, Option(help="dmy or mdy, for dates such as 01/02/2024.")]
TimeUnit = Annotated[str | None, Option(help="Unit of numeric times: ns, us, ms, s, min, h or d.")]
SkipBadRows = Annotated[
    bool, Option("--skip-bad-rows", help="Drop and count bad rows instead of stopping.")
]

_READING = {
    "cascade_column": CascadeColumn,
    "user_column": UserColumn,
    "time_column": TimeColumn,
    "parent_column": ParentColumn,
    "date_order": DateOrder,
    "time_unit": TimeUnit,
    "skip_bad_rows": SkipBadRows,
}

ModelFile = Annotated[Path, Argument(help="A file written by `spreadcast fit`.")]
Events = Annotated[Path | None, Argument(help="Events of the cascades to ask about.")]
CascadeIds = Annotated[
    list[str] | None, Option("--cascade", metavar="ID", help="A cascade to ask about; repeatable.")
]
Now = Annotated[
    str | None, Option(metavar="TIME", help="Use nothing later. Default: the latest time held.")
]


def reads_events(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `read_cascades`, which it takes as `**reading`."""
    *own, _ = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is SkipBadRows else None,
            annotation=kind,
        )
        for name, kind in _READING.items()
    ]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        command(**given)

    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {option.name: option.annotation for option in [*own, *added]}
    return with_options


def parse_settings(pairs: list[str] | None) -> dict[str, str]:
    settings = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as epochs=5, not {pair!r}.")
        if key.strip() in ("model", "rng", "device", "protocol", "year", "horizon", "progress"):
            raise InputError(f"{key} is not a model setting. See the command's options in --help.")
        settings[key.strip()] = value
    return settings
