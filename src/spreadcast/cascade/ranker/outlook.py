"""Who joins a cascade within a horizon, and how many: two networks on the ranker's evidence.

Both answer on a ladder of horizons, and a horizon between two rungs is interpolated. A rung that
reaches past the end of the log is masked in training, since those cascades have not ended.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.cascade.ranker.columns import CONTEXT, EVIDENCE
from spreadcast.cascade.ranker.evidence import Evidence
from spreadcast.cascade.ranker.examples import quiet_spells, weighted_sample
from spreadcast.cascade.ranker.inputs import Inputs
from spreadcast.cascade.ranker.layout import Scale, to_ticks
from spreadcast.cascade.ranker.network import new_scorer, run_scorer, train
from spreadcast.cascade.timelines import first_from
from spreadcast.compiled import kernel
from spreadcast.data.model_file import Arrays, under_prefix, with_prefix
from spreadcast.data.steps import Prefixes, Sequences

RUNGS = 14
# Growth falls in one of these bands: from one edge up to the next.
EDGES = np.unique(np.append(0, np.round(1.35 ** np.arange(56)))).astype(np.int64)
_QUIET_SHARE = 0.35
_PACE_COLUMNS = 6
_FEWEST_VISITS = 90_000  # of examples; a small log gets more epochs, to learn the horizons' shape
_UNITS, _RATE = [32, 24], 3e-3


def ladder(sequences: Sequences, scale: Scale) -> np.ndarray:
    """Horizons in ticks, even in their logarithm, from half a typical gap to 80% of the log."""
    shortest = 0.5 / scale.gaps_per_tick
    longest = max(0.8 * round(np.ptp(sequences.time) * scale.ticks_per_unit), 2 * shortest)
    return np.geomspace(shortest, longest, RUNGS)


def moments(sequences: Sequences, count: int, scale: Scale, draw: np.random.Generator) -> Prefixes:
    """Moments to forecast from, chosen blind to what came next, and most often early on."""
    sequence = np.repeat(np.arange(len(sequences)), sequences.lengths)
    length = np.arange(len(sequence)) - sequences.starts[sequence] + 1
    entry = weighted_sample(1 / length, count, draw)
    quiet = quiet_spells(len(entry), np.ptp(sequences.time), scale, draw)
    now = sequences.time[entry] + quiet * (draw.random(len(entry)) < _QUIET_SHARE)
    asked = Prefixes(sequences, sequence[entry], length[entry], now, now)
    reached = _members_by(asked, _ticks(now, scale)[:, None], scale)[:, 0]
    asked.length[:] = np.where(now > sequences.time[entry], reached, asked.length)
    return asked.take(np.lexsort((asked.length, asked.sequence)))


def oversize(prefixes: Prefixes, learned: Arrays) -> np.ndarray:
    """By what factor each cascade outgrows those of training, at least 1. The networks see it
    scaled down by that factor, and its growth is scaled up again."""
    return np.maximum(prefixes.length / learned["largest"], 1)


def pace(prefixes: Prefixes, learned: Arrays, scale: Scale) -> np.ndarray:
    """(q, RUNGS, columns): each horizon against the cascade's age, silence, growth and size."""
    now, times = _ticks(prefixes.now, scale)[:, None], prefixes.sequences.time
    length, rungs = prefixes.length[:, None], learned["rungs"]
    lately = length - np.minimum(_members_by(prefixes, now - rungs, scale), length)
    elapsed, quiet = (
        now - _ticks(times[at], scale)[:, None] for at in (prefixes.first, prefixes.last)
    )
    factor = oversize(prefixes, learned)[:, None]
    columns = [
        np.linspace(-1.5, 1.5, RUNGS),
        np.log1p(rungs / (elapsed + rungs[0])) / 3,
        np.log1p(rungs / (quiet + rungs[0])) / 3,
        np.log1p(lately / factor),
        lately / length,
        np.log(length / factor) / 2 - 1,
    ]
    return np.stack(np.broadcast_arrays(*columns), axis=2).astype(np.float32)


