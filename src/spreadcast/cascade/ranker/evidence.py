"""Gathering the evidence for prefixes: votes, a shortlist, and the shortlisted users' traits."""

import math
from typing import NamedTuple

import numpy as np

from spreadcast.cascade.history import History
from spreadcast.cascade.ranker import traits, votes
from spreadcast.cascade.ranker.columns import CONTEXT, EVIDENCE, VOTES, Context
from spreadcast.cascade.ranker.layout import (
    ROW_BLOCK,
    VOTE_COLUMNS,
    Index,
    Question,
    Scale,
    Tally,
    apart,
    clear,
    linked,
)
from spreadcast.cascade.ranker.votes import Desk
from spreadcast.cascade.timelines import first_from
from spreadcast.compiled import inlined, kernel
from spreadcast.data.model_file import Arrays
from spreadcast.data.steps import UNKNOWN, Prefixes, Sequences

SHORTLIST = 256
TOTAL_FLOOR = 0.02  # keeps a lone, faint vote from taking its kind's whole share
_VOTED_USERS = 1 << 15
_TICKS_PER_GAP = 256
_UNSEEN_SCAN = 1024
_BUCKETS = 1024  # 32 to an octave, from a score of 1 down


class Evidence(NamedTuple):
    """For q prefixes and m described users each. Short rows are filled with UNKNOWN and zeros.

    Attributes:
        order: (q, depth) users by their cheap score, which is the weighted sum of vote shares.
        user, cheap: (q, m). In a sample, the first is the target if it is on the shortlist.
        stands_for: (q, m), how many shortlisted users each described one stands for.
        value: (q, m, EVIDENCE). context: (q, CONTEXT).
        target_votes: (q, VOTES), whether or not the target is on the shortlist.
        joined: how many users who were known by `until` the prefix holds.
    """

    order: np.ndarray
    user: np.ndarray
    cheap: np.ndarray
    stands_for: np.ndarray
    value: np.ndarray
    context: np.ndarray
    target_votes: np.ndarray
    joined: np.ndarray

    @classmethod
    def blank(cls, prefixes: int, depth: int, described: int) -> "Evidence":
        return cls(
            np.full((prefixes, depth), UNKNOWN, np.int32),
            np.full((prefixes, described), UNKNOWN, np.int32),
            np.zeros((prefixes, described), np.float32),
            np.zeros((prefixes, described), np.float32),
            np.zeros((prefixes, described, EVIDENCE), np.float32),
            np.zeros((prefixes, CONTEXT), np.float32),
            np.zeros((prefixes, VOTES), np.float32),
            np.zeros(prefixes, np.int64),
        )

    def take(self, rows: np.ndarray | slice) -> "Evidence":
        return Evidence(*(array[rows] for array in self))


def time_scale(sequences: Sequences) -> Scale:
    """Ticks that divide the training period, fine against the median gap within a cascade."""
    gaps = np.delete(np.diff(sequences.time), sequences.starts[1:-1] - 1)
    origin, span = float(sequences.time.min()), float(np.ptp(sequences.time))
    if not (gaps > 0).any():
        return Scale(origin, _TICKS_PER_GAP / (span or 1.0), 1 / _TICKS_PER_GAP)
    gap = np.median(gaps[gaps > 0])
    ticks_per_unit = 2 ** np.ceil(np.log2(_TICKS_PER_GAP * span / gap) + 0.01) / span
    return Scale(origin, float(ticks_per_unit), float(1 / np.floor(gap * ticks_per_unit + 0.382)))


class Gatherer:
    """Gathers from a history as it stands now. Threads may share one."""

    def __init__(self, history: History, learned: Arrays) -> None:
        self.index = Index(
            history.by_user,
            history.by_cascade,
            history.by_parent,
            history.followers,
            history.followees,
            history.events,
            history.known_since,
            learned["popular"],
            learned["popular_at"],
        )
        self.scale, self.weights = Scale(*learned["scale"].tolist()), learned["votes"]
        self._sizes = len(history.users), len(history.cascade_ids)
        self._idle_desks: list[Desk] = []

    def shortlists(self, prefixes: Prefixes, depth: int = SHORTLIST) -> Evidence:
        """Describe each whole shortlist, and give the cheap order to `depth` users. With 0, only
        the context is wanted."""
        out = Evidence.blank(len(prefixes), depth and max(depth, SHORTLIST), depth and SHORTLIST)
        self.sample(
            prefixes, np.full(len(prefixes), UNKNOWN, np.int32), np.zeros(len(prefixes)), out
        )
        return out

    def sample(
        self, prefixes: Prefixes, targets: np.ndarray, draws: np.ndarray, out: Evidence
    ) -> None:
        """Fill a blank `out` with each target and a sample of its rivals. Draws are in [0, 1)."""
        try:
            desk = self._idle_desks.pop()
        except IndexError:
            desk = self._new_desk()
        sequences = prefixes.sequences
        asked = _Asked(
            sequences.user, sequences.time, prefixes.first, prefixes.last,
            sequences.cascade[prefixes.sequence], prefixes.now, prefixes.until, targets, draws,
        )  # fmt: skip
        _gather(self.index, self.scale, self.weights, asked, desk, out)
        self._idle_desks.append(desk)

    def _new_desk(self) -> Desk:
        users, cascades = self._sizes
        return Desk(
            Tally.empty(users, _VOTED_USERS, VOTE_COLUMNS),
            Tally.empty(cascades, votes.MATCH_ROWS, votes.MATCH_COLUMNS),
            np.zeros(users, np.int32),
            np.zeros(_VOTED_USERS, np.float32),
            np.zeros(votes.SIMILAR, np.int32),
            np.zeros(VOTE_COLUMNS, np.float32),
            np.zeros(_BUCKETS + 1, np.int32),
            np.zeros(_VOTED_USERS, np.int32),
        )


