"""Three counting baselines that any learned model should beat."""

import numpy as np

from spreadcast.cascade.dense import DenseModel
from spreadcast.cascade.history import Events, History
from spreadcast.cascade.timelines import Timelines, first_from
from spreadcast.compiled import kernel
from spreadcast.data.steps import END, Prefixes, Training

_SMOOTHING = 0.5


class Popular(DenseModel):
    """Users by how many cascades they have joined."""

    scores_at_once, thread_safe = 1 << 19, True  # few enough to stay in the cache

    def learn(self, training: Training) -> None:
        self.learned["end_share"] = np.array(np.mean(training.train.target == END))

    def scores(self, prefixes: Prefixes) -> np.ndarray:
        weights = _activity(self.history, prefixes.until)
        weights += _SMOOTHING
        return _logs(self._with_end(weights))

    def _with_end(self, weights: np.ndarray) -> np.ndarray:
        if not self.ends:
            return weights
        share = float(self.learned["end_share"])
        return np.column_stack([weights, weights.sum(axis=1) * share / (1 - share) + 1e-30])


class Recent(Popular):
    """Users by how lately they were active, in any other cascade."""

    def learn(self, training: Training) -> None:
        super().learn(training)
        times = training.train.sequences.time
        self.learned["span"] = np.array(np.ptp(times) or 1.0)

    def scores(self, prefixes: Prefixes) -> np.ndarray:
        until = np.minimum(prefixes.until, np.nextafter(prefixes.now, np.inf))
        weights = _activity(self.history, until, latest=True)
        _fade(weights, prefixes.now, float(self.learned["span"]))
        return _logs(self._with_end(weights))


class Markov(Popular):
    """Users by how often they came right after the latest user; then by popularity."""

    def scores(self, prefixes: Prefixes) -> np.ndarray:
        history = self.history
        counts = _activity(history, prefixes.until)
        weights = self._with_end((counts + _SMOOTHING) / (counts + 100.0 + _SMOOTHING) / 100)
        latest, own = prefixes.sequences.user[prefixes.last], prefixes.sequences.cascade
        _add_successors(
            history.by_user, history.by_cascade, latest, own[prefixes.sequence], prefixes.until,
            self.ends, weights,
        )  # fmt: skip
        return _logs(weights)


def _logs(weights: np.ndarray) -> np.ndarray:
    return np.log(weights, out=weights)


@kernel(_nrt=False)
def _fade(times: np.ndarray, now: np.ndarray, span: float) -> None:
    """Turn each time into a weight, in place."""
    for row in range(len(times)):
        for user in range(times.shape[1]):
            age = min((now[row] - times[row, user]) / span, 1e3)
            # Scores are float32, so the offset keeps seconds apart among the most recent.
            times[row, user] = 1 / (1 + 1e3 * age)


def _activity(history: History, until: np.ndarray, latest: bool = False) -> np.ndarray:
    """For each of `until` and each user, how many events came before it, or the latest's time."""
    out = np.empty((len(until), len(history.users)), np.float64 if latest else np.float32)
    _sweep(history.by_user, history.events, until, np.argsort(until), latest, out)
    return out


@kernel(_nrt=False)
def _sweep(
    by_user: Timelines,
    events: Events,
    until: np.ndarray,
    order: np.ndarray,
    latest: bool,
    out: np.ndarray,
) -> None:
    before = order[0]
    for user in range(out.shape[1]):
        start = by_user.start[user]
        stop = first_from(by_user.time, start, start + by_user.length[user], until[before])
        if latest:
            out[before, user] = by_user.time[stop - 1] if stop > start else -np.inf
        else:
            out[before, user] = stop - start
    event = first_from(events.time, 0, len(events.time), until[before])
    for row in order[1:]:
        for user in range(out.shape[1]):
            out[row, user] = out[before, user]
        while event < len(events.time) and events.time[event] < until[row]:
            user = events.user[event]
            out[row, user] = events.time[event] if latest else out[row, user] + 1
            event += 1
        before = row


@kernel(_nrt=False)
def _add_successors(
    by_user: Timelines,
    by_cascade: Timelines,
    users: np.ndarray,
    own: np.ndarray,
    until: np.ndarray,
    ends: bool,
    weights: np.ndarray,
) -> None:
    for row in range(len(users)):
        if users[row] < 0:
            continue
        start = by_user.start[users[row]]
        for entry in range(start, start + by_user.length[users[row]]):
            cascade, place = by_user.key[entry], by_user.extra[entry] + 1
            if cascade == own[row]:
                continue
            if place == by_cascade.length[cascade]:
                weights[row, -1] += ends
            elif by_cascade.time[by_cascade.start[cascade] + place] < until[row]:
                weights[row, by_cascade.key[by_cascade.start[cascade] + place]] += 1
