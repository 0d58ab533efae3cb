"""How far to trust a fitted model, by replaying the latest tenth of the events that it holds.

`fit` keeps that tenth out of the weights' training, and uses it only for validation. Events from
an update are later still.
"""

from typing import Any, TypeVar

import numpy as np

from spreadcast import metrics
from spreadcast.cascade.model import CascadeModel
from spreadcast.cascade.registry import BASELINES, create
from spreadcast.data.splits import steps_from, validation_start
from spreadcast.data.steps import Prefixes, Sequences, ranges
from spreadcast.evaluation.cascades import Trial, score_steps
from spreadcast.evaluation.forecasts import score_sizes, user_metrics
from spreadcast.report.evaluation import calibration_verdict, size_verdict, with_interval
from spreadcast.report.evaluation_plots import hits_within
from spreadcast.report.words import duration, percent, several

AnyPrefixes = TypeVar("AnyPrefixes", bound=Prefixes)

_FEWEST, _FEW, _MOST = 10, 100, 1000  # cases
_MOST_MEMBERS, _MOST_SCORES = 10_000_000, 100_000_000  # summed over the cases


def next_user_trust(model: CascadeModel, k: int) -> list[str]:
    """In words, how often the next user was among the first k, beside the simplest rule."""
    log, k = model.history.log, min(k, max(metrics.CUTOFFS))
    steps = steps_from(log, _held_out_from(model))
    if len(steps) < _FEWEST or not _has_held_out(model):
        return [
            "Unknown: the model holds too few recent events to test itself on. Take it as a guess."
        ]
    steps = _sample(steps, model)
    trial = Trial(model.name, *score_steps(model, steps), 0, 0)
    hits = hits_within(trial, k)
    verdict = (
        f"On recent events, the model's {f'top {k} held' if k > 1 else 'first choice was'} the "
        "real "
        f"next user {percent(hits.value)} of the time{with_interval(hits)}."
    )
    if model.name not in BASELINES:
        popular = create("popular")
        popular.history, popular.ends = model.history, False
        popular.learned["newcomer_share"] = np.array(0.0)
        simple = hits_within(Trial(popular.name, *score_steps(popular, steps), 0, 0), k).value
        verdict += f" Naming the most active users instead scored {percent(simple)}."
    return [verdict, f"{calibration_verdict(trial)} {_basis(steps, 'step')}"]


def forecast_trust(model: Any, horizon: float, k: int | None) -> list[str]:
    """In words, how forecasts this far ahead fared: of size, or with `k` of who would join."""
    ahead = duration(model.history.clock, horizon)
    moments = _moments(model, horizon)
    notes = []
    if horizon > model.longest_horizon:
        longest = duration(model.history.clock, model.longest_horizon)
        notes.append(
            f"The log shows no growth further ahead than {longest}, so the forecast stops there."
        )
    if len(moments) < _FEWEST or not _has_held_out(model):
        return [
            f"Unknown: too few of the recent events lie {ahead} or more before the end of the log, "
            "so a forecast this far ahead cannot be tested. A shorter one may be.",
            *notes,
        ]
    moments, horizon = _sample(moments, model), min(horizon, model.longest_horizon)
    sizes = score_sizes(model, moments, horizon)
    verdicts = [f"On recent events, looking {ahead} ahead, {size_verdict(sizes)}"]
    if k:
        ranking = model.rank_within(moments, horizon, k)
        precision, recall = user_metrics(
            moments, sizes["actual_size"].to_numpy(), ranking.user
        ).values()
        verdicts.insert(
            0,
            f"On recent events, {percent(precision)} of the users in its top {k} joined within "
            f"{ahead}, where it expected {percent(ranking.probability.mean())}. They were on "
            f"average {percent(recall)} of all who joined.",
        )
    return [*verdicts, *notes, _basis(moments, "moment")]


def caveats(model: CascadeModel, now: float, size: int) -> list[str]:
    """Where a question at `now`, on a cascade of `size` users, is unlike those replayed."""
    found = []
    if size > 2 * (largest := _largest_in_training(model)):
        found.append(
            f"This cascade is far larger than any that the model learned from, which had "
            f"{several(largest, 'user')} at most. The answer may be far off."
        )
    if now < model.history.events.time[_held_out_from(model)]:
        found.append(
            "This question is asked from a time before the end of the model's training. Later "
            "events are no evidence here, but its weights have learned from them."
        )
    return found


def _held_out_from(model: CascadeModel) -> int:
    return validation_start(len(model.history.events.time))


def _largest_in_training(model: CascadeModel) -> int:
    earlier = model.history.events.cascade[: _held_out_from(model)]
    return int(np.bincount(earlier).max(initial=0))


def _has_held_out(model: CascadeModel) -> bool:
    """`fit` trains on everything when no cascade has a second user before the latest tenth."""
    return _largest_in_training(model) > 1


def _moments(model: CascadeModel, horizon: float) -> Prefixes:
    """Each cascade just after each of its held-out events, where the horizon ends in the log."""
    log = model.history.log
    sequences = Sequences.of(log)
    before = np.bincount(log.cascade[: _held_out_from(model)], minlength=len(log.cascade_ids))
    before = before[sequences.cascade]
    counts = sequences.lengths - before
    sequence, entry = np.repeat(np.arange(len(sequences)), counts), ranges(before, counts)
    at = sequences.starts[sequence] + entry
    now = sequences.time[at]
    # A question at `now` knows all of its cascade's events of that time.
    tied = np.append((np.diff(sequence) == 0) & (np.diff(now) == 0), False)
    moments = Prefixes(sequences, sequence, entry + 1, now, now)
    return moments.take(~tied & (now + horizon <= model.history.latest))


def _sample(cases: AnyPrefixes, model: CascadeModel) -> AnyPrefixes:
    """A random part, smaller where cascades are huge or users are many."""
    members = cases.sequences.lengths[cases.sequence].mean()
    affordable = min(_MOST_MEMBERS / members, _MOST_SCORES / len(model.history.users))
    count = min(len(cases), int(np.clip(affordable, _FEW, _MOST)))
    return cases.take(np.sort(np.random.default_rng(0).choice(len(cases), count, replace=False)))


def _basis(cases: Prefixes, noun: str) -> str:
    cascades = len(np.unique(cases.sequence))
    few = " That is few, so these figures are rough." * (len(cases) < _FEW or cascades < 10)
    return (
        f"The test replays {several(len(cases), noun)} of {several(cascades, 'cascade')} from the "
        f"latest tenth of the model's events, which its weights were not trained on.{few}"
    )
