"""Random numbers that are a hash of a run's key and of the node that they serve.

So a run fixes which edges are live, whatever the seeds, the blocked nodes, the order of visits or
the thread.
"""

import numpy as np

from spreadcast.compiled import inlined

u64 = np.uint64
PIECE = 16.0  # the largest Poisson rate that is inverted at once


@inlined
def hashed(key: int, counter: int) -> np.uint64:
    """SplitMix64's output at place `counter` of the stream `key`."""
    bits = u64(key) + u64(counter) * u64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    return bits ^ (bits >> u64(31))


@inlined
def ticket_for(item: int, number: int) -> np.uint64:
    """The counter for an item's draw of this number."""
    return u64(item) | (u64(number) << u64(32))


@inlined
def uniform(key: int, counter: int) -> float:
    return np.int64(hashed(key, counter) >> u64(11)) * 2.0**-53


@inlined
def poisson(key: int, item: int, rate: float, chance: float) -> tuple[int, int]:
    """A Poisson count by inversion, starting from `chance`; also how many tickets it took."""
    count, tickets = 0, 0
    while rate > 0:
        piece = min(rate, PIECE)
        if tickets:
            chance = uniform(key, ticket_for(item, tickets))
        term, hits = np.exp(-piece), 0
        while chance > term > 0:
            chance -= term
            hits += 1
            term *= piece / hits
        count, tickets, rate = count + hits, tickets + 1, rate - piece
    return count, tickets
