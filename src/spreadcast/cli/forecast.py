"""`spreadcast forecast`."""

from typing import Annotated

from typer import Option

from spreadcast.cli import options
from spreadcast.cli.asking import open_question
from spreadcast.cli.destinations import keep_apart
from spreadcast.cli.output import emit


@options.with_groups
def forecast(
    model: options.ModelFile,
    within: Annotated[
        str, Option(metavar="DURATION", help="How far ahead: 24h, 90d, or a bare number.")
    ],
    events: options.Events = None,
    cascade: options.CascadeIds = None,
    k: Annotated[
        int | None, Option("-k", min=1, help="List the k likeliest users instead of the size.")
    ] = None,
    now: options.Now = None,
    format: options.FormatOption = None,
    output: options.Output = None,
    report: options.Report = None,
    *,
    reading: options.Reading,
) -> None:
    """Forecast how large a cascade gets within a horizon, or who joins by then."""
    keep_apart([output, report], [model, events])
    fitted, question = open_question(model, events, cascade, now, reading)
    table = fitted.forecast(**question, within=within, k=k)
    emit(table, format, output, percent=("probability",))
    if report:
        from spreadcast.report.cascades import forecast_page

        forecast_page(fitted, table, question, within, k).write(report)
