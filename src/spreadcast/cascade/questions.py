"""Turning a user's question (some events, some cascade ids, a time) into prefixes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from spreadcast.cascade.history import History
from spreadcast.data.cascades import Cascades
from spreadcast.data.steps import Prefixes, Sequences, ranges
from spreadcast.data.vocabulary import Vocabulary
from spreadcast.errors import InputError, warn
from spreadcast.readers.events import read_cascades
from spreadcast.readers.times import parse_time

CascadeIds = str | int | Iterable[str | int] | None


def ask(
    history: History, events: Any, cascades: CascadeIds, now: Any
) -> tuple[Vocabulary, Prefixes]:
    """The ids of the cascades asked about and, for each, all that has happened in it by `now`."""
    log = None if events is None else read_cascades(events)
    if log is not None and not len(log):
        raise InputError("There are no events to predict from.")
    ids = _ids_asked(history, log, cascades)
    code = history.cascade_ids.encode(ids.ids)
    if log is not None and not log.has_own_ids:
        code[:] = -1
    lines = history.by_cascade
    sizes = np.where(code >= 0, lines.length[code], 0)
    held = ranges(lines.start[code], sizes)
    sequence = np.repeat(np.arange(len(ids)), sizes)
    user, time, parent = lines.key[held], lines.time[held], lines.extra[held]
    if now is not None and history.clock.kind == "order":
        raise InputError("The model's log has no times, so `now` has no meaning. Leave it out.")
    moment = history.latest if now is None else parse_time(now, history.clock)
    if log is not None:
        if log.clock.kind == "order" and history.clock.kind != "order":
            warn("These events have no times, so they are taken to have just happened, in order.")
            given = np.full(len(log), moment)
        else:
            given = history.times_of(log)
        moment = max(moment, given.max()) if now is None else moment
        user_code = np.append(history.users.encode(log.users.ids), np.int32(-1))
        sequence = np.append(sequence, ids.encode(log.cascade_ids.ids)[log.cascade])
        user, parent = (
            np.append(user, user_code[log.user]),
            np.append(parent, user_code[log.parent]),
        )
        time = np.append(time, given)

    order = np.flatnonzero((time <= moment) & (sequence >= 0))
    if log is not None:  # the held events alone are in order already, and distinct
        order = order[np.lexsort((time[order], sequence[order]))]
        _, firsts = np.unique(sequence[order] << 32 | user[order] + 1, return_index=True)
        counts = user[order] < 0  # strangers share one code, yet are different people
        counts[firsts] = True
        order = order[counts]
    sizes = np.bincount(sequence[order], minlength=len(ids))
    begun = _begun(ids, sizes, history.clock.show(moment))
    starts = np.concatenate([[0], np.cumsum(sizes)])
    # Events at a stated `now` may have come after the prefix's last. At the default, none has.
    until = np.nextafter(moment, np.inf) if now is None else moment
    return ids, Prefixes(
        Sequences(starts, user[order], time[order], parent[order], code),
        begun,
        sizes[begun],
        np.full(len(begun), moment),
        np.full(len(begun), until),
    )


def _ids_asked(history: History, log: Cascades | None, cascades: CascadeIds) -> Vocabulary:
    named = (
        [cascades]
        if isinstance(cascades, str | int)
        else list(() if cascades is None else cascades)
    )
    if not named:
        if log is None:
            raise InputError("Give the events of a cascade, or the id of one that the model holds.")
        return log.cascade_ids
    ids = Vocabulary(dict.fromkeys(str(name).strip() for name in named))
    found = history.cascade_ids.encode(ids.ids) >= 0
    if log is not None:
        found |= log.cascade_ids.encode(ids.ids) >= 0
    if not found.all():
        examples = ", ".join(map(repr, history.cascade_ids.ids[-3:]))
        raise InputError(
            f"There is no cascade {ids.ids[np.argmin(found)]!r}. Give its events, or an id that "
            f"the model holds, such as {examples}."
        )
    return ids


def _begun(ids: Vocabulary, sizes: np.ndarray, moment: str) -> np.ndarray:
    waiting = np.flatnonzero(sizes == 0)
    if len(waiting):
        message = f"Cascade {ids.ids[waiting[0]]!r} has no event by {moment}"
        if len(waiting) == len(ids):
            raise InputError(f"{message}. Give a later `now`.")
        warn(f"{message}; {len(waiting)} such cascades are left out.")
    return np.flatnonzero(sizes)
