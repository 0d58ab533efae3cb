"""One model's forecast for one topic, as frames."""

from functools import cached_property

import numpy as np
import polars as pl

from spreadcast.topic.adoption import Topic
from spreadcast.topic.flow import LARGEST_GROUP, flow_graph
from spreadcast.topic.history import FEWEST_ADOPTERS
from spreadcast.topic.hpm import HpmFit
from spreadcast.topic.learning import Examples, best_threshold, fit_calibration
from spreadcast.topic.reasons import reasons_for
from spreadcast.topic.scorer import Scorer


class Outlook:
    """Who will take up a topic, seen from the end of a history. Nothing here is computed twice."""

    def __init__(self, model: str, scorer: Scorer, topic: Topic) -> None:
        self.model, self.scorer, self.topic = model, scorer, topic
        self.history, self.horizon = scorer.history, scorer.horizon
        self._fit = scorer.learn(topic)
        self.candidates = np.flatnonzero(topic.candidates(self.history.latest))
        """Codes of the inactive adopters that the network holds."""
        raw = self._fit.chances(self.history.latest, self.horizon)[:, self.candidates]
        self.probabilities = self._calibrated(raw)
        """Row h: each candidate's probability of adopting within h + 1 years."""

    @cached_property
    def thresholds(self) -> list[float]:
        """For each row of `probabilities`, the threshold that did best in the training years."""
        settings = self.scorer.settings
        recall = settings.recall if settings.threshold == "recall" else None
        raw, examples = self._rehearsal
        return [
            best_threshold(then, outcome.adopted, outcome.weights, recall)
            if outcome.adopted.sum() >= FEWEST_ADOPTERS
            else best_threshold(now, now, np.ones(len(now)), recall)
            for then, outcome, now in zip(
                self._calibrated(raw), examples, self.probabilities, strict=True
            )
        ]

    def ranking(self, k: int = 20, explain: bool = False) -> pl.DataFrame:
        """The `k` likeliest adopters: `topic`, `rank`, `author`, `probability`, perhaps `reasons`.

        Outside a bibliography, the `author` column has the name of the adopters' type.
        """
        top = self.top(k)
        rows = self.candidates[top]
        columns = {
            "topic": pl.repeat(self.topic.name, len(rows), eager=True),
            "rank": np.arange(1, len(rows) + 1),
            self.history.network.adopter: self.history.names.gather(rows),
            "probability": self.probabilities[-1, top],
        }
        if explain:
            reasons = reasons_for(self.scorer, self.topic, rows)
            if self._fit.alpha is not None:
                reasons = [
                    [*parts, *self._path_reason(row)]
                    for parts, row in zip(reasons, rows, strict=True)
                ]
            columns["reasons"] = pl.Series(["; ".join(parts) for parts in reasons])
        return pl.DataFrame(columns)

    def by_year(self) -> pl.DataFrame:
        """Columns `year`, `adopters`, `newcomers` and `expected`.

        Past years count first adoptions, with those who had no earlier link apart as newcomers.
        The years ahead have the expected number of adopters among the present candidates.
        """
        history, adopted = self.history, self.topic.adopted
        active = adopted <= history.year
        first, known = adopted.min(), (history.arrived < adopted)[active]
        span = history.year - first + 1
        past = {
            "year": np.arange(first, history.year + 1),
            "adopters": np.bincount(adopted[active][known] - first, minlength=span),
            "newcomers": np.bincount(adopted[active][~known] - first, minlength=span),
        }
        ahead = {
            "year": history.year + np.arange(1, self.horizon + 1),
            "expected": np.diff(self.probabilities.sum(axis=1), prepend=0),
        }
        frames = [pl.DataFrame(past), pl.DataFrame(ahead)]
        return self.labelled(pl.concat(frames, how="diagonal_relaxed"))

    def paths(self) -> pl.DataFrame:
        """Columns `meta_path`, `alpha` and `share` of influence. No rows if none are learned."""
        schema = pl.Schema({"meta_path": pl.String, "alpha": pl.Float64, "share": pl.Float64})
        if self._fit.alpha is None:
            return self.labelled(pl.DataFrame(schema=schema))
        influence = self._influence[self.candidates].sum(axis=0)
        names = [path.name for path in self.scorer.paths]
        shares = influence / (influence.sum() or 1)
        return self.labelled(pl.DataFrame([names, self._fit.alpha, shares], schema, orient="col"))

    def flow(self, k: int = 10, sources: int = 5) -> pl.DataFrame:
        """The flow graph's strongest edges, at most `sources` into each of the top `k`.

        Columns: `source` (active), `target`, the target's `rank`, `weight` (equation 8's ratio)
        and the count of each meta-path. Outside HPM, the meta-paths have equal shares.
        """
        scorer, names = self.scorer, self.history.names
        rows = self.candidates[self.top(k)]
        active = np.flatnonzero(self.topic.adopted <= self.history.year)
        largest = getattr(scorer.settings, "largest_group", LARGEST_GROUP)
        snapshot = self.history.latest
        graph = flow_graph(snapshot, scorer.paths, scorer.reach, active, np.sort(rows), largest)
        if isinstance(self._fit, HpmFit):
            alpha = self._fit.alpha
        else:
            alpha = 1 / (graph.totals[:, active].sum(axis=1) + 1)
        rank = np.zeros(snapshot.size, int)
        rank[rows] = np.arange(1, len(rows) + 1)
        edges = pl.DataFrame(
            {
                "source": names.gather(graph.source),
                "target": names.gather(graph.target),
                "rank": rank[graph.target],
                "weight": graph.ratios(alpha),
                **{path.name: row for path, row in zip(scorer.paths, graph.counts, strict=True)},
            }
        ).sort("rank", -pl.col("weight"), "source")
        return self.labelled(edges.filter(pl.int_range(pl.len()).over("rank") < sources))

    def labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with `topic` and `model` columns in front."""
        labels = {"topic": pl.lit(self.topic.name), "model": pl.lit(self.model)}
        return frame.with_columns(**labels).select(*labels, *frame.columns)

    def top(self, k: int) -> np.ndarray:
        """The places in `candidates` of the `k` likeliest. Ties go by name."""
        return np.argsort(-self.probabilities[-1], kind="stable")[:k]

    @cached_property
    def _rehearsal(self) -> tuple[np.ndarray, list[Examples]]:
        """The same forecast made at the start of the last training years, and what came of it."""
        year, scorer = self.scorer.stands[-1], self.scorer
        sample = scorer.examples(self.topic, year, self.horizon)
        raw = self._fit.chances(self.history.at(year), self.horizon)[:, sample.rows]
        waited = self.topic.adopted[sample.rows].astype(int) - year
        return raw, [
            Examples(sample.rows, waited <= ahead, sample.weights)
            for ahead in range(1, self.horizon + 1)
        ]

    def _calibrated(self, raw: np.ndarray) -> np.ndarray:
        if self.scorer.calibrated:
            return raw
        return np.stack([apply(row) for apply, row in zip(self._calibrations, raw, strict=True)])

    @cached_property
    def _calibrations(self) -> list:
        return [fit_calibration(*year) for year in zip(*self._rehearsal, strict=True)]

    @cached_property
    def _influence(self) -> np.ndarray:
        return self._fit.influence(self.history.latest)

    def _path_reason(self, row: int) -> list[str]:
        parts, alphas = self._influence[row], self._fit.alpha
        if alphas is None or not parts.any():
            return []
        shares = (
            f"{path.name} {part / parts.sum():.0%} (alpha {alpha:.2g})"
            for path, part, alpha in zip(self.scorer.paths, parts, alphas, strict=True)
        )
        return ["influence: " + ", ".join(shares)]