class _Survival(NamedTuple):
    """Examples with ordered outcomes. `at_risk` outputs are scored, and `happened` at one."""

    context: np.ndarray
    value: np.ndarray
    start: np.ndarray
    stage: np.ndarray  # (q, m): the output at which it happened, or more than all
    covered: np.ndarray  # (q, m or 1): how many outputs the log lets us see
    weight: np.ndarray


def fit_joining(
    prefixes: Prefixes, evidence: Evidence, inputs: Inputs, scale: Scale, draw: np.random.Generator
) -> Arrays:
    """A user's stages are the rungs: the chance of joining by each, having not joined before."""
    rungs, now, covered = _coverage(prefixes, scale)
    delay = _ticks(_joining_times(prefixes, evidence.user), scale) - now
    examples = _Survival(
        *inputs,
        stage=np.searchsorted(rungs, delay),
        covered=covered.sum(axis=1, keepdims=True),
        weight=evidence.stands_for,
    )
    weights = new_scorer(CONTEXT, EVIDENCE, _UNITS, RUNGS, 0, draw)
    return with_prefix("joining", _fit_hazards(examples, weights, draw, epochs=5, decay=5.0))


def fit_growth(
    prefixes: Prefixes, context: np.ndarray, scale: Scale, draw: np.random.Generator
) -> Arrays:
    """On each rung, a cascade's stages are the bands: the chance of stopping in each it reaches."""
    rungs, now, covered = _coverage(prefixes, scale)
    growth = _members_by(prefixes, now + rungs, scale) - prefixes.length[:, None]
    band = np.searchsorted(EDGES, growth, side="right") - 1
    bands = 1 + band[covered].max(initial=0)
    learned = {"rungs": rungs, "largest": np.array(prefixes.length.max())}
    examples = _Survival(
        context,
        pace(prefixes, learned, scale),
        start=np.zeros(band.shape, np.float32),
        stage=band,
        covered=covered * bands,
        weight=np.ones(band.shape, np.float32),
    )
    weights = new_scorer(CONTEXT, _PACE_COLUMNS, _UNITS, bands, 0, draw)
    # Among few cascades the context tells them apart, and the network would learn each by heart.
    blur = min(2.0, (300 / len(prefixes.sequences)) ** 0.5)
    epochs = min(max(6, _FEWEST_VISITS // len(prefixes)), 300)
    fitted = _fit_hazards(examples, weights, draw, epochs, decay=1.5, blur=blur)
    return learned | with_prefix("growing", fitted)


def _coverage(prefixes: Prefixes, scale: Scale) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rungs, each prefix's `now` in ticks, and which rungs from there end within the log."""
    rungs, now = ladder(prefixes.sequences, scale), _ticks(prefixes.now, scale)[:, None]
    return rungs, now, now + rungs <= _ticks(prefixes.sequences.time.max(), scale)


def _fit_hazards(
    examples: _Survival,
    weights: Arrays,
    draw: np.random.Generator,
    epochs: int,
    decay: float,
    blur: float = 0.0,
) -> Arrays:
    """Output j is the logit of "it happens at stage j, given that it has not before"."""
    bias = weights["scoring.b2"]
    stages = np.arange(len(bias))
    for stage in stages:  # start from each stage's overall rate
        weight = examples.weight * ((examples.stage >= stage) & (examples.covered > stage))
        happened = (weight * (examples.stage == stage)).sum()
        bias[stage] = np.log(
            (happened + 0.1)
            / ((weight * np.exp(examples.start))[examples.stage != stage].sum() + 0.5)
        )

    def gradient(rows: np.ndarray) -> Arrays:
        context, value, start, stage, covered, weight = (array[rows] for array in examples)
        context += np.float32(blur) * draw.standard_normal(context.shape, np.float32)
        logits, extras, backward = run_scorer(weights, context, value)
        error = _logistic(logits + start[:, :, None]) - (stage[:, :, None] == stages)
        error *= np.minimum(stage + 1, covered)[:, :, None] > stages
        return backward(error * (weight / len(rows))[:, :, None], extras)

    train(
        weights,
        gradient,
        len(examples.context),
        epochs=epochs,
        rate=_RATE,
        decay=decay,
        draw=draw,
    )
    return weights


def joining_chances(learned: Arrays, inputs: Inputs, horizon: float) -> np.ndarray:
    """(q, m): each described user's probability of joining within `horizon` ticks."""
    logits, _, _ = run_scorer(under_prefix("joining", learned), inputs.context, inputs.value)
    by_rung = 1 - np.cumprod(1 - _logistic(logits + inputs.start[:, :, None]).astype(float), axis=2)
    return by_rung @ _between_rungs(learned["rungs"], horizon)


def growth_chances(
    learned: Arrays, context: np.ndarray, paces: np.ndarray, horizon: float
) -> np.ndarray:
    """(q, bands): the probability of growing past each band within `horizon` ticks."""
    logits, _, _ = run_scorer(under_prefix("growing", learned), context, paces)
    beyond = np.cumprod(1 - _logistic(logits).astype(float), axis=2)
    beyond[:, :, -1] = 0
    beyond = np.maximum.accumulate(beyond, axis=1)  # a cascade never shrinks
    return _between_rungs(learned["rungs"], horizon) @ beyond


def mean_growth(beyond: np.ndarray) -> np.ndarray:
    middles = (EDGES[:-1] + EDGES[1:] - 1) / 2
    return beyond @ np.diff(middles)[: beyond.shape[1]]


def growth_quantile(beyond: np.ndarray, level: np.ndarray | float) -> np.ndarray:
    """The least growth that is not exceeded with probability `level`, even within a band."""
    band = np.minimum((1 - beyond < np.reshape(level, (-1, 1))).sum(axis=1), beyond.shape[1] - 1)
    below, through = chance_below(beyond, EDGES[band]), chance_below(beyond, EDGES[band + 1])
    part = np.clip((level - below) / np.maximum(through - below, 1e-12), 1e-9, 1)
    return EDGES[band] + np.ceil(part * np.diff(EDGES)[band]).astype(np.int64) - 1


def chance_below(beyond: np.ndarray, growth: np.ndarray) -> np.ndarray:
    """The probability of growing by less than `growth`."""
    within = np.pad(1 - beyond, ((0, 0), (1, 1)), constant_values=(0, 1))
    band, rows = np.searchsorted(EDGES, growth, side="right") - 1, np.arange(len(beyond))
    part = (growth - EDGES[band]) / np.diff(EDGES)[band]
    return (1 - part) * within[rows, band] + part * within[rows, band + 1]


def _between_rungs(rungs: np.ndarray, horizon: float) -> np.ndarray:
    """A weight for each rung. Below the first, chances fall in proportion to the horizon."""
    place = np.interp(np.log(horizon), np.log(rungs), np.arange(RUNGS))
    return np.maximum(1 - np.abs(np.arange(RUNGS) - place), 0) * min(1, horizon / rungs[0])


def _logistic(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -25, 25)))


