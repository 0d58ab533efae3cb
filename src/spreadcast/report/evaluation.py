"""The pages of `evaluate`, with and without `--within`."""

from typing import Any

import polars as pl

from spreadcast import metrics
from spreadcast.cascade.registry import BASELINES
from spreadcast.data.cascades import Cascades
from spreadcast.evaluation.cascades import Trial, run_trials, summarise
from spreadcast.evaluation.forecasts import ForecastTrial
from spreadcast.evaluation.significance import Interval, compare, confidence_interval
from spreadcast.report import evaluation_plots as plots
from spreadcast.report.page import Page, Plot, Section, Table
from spreadcast.report.verdicts import calibration_verdict, coverage_verdict, typical_error
from spreadcast.words import percent, several

_PROTOCOLS = {
    "forward": "from the last tenth of the log. Models learned from earlier events only, and at "
    "each step saw nothing later.",
    "dyhgcn": "held out at random, as in the DyHGCN paper. Training overlaps them in time and a "
    "cascade's end counts as a target, so expect less on future events.",
    "mshgat": "held out as in the MS-HGAT paper. Training overlaps them in time and a cascade's "
    "end counts as a target, so expect less on future events.",
}


def evaluation_page(log: Cascades, trials: list[Trial], protocol: str, rng: int) -> Page:
    """The page for what `run_trials` gave on `log`. It tests the baselines that `trials` lack."""
    missing = [name for name in BASELINES if all(trial.model != name for trial in trials)]
    everyone = [*trials, *(run_trials(log, missing, protocol, rng) if missing else ())]
    models = [trial for trial in trials if trial.model not in BASELINES] or trials
    best = _best(models)
    rival = _best([trial for trial in everyone if trial.model in BASELINES and trial is not best])
    hits, targets = confidence_interval(best), best.targets
    answer = (
        f"The real next user was among {best.model}'s top 10 in {percent(hits.value)} of cases."
    )
    detail = (
        f"The best {'other ' * (best.model in BASELINES)}simple baseline, {rival.model}, scored "
        f"{percent(confidence_interval(rival).value)}. With 100 proposed, {best.model} reached "
        f"{percent(confidence_interval(best, 'hits@100').value)}."
    )
    trust = [
        _comparison(best, rival, hits),
        f"The test has {several(len(targets), 'target')} in "
        f"{several(targets['cascade'].n_unique(), 'cascade')}, {_PROTOCOLS[protocol]} "
        f"{_misses(best)}",
        calibration_verdict(best),
    ]
    table = summarise(everyone).select("model", "targets", "^hits@.*$", "map@10", "log_loss")
    sections = [
        Section(
            "Accuracy on held-out events",
            [
                Plot(
                    plots.plot_hits(everyone),
                    "Bands are 95% intervals, with a cascade as the unit. The simple baselines are "
                    "the thin grey lines.",
                ),
                Plot(
                    plots.plot_accuracy_by_position(everyone),
                    "Whether it is easier early or late in a cascade, with 95% intervals.",
                ),
                Plot(
                    plots.plot_calibration(models),
                    "The ten likeliest users at each step, grouped by probability. On the diagonal "
                    "a probability means what it says; below it, the model is too sure.",
                ),
                Table(
                    "Every model",
                    table,
                    "hits@k is how often the next user was among the first k; map@10 also rewards "
                    "a high place. Lower log loss is better. popular names the most active users, "
                    "recent those last active, and markov those who usually follow the latest "
                    "user.",
                    percent=[name for name in table.columns if "@" in name],
                ),
            ],
        )
    ]
    return Page("Evaluation", answer, detail, trust, sections, _facts(log, protocol, rng))


def forecast_evaluation_page(log: Cascades, backtest: ForecastTrial, within: Any, rng: int) -> Page:
    ahead = log.clock.show_duration(log.clock.duration(within))
    summary, sizes = backtest
    ours, regression, next_user = summary.rows(named=True)
    precision = next(name for name in ours if name.startswith("precision@"))
    answer = f"Looking {ahead} ahead, {typical_error(sizes)}."
    detail = (
        f"The model's error (MSLE) was {ours['msle']:.3g}, against {regression['msle']:.3g} for a "
        f"simple regression. Of the {precision.partition('@')[2]} users that it listed, "
        f"{percent(ours[precision])} joined in time, against {percent(next_user[precision])} of "
        "those likeliest to come next."
    )
    trust = [
        f"In this test, {coverage_verdict(sizes)}.",
        f"The test has {several(len(sizes), 'cascade')} from the last tenth of the log, each "
        f"forecast when it had {several(sizes['size'][0], 'user')}, from earlier events only."
        + " That is few, so these figures are rough."
        * (len(sizes) < 50),
    ]
    blocks: list[Any] = [
        Plot(
            plots.plot_size_forecasts(sizes),
            "A dot for each cascade, larger where several coincide. Above the diagonal, a cascade "
            "grew more than forecast.",
        ),
        Table(
            "The model and two simple references",
            summary,
            "MSLE is the mean squared error of the logarithm of size; lower is better. log-linear "
            "is a regression on size so far and elapsed time. next-user lists the users likeliest "
            "to come next.",
            percent=[name for name in ours if "@" in name or name == "coverage"],
        ),
    ]
    sections = [Section("Accuracy", blocks)]
    return Page(
        "Evaluation of forecasts", answer, detail, trust, sections, _facts(log, "forward", rng)
    )


def _best(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: confidence_interval(trial).value)


def _comparison(trial: Trial, rival: Trial, hits: Interval) -> str:
    gap = compare(trial, rival)
    if gap.units < 2:
        return "Hardly: all targets are in one cascade, which says little about any other."
    size = f"{100 * abs(gap.difference):.1f} points"
    if gap.p_value >= 0.05:
        verdict = f"Its difference from {rival.model}, {size}, could be chance."
    elif gap.difference > 0:
        verdict = f"Its lead of {size} over {rival.model} is more than chance would give."
    else:
        verdict = f"It trails {rival.model} by {size}, which is more than chance would give."
    return (
        f"On other cascades like these, expect {percent(hits.low)} to {percent(hits.high)} "
        f"(a 95% interval). {verdict}"
    )


def _misses(trial: Trial) -> str:
    targets = trial.targets
    if targets["end"].any() and not targets["end"].all():
        ranks = targets.filter(~pl.col("end"))["rank_among_users"].to_numpy()
        return (
            f"On real users alone it scored {percent(metrics.ranking_metrics(ranks)['hits@10'])}."
        )
    if newcomers := int(targets["newcomer"].sum()):
        share = percent(newcomers / len(targets))
        return f"{share} of the targets had never been seen before, and count as misses."
    return ""


def _facts(log: Cascades, protocol: str, rng: int) -> dict[str, str]:
    return {"Log": log.describe(), "Protocol": f"{protocol}, rng {rng}"}
