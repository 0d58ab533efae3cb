"""How far to trust a fitted model, in words, from a replay of its latest events."""

from typing import Any

import numpy as np

from spreadcast import metrics
from spreadcast.cascade.model import CascadeModel
from spreadcast.cascade.registry import BASELINES
from spreadcast.data.steps import Prefixes
from spreadcast.evaluation.forecasts import score_sizes, user_metrics
from spreadcast.evaluation.replay import (
    FEW_CASES,
    held_out_from,
    largest_in_training,
    popular_beside,
    recent_moments,
    recent_steps,
    replay,
)
from spreadcast.evaluation.significance import hits_within
from spreadcast.report.verdicts import calibration_verdict, size_verdict, with_interval
from spreadcast.words import percent, several


def next_user_trust(model: CascadeModel, k: int) -> list[str]:
    """In words, how often the next user was among the first k, beside the simplest rule."""
    steps, k = recent_steps(model), min(k, max(metrics.CUTOFFS))
    if steps is None:
        return [
            "Unknown: the model holds too few recent events to test itself on. Take it as a guess."
        ]
    trial = replay(model, steps)
    hits = hits_within(trial, k)
    verdict = (
        f"On recent events, the model's {f'top {k} held' if k > 1 else 'first choice was'} the "
        f"real next user {percent(hits.value)} of the time{with_interval(hits)}."
    )
    if model.name not in BASELINES:
        simple = hits_within(replay(popular_beside(model), steps), k).value
        verdict += f" Naming the most active users instead scored {percent(simple)}."
    return [verdict, f"{calibration_verdict(trial)} {_basis(steps, 'step')}"]


def forecast_trust(model: Any, horizon: float, k: int | None) -> list[str]:
    """In words, how forecasts this far ahead fared: of size, or with `k` of who would join."""
    ahead = model.history.clock.show_duration(horizon)
    moments = recent_moments(model, horizon)
    notes = []
    if horizon > model.longest_horizon:
        longest = model.history.clock.show_duration(model.longest_horizon)
        notes.append(
            f"The log shows no growth further ahead than {longest}, so the forecast stops there."
        )
    if moments is None:
        return [
            f"Unknown: too few of the recent events lie {ahead} or more before the end of the log, "
            "so a forecast this far ahead cannot be tested. A shorter one may be.",
            *notes,
        ]
    horizon = min(horizon, model.longest_horizon)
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
    if size > 2 * (largest := largest_in_training(model)):
        found.append(
            f"This cascade is far larger than any that the model learned from, which had "
            f"{several(largest, 'user')} at most. The answer may be far off."
        )
    if now < model.history.events.time[held_out_from(model)]:
        found.append(
            "This question is asked from a time before the end of the model's training. Later "
            "events are no evidence here, but its weights have learned from them."
        )
    return found


def _basis(cases: Prefixes, noun: str) -> str:
    cascades = len(np.unique(cases.sequence))
    few = " That is few, so these figures are rough." * (len(cases) < FEW_CASES or cascades < 10)
    return (
        f"The test replays {several(len(cases), noun)} of {several(cascades, 'cascade')} from the "
        f"latest tenth of the model's events, which its weights were not trained on.{few}"
    )
