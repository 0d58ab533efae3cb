"""`spreadcast topic fit`, `topic predict` and `topic evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from spreadcast.cli.destinations import keep_apart
from spreadcast.cli.options import (
    FormatOption,
    ModelOutput,
    Output,
    Report,
    Rng,
    Set,
    SkipBadRows,
    parse_settings,
)
from spreadcast.cli.output import emit
from spreadcast.errors import InputError
from spreadcast.progress import note

if TYPE_CHECKING:
    from spreadcast.topic.api import TopicModel
    from spreadcast.topic.history import History

app = Typer(help="Predict which authors will take up a topic.", rich_markup_mode=None)

_MODELS = "ranker (the default), hpm-ic, hpm-lt, mltm-r or recent"
_FRACTIONS = ("precision", "recall", "f1", "average_precision", "roc_auc", "threshold")

Sources = Annotated[
    list[Path],
    Argument(
        metavar="PAPERS...", help="Bibliography files or folders; or link tables, with --adoptions."
    ),
]
Adoptions = Annotated[
    Path | None,
    Option(help="For a network that is no bibliography: a table of adopter, topic and year."),
]
Topics = Annotated[
    list[str],
    Option("--topic", metavar="TEXT", help="Words to match; 'a|b' matches either. Repeatable."),
]
Model = Annotated[str | None, Option(metavar="NAME", help=f"The model: {_MODELS}.")]
Year = Annotated[
    int | None, Option(help="Stand at the end of this year. Default: the end of the data.")
]
Horizon = Annotated[int | None, Option(min=1, help="How many years to look ahead. Default: 2.")]


@app.command()
def fit(
    sources: Sources,
    output: ModelOutput,
    model: Model = None,
    year: Year = None,
    horizon: Horizon = None,
    adoptions: Adoptions = None,
    settings: Set = None,
    rng: Rng = 0,
    skip_bad_rows: SkipBadRows = False,
) -> None:
    """Fit a model to a corpus and save it, so that it answers any topic."""
    keep_apart([output], [*sources, adoptions])
    fitted = _unfitted(sources, adoptions, skip_bad_rows, model, year, horizon, settings, rng).fit()
    fitted.save(output)
    note(f"Saved {fitted.name}, standing at the end of {fitted.history.year}, to {output}.")


@app.command()
def predict(
    sources: Annotated[
        list[Path],
        Argument(metavar="PAPERS...|MODEL", help="What `topic fit` reads, or the file it wrote."),
    ],
    topics: Topics,
    model: Model = None,
    year: Year = None,
    horizon: Horizon = None,
    k: Annotated[int, Option("-k", min=1, help="How many authors to name for each topic.")] = 20,
    explain: Annotated[bool, Option("--explain", help="Give the ties behind each author.")] = False,
    adoptions: Adoptions = None,
    settings: Set = None,
    rng: Rng = 0,
    skip_bad_rows: SkipBadRows = False,
    format: FormatOption = None,
    output: Output = None,
    report: Report = None,
) -> None:
    """Rank the authors who are likeliest to take up each topic."""
    import polars as pl

    from spreadcast.data.export import to_text
    from spreadcast.data.model_file import is_model_file
    from spreadcast.topic.api import where_possible

    keep_apart([output, report], [*sources, adoptions])
    if any(map(is_model_file, sources)):
        fitted = _load(sources, model, year, horizon, bool(settings or adoptions or rng))
    else:
        fitted = _unfitted(sources, adoptions, skip_bad_rows, model, year, horizon, settings, rng)
    topics = list(where_possible(lambda topic: _introduce(fitted.history, topic), topics))
    if not fitted.scorer.learned:
        fitted.fit()
    if report:
        from spreadcast.report.topics import TopicPrediction

        findings = TopicPrediction(fitted, k)
    rankings = []
    for outlook in fitted.outlooks(topics):
        rankings.append(outlook.ranking(k, explain))
        if explain and len(paths := outlook.paths()):
            note(to_text(paths, percent=["share"]))
        if report:
            findings.add(outlook)
    emit(pl.concat(rankings), format, output, percent=["probability"])
    if report:
        findings.page().write(report)


@app.command()
def evaluate(
    sources: Sources,
    topics: Topics,
    year: Annotated[
        int, Option(help="Test on the first adoptions of this year and the one before.")
    ],
    models: Annotated[
        list[str] | None, Option("--model", metavar="NAME", help=f"{_MODELS}. Repeatable.")
    ] = None,
    by_year: Annotated[
        bool, Option("--by-year", help="A row for each test year, counting up to its end.")
    ] = False,
    adoptions: Adoptions = None,
    settings: Set = None,
    rng: Rng = 0,
    skip_bad_rows: SkipBadRows = False,
    format: FormatOption = None,
    output: Output = None,
    report: Report = None,
) -> None:
    """Test models on past adoptions, from the network as it stood two years earlier."""
    import polars as pl

    from spreadcast.evaluation.topics import backtests

    keep_apart([output, report], [*sources, adoptions])
    given: dict[str, Any] = parse_settings(settings)
    tested = asked = models or ["ranker"]
    _check_settings(asked, given)
    source = _read(sources, adoptions, skip_bad_rows)
    if report:
        from spreadcast.report.topics import TopicEvaluation

        findings = TopicEvaluation(asked)
        tested = findings.tested
    rows = []
    for test in backtests(source, topics, year, tested, rng=rng, **given):
        if test.outlook.model in asked:
            rows.append(test.by_year() if by_year else test.scores())
        if report:
            findings.add(test)
    if not rows:
        raise InputError(f"{', '.join(asked)} could not be tested on these topics. See above.")
    emit(pl.concat(rows), format, output, percent=_FRACTIONS)
    if report:
        findings.page().write(report)


def _check_settings(models: list[str], given: dict[str, str]) -> None:
    """Fail before a long read."""
    from spreadcast.settings import build_settings, share_settings
    from spreadcast.topic.registry import model_class

    kinds = {name: model_class(name).Settings for name in models}
    for name, own in share_settings(kinds, given).items():
        build_settings(kinds[name], own)


def _read(sources: list[Path], adoptions: Path | None, skip_bad_rows: bool) -> Any:
    from spreadcast.readers.networks import read_network
    from spreadcast.readers.papers import read_papers

    if adoptions:
        return read_network(sources, adoptions, skip_bad_rows=skip_bad_rows)
    return read_papers(sources)


def _unfitted(
    sources: list[Path],
    adoptions: Path | None,
    skip_bad_rows: bool,
    model: str | None,
    year: int | None,
    horizon: int | None,
    settings: list[str] | None,
    rng: int,
) -> "TopicModel":
    from spreadcast.topic.api import TopicModel, history_of

    given = parse_settings(settings)
    _check_settings([model or "ranker"], given)
    history = history_of(_read(sources, adoptions, skip_bad_rows), year)
    return TopicModel(history, model or "ranker", given, horizon or 2, rng)


def _load(
    sources: list[Path], model: str | None, year: int | None, horizon: int | None, others: bool
) -> "TopicModel":
    from spreadcast.loading import load

    if len(sources) > 1:
        raise InputError("A model file holds its own papers. Give it alone, or fit a new one.")
    saved = load(sources[0], "topic")
    held = (saved.name, saved.history.year, saved.scorer.horizon)
    asked = zip((model, year, horizon), held, strict=True)
    if others or any(value not in (None, own) for value, own in asked):
        raise InputError(
            f"{sources[0]} was fitted with --model {held[0]} --year {held[1]} --horizon {held[2]}. "
            "To change those, --set, --adoptions or --rng, give the papers in its place."
        )
    return saved


def _introduce(history: "History", name: str) -> str:
    """Say what a topic matched, so that the user can check it."""
    from spreadcast.data.export import show_cell

    topic = history.topic(name)
    active = int((topic.adopted <= history.year).sum())
    candidates = int(topic.candidates(history.latest).sum())
    note(f"{name!r} up to {history.year}: {active:,} adopters, {candidates:,} candidates.")
    for title in history.papers.sample_titles(name, 3) if history.papers else ():
        note(f"  e.g. {show_cell(title)}")
    return name
