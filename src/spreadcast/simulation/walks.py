"""The compiled loops that spread activity through a graph, forward and in reverse.

Both models are run in their live-edge form (Kempe, Kleinberg and Tardos, 2003). Every random
number is a hash of the run's key and of the node that it serves. So a run fixes which edges are
live, whatever the seeds, the blocked nodes, the order of visits or the thread.

Waiting for memory is the main cost. So work is done in batches whose loads are requested early,
and reverse walks, which are short, run `LANES` at a time on as many copies of the graph. An item
is a node in one copy: `node << shift | lane`. Forward, the shift is 0 and an item is a node.

Nothing here allocates, and numba's reference counting is off: its atomic updates on the shared
tables would make threads wait for each other. Callers and callees share this file because
numba's cache does not see changes in another.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spreadcast.compiled import kernel, prefetch
from spreadcast.simulation.tables import CERTAIN, Tables

_loop = kernel(_nrt=False, no_cfunc_wrapper=True)
_inner = partial(kernel, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
_inlined = _inner(forceinline=True)

_LANE_BITS = 5
LANES = 2**_LANE_BITS
_U = np.uint64
_BATCH = 128  # darts that are gathered before any is thrown
_AHEAD, _LINE = 6, 5  # nodes to look ahead in the queue, and edges in a cache line
_FEW = 4  # up to so many darts from a node are gathered without a branch
_PIECE = 16.0  # the largest Poisson rate that is inverted at once


class Walk(NamedTuple):
    """One thread's scratch space: a bit for each active item, and their `queue` as they joined."""

    active: np.ndarray
    queue: np.ndarray
    cause: np.ndarray
    darts: np.ndarray
    slots: np.ndarray


def new_walk(nodes: int, blocked: np.ndarray, lanes: int = 1) -> Walk:
    """Blocked nodes count as active from the start, so they never enter the queue."""
    active = np.zeros((nodes, lanes), bool)
    active[blocked] = True
    queue, cause = np.empty(nodes * lanes + 1, np.uint32), np.empty(nodes + 1, np.uint32)
    darts, slots = np.empty((2, _BATCH + _FEW), _U)
    return Walk(np.packbits(active, bitorder="little"), queue, cause, darts, slots)


@_inlined
def _hash(key: int, counter: int) -> np.uint64:
    """SplitMix64's output at place `counter` of the stream `key`."""
    bits = _U(key) + _U(counter) * _U(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U(27))) * _U(0x94D049BB133111EB)
    return bits ^ (bits >> _U(31))


@_inlined
def _ticket(item: int, number: int) -> np.uint64:
    """The counter for an item's draw of this number."""
    return _U(item) | (_U(number) << _U(32))


@_inlined
def _uniform(key: int, counter: int) -> float:
    return np.int64(_hash(key, counter) >> _U(11)) * 2.0**-53


@_inlined
def _slot(row: Any, bits: np.uint64) -> np.uint64:
    """An even pick from a node's alias table, by the high half of `bits`."""
    return _U(row.start) + (((bits >> _U(32)) * _U(row.weak)) >> _U(32))


@_inlined
def _pick(edge: Any, bits: np.uint64) -> int:
    """One of a slot's two nodes, by the low half of `bits`."""
    other = np.int64(bits & _U(CERTAIN - 1)) >= np.int64(edge.chance)
    return edge.node ^ ((edge.node ^ edge.other) * _U(other))


@_inlined
def _join(tables: Tables, walk: Walk, shift: int, size: int, node: int, cause: int) -> int:
    """Queue a node, in the lane of the item `cause`, unless it is active there.

    A branch here would be mispredicted half the time.
    """
    prefetch(tables.nodes, node)
    item = _U(node) << _U(shift) | _U(cause) & _U((1 << shift) - 1)
    walk.queue[_U(size)] = item
    if not shift:
        walk.cause[_U(size)] = cause
    byte, bit = walk.active[item >> _U(3)], _U(1) << (item & _U(7))
    walk.active[item >> _U(3)] = byte | bit
    return size + (not byte & bit)


@_inlined
def _leave(walk: Walk, item: int) -> None:
    walk.active[_U(item) >> _U(3)] ^= _U(1) << (_U(item) & _U(7))