def _ticks(times: np.ndarray, scale: Scale) -> np.ndarray:
    return to_ticks.py_func(scale, times)


def _joining_times(prefixes: Prefixes, users: np.ndarray) -> np.ndarray:
    """When each of the (q, m) users joined the prefix's cascade; infinity if not in the log."""
    sequences = prefixes.sequences
    keys = np.repeat(np.arange(len(sequences)), sequences.lengths) << 32 | sequences.user
    order, wanted = np.argsort(keys), prefixes.sequence[:, None] << 32 | users
    entry = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where(keys[entry] == wanted, sequences.time[entry], np.inf)


def _members_by(prefixes: Prefixes, ticks: np.ndarray, scale: Scale) -> np.ndarray:
    """The size of each prefix's whole sequence at each of its (q, n) moments."""
    starts = prefixes.sequences.starts
    times = _ticks(prefixes.sequences.time, scale)
    return _count_before(times, prefixes.first, starts[prefixes.sequence + 1], np.floor(ticks) + 1)


@kernel
def _count_before(
    times: np.ndarray, low: np.ndarray, high: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    counts = np.empty(limits.shape, np.int64)
    for row in range(len(limits)):
        for column in range(limits.shape[1]):
            counts[row, column] = (
                first_from(times, low[row], high[row], limits[row, column]) - low[row]
            )
    return counts
