"""The baseline that knows nothing of the topic: whoever has published most of late."""

import numpy as np

from spreadcast.topic.adoption import Topic
from spreadcast.topic.scorer import Scorer, TopicFit
from spreadcast.topic.snapshot import Snapshot

_DECAY = 0.6


class RecentFit(TopicFit):
    """Adoptions come at one rate for each paper, and a paper's weight fades with its age."""

    def __init__(self, scorer: Scorer, topic: Topic) -> None:
        adopters = exposure = 0.0
        for snapshot, examples in scorer.yearly_examples(topic):
            adopters += examples.adopted.sum()
            exposure += snapshot.output(_DECAY)[examples.rows] @ examples.weights
        self.rate = adopters / exposure

    def chances(self, snapshot: Snapshot, horizon: int) -> np.ndarray:
        expected = np.outer(np.arange(1, horizon + 1), self.rate * snapshot.output(_DECAY))
        return expected / (1 + expected)


class Recent(Scorer):
    def learn(self, topic: Topic) -> RecentFit:
        return RecentFit(self, topic)
