"""The compiled loops that spread activity through a graph, forward and in reverse.

Both models are run in their live-edge form (Kempe, Kleinberg and Tardos, 2003). Every random
number is a hash of the run's key and of the node that it serves. So a run fixes which edges are
live, whatever the seeds, the blocked nodes, the order of visits or the thread.

Nothing here allocates, and numba's reference counting is off: its atomic updates on the shared
tables would make threads wait for each other. Callers and callees share this file because
numba's cache does not see changes in another.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.compiled import kernel
from spreadcast.simulation.tables import CERTAIN, Tables

_loop = kernel(_nrt=False)
_inlined = kernel(_nrt=False, forceinline=True)

_U = np.uint64
_BATCH = 256  # nodes whose darts are gathered before any is thrown
_FEW = 4  # up to so many darts from a node are gathered without a branch
_PIECE = 16.0  # the largest Poisson rate that is inverted at once


class Walk(NamedTuple):
    """One thread's scratch space. `queue` lists the active nodes in the order they joined."""

    active: np.ndarray
    queue: np.ndarray
    cause: np.ndarray
    darts: np.ndarray


def new_walk(nodes: int, blocked: np.ndarray) -> Walk:
    """Blocked nodes count as active from the start, so they never enter the queue."""
    active = np.zeros(nodes, np.uint8)
    active[blocked] = 1
    queue, cause = np.empty((2, nodes + 1), np.uint32)
    return Walk(active, queue, cause, np.empty(_BATCH * _FEW, _U))


@_inlined
def _hash(key: int, counter: int) -> np.uint64:
    """SplitMix64's output at place `counter` of the stream `key`."""
    bits = _U(key) + _U(counter) * _U(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U(27))) * _U(0x94D049BB133111EB)
    return bits ^ (bits >> _U(31))


@_inlined
def _ticket(node: int, number: int) -> np.uint64:
    """The counter for a node's draw of this number."""
    return _U(node) | (_U(number) << _U(32))


@_inlined
def _uniform(key: int, counter: int) -> float:
    return np.int64(_hash(key, counter) >> _U(11)) * 2.0**-53


@_inlined
def _pick(tables: Tables, node: int, bits: np.uint64) -> int:
    """One of a node's weak edges, from its alias table."""
    row = tables.nodes[node]
    edge = tables.edges[_U(row.start) + (((bits >> _U(32)) * _U(row.weak)) >> _U(32))]
    own, other = edge.node, edge.other
    return own if (bits & _U(CERTAIN - 1)) < edge.chance else other


@_inlined
def _join(walk: Walk, size: int, node: int, cause: int) -> int:
    """Queue a node unless it is active. A branch here would be mispredicted half the time."""
    walk.queue[_U(size)], walk.cause[_U(size)] = node, cause
    fresh = not walk.active[node]
    walk.active[node] = 1
    return size + fresh


@_inlined
def _poisson(key: int, node: int, rate: float, chance: float) -> tuple[int, int]:
    """A Poisson count by inversion, starting from `chance`; also how many tickets it took."""
    count, tickets = 0, 0
    while rate > 0:
        piece = min(rate, _PIECE)
        if tickets:
            chance = _uniform(key, _ticket(node, tickets))
        term, hits = np.exp(-piece), 0
        while chance > term > 0:
            chance -= term
            hits += 1
            term *= piece / hits
        count, tickets, rate = count + hits, tickets + 1, rate - piece
    return count, tickets


@_inlined
def _cascade(tables: Tables, key: int, walk: Walk, head: int, stop: int, size: int) -> int:
    """Independent cascade: give `queue[head:stop]` their one try. Returns the queue's new size.

    An edge that is hit by Poisson(-ln(1 - p)) darts is hit at all with probability p, and
    independently of the others. So a node throws one Poisson number of darts at its edges, and
    the cost follows the successes, not the degree, however unequal the probabilities.
    """
    nodes, edges, darts = tables.nodes, tables.edges, walk.darts
    while head < stop:
        gathered, last = 0, min(head + _BATCH, stop)
        for place in range(head, last):
            node = walk.queue[_U(place)]
            row = nodes[node]
            chance, rate = _uniform(key, node), np.float64(row.total)
            term = below = np.float64(row.miss)
            count = 0
            for dart in range(1, _FEW + 1):
                darts[_U(gathered + dart - 1)] = _ticket(node, dart)
                count += chance >= below
                term *= rate * (1 / dart)
                below += term
            if chance < below and rate <= _PIECE:
                gathered += count
            else:
                count, tickets = _poisson(key, node, rate, chance)
                for dart in range(tickets, tickets + count):
                    hit = _pick(tables, node, _hash(key, _ticket(node, dart)))
                    size = _join(walk, size, hit, node)
            for index in range(_U(row.start) + _U(row.weak), _U(nodes[_U(node) + _U(1)].start)):
                edge = edges[index]
                if _hash(key, ~index) >> _U(33) < edge.chance:
                    size = _join(walk, size, edge.node, node)
        for dart in range(gathered):
            node = np.uint32(darts[dart])
            size = _join(walk, size, _pick(tables, node, _hash(key, darts[dart])), node)
        head = last
    return size