class _Asked(NamedTuple):
    user: np.ndarray
    time: np.ndarray
    first: np.ndarray
    last: np.ndarray
    own: np.ndarray
    now: np.ndarray
    until: np.ndarray
    target: np.ndarray
    draw: np.ndarray


@kernel(_nrt=False)
def _gather(
    index: Index,
    scale: Scale,
    weights: np.ndarray,
    asked: _Asked,
    desk: Desk,
    out: Evidence,
) -> None:
    first, marked, members = 0, 0, 0
    best = desk.sorted_rows
    for row in range(len(asked.first)):
        last, until = asked.last[row], asked.until[row]
        # Successive steps of one cascade keep the marks, or a long one would cost its square.
        if asked.first[row] != first or last + 1 < marked:
            _mark(desk.joined_at, asked.user, first, marked, False)
            first, marked, members = asked.first[row], asked.first[row], 0
        members += _mark(desk.joined_at, asked.user, marked, last + 1, True)
        marked = last + 1
        out.joined[row] = members
        for entry in range(max(first, marked - _UNSEEN_SCAN), marked):
            if asked.user[entry] >= 0 and index.known_since[asked.user[entry]] >= until:
                out.joined[row] -= 1

        own, now = asked.own[row], asked.now[row]
        present = _present(index, scale, own, now, until)
        q = Question(asked.user, asked.time, first, last, own, now, until, present, scale)
        context = out.context[row]
        _describe_prefix(index, q, context)
        votes.vote_by_activity(index, q, desk.votes, context)
        votes.vote_by_order(index, q, desk.votes, context)
        votes.match_cascades(index, q, desk.matches, context)
        votes.vote_by_similarity(index, q, desk, context)
        votes.vote_by_reposts(index.by_parent, q, desk.votes)
        for forward in range(2):
            links = index.followers if forward else index.followees
            votes.vote_by_links(links, q, desk.votes, forward > 0)

        _score_cheaply(desk, weights, context)
        found = _sort_best(desk, max(out.order.shape[1], SHORTLIST))
        for place in range(min(found, out.order.shape[1])):
            out.order[row, place] = desk.votes.keys[best[place]]
        target = desk.votes.row_of[asked.target[row]] if asked.target[row] >= 0 else 0
        for column in range(VOTES):
            out.target_votes[row, column] = desk.votes.value[target, column] if target else 0
        rivals, stands_for = best[: min(found, SHORTLIST)], out.stands_for[row]
        for place in range(_choose(desk.scores, rivals, target, asked.draw[row], stands_for)):
            user, value = desk.votes.keys[best[place]], out.value[row, place]
            out.user[row, place], out.cheap[row, place] = user, desk.scores[best[place]]
            for column in range(VOTES):
                value[column] = desk.votes.value[best[place], column]
            traits.describe_record(index, q, desk, user, value)
            traits.describe_links(index, q, desk, user, value)
        clear(desk.votes)
        clear(desk.matches)
    _mark(desk.joined_at, asked.user, first, marked, False)


@kernel(_nrt=False)
def _mark(joined_at: np.ndarray, users: np.ndarray, start: int, stop: int, joined: bool) -> int:
    count = 0
    for entry in range(start, stop):
        if users[entry] >= 0:
            joined_at[users[entry]] = entry + 1 if joined else 0
            count += 1
    return count


