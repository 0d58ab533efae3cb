"""Small graphs, and their exact outcomes by enumeration of live edges."""

import itertools
import math
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest


def _worlds(edges, model):
    if model == "ic":
        choices = [[((u, v), p), (None, 1 - p)] for u, v, p in edges]
    else:
        choices = []
        for node in {v for _, v, _ in edges}:
            into = [((u, v), p) for u, v, p in edges if v == node]
            choices.append([*into, (None, 1 - sum(p for _, p in into))])
    for world in itertools.product(*choices):
        yield [edge for edge, _ in world if edge], math.prod(p for _, p in world)


@pytest.fixture(scope="session")
def exact():
    def outcome(edges, seeds, model, block=()):
        nodes, steps, credit = Counter(), Counter(), Counter()
        for live, weight in _worlds(edges, model):
            active, new, step = set(block), set(seeds), 0
            while new:
                active |= new
                steps[step] += weight * len(new)
                nodes.update(dict.fromkeys(new, weight))
                hits = [(u, v) for u, v in live if u in new and v not in active]
                rivals = Counter(v for _, v in hits)
                credit.update({(u, v): weight / rivals[v] for u, v in hits})
                new, step = set(rivals), step + 1
        return SimpleNamespace(mean=nodes.total(), nodes=nodes, steps=steps, credit=credit)

    return outcome


@pytest.fixture(scope="session")
def tiny():
    """Six nodes and ten edges, of which three pairs run both ways with unequal weights."""

    def make(seed, model):
        rng = np.random.default_rng(seed)
        pairs = list(itertools.combinations("abcdef", 2))
        ends = [pairs[i] for i in (0, *rng.choice(np.arange(1, 15), 6, replace=False))]
        ends += [(v, u) for u, v in ends[:3]]
        into = Counter(v for _, v in ends)
        return [(u, v, rng.uniform(0.02, 1) / (into[v] if model == "lt" else 1)) for u, v in ends]

    return make


@pytest.fixture(scope="session")
def random_matrix():
    """Unequal weights that sum to less than 1 into each node."""
    from scipy import sparse

    matrix = sparse.random_array((400, 400), density=0.02, rng=0).toarray() ** 3
    np.fill_diagonal(matrix, 0)
    return sparse.csr_array(0.95 * matrix / np.maximum(matrix.sum(axis=0), 1e-9))
