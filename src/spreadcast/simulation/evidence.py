"""What an event log says about each edge of its follow graph."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spreadcast.compiled import kernel, prefetch
from spreadcast.data.arrays import starts_of
from spreadcast.data.cascades import Cascades
from spreadcast.data.steps import by_cascade


@dataclass(frozen=True)
class Evidence:
    """An edge is an entry of `trials`. A link is a trial after which the follower joined.

    Attributes:
        trials: (users, users), a row a follower: the cascades in which the followee had a chance.
        event, edge, delay: for each link, the follower's event, the edge, and the time since the
            followee joined. The links of an event stand together.
        named: whether the log names the link's followee as the event's parent.
    """

    trials: sparse.csr_array
    event: np.ndarray
    edge: np.ndarray
    delay: np.ndarray
    named: np.ndarray


def gather_evidence(log: Cascades, code: np.ndarray) -> Evidence:
    """Count each edge's trials and list each event's possible causes. `code` renumbers users."""
    users, user = len(code), code[log.user]
    links = code[log.follows[:, 0]], code[log.follows[:, 1]]
    followees = sparse.csr_array((np.ones(len(log.follows), bool), links), (users, users))
    followees.sort_indices()
    bounds = starts_of(np.bincount(log.cascade))
    trials = np.bincount(user, minlength=users)[followees.indices].astype(np.float64)
    earlier, event, edge = _links_within(
        bounds, by_cascade(log), user, log.time, followees.indptr, followees.indices, trials
    ).T
    named, delay = log.user[earlier] == log.parent[event], log.time[event] - log.time[earlier]
    kept = named | _in_order(earlier, event, delay == 0)
    trials += np.bincount(edge[kept], minlength=len(trials))
    matrix = sparse.csr_array((trials, followees.indices, followees.indptr), followees.shape)
    return Evidence(matrix, event[kept], edge[kept], delay[kept], named[kept])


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
    event_of = np.empty(len(starts) - 1, np.int32)
    joined = np.zeros(len(event_of), np.bool_)  # small enough to stay in the cache
    found, count = np.empty((1024, 3), np.int32), 0
    for cascade in range(len(bounds) - 1):
        members = events[bounds[cascade] : bounds[cascade + 1]]
        for event in members:
            event_of[user[event]], joined[user[event]] = event, True
            prefetch(followees, starts[user[event]])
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
                if joined[followees[edge]]:
                    other = event_of[followees[edge]]
                    trials[edge] -= 1
                    found[count, 0], found[count, 1], found[count, 2] = other, event, edge
                    count += time[other] <= time[event]
        for event in members:
            joined[user[event]] = False
    return found[:count]


def _in_order(earlier: np.ndarray, event: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Which links may carry influence, when some join events with equal times.

    File order says little within a day, so a tied followee may be the cause. But users in a ring
    of follows cannot all cause each other. There, influence runs away from the events that
    something outside the ring explains, or else from the ring's first row.
    """
    if not tied.any():
        return ~tied
    events, ends = np.unique([earlier[tied], event[tied]], return_inverse=True)
    tails, heads = ends.reshape(2, -1)
    ties = sparse.csr_array((np.ones(len(tails)), (tails, heads)), (len(events), len(events)))
    rings, ring = csgraph.connected_components(ties, connection="strong")
    root = np.isin(events, event[~tied], kind="table")
    root[heads[ring[heads] != ring[tails]]] = True
    entered = np.bincount(ring[root], minlength=rings) > 0
    root[np.unique(ring, return_index=True)[1][~entered]] = True
    depth = csgraph.dijkstra(ties, indices=np.flatnonzero(root), min_only=True)
    allowed = ~tied
    allowed[tied] = (ring[tails] != ring[heads]) | (depth[tails] < depth[heads])
    return allowed
