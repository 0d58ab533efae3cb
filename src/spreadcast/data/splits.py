"""The three protocols: what a model learns from, and what it is then asked."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from spreadcast.data.arrays import owners, ranges
from spreadcast.data.cascades import TEST, TRAIN, VALIDATION, Cascades, distinct_pairs
from spreadcast.data.steps import END, Prefixes, Sequences, Steps, Training
from spreadcast.data.vocabulary import Vocabulary
from spreadcast.errors import InputError, check_choice

PROTOCOLS = ("forward", "dyhgcn", "mshgat")
_SHORTEST, _LONGEST = 2, 500
_MSHGAT_ENTRIES = 200


@dataclass(frozen=True, eq=False)
class Split:
    """`later` holds the events that a model is given after fitting, as evidence only."""

    training: Training
    later: Cascades
    test: Steps


def split(log: Cascades, protocol: str, rng: int = 0) -> Split:
    check_choice("protocol", protocol, PROTOCOLS)
    if not len(log):
        raise InputError("There are no events to evaluate on.")
    result = _by_time(log) if protocol == "forward" else _by_cascade(log, protocol, rng)
    if not len(result.training.train) or not len(result.test):
        raise InputError(
            f"Too little to evaluate under protocol {protocol}: its split leaves "
            f"{len(result.training.train)} steps to train on and {len(result.test)} to test. Each "
            "side needs a cascade of two or more users, and `forward` needs several distinct times."
        )
    return result


def validation_start(events: int) -> int:
    """The first event that `fit` keeps for validation."""
    return int(0.9 * events)


def training_for_use(log: Cascades) -> Training:
    """Learn from a whole log, with its latest tenth for validation."""
    log = _renumbered(log)
    training = _replayed(log, validation_start(len(log)))
    if not len(training.train):
        training = _replayed(log, len(log))
    if not len(training.train):
        raise InputError(
            "No cascade has a second user, so there is no spread to learn from. "
            "Check with `spreadcast inspect` which columns were taken."
        )
    return training


def _by_time(log: Cascades) -> Split:
    log = _renumbered(log)
    validation_from, test_from = np.searchsorted(log.time, np.quantile(log.time, [0.8, 0.9]))
    earlier = log.select(slice(test_from))
    named = [earlier.user, earlier.parent, log.follows]
    earlier = replace(
        earlier,
        users=Vocabulary(log.users.ids[: 1 + max(codes.max(initial=-1) for codes in named)]),
        cascade_ids=Vocabulary(log.cascade_ids.ids[: 1 + earlier.cascade.max(initial=-1)]),
    )
    later = replace(log.select(slice(test_from, None)), follows=log.follows[:0])
    return Split(_replayed(earlier, validation_from), later, steps_from(log, test_from))


def _replayed(log: Cascades, validation_from: int) -> Training:
    train = steps_from(log.select(slice(validation_from)), 0)
    return Training(log, train, steps_from(log, validation_from), ends=False)


def prefixes_from(log: Cascades, first_event: int) -> Prefixes:
    """Each cascade as it stood just after each of its events from `first_event` on."""
    sequences, sequence, entry = _entries_from(log, first_event, 0)
    now = sequences.time[entry]
    return Prefixes(sequences, sequence, entry - sequences.starts[sequence] + 1, now, now)


def steps_from(log: Cascades, first_event: int) -> Steps:
    """A step for each event from `first_event` on that does not begin its cascade."""
    sequences, sequence, entry = _entries_from(log, first_event, 1)
    now, length = sequences.time[entry - 1], entry - sequences.starts[sequence]
    return Steps(sequences, sequence, length, now, now, sequences.user[entry])


def _entries_from(
    log: Cascades, first_event: int, first_place: int
) -> tuple[Sequences, np.ndarray, np.ndarray]:
    """The sequence and entry of each event from `first_event` and from `first_place` on."""
    sequences = Sequences.of(log)
    before = np.bincount(log.cascade[:first_event], minlength=len(log.cascade_ids))
    skipped = np.maximum(before[sequences.cascade], first_place)
    counts = sequences.lengths - skipped
    return sequences, owners(counts), ranges(sequences.starts[:-1] + skipped, counts)


def _by_cascade(log: Cascades, protocol: str, rng: int) -> Split:
    if protocol == "mshgat":
        log = replace(log, part=_parts_by_times(log))
    log = _renumbered(log)
    kept = _of_usual_length(log)
    part = log.part
    if part is None:
        part = _parts(np.random.default_rng(rng).permutation(kept), len(log.cascade_ids))
    part = np.where(np.isin(np.arange(len(part)), kept), part, -1)
    entries = _MSHGAT_ENTRIES if protocol == "mshgat" else _LONGEST + 1
    position = pl.DataFrame({"c": log.cascade}).select(pl.int_range(pl.len()).over("c"))
    within = position.to_series().to_numpy() < entries
    logs = [log.select(within & (part[log.cascade] == name)) for name in (TRAIN, VALIDATION, TEST)]
    train, validation, test = (_steps_to_end(piece, entries) for piece in logs)
    nothing = replace(log.select(slice(0)), follows=log.follows[:0])
    return Split(Training(logs[TRAIN], train, validation, ends=True), nothing, test)


def _of_usual_length(log: Cascades) -> np.ndarray:
    sizes = np.bincount(log.cascade)
    return np.flatnonzero((sizes >= _SHORTEST) & (sizes <= _LONGEST))


def _parts_by_times(log: Cascades) -> np.ndarray:
    sequences = Sequences.of(log)
    times = dict(
        zip(sequences.cascade, np.split(sequences.time, sequences.starts[1:-1]), strict=True)
    )
    ordered = sorted(_of_usual_length(log), key=lambda cascade: times[cascade].tolist())
    return _parts(np.array(ordered, np.int64), len(log.cascade_ids))


def _parts(ordered: np.ndarray, cascades: int) -> np.ndarray:
    part = np.full(cascades, TRAIN, np.int8)
    part[ordered[int(0.8 * len(ordered)) :]] = VALIDATION
    part[ordered[int(0.9 * len(ordered)) :]] = TEST
    return part


def _steps_to_end(log: Cascades, entries: int) -> Steps:
    """Every step of every cascade, and END where it is among the first `entries`."""
    sequences = Sequences.of(log)
    counts = np.minimum(sequences.lengths, entries - 1)
    sequence = owners(counts)
    length = ranges(np.ones_like(counts), counts)
    entry = sequences.starts[sequence] + length
    ended = length == sequences.lengths[sequence]
    target = np.where(ended, END, sequences.user[entry - ended]).astype(np.int32)
    now = sequences.time[entry - 1]
    return Steps(sequences, sequence, length, now, np.full(len(now), np.inf), target)


def _renumbered(log: Cascades) -> Cascades:
    """Number users and cascades as they become known, the follow graph's accounts first.

    A code then tells nothing of the future, and nothing of the order of a file's rows.
    """
    names = log.users.names
    by_name = names.arg_sort().to_numpy()
    followed = np.zeros(len(names), bool)
    followed[log.follows.ravel()] = True
    mentions = np.column_stack([log.parent, log.user]).ravel()
    users = _first_seen(np.concatenate([by_name[followed[by_name]], mentions[mentions >= 0]]))
    cascades = _first_seen(log.cascade)
    user_code = np.full(len(names) + 1, -1, np.int32)  # one more, so that -1 stays -1
    user_code[users] = np.arange(len(users))
    cascade_code = np.empty(len(log.cascade_ids), np.int32)
    cascade_code[cascades] = np.arange(len(cascades))
    return replace(
        log,
        cascade=cascade_code[log.cascade],
        user=user_code[log.user],
        parent=user_code[log.parent],
        cascade_ids=Vocabulary(log.cascade_ids.decode(cascades)),
        users=Vocabulary(names.gather(users)),
        follows=distinct_pairs(*user_code[log.follows].T),
        part=None if log.part is None else log.part[cascades],
    )


def _first_seen(codes: np.ndarray) -> np.ndarray:
    return pl.Series(codes).unique(maintain_order=True).to_numpy()