@kernel(_nrt=False)
def _present(index: Index, scale: Scale, own: int, now: float, until: float) -> float:
    events = index.events
    if scale.ticks_per_unit == 0:
        return events.time[-1]
    if until < np.inf:
        stop = first_from(events.time, 0, len(events.time), until)
        for event in range(stop - 1, max(0, stop - votes.LATELY_SCAN) - 1, -1):
            if events.cascade[event] != own:
                return events.time[event]
    return now


@kernel(_nrt=False)
def _describe_prefix(index: Index, q: Question, context: np.ndarray) -> None:
    latest = q.time[q.last]
    context[Context.position] = q.last - q.first + 1
    context[Context.elapsed] = apart(q.scale, latest, q.time[q.first])
    context[Context.quiet] = apart(q.scale, q.now, latest)
    for column, back in (
        (Context.span_1, 1),
        (Context.span_2, 2),
        (Context.span_4, 4),
        (Context.span_8, 8),
        (Context.span_16, 16),
    ):
        context[column] = apart(q.scale, latest, q.time[max(q.first, q.last - back)])
    for column, entry in ((Context.latest_followers, q.last), (Context.first_followers, q.first)):
        low, high = linked(index.followers, q.user[entry])
        context[column] = high - low


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def _score_cheaply(desk: Desk, weights: np.ndarray, context: np.ndarray) -> None:
    """Put each row's cheap score in `desk.scores`, and the votes' totals in `context`."""
    value, size, worth = desk.votes.value, desk.votes.size[0], desk.worth
    voted = 0
    for row in range(size):
        barred = (row == 0) | (desk.joined_at[np.uint32(desk.votes.keys[row])] > 0)
        desk.scores[row] = -1 if barred else 0
        voted += not barred
        if barred:
            for column in range(VOTE_COLUMNS):
                value[row, column] = 0
    context[Context.voted] = voted
    for column in range(len(worth)):
        worth[column] = 0
    for block in range(0, size, ROW_BLOCK):
        for column in range(len(worth)):
            for row in range(ROW_BLOCK):
                worth[column] += value[np.uint64(block + row), column]
    for column in range(VOTES):
        context[column] = worth[column]
        worth[column] = weights[column] / (context[column] + TOTAL_FLOOR)
    for row in range(size):
        total = np.float32(0)
        for column in range(VOTE_COLUMNS):
            total += worth[column] * value[row, column]
        desk.scores[row] += total


@inlined
def _bucket(bits: int) -> int:
    """Positive floats sort as their bits do. A negative one falls past the last bucket."""
    return _BUCKETS if bits < 0 else min(max((0x3F800000 - bits) >> 18, 0), _BUCKETS - 1)


@kernel(_nrt=False)
def _sort_best(desk: Desk, wanted: int) -> int:
    """Put at least `wanted` rows, if there are so many, in `sorted_rows` by falling score."""
    scores, ends, rows = desk.scores[: desk.votes.size[0]], desk.buckets, desk.sorted_rows
    bits = scores.view(np.int32)
    for bucket in range(len(ends)):
        ends[bucket] = 0
    for row in range(len(scores)):
        ends[_bucket(bits[row])] += 1
    found, buckets = 0, 0
    while found < wanted and buckets < _BUCKETS:
        ends[buckets], found = found, found + ends[buckets]
        buckets += 1
    for row in range(len(scores)):
        bucket = _bucket(bits[row])
        if bucket < buckets:
            rows[ends[bucket]] = row
            ends[bucket] += 1
    for place in range(1, found):
        row = rows[place]
        while place and scores[rows[place - 1]] < scores[row]:
            rows[place] = rows[place - 1]
            place -= 1
        rows[place] = row
    return found


@kernel(_nrt=False)
def _choose(
    scores: np.ndarray, rows: np.ndarray, target: int, draw: float, stands_for: np.ndarray
) -> int:
    """Move the rows to describe to the front of `rows`, and return how many there are.

    Beyond the target and the leaders, rows are sampled systematically, favouring high scores.
    """
    for place in range(len(rows)):
        if rows[place] == target:
            for earlier in range(place, 0, -1):
                rows[earlier] = rows[earlier - 1]
            rows[0] = target
            break
    room = len(stands_for)
    if room == 0:
        return 0
    if len(rows) <= room:
        for place in range(len(rows)):
            stands_for[place] = 1
        return len(rows)
    leaders, mass = room // 2, 0.0
    for row in rows[leaders:]:
        mass += math.sqrt(scores[row]) + 1e-9
    chosen = 0
    for place, row in enumerate(rows):
        chance = 1.0
        if place >= leaders:
            chance = min(chance, (math.sqrt(scores[row]) + 1e-9) * (room - leaders) / mass)
        draw += chance
        if draw >= 1 and chosen < room:
            rows[chosen], stands_for[chosen] = row, 1 / chance
            chosen, draw = chosen + 1, draw - 1
    return chosen
