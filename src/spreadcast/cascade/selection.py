"""Picking the highest scores without sorting them all."""

import numpy as np

from spreadcast.compiled import inlined, kernel


@kernel(_nrt=False)
def keep_best(scores: np.ndarray, best: np.ndarray) -> int:
    """Fill `best` with the indices of the highest scores, in order; of equals, the earlier first.

    Minus infinity is left out. Returns how many were found.
    """
    size, index = 0, 0
    while index < len(scores) and size < len(best):
        if scores[index] > -np.inf:
            best[size] = index
            size += 1
        index += 1
    if size == 0:
        return 0
    for root in range(size // 2 - 1, -1, -1):  # a heap with the worst at its root
        _sift(scores, best, root, size)
    floor = scores[best[0]]
    for later in range(index, len(scores)):
        if scores[later] > floor:
            best[0] = later
            _sift(scores, best, 0, size)
            floor = scores[best[0]]
    for end in range(size - 1, 0, -1):
        best[0], best[end] = best[end], best[0]
        _sift(scores, best, 0, end)
    return size


@inlined
def _sift(scores: np.ndarray, heap: np.ndarray, at: int, size: int) -> None:
    moving = heap[at]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += _worse(scores, heap[child + 1], heap[child])
        if not _worse(scores, heap[child], moving):
            break
        heap[at] = heap[child]
        at = child
    heap[at] = moving


@inlined
def _worse(scores: np.ndarray, one: int, other: int) -> bool:
    return (scores[one] < scores[other]) | ((scores[one] == scores[other]) & (one > other))
