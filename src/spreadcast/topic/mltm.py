"""MLTM-R, the multi-relational linear threshold model that the HPM paper compares itself with.

A node's score is (sum_k beta_k a_k + beta_0 A) / (sum_k beta_k n_k + beta_0 N). On meta-path k,
a_k is the PathSim weight of its active neighbours and n_k that of all its neighbours; A / N is the
overall adoption rate. The score becomes a probability through the same link as HPM's.
"""

import numpy as np
from scipy.special import expit

from spreadcast.topic.adoption import Topic
from spreadcast.topic.learning import Examples, Pullback, best_threshold, fit_paths, link_odds
from spreadcast.topic.pathsim import pathsim_sums
from spreadcast.topic.scorer import PathSettings, Scorer, SpreadingFit
from spreadcast.topic.snapshot import Snapshot


def active_share(
    active: np.ndarray, everyone: np.ndarray, beta: np.ndarray
) -> tuple[np.ndarray, Pullback]:
    """The score from weights of shape (nodes, paths + 1), and the map to its gradient in beta."""
    total = everyone @ beta
    share = active @ beta / total
    return share, lambda gradient: (gradient / total) @ (active - share[:, None] * everyone)


class MltmFit(SpreadingFit):
    def __init__(self, scorer: Scorer, topic: Topic) -> None:
        self.paths, self.topic = scorer.paths, topic
        yearly = scorer.yearly_examples(topic)
        examples = Examples.joined([examples for _, examples in yearly])
        active = np.vstack([self._seeds(snapshot)[some.rows] for snapshot, some in yearly])
        everyone = np.vstack([self._everyone(snapshot)[some.rows] for snapshot, some in yearly])
        scale = 1 / (everyone.mean(axis=0) + 1e-9)
        active, everyone = active * scale, everyone * scale
        self.link, weights, fitted = fit_paths(
            lambda beta: active_share(active, everyone, beta), examples, len(scale)
        )
        self.beta = weights * scale
        self.alpha = self.beta[:-1] / self.beta[:-1].sum()
        self.yearly_threshold = best_threshold(fitted, examples.adopted, examples.weights)

    def next_year(self, snapshot: Snapshot, waves: list[np.ndarray]) -> np.ndarray:
        active = self._seeds(snapshot)
        if waves:
            predicted = np.bincount(np.concatenate(waves), minlength=snapshot.size)
            active = active + self._weights(snapshot, predicted)
        share, _ = active_share(active, self._everyone(snapshot), self.beta)
        return expit(link_odds(self.link, share))

    def influence(self, snapshot: Snapshot) -> np.ndarray:
        total = self._everyone(snapshot) @ self.beta
        return (self._seeds(snapshot) * self.beta / total[:, None])[:, :-1]

    def _weights(self, snapshot: Snapshot, chosen: np.ndarray) -> np.ndarray:
        """The weight of the chosen nodes on each meta-path, then their share of all nodes."""
        sums = [pathsim_sums(snapshot.counts(path), chosen) for path in self.paths]
        share = chosen[snapshot.present].mean() if snapshot.present.any() else 1.0
        return np.stack([*sums, np.full(snapshot.size, share)], axis=1)

    def _everyone(self, snapshot: Snapshot) -> np.ndarray:
        key = "pathsim", *self.paths
        return snapshot.keep(key, lambda: self._weights(snapshot, snapshot.present))

    def _seeds(self, snapshot: Snapshot) -> np.ndarray:
        key = "pathsim", snapshot.year, *self.paths
        if key not in self.topic.kept:
            self.topic.kept[key] = self._weights(snapshot, self.topic.adopted <= snapshot.year)
        return self.topic.kept[key]


class MltmR(Scorer):
    Settings = PathSettings

    def learn(self, topic: Topic) -> MltmFit:
        return MltmFit(self, topic)