@_inlined
def _look_ahead(tables: Tables, walk: Walk, shift: int, place: int, size: int) -> Any:
    """The row of a node that is due soon, and a request for that of one due later."""
    prefetch(tables.nodes, _U(walk.queue[_U(min(place + 4 * _AHEAD, size - 1))]) >> _U(shift))
    return tables.nodes[_U(walk.queue[_U(min(place + _AHEAD, size - 1))]) >> _U(shift)]


@_inlined
def _poisson(key: int, item: int, rate: float, chance: float) -> tuple[int, int]:
    """A Poisson count by inversion, starting from `chance`; also how many tickets it took."""
    count, tickets = 0, 0
    while rate > 0:
        piece = min(rate, _PIECE)
        if tickets:
            chance = _uniform(key, _ticket(item, tickets))
        term, hits = np.exp(-piece), 0
        while chance > term > 0:
            chance -= term
            hits += 1
            term *= piece / hits
        count, tickets, rate = count + hits, tickets + 1, rate - piece
    return count, tickets


@_inlined
def _throw(tables: Tables, key: int, walk: Walk, shift: int, count: int, size: int) -> int:
    """Let each of the first `count` tickets in `darts` pick an edge of its item."""
    darts, slots = walk.darts, walk.slots
    for dart in range(count):
        item, bits = np.uint32(darts[dart]), _hash(key, darts[dart])
        slots[dart] = _slot(tables.nodes[_U(item) >> _U(shift)], bits)
        darts[dart] = bits << _U(32) | item
        prefetch(tables.edges, slots[dart])
    for dart in range(count):
        node = _pick(tables.edges[slots[dart]], darts[dart] >> _U(32))
        size = _join(tables, walk, shift, size, node, np.uint32(darts[dart]))
    return size


@_inlined
def _cascade(
    tables: Tables, key: int, walk: Walk, shift: int, head: int, stop: int, size: int
) -> int:
    """Independent cascade: give `queue[head:stop]` their one try. Returns the queue's new size.

    An edge that is hit by Poisson(-ln(1 - p)) darts is hit at all with probability p, and
    independently of the others. So a node throws one Poisson number of darts at its edges, and
    the cost follows the successes, not the degree, however unequal the probabilities.
    """
    nodes, edges, darts = tables.nodes, tables.edges, walk.darts
    gathered = 0
    for place in range(head, stop):
        item = walk.queue[_U(place)]
        node = _U(item) >> _U(shift)
        row, ahead = nodes[node], _look_ahead(tables, walk, shift, place, size)
        chance, rate = _uniform(key, item), np.float64(row.total)
        term = below = np.float64(row.miss)
        count = 0
        for dart in range(1, _FEW + 1):
            darts[_U(gathered + dart - 1)] = _ticket(item, dart)
            count += chance >= below
            term *= rate * (1 / dart)
            below += term
        ticket = more = 0
        if chance < below and rate <= _PIECE:
            gathered += count
        else:
            more, ticket = _poisson(key, item, rate, chance)
        while more or gathered >= _BATCH or (gathered and place == stop - 1):
            count = min(more, _BATCH + _FEW - gathered)
            for dart in range(count):
                darts[_U(gathered + dart)] = _ticket(item, ticket + dart)
            gathered, ticket, more = gathered + count, ticket + count, more - count
            if gathered >= _BATCH or place == stop - 1:
                size, gathered = _throw(tables, key, walk, shift, gathered, size), 0
        first, last = _U(row.start) + _U(row.weak), _U(nodes[node + _U(1)].start)
        if first < last:
            prefetch(edges, _U(ahead.start) + _U(ahead.weak))
            prefetch(edges, _U(ahead.start) + _U(ahead.weak) + _U(_LINE))
        for index in range(first, last):
            if _hash(key, ~_ticket(item, index - first)) >> _U(33) < edges[index].chance:
                size = _join(tables, walk, shift, size, edges[index].node, item)
    return size


