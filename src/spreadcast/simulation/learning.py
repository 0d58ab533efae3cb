"""Independent cascade probabilities, learned from an event log and its follow graph."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csgraph

from spreadcast.compiled import kernel
from spreadcast.data.cascades import Cascades
from spreadcast.data.graph import Graph, in_node_order
from spreadcast.data.vocabulary import Vocabulary
from spreadcast.errors import DataWarning, InputError
from spreadcast.progress import track
from spreadcast.readers.events import read_cascades

_MOST_ROUNDS = 100
_SETTLED = 1e-4  # the share of all credit that still moves in a round


@dataclass(frozen=True)
class Evidence:
    """What a log says about each edge. An edge is an entry of `trials`.

    Attributes:
        trials: (users, users), a row a follower: the cascades in which the followee had a chance.
        event, edge: for each way in which an event may have come about, the event and the edge.
    """

    trials: sparse.csr_array
    event: np.ndarray
    edge: np.ndarray


def learn_graph(log: Any, follows: Any = None, *, smoothing: float = 1.0) -> Graph:
    """Estimate the chance that each followee passes a cascade on to each follower.

    This is the EM estimate for independent cascade (Saito, Nakano and Kimura, 2008), with three
    departures for real logs: any earlier followee may be the cause, since real time has no steps;
    a user may also join from outside the graph; and estimates are smoothed.

    Args:
        log, follows: as `read_cascades` takes them, or what it returned.
        smoothing: The prior's weight, in successes. An edge with little evidence gets the rate
            that its follower and its followee show on their other edges.
    """
    if not isinstance(smoothing, Real) or not 0 < float(smoothing) < np.inf:
        raise InputError(f"smoothing must be a positive number such as 1, not {smoothing!r}.")
    log = read_cascades(log, follows)
    if not len(log.follows):
        raise InputError("Learning probabilities needs the log's follow graph. Give its follows.")
    ids = pl.Series(log.users.ids, dtype=pl.String)
    order = in_node_order(ids)
    evidence = gather_evidence(log, np.argsort(order).astype(np.int32))
    if not len(evidence.event):
        raise InputError(
            "Nobody in the log joined a cascade after someone whom they follow, so there is "
            "nothing to learn from. Check that the follows are listed as follower,followee."
        )
    explained = np.count_nonzero(np.bincount(evidence.event))
    later = len(log) - np.count_nonzero(np.bincount(log.cascade))
    if explained < later / 2:
        warnings.warn(
            f"Only {explained / later:.0%} of those who joined a cascade follow an earlier member. "
            "A simulation spreads along follows alone, so it will reach fewer than real cascades.",
            DataWarning,
            stacklevel=2,
        )
    probability = _estimate(log, evidence, smoothing)
    trials = evidence.trials
    out = sparse.csr_array((probability, trials.indices, trials.indptr), trials.shape).tocsc()
    starts, target = out.indptr.astype(np.int64), out.indices.astype(np.int32)
    return Graph(Vocabulary(ids.gather(order)), starts, target, out.data)


def gather_evidence(log: Cascades, code: np.ndarray) -> Evidence:
    """Count each edge's trials and list each event's possible causes. `code` renumbers users."""
    users, user = len(code), code[log.user]
    links = code[log.follows[:, 0]], code[log.follows[:, 1]]
    followees = sparse.csr_array((np.ones(len(log.follows), bool), links), (users, users))
    followees.sort_indices()
    by_cascade = np.argsort(log.cascade, kind="stable").astype(np.int32)
    bounds = np.concatenate([[0], np.bincount(log.cascade).cumsum()])
    trials = np.bincount(user, minlength=users)[followees.indices].astype(np.float64)
    earlier, event, edge = _links_within(
        bounds, by_cascade, user, log.time, followees.indptr, followees.indices, trials
    ).T
    named = log.user[earlier] == log.parent[event]
    possible = named | _tied_in_order(
        earlier, event, log.time[earlier] == log.time[event], len(log)
    )
    trials += np.bincount(edge[possible], minlength=len(trials))
    # Where the log names one of the followees as the source, the others tried and failed.
    possible &= named | (np.bincount(event[named], minlength=len(log)) == 0)[event]
    matrix = sparse.csr_array((trials, followees.indices, followees.indptr), followees.shape)
    return Evidence(matrix, event[possible], edge[possible])


@kernel
def _links_within(
    bounds: np.ndarray,
    events: np.ndarray,
    user: np.ndarray,
    time: np.ndarray,
    starts: np.ndarray,
    followees: np.ndarray,
    trials: np.ndarray,
) -> np.ndarray:
    """Rows of (followee's event, follower's event, edge) where the followee was not later.

    Takes one from `trials` for each cascade that holds both ends of an edge.
    """
    event_of = np.full(len(starts) - 1, -1, np.int32)
    found, count = np.empty((1024, 3), np.int32), 0
    for cascade in range(len(bounds) - 1):
        members = events[bounds[cascade] : bounds[cascade + 1]]
        for event in members:
            event_of[user[event]] = event
        for event in members:
            start, stop = starts[user[event]], starts[user[event] + 1]
            # Someone who follows a great many is matched from the cascade's side.
            search = stop - start > 16 * len(members)
            tries = len(members) if search else stop - start
            if count + tries > len(found):
                found = np.concatenate((found, np.empty((len(found) + tries, 3), np.int32)))
            for turn in range(tries):
                edge = start + turn
                if search:
                    edge = start + np.searchsorted(followees[start:stop], user[members[turn]])
                    if edge == stop or followees[edge] != user[members[turn]]:
                        continue
                other = event_of[followees[edge]]
                if other >= 0:
                    trials[edge] -= 1
                    found[count, 0], found[count, 1], found[count, 2] = other, event, edge
                    count += time[other] <= time[event]
        for event in members:
            event_of[user[event]] = -1
    return found[:count]


def _tied_in_order(
    earlier: np.ndarray, event: np.ndarray, tied: np.ndarray, events: int
) -> np.ndarray:
    """Which links may carry influence, when some join events with equal times.

    File order says little within a day, and two users cannot each be the other's cause. So ties
    are ordered by their distance in follows from an event that an earlier followee explains, or
    that nobody could explain. Only a closed ring of ties starts at its first row.
    """
    if not tied.any():
        return ~tied
    tails, heads = earlier[tied], event[tied]
    ties = sparse.csr_array((np.ones(len(tails)), (tails, heads)), (events, events))
    rings, ring = csgraph.connected_components(ties, connection="strong")
    root = np.zeros(events, bool)
    root[event[~tied]] = True
    entered = np.zeros(rings, bool)
    entered[ring[root]] = entered[ring[heads][ring[heads] != ring[tails]]] = True
    root[np.unique(ring, return_index=True)[1][~entered]] = True
    depth = csgraph.dijkstra(ties, indices=np.flatnonzero(root), min_only=True)
    return ~tied | (depth[earlier] < depth[event])


def _estimate(log: Cascades, evidence: Evidence, smoothing: float) -> np.ndarray:
    """EM: share each event among its possible causes, then divide credit by trials."""
    trials, event = evidence.trials, evidence.event
    users = trials.shape[0]
    follower = np.repeat(np.arange(users, dtype=np.int32), np.diff(trials.indptr))
    # Only an edge that may have succeeded takes part in the rounds.
    edges, edge = np.unique(evidence.edge, return_inverse=True)
    tried, ends = trials.data[edges], (follower[edges], trials.indices[edges])
    exposures, total = trials.sum(axis=1), trials.data.sum()
    caused = np.bincount(event, minlength=len(log)) > 0
    cascade, event = log.cascade[caused], (caused.cumsum() - 1)[event]
    cascades = len(log.cascade_ids)
    # A cascade's first user is given. Others with no possible cause came from outside for sure.
    strangers = np.maximum(np.bincount(log.cascade[~caused], minlength=cascades) - 1, 0)
    outsiders, credit = strangers, np.bincount(edge, 1 / np.bincount(event)[event])

    def smooth(credit: np.ndarray, tried: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
        return (credit + smoothing) / (tried + smoothing / prior)

    def priors() -> tuple[np.ndarray, np.ndarray]:
        """How readily each user joins, and by what factor each beats that in passing it on."""
        by_follower, by_followee = (np.bincount(end, credit, users) for end in ends)
        readiness = smooth(by_follower, exposures, credit.sum() / (total + 1))
        return readiness, smooth(by_followee, readiness @ trials, 1.0)

    def prior_of(readiness: np.ndarray, pull: np.ndarray) -> np.ndarray:
        return readiness * pull / (1 - readiness + readiness * pull)  # scales the odds: below 1

    for _ in track(range(_MOST_ROUNDS), "Learning probabilities"):
        readiness, pull = priors()
        chance = smooth(credit, tried, prior_of(readiness[ends[0]], pull[ends[1]]))
        chance = np.minimum(chance, 1 - 1e-12)
        outside = outsiders[cascade] / users
        joins = -np.expm1(np.bincount(event, np.log1p(-chance)[edge]) + np.log1p(-outside))
        before, credit = credit, chance * np.bincount(edge, (1 / joins)[event])
        outsiders = strangers + np.bincount(cascade, outside / joins, cascades)
        if np.abs(credit - before).sum() < _SETTLED * credit.sum():
            break
    readiness, pull = priors()
    all_credit = np.zeros(trials.nnz)
    all_credit[edges] = credit
    prior = prior_of(readiness[follower], pull[trials.indices])
    return np.minimum(smooth(all_credit, trials.data, prior), 1)
