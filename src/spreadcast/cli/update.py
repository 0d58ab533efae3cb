"""`spreadcast update`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from spreadcast.cli import options
from spreadcast.cli.output import emit


@options.with_groups
def update(
    model: options.ModelFile,
    events: Annotated[Path, Argument(help="New events. Ones that the model holds are ignored.")],
    follows: options.Follows = None,
    format: options.FormatOption = None,
    *,
    reading: options.Reading,
) -> None:
    """Add new events to a model file, with no refit."""
    import polars as pl

    from spreadcast.loading import editing

    log = reading.read(events, follows)
    with editing(model) as fitted:
        change = fitted.update(log)
    emit(pl.DataFrame([asdict(change)]), format)
