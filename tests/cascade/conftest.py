import numpy as np
import polars as pl
import pytest

import spreadcast as sc


def _random_events(rng=0, cascades=60, users=30, longest=9, tick=0.0):
    """Cascades that mostly walk along a ring of users. A `tick` rounds times, making ties."""
    draw = np.random.default_rng(rng)
    rows = []
    for cascade in range(cascades):
        user, time, joined = draw.integers(users), 10.0 * cascade + draw.random(), []
        for _ in range(draw.integers(2, longest)):
            if user not in joined:
                parent = f"u{draw.choice(joined)}" if joined and draw.random() < 0.5 else None
                stamp = time // tick * tick if tick else time
                rows.append((f"c{cascade}", f"u{user}", stamp, parent))
                joined.append(user)
            user, time = (user + draw.choice([1, 1, 1, 2, 7])) % users, time + draw.exponential(8)
    schema = {"cascade": pl.String, "user": pl.String, "time": pl.Float64, "parent": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


@pytest.fixture(scope="session")
def random_events():
    return _random_events


@pytest.fixture(scope="session")
def ring_follows():
    pairs = [(f"u{(user + step) % 30}", f"u{user}") for user in range(30) for step in (1, 2)]
    return pl.DataFrame([*pairs, ("lurker", "u3")], ["follower", "followee"], orient="row")


@pytest.fixture(scope="session")
def ring(ring_follows):
    return sc.read_cascades(_random_events(), ring_follows)
