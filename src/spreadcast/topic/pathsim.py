"""Sums of PathSim weights over all neighbours, without listing the neighbours."""

import numpy as np

from spreadcast.threads import in_threads
from spreadcast.topic.path_counts import PathCounts

_TERMS_AT_ONCE = 4


def pathsim_sums(counts: PathCounts, values: np.ndarray) -> np.ndarray:
    """For each v, the sum over u of values[u] 2 n(u, v) / (n(u, u) + n(v, v)); shape (adopters,).

    1 / (a + b) is taken as a short sum of terms w exp(-t a) exp(-t b), each of which is one pass
    along the meta-path. That is within 0.1% of the exact value for every pair.
    """
    sizes = _self_counts(counts)
    rates, weights = reciprocal_terms(2 * sizes.min(), 2 * sizes.max())

    def some_terms(start: int) -> np.ndarray:
        terms = slice(start, start + _TERMS_AT_ONCE)
        fading = np.exp(np.maximum(np.outer(sizes, -rates[terms]), -60))  # no slow subnormals
        return (counts.carry(fading * values[:, None]) * fading) @ weights[terms]

    counts.totals  # noqa: B018 (built here, so that the threads do not each build it)
    return 2 * np.sum(in_threads(some_terms, range(0, len(rates), _TERMS_AT_ONCE)), axis=0)


def reciprocal_terms(low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Rates t and weights w with sum(w exp(-t x)) close to 1 / x for x from `low` to `high`.

    This is the trapezoid rule, in steps of 1, on 1 / x = integral of exp(s - x exp(s)) ds. Where
    exp(s) is far below 1 / high, the rest of the terms are merged into the first.
    """
    nodes = np.exp(np.arange(np.log(0.1 / high), np.log(12 / low)))
    rates, weights = nodes.copy(), nodes.copy()
    weights[0] /= 1 - np.exp(-1)
    rates[0] /= 1 + np.exp(-1)
    return rates, weights


def _self_counts(counts: PathCounts) -> np.ndarray:
    """n(u, u). A meta-path with no plain way back takes each node's mean total in its place."""
    if counts.symmetric and len(counts.steps) <= 2:
        return np.maximum(counts.loops, 1)
    return np.maximum((counts.totals + counts.reversed().totals) / 2, 0.5)
