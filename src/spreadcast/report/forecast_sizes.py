"""Forecast beside actual sizes, a row a case, which `evaluate_forecasts` only summarises."""

from typing import Any

import polars as pl

from spreadcast.cascade.registry import DEFAULT, create
from spreadcast.data.splits import split
from spreadcast.data.steps import Prefixes
from spreadcast.errors import InputError
from spreadcast.evaluation.forecasts import _openings, _sizes_after
from spreadcast.readers.events import read_cascades


def backtest_sizes(
    log: Any, within: Any, *, first: int = 5, rng: int = 0, **settings: Any
) -> pl.DataFrame:
    """`score_sizes` for the cascades that `evaluate_forecasts` tests with these arguments."""
    log = read_cascades(log)
    horizon, parts = log.clock.duration(within), split(log, "forward")
    test = _openings(parts.test.sequences, first, horizon, parts.later.time[0])
    if not len(test):
        raise InputError(f"No cascade of the test period can be followed for {within}. Try less.")
    model = create(DEFAULT, rng, **settings).fit(parts.training)
    model.history.add(parts.later)
    return score_sizes(model, test, horizon)


def score_sizes(model: Any, prefixes: Prefixes, horizon: float) -> pl.DataFrame:
    """The model's `sizes_within`, beside the `actual_size` that each prefix's sequence reached."""
    actual = _sizes_after(prefixes, horizon)
    return pl.DataFrame(model.sizes_within(prefixes, horizon) | {"actual_size": actual})
