"""The ranker: fitting it, and ranking with it."""

from dataclasses import dataclass

import numpy as np

from spreadcast.cascade.model import CascadeModel, Ranking
from spreadcast.cascade.ranker import next_user
from spreadcast.cascade.ranker.evidence import POPULAR, SHORTLIST, Evidence, Gatherer, time_scale
from spreadcast.cascade.ranker.examples import gather, some_steps, with_quiet_steps
from spreadcast.cascade.ranker.inputs import measure, to_inputs
from spreadcast.cascade.ranker.layout import KINDS, VOTES, Kind, Scale
from spreadcast.cascade.ranker.network import one_blas_thread
from spreadcast.cascade.ranker.next_user import ENDED, NEWCOMER, UNLISTED, Examples
from spreadcast.compiled import in_threads
from spreadcast.data.model_file import under_prefix, with_prefix
from spreadcast.data.steps import END, UNKNOWN, Prefixes, Steps, Training
from spreadcast.errors import InputError

_PILOT_STEPS, _VALIDATION_STEPS = 3000, 3000
_DESCRIBED = 32
_PREFIXES_AT_ONCE = 32


@dataclass(frozen=True)
class RankerSettings:
    """Attributes:
    examples: the most steps of the log to learn from.
    epochs: passes over them.
    without: kinds of evidence to leave out.
    """

    examples: int = 60_000
    epochs: int = 3
    without: tuple[Kind, ...] = ()

    def __post_init__(self) -> None:
        if not self.examples or not self.epochs:
            raise InputError("The settings examples and epochs must be 1 or more.")
        if np.isin(KINDS[:VOTES], self.without).all():
            raise InputError("The setting `without` leaves no evidence to shortlist users by.")


