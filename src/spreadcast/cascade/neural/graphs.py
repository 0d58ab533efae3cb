"""The follow graph and the repost snapshots, over the users and one unknown user."""

import numpy as np
from scipy.sparse import csr_array

from spreadcast.cascade.neural.sparse import count_links, keep_strongest, with_self_loops
from spreadcast.data.steps import Sequences, Training


def follow_graph(training: Training, neighbours: int | None, mutual: bool = False) -> csr_array:
    """Row u marks u and its followers, the most active first. `mutual` adds whom u follows."""
    follower, followee = training.log.follows.T
    size = len(training.log.users) + 1
    links = count_links(followee, follower, (size, size))
    if mutual:
        links = links.maximum(links.T)
    return with_self_loops(keep_strongest(links, neighbours, _activity(training)))


def time_cuts(times: np.ndarray, intervals: int) -> np.ndarray:
    """Where each interval ends: at quantiles of `times`, and the last just after them all."""
    inner = np.quantile(times, np.arange(1, intervals) / intervals, method="higher")
    return np.append(inner, np.nextafter(times.max(), np.inf))


def complete_intervals(cuts: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How many intervals have ended by each time. That is also the interval in which it lies."""
    return np.searchsorted(cuts, times, side="right")


def repost_graphs(
    training: Training, cuts: np.ndarray, cumulative: bool, neighbours: int | None
) -> list[csr_array]:
    """Snapshot k counts the reposts of the k-th complete interval, or of all up to it.

    Row u holds u and those who took something from u. Snapshot 0 has self-loops alone.
    """
    sequences, size = training.train.sequences, len(training.log.users) + 1
    source = _sources(sequences)
    interval = complete_intervals(cuts, sequences.time)
    activity = np.zeros(size)
    links = csr_array((size, size), dtype=np.float32)
    snapshots = [with_self_loops(links)]
    for ended in range(len(cuts)):
        chosen = (interval == ended) & (source >= 0)
        fresh = count_links(source[chosen], sequences.user[chosen], (size, size))
        links = links + fresh if cumulative else fresh
        activity += np.bincount(sequences.user[chosen], minlength=size)
        snapshots.append(with_self_loops(keep_strongest(links, neighbours, activity)))
    return snapshots


def _sources(sequences: Sequences) -> np.ndarray:
    """Each event's parent where the log names one, else the user before it, else -1."""
    previous = np.roll(sequences.user, 1)
    previous[sequences.starts[:-1]] = -1
    return np.where(sequences.parent >= 0, sequences.parent, previous)


def _activity(training: Training) -> np.ndarray:
    return np.bincount(training.train.sequences.user, minlength=len(training.log.users) + 1)
