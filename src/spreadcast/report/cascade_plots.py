"""Plots of one cascade: its growth, who is next, and the ties that lead to them."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from spreadcast.cascade.model import CascadeModel
from spreadcast.cascade.questions import ask
from spreadcast.cascade.ranker.reasons import Case
from spreadcast.data.steps import Prefixes
from spreadcast.errors import InputError
from spreadcast.report import drawing
from spreadcast.report.drawing import BLUE, GREEN, GREY, INK, MUTED, ORANGE, styled
from spreadcast.report.name_plots import Tie, named_bars, tie_diagram

_POINTS, _HORIZONS = 400, 8
_SOURCES_EACH = 3
_TIES = {"follows": "follows", "reposted": "has reposted", "came after": "came after"}
_TIE_COLOURS = dict(zip(_TIES.values(), (BLUE, ORANGE, GREEN), strict=True))


@styled
def plot_growth(
    model: Any,
    events: Any = None,
    *,
    cascade: str | int | None = None,
    now: Any = None,
    within: Any = None,
) -> Figure:
    """A cascade's size over time; with `within`, also the forecast's median and 80% band.

    The arguments are those of `model.forecast`, for a single cascade. The band stops at the
    model's `longest_horizon`.
    """
    prefix, clock = _one_cascade(model, events, cascade, now), model.history.clock
    times = prefix.sequences.time[prefix.first[0] : prefix.last[0] + 1]
    age = prefix.now[0] - times[0]
    horizon = 0.0 if within is None else clock.duration(within)
    if horizon and not hasattr(model, "sizes_within"):
        raise InputError(f"{model.name} cannot forecast. Leave out `within`.")
    unit, length = clock.unit_for(age + horizon)
    figure, axes = drawing.new_plot(
        "Growth so far, and forecast" if horizon else "Growth so far",
        f"{unit.capitalize()}s {'in the log ' * (clock.kind == 'order')}since it began",
        "Users",
    )
    # Points even in size and points even in time, which together keep both bursts and lulls.
    by_time = np.searchsorted(times, np.linspace(times[0], times[-1], _POINTS), "right")
    sizes = np.union1d(np.linspace(1, len(times), _POINTS).round().astype(int), by_time)
    x = np.append(times[sizes - 1] - times[0], age) / length
    axes.step(x, np.append(sizes, len(times)), where="post", color=INK, label="so far")
    axes.plot(x[-1], len(times), "o", color=INK, zorder=3, clip_on=False)
    if horizon:
        horizon = min(horizon, model.longest_horizon)
        ahead = horizon * np.linspace(0, 1, _HORIZONS + 1) ** 1.5
        forecasts = [model.sizes_within(prefix, each) for each in np.minimum(ahead[1:], horizon)]
        median, low, high = (
            [len(times), *(forecast[name][0] for forecast in forecasts)]
            for name in ("median_size", "size_low", "size_high")
        )
        x = (age + ahead) / length
        axes.plot(x, median, "--", color=BLUE, label="median")
        axes.fill_between(x, low, high, color=BLUE, alpha=0.16, lw=0, label="80% range")
        drawing.add_legend(axes)
    axes.axvline(age / length, color=GREY, lw=0.8, zorder=1)
    axes.text(age / length, 1.01, "now", ha="center", va="bottom", color=MUTED,
              transform=axes.get_xaxis_transform())  # fmt: skip
    axes.set_ylim(0, 1.04 * axes.get_ylim()[1])
    if not age + horizon:
        axes.set_xlim(-0.05, 1)
    drawing.as_counts(axes.yaxis)
    return figure


@styled
def plot_next_users(prediction: pl.DataFrame) -> Figure:
    """One cascade's rows from `model.predict` or `model.forecast(k=...)`, with any reasons."""
    drawing.check_single(prediction, "cascade")
    return named_bars(
        "The likeliest users",
        "Probability",
        prediction["user"].to_list(),
        prediction["probability"].to_list(),
        remarks=prediction["reasons"].to_list() if "reasons" in prediction else None,
    )


@styled
def plot_paths(
    model: CascadeModel, prediction: pl.DataFrame, events: Any = None, *, now: Any = None
) -> Figure:
    """The ties from users who have joined a cascade to the users in its `prediction`.

    `events` and `now` are those that the prediction was made with. Each proposed user shows at
    most three sources: those tied in most ways, and then those tied to most proposed users.
    """
    drawing.check_single(prediction, "cascade")
    users, targets = model.history.users, prediction["user"].to_list()
    ties: list[Tie] = []
    if targets:
        case = Case(model.history, _one_cascade(model, events, prediction["cascade"][0], now), 0)
        paths = [case.paths(user) for user in users.encode(targets)]
        reach = Counter(source for found in paths for source, _ in found)
        for target, found in zip(targets, paths, strict=True):
            ways, kind = Counter(source for source, _ in found), dict(found[::-1])
            kind |= {source: way for source, way in found if way == "reposted"}
            best = sorted(ways, key=lambda source: (-ways[source], -reach[source]))
            ties += [
                Tie(users.ids[source], target, _TIES[kind[source]], (ways[source] - 0.6) / 2.4)
                for source in best[:_SOURCES_EACH]
            ]
    return tie_diagram(
        "Paths to the likeliest users", ("Have joined", "May join"), targets, ties, _TIE_COLOURS
    )


def _one_cascade(model: CascadeModel, events: Any, cascade: str | int | None, now: Any) -> Prefixes:
    ids, prefixes = ask(model.history, events, cascade, now)
    drawing.check_single(ids.decode(prefixes.sequence).to_frame("cascade"), "cascade")
    return prefixes