class Ranker(CascadeModel):
    """Has no weights for any one user, so new events and new users count without a refit."""

    Settings = RankerSettings

    def learn(self, training: Training) -> None:
        draw, learned = np.random.default_rng(self.rng), self.learned
        scale = time_scale(training.train.sequences)
        if self.history.clock.kind == "order" and np.isinf(training.train.until[0]):
            scale = Scale(0.0, 0.0, 1.0)  # among whole cascades, place in the file is no time
        activity = np.bincount(training.train.sequences.user)
        used = ~np.isin(KINDS[:VOTES], self.settings.without)
        learned["scale"] = np.array(scale)
        learned["popular"] = np.argsort(-activity, kind="stable")[:POPULAR].astype(np.int32)
        learned["votes"] = used.astype(np.float32)
        learned["votes"] = next_user.vote_weights(
            *self._sample(some_steps(training.train, _PILOT_STEPS, draw), 0, draw), used
        )

        steps = some_steps(training.train, self.settings.examples, draw)
        if np.isfinite(steps.until[0]):
            steps = with_quiet_steps(steps, scale, draw)
        evidence, targets = self._sample(steps, _DESCRIBED, draw)
        learned |= with_prefix("ruler", measure(evidence, self.settings.without))
        learned["odds"] = next_user.base_odds(evidence, targets, self.ends)
        examples = self._examples(evidence, targets)
        held_out = some_steps(training.validation, _VALIDATION_STEPS, draw)
        held_out_examples = self._examples(*self._sample(held_out, 2 * _DESCRIBED, draw))
        with one_blas_thread():
            network = next_user.fit_network(examples, self.settings.epochs, draw)
            trust = next_user.trust(network, held_out_examples, len(steps))
        learned |= with_prefix("next", network) | {"trust": np.array(trust, np.float32)}

    def gatherer(self) -> Gatherer:
        scale = Scale(*self.learned["scale"].tolist())
        return Gatherer(self.history, self.learned["popular"], scale, self.learned["votes"])

    def _sample(
        self, steps: Steps, described: int, draw: np.random.Generator
    ) -> tuple[Evidence, np.ndarray]:
        targets = self.history.known_targets(steps)
        return gather(self.gatherer(), steps, targets, described, draw), targets

    def _examples(self, evidence: Evidence, targets: np.ndarray) -> Examples:
        inputs = to_inputs(evidence, under_prefix("ruler", self.learned))
        start = next_user.start_logits(evidence, inputs, self.learned["odds"])
        return Examples(inputs.context, inputs.value, start, next_user.answers(evidence, targets))

    def logits(self, evidence: Evidence) -> np.ndarray:
        """For the described users and the further outcomes. Uses the evidence up."""
        inputs = to_inputs(evidence, under_prefix("ruler", self.learned))
        change = next_user.corrections(
            under_prefix("next", self.learned), inputs.context, inputs.value
        )
        return (
            next_user.start_logits(evidence, inputs, self.learned["odds"])
            + self.learned["trust"] * change
        )

    def rank(self, prefixes: Prefixes, k: int, targets: np.ndarray | None = None) -> Ranking:
        ranking, gatherer = Ranking.blank(len(prefixes), k), self.gatherer()
        wanted = np.full(len(prefixes), UNKNOWN, np.int32) if targets is None else targets

        def rank_some(start: int) -> None:
            rows = slice(start, start + _PREFIXES_AT_ONCE)
            part = prefixes.take(rows)
            self._rank(part, gatherer.shortlists(part, k), wanted[rows], ranking.take(rows))

        with one_blas_thread():
            in_threads(rank_some, range(0, len(prefixes), _PREFIXES_AT_ONCE))
        return ranking

    def _rank(
        self, prefixes: Prefixes, evidence: Evidence, targets: np.ndarray, out: Ranking
    ) -> None:
        chance = next_user.softmax(self.logits(evidence).astype(float))
        candidates = self.history.known_by(prefixes.until) - evidence.joined
        # Every candidate has a share of "off the shortlist", so none there outranks one on it.
        floor = chance[:, UNLISTED] / np.maximum(candidates, 1)
        users = np.hstack([evidence.user, np.full((len(chance), 1), END if self.ends else UNKNOWN)])
        probability = np.hstack([chance[:, :SHORTLIST], chance[:, ENDED:]]) + floor[:, None]
        probability[:, -1] -= floor
        probability[users == UNKNOWN] = -1
        order = np.argsort(-probability, axis=1, kind="stable")[:, : out.user.shape[1]]
        out.user[:, : order.shape[1]] = np.take_along_axis(users, order, axis=1)
        out.probability[:, : order.shape[1]] = np.take_along_axis(probability, order, axis=1).clip(
            0
        )
        out.newcomer[:] = chance[:, NEWCOMER]

        own = np.where(users == targets[:, None], probability, -1).max(axis=1)
        out.target_rank[own >= 0] = (probability >= own[:, None]).sum(axis=1)[own >= 0]
        out.target_probability[:] = np.select([own >= 0, targets >= 0], [own, floor], out.newcomer)
        filled = (out.user != UNKNOWN).sum(axis=1)
        for row in np.flatnonzero(filled < np.minimum(out.user.shape[1], candidates + self.ends)):
            rest = self.unlisted(prefixes, row, evidence.order[row])
            shown = rest[: out.user.shape[1] - filled[row]]
            places = slice(filled[row], filled[row] + len(shown))
            out.user[row, places], out.probability[row, places] = shown, floor[row]
            if targets[row] in rest:
                out.target_rank[row] = filled[row] + len(rest)

    def unlisted(self, prefixes: Prefixes, row: int, cheap_order: np.ndarray) -> np.ndarray:
        """The candidates off a shortlist: in cheap order, then those with no vote, by seniority."""
        known_since = self.history.known_since[: len(self.history.users)]
        left = np.append(known_since < prefixes.until[row], False)  # the last takes UNKNOWN
        left[prefixes.sequences.user[prefixes.first[row] : prefixes.last[row] + 1]] = False
        left[cheap_order] = False
        voted = cheap_order[SHORTLIST:]
        return np.append(voted[voted >= 0], np.flatnonzero(left))