@_inlined
def _threshold(tables: Tables, key: int, walk: Walk, head: int, stop: int, size: int) -> int:
    """Linear threshold: activate those whose one live in-edge comes from `queue[head:stop]`.

    A node's draw falls in the interval of at most one in-edge. No running sums are kept, so the
    scan reads memory in order.
    """
    nodes, edges, queue = tables.nodes, tables.edges, walk.queue
    for place in range(head, stop):
        node, ahead = queue[_U(place)], _look_ahead(tables, walk, 0, place, size)
        for line in range(4):
            prefetch(edges, ahead.start + line * _LINE)
        for index in range(_U(nodes[node].start), _U(nodes[_U(node) + _U(1)].start)):
            edge = edges[index]
            if (_hash(key, edge.node) >> _U(33)) - _U(edge.other) < edge.chance:
                size = _join(tables, walk, 0, size, edge.node, node)
    return size


@_inlined
def _retrace(tables: Tables, key: int, walk: Walk, head: int, stop: int, size: int) -> int:
    """Linear threshold in reverse: follow each item's one live in-edge, if it has one."""
    gathered = 0
    for place in range(head, stop):
        item = walk.queue[_U(place)]
        walk.darts[_U(gathered)] = _ticket(item, 1)
        gathered += _uniform(key, item) < tables.nodes[_U(item) >> _U(_LANE_BITS)].total
    return _throw(tables, key, walk, _LANE_BITS, gathered, size)


@_inner()
def _advance(
    tables: Tables, linear: bool, key: int, walk: Walk, head: int, stop: int, size: int
) -> int:
    if linear:
        return _threshold(tables, key, walk, head, stop, size)
    return _cascade(tables, key, walk, 0, head, stop, size)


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
            size = _join(tables, walk, 0, size, seed, seed)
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
            _leave(walk, queue[place])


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
            size = _join(tables, walk, 0, size, seeds[turn], seeds[turn])
            while head < size:
                head, size = size, _advance(tables, linear, key, walk, head, size, size)
            sizes[run, turn] = size
        for place in range(size):
            _leave(walk, walk.queue[place])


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
    """Sample the nodes that would reach each of `LANES` roots a run, while there is room.

    A set that meets a `chosen` node is covered already, so it is cut short and left empty. With
    nobody chosen, `chosen` may be empty. Returns the next run, and the numbers of sets written,
    members written and items visited.
    """
    queue, free = walk.queue, walk.slots
    run, sets, kept, visited = first, 0, 0, 0
    room = len(members) - len(tables.nodes) * LANES
    while run < last and sets + LANES <= len(lengths) and kept <= room:
        key, head, size, checked, covered = _hash(rng, run), 0, 0, 0, 0
        turn = run * LANES % len(roots)
        for lane in range(LANES):
            size = _join(tables, walk, _LANE_BITS, size, roots[turn], lane)
            turn = turn + 1 if turn + 1 < len(roots) else 0
            lengths[sets + lane] = 0
        while True:
            visited += size - checked
            if len(chosen):
                size, covered = _drop_covered(walk, chosen, checked, size, covered)
            if head == size:
                break
            checked, stop = size, min(size, head + _BATCH)
            if linear:
                size = _retrace(tables, key, walk, head, stop, size)
            else:
                size = _cascade(tables, key, walk, _LANE_BITS, head, stop, size)
            head = stop
        for place in range(size):
            lengths[_U(sets + (queue[place] & (LANES - 1)))] += 1
        for lane in range(LANES):
            lengths[sets + lane] *= 1 - (covered >> lane & 1)
            free[lane] = kept
            kept += lengths[sets + lane]
        for place in range(size):
            item = queue[place]
            lane = item & (LANES - 1)
            if not covered >> lane & 1:
                members[free[lane]] = item >> _LANE_BITS
                free[lane] += _U(1)
            _leave(walk, item)
        run, sets = run + 1, sets + LANES
    return run, sets, kept, visited


@_inlined
def _drop_covered(
    walk: Walk, chosen: np.ndarray, first: int, stop: int, covered: int
) -> tuple[int, int]:
    """Stop the lanes that meet a chosen node in `queue[first:stop]`; `covered` has their bits."""
    size = first
    for place in range(first, stop):
        item = walk.queue[_U(place)]
        lane = item & (LANES - 1)
        covered |= chosen[_U(item >> _LANE_BITS)] << lane
        if covered >> lane & 1:
            _leave(walk, item)
        else:
            walk.queue[_U(size)] = item
            size += 1
    return size, covered