@_inlined
def _threshold(tables: Tables, key: int, walk: Walk, head: int, stop: int, size: int) -> int:
    """Linear threshold: activate those whose one live in-edge comes from `queue[head:stop]`.

    A node's draw falls in the interval of at most one in-edge. No running sums are kept, so the
    scan reads memory in order.
    """
    nodes, edges = tables.nodes, tables.edges
    for place in range(head, stop):
        node = walk.queue[_U(place)]
        for index in range(_U(nodes[node].start), _U(nodes[_U(node) + _U(1)].start)):
            edge = edges[index]
            if (_hash(key, edge.node) >> _U(33)) - _U(edge.other) < edge.chance:
                size = _join(walk, size, edge.node, node)
    return size


@_loop
def _advance(
    tables: Tables, linear: bool, key: int, walk: Walk, head: int, stop: int, size: int
) -> int:
    if linear:
        return _threshold(tables, key, walk, head, stop, size)
    return _cascade(tables, key, walk, head, stop, size)


@_inlined
def _clear(walk: Walk, size: int) -> None:
    for place in range(size):
        walk.active[walk.queue[place]] = 0


@_loop
def run_forward(
    tables: Tables,
    linear: bool,
    rng: int,
    seeds: np.ndarray,
    walk: Walk,
    by_step: np.ndarray,
    by_node: np.ndarray,
    by_edge: np.ndarray,
    target: np.ndarray,
    sizes: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Do runs `first` to `last`, adding to the counts. An empty `by_edge` is left alone."""
    queue = walk.queue
    for run in range(first, last):
        key = _hash(rng, run)
        head = size = step = 0
        for seed in seeds:
            size = _join(walk, size, seed, seed)
        while head < size:
            stop = size
            by_step[step] += stop - head
            if len(by_edge):
                # One at a time in random order, so that rivals in a step share the credit evenly.
                for place in range(head, stop):
                    other = place + int(_uniform(~key, place) * (stop - place))
                    queue[place], queue[other] = queue[other], queue[place]
                    size = _advance(tables, linear, key, walk, place, place + 1, size)
                for place in range(stop, size):
                    by_edge[_edge_between(tables, target, walk.cause[place], queue[place])] += 1
            else:
                size = _advance(tables, linear, key, walk, head, stop, size)
            head, step = stop, step + 1
        sizes[run] = size
        for place in range(size):
            by_node[queue[place]] += 1
        _clear(walk, size)


@_inlined
def _edge_between(tables: Tables, target: np.ndarray, cause: int, node: int) -> int:
    low, high = np.int64(tables.nodes[cause].start), np.int64(tables.nodes[cause + 1].start)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if target[middle] <= node else (low, middle)
    return int(low)


@_loop
def run_in_turn(
    tables: Tables,
    linear: bool,
    rng: int,
    seeds: np.ndarray,
    walk: Walk,
    sizes: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Add the seeds one by one; `sizes[run, i]` is the spread of the first i + 1."""
    for run in range(first, last):
        key = _hash(rng, run)
        head = size = 0
        for turn in range(len(seeds)):
            size = _join(walk, size, seeds[turn], seeds[turn])
            while head < size:
                head, size = size, _advance(tables, linear, key, walk, head, size, size)
            sizes[run, turn] = size
        _clear(walk, size)


@_loop
def run_reverse(
    tables: Tables,
    linear: bool,
    rng: int,
    roots: np.ndarray,
    chosen: np.ndarray,
    walk: Walk,
    members: np.ndarray,
    lengths: np.ndarray,
    first: int,
    last: int,
) -> tuple[int, int, int, int]:
    """Sample the nodes that would reach a root, for runs from `first`, while there is room.

    A set that meets a `chosen` node is covered already, so it is cut short and left out.
    Returns the next run, and the numbers of sets kept, members kept and nodes visited.
    """
    run, sets, kept, visited = first, 0, 0, 0
    while run < last and sets < len(lengths) and kept + len(walk.active) <= len(members):
        key, root = _hash(rng, run), roots[run % len(roots)]
        head, size = 0, _join(walk, 0, root, root)
        covered = chosen[root]
        while head < size and not covered:
            stop = min(size, head + _BATCH)
            before = size
            if not linear:
                size = _cascade(tables, key, walk, head, stop, size)
            else:
                node = walk.queue[head]
                if _uniform(key, node) < tables.nodes[node].total:
                    size = _join(
                        walk, size, _pick(tables, node, _hash(key, _ticket(node, 1))), node
                    )
            for place in range(before, size):
                covered |= chosen[walk.queue[_U(place)]]
            head = stop
        if not covered:
            for place in range(size):
                members[_U(kept + place)] = walk.queue[place]
            lengths[sets] = size
            sets, kept = sets + 1, kept + size
        _clear(walk, size)
        run, visited = run + 1, visited + size
    return run, sets, kept, visited
