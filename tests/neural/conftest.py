import numpy as np
import polars as pl
import pytest

import spreadcast as sc

USERS = 24


@pytest.fixture(scope="session")
def follows():
    draw = np.random.default_rng(1)
    pairs = {(f"u{a}", f"u{b}") for a, b in draw.integers(USERS, size=(70, 2)) if a != b}
    return pl.DataFrame(sorted(pairs), ["follower", "followee"], orient="row")


@pytest.fixture(scope="session")
def events():
    """Walks round a ring. Those from an even user are short and quick, the rest long and slow."""
    draw, rows = np.random.default_rng(0), []
    for cascade in range(150):
        first = draw.integers(USERS)
        size, gap = (12, 20.0) if first % 2 else (6, 0.5)
        times = 50.0 * cascade + np.cumsum(gap * draw.uniform(0.7, 1.3, size))
        for step, time in enumerate(times):
            parent = f"u{first}" if step > 1 and draw.random() < 0.2 else None
            rows.append((f"c{cascade}", f"u{(first + 2 * step) % USERS}", time, parent))
    schema = {"cascade": pl.String, "user": pl.String, "time": pl.Float64, "parent": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


@pytest.fixture(scope="session")
def log(events, follows):
    return sc.read_cascades(events, follows)
