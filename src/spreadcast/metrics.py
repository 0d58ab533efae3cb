"""Metrics on plain arrays. A rank counts from 1, and is infinity for a miss."""

import numpy as np

CUTOFFS = (10, 50, 100)
_PROBABILITY_BINS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7])
_SMALLEST_PROBABILITY = 1e-12


def ranking_terms(ranks: np.ndarray) -> dict[str, np.ndarray]:
    """Each target's term of hits@k, [r <= k], and of map@k, [r <= k] / r."""
    hits = {f"hits@{k}": (ranks <= k).astype(float) for k in CUTOFFS}
    return hits | {f"map@{k}": (ranks <= k) / ranks for k in CUTOFFS}


def ranking_metrics(ranks: np.ndarray) -> dict[str, float]:
    return {name: float(terms.mean()) for name, terms in ranking_terms(ranks).items()}


def log_loss(probabilities: np.ndarray) -> float:
    """In nats, from the probability given to each outcome that happened."""
    return float(-np.log(np.maximum(probabilities, _SMALLEST_PROBABILITY)).mean())


def calibration_bins(probabilities: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """A row for each band of probability: proposals, hits expected, and hits seen."""
    band = np.searchsorted(_PROBABILITY_BINS, probabilities)
    bands = len(_PROBABILITY_BINS) + 1
    sums = [np.bincount(band, weights, bands) for weights in (None, probabilities, happened)]
    return np.column_stack(sums)


def calibration_error(bins: np.ndarray, targets: int) -> float:
    """The gap between expected and seen hits, summed over the bands, for each target."""
    return float(np.abs(bins[:, 1] - bins[:, 2]).sum() / targets)


def msle(predicted: np.ndarray, actual: np.ndarray) -> float:
    """Mean squared error of the natural logarithms of total sizes."""
    return float(np.mean((np.log(predicted) - np.log(actual)) ** 2))
