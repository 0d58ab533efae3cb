"""`spreadcast demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from spreadcast.cli import options
from spreadcast.cli.output import emit
from spreadcast.errors import InputError
from spreadcast.files import replacing

_NOTE = "Simulated by `spreadcast demo`. No person, post or paper in these files is real.\n"
_FILES = ("events.csv", "follows.csv", "papers.csv", "model.spreadcast", "report.html")


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")] = Path("demo"),
    rng: options.Rng = 0,
) -> None:
    """Simulate a community, then fit, evaluate and predict on it."""
    import polars as pl

    from spreadcast.cascade.registry import BASELINES, DEFAULT, fit
    from spreadcast.data.bibliography import simulate_bibliography
    from spreadcast.data.community import simulate_community
    from spreadcast.evaluation.cascades import run_trials, summarise
    from spreadcast.readers.events import read_cascades

    _claim(output)
    events, follows, papers, model_file, _ = (output / name for name in _FILES)
    simulate_community(rng=rng).write(output)
    with replacing(papers) as file:
        simulate_bibliography(rng=rng).with_columns(pl.col("authors").list.join("; ")).write_csv(
            file
        )
    log = read_cascades(events, follows)
    print(f"This community is simulated: {log.describe()}.")
    print(f"Wrote {events} and {follows}, and a simulated bibliography, {papers}.")

    print(
        "\nHow often was the next user among the 10 or 50 proposed, in the last tenth of the log?"
    )
    trials = run_trials(log, [DEFAULT, *BASELINES], "forward", rng, "cpu", {})
    shares = ("hits@10", "hits@50", "map@10")
    emit(summarise(trials).select("model", "targets", *shares), percent=shares)

    model = fit(log, rng=rng)
    model.save(model_file)
    liveliest = log.table.tail(30)["cascade"].mode().sort()[0]
    print(f"\nWho joins {liveliest} next?")
    table = model.predict(cascade=liveliest, k=5, explain=True)
    emit(table.select("rank", "user", "probability", "reasons"), percent=("probability",))
    print(f"\nHow large will {liveliest} be in 24 hours?")
    emit(model.forecast(cascade=liveliest, within="24h"))
    print(f"\nNext, try: spreadcast predict {model_file} --cascade {liveliest} --explain")


def _claim(folder: Path) -> None:
    """Mark the folder as the demo's. Files of the same names that a user made are never lost."""
    marker = folder / "README.txt"
    if not (marker.is_file() and marker.read_bytes() == _NOTE.encode()):
        for path in (marker, *(folder / name for name in _FILES)):
            if path.exists():
                raise InputError(
                    f"{path} exists and is not the demo's. Name another folder with -o."
                )
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_bytes(_NOTE.encode())
