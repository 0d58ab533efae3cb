"""A test's figures as phrases, which several pages share."""

import numpy as np
import polars as pl

from spreadcast.evaluation.cascades import Trial
from spreadcast.evaluation.significance import Interval
from spreadcast.words import percent, several


def with_interval(share: Interval) -> str:
    if (share.low, share.high) == (0, 1):
        return ""
    return f" (95% interval: {percent(share.low)} to {percent(share.high)})"


def calibration_verdict(trial: Trial) -> str:
    _, expected, seen = trial.calibration.sum(axis=0)
    if abs(seen - expected) <= max(0.15 * expected, 2 * np.sqrt(expected)):
        verdict = "are about right" if expected >= 20 else "are hard to check on so few hits"
    else:
        degree = "a little" if abs(seen - expected) < expected / 3 else "too"
        verdict = f"run {degree} {'high' if seen < expected else 'low'}"
    return (
        f"Its probabilities {verdict}: they promised {several(round(expected), 'hit')} in the top "
        f"10, and there {'was' if seen == 1 else 'were'} {seen:,.0f}."
    )


def size_verdict(sizes: pl.DataFrame) -> str:
    return f"{coverage_verdict(sizes)}, and {typical_error(sizes)}."


def coverage_verdict(sizes: pl.DataFrame) -> str:
    share = sizes.select(pl.col("actual_size").is_between("size_low", "size_high").mean()).item()
    remark = " (less often than it should)" * (share < 0.7)
    return f"the real size fell in the 80% range {percent(share)} of the time{remark}"


def typical_error(sizes: pl.DataFrame) -> str:
    errors = (sizes["median_size"] / sizes["actual_size"] - 1).abs()
    if errors.median() == 0:
        return f"{percent(int((errors == 0).sum()) / len(errors))} of the size forecasts were exact"
    return f"half of the size forecasts were within {percent(np.median(errors))} of the real size"
