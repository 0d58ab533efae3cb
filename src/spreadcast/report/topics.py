"""The pages of `topic predict` and `topic evaluate`.

An `Outlook` may hold much memory, so each page takes the frames that it needs as they come.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from spreadcast.errors import DataWarning, InputError
from spreadcast.evaluation.topics import HORIZON, Backtest, backtests
from spreadcast.progress import note
from spreadcast.report import topic_plots as plots
from spreadcast.report.page import Block, Page, Plot, Ranking, Section, Table
from spreadcast.report.topic_plots import BASELINE
from spreadcast.report.words import number, percent, quoted, several
from spreadcast.topic.api import TopicModel
from spreadcast.topic.history import History
from spreadcast.topic.outlook import Outlook

_TOPICS_IN_DETAIL, _MOST_NAMED, _FLOW_TARGETS, _FLOW_SOURCES = 6, 50, 6, 3
_TESTED, _FEW_ADOPTERS = 20, 30
_SHARES = ("average_precision", "f1", "precision", "recall")
_LETTERS = (
    " A is an author, P a paper and C a venue: APA joins co-authors, APAPA co-authors of "
    "co-authors, and ACA authors at the same venue."
)


@dataclass
class _Frames:
    """Frames by name, from any number of topics and models."""

    parts: dict[str, list[pl.DataFrame]] = field(default_factory=dict)

    def add(self, **frames: pl.DataFrame) -> None:
        for name, frame in frames.items():
            self.parts.setdefault(name, []).append(frame)

    def get(self, name: str, **labels: str) -> pl.DataFrame:
        return pl.concat(self.parts[name], how="diagonal_relaxed").filter(True, **labels)

    def topics(self, name: str) -> list[str]:
        return self.get(name)["topic"].unique(maintain_order=True).to_list()


class TopicPrediction:
    """Give it each outlook of `model`, then take its `page`."""

    def __init__(self, model: TopicModel, k: int) -> None:
        self.model, self.k, self._frames = model, min(k, _MOST_NAMED), _Frames()
        self._until = model.history.year + model.scorer.horizon

    def add(self, outlook: Outlook) -> None:
        detailed = len(self._frames.parts.get("years", [])) < _TOPICS_IN_DETAIL
        self._frames.add(years=outlook.by_year(), ranking=outlook.ranking(self.k, detailed))
        if detailed:
            self._frames.add(paths=outlook.paths(), flow=outlook.flow(_FLOW_TARGETS, _FLOW_SOURCES))

    def page(self) -> Page:
        """This fits the model once more, on less of the data, to see how well it does."""
        history, name = self.model.history, self.model.name
        topics, adopter = self._frames.topics("years"), history.network.adopter
        tests, untested = self._backtest(topics[:_TOPICS_IN_DETAIL])
        sections = [
            section for topic in topics[:_TOPICS_IN_DETAIL] for section in self._on(topic, tests)
        ]
        firsts = self._frames.get("ranking").filter(rank=1).select("topic", adopter, "probability")
        topic, first, chance = firsts.row(0)
        answer = (
            f"{quoted(first)} is the likeliest to take up {quoted(topic)} by the end of "
            f"{self._until}, with a chance of {percent(chance)}."
        )
        detail = self._expected(topic)
        if len(topics) > 1:
            detail += f" This is the first of {len(topics):,} topics."
            title = f"The likeliest {adopter} for each topic"
            sections.insert(0, Section("Overview", [Table(title, firsts, percent=["probability"])]))
        if record := self._record(tests, topic):
            trust = [record, *_caveats(tests.get("scores", topic=topic), name, adopter)]
            if self.model.scorer.horizon != HORIZON:
                trust.append(f"The test looks {HORIZON} years ahead, whatever the horizon.")
        else:
            trust = [f"Unknown: the model could not be tested on earlier years. {untested}"]
        subject = "Who will take up a topic"
        return Page(subject, answer, detail, trust, sections, _facts(history, [name]))

    def _on(self, topic: str, tests: _Frames) -> Iterator[Section]:
        frames, history = self._frames, self.model.history
        adopter, year = history.network.adopter, history.last_full_year
        ranking = Ranking(
            f"The likeliest {adopter}s, and why",
            frames.get("ranking", topic=topic).select(adopter, "probability", "reason"),
            f"The chance of taking up the topic for the first time by the end of {self._until}.",
        )
        adopters = Plot(
            plots.plot_adopters(frames.get("years", topic=topic)),
            "Only those who were in the data before count, since no one else can be named."
            + f" The data for {history.year} may be partial." * (year < history.year),
        )
        ties = _tie_plots(frames, history, topic, self.model.name)
        yield Section(f"Topic {quoted(topic)}", [ranking, adopters, *ties], self._expected(topic))
        if record := self._record(tests, topic):
            title = f"How it did on {quoted(topic)} in {year - 1} and {year}"
            yield Section(title, _test_plots(tests, topic), record)

    def _backtest(self, topics: list[str]) -> tuple[_Frames, str]:
        """The frames of the latest test that the data allows, and why there are none, if so."""
        note("Testing the model on earlier years, for the report.")
        model, frames = self.model, _Frames()
        source, year = model.history.source, model.history.last_full_year
        settings = asdict(model.scorer.settings)
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                for test in backtests(
                    source, topics, year, [model.name, BASELINE], rng=model.scorer.rng, **settings
                ):
                    _add_test(frames, test)
        except InputError as refusal:
            return _Frames(), str(refusal).partition("\n")[0]
        return frames, ""

    def _expected(self, topic: str) -> str:
        years, adopter = self._frames.get("years", topic=topic), self.model.history.network.adopter
        adopted = int(years["adopters"].sum()) + int(years["newcomers"].sum())
        return (
            f"{several(adopted, adopter)} have taken it up so far. Of the others now in the data, "
            f"about {number(round(float(years['expected'].sum())))} should follow by "
            f"{years['year'][-1]}."
        )

    def _record(self, tests: _Frames, topic: str) -> str:
        """How the model's top names fared in the test; nothing if it could not be tested."""
        scores = tests.get("scores", topic=topic, model=self.model.name) if tests.parts else None
        if scores is None or not len(scores):
            return ""
        own, year = scores.row(0, named=True), self.model.history.last_full_year
        return (
            f"In a test from the end of {year - HORIZON}, {own['hits']} of the model's top "
            f"{own['named']} took up the topic by {year}. Among all candidates, "
            f"{percent(own['adopters'] / own['candidates'])} did."
        )


class TopicEvaluation:
    """Give it each backtest of `tested`, the models and the baseline, then take its `page`."""

    def __init__(self, models: Sequence[str]) -> None:
        self.models, self._frames = list(dict.fromkeys(models)), _Frames()
        self.tested = [*self.models, BASELINE]
        self._topics: list[str] = []

    def add(self, test: Backtest) -> None:
        outlook = test.outlook
        self._history = outlook.history
        if outlook.topic.name not in self._topics:
            self._topics.append(outlook.topic.name)
        _add_test(self._frames, test)
        if len(self._topics) <= _TOPICS_IN_DETAIL and outlook.model in self.models:
            self._frames.add(paths=outlook.paths(), flow=outlook.flow(_FLOW_TARGETS, _FLOW_SOURCES))

    def page(self) -> Page:
        frames, history = self._frames, self._history
        scores, adopter = frames.get("scores"), history.network.adopter
        best = self._best(scores)
        own = scores.filter(model=best)
        about = quoted(own["topic"][0]) if len(own) == 1 else f"{len(own):,} topics"
        answer = (
            f"On {about}, {own['hits'].sum():,} of the {own['named'].sum():,} {adopter}s that "
            f"{best} ranked highest "
            f"went on to adopt within {HORIZON} years."
        )
        base_rate = own.select((pl.col("adopters") / pl.col("candidates")).mean()).item()
        detail = (
            f"Among all candidates, {percent(base_rate)} did. The model stood at the end of "
            f"{history.year} and saw nothing later; the test is on {history.year + 1} and "
            f"{history.year + HORIZON}."
        )
        table = Table(
            "Every topic and model",
            scores.select("topic", "model", *_SHARES, "candidates", "adopters", "tp", "fp", "fn"),
            "Precision, recall and F-score are at the threshold fitted on the training years. "
            f"Average precision scores the whole ranking. {BASELINE} is the simple baseline: it "
            "ranks by recent output alone.",
            percent=_SHARES,
        )
        sections = [Section("Scores", [table])]
        for topic in self._topics[:_TOPICS_IN_DETAIL]:
            blocks = _test_plots(frames, topic)
            if (model := self._best(scores.filter(topic=topic))) in self.models:
                blocks += _tie_plots(frames, history, topic, model)
            sections.append(Section(f"Topic {quoted(topic)}", blocks))
        trust = _caveats(scores, best, adopter)
        return Page(
            "Evaluation of topics", answer, detail, trust, sections, _facts(history, self.models)
        )

    def _best(self, scores: pl.DataFrame) -> str:
        """Of the models asked for, the one with the highest mean average precision."""
        means = scores.group_by("model", maintain_order=True).agg(
            pl.col("average_precision").mean()
        )
        asked = pl.col("model").is_in(self.models)
        return means.sort(asked, "average_precision", descending=True, maintain_order=True)[
            "model"
        ][0]


def _add_test(frames: _Frames, test: Backtest) -> None:
    adopted = test.ranking(_TESTED)["adopted"]
    frames.add(
        scores=test.scores().with_columns(named=len(adopted), hits=adopted.sum()),
        tested=test.by_year(),
        curve=test.curve(),
        years=test.outlook.by_year(),
    )


def _test_plots(frames: _Frames, topic: str) -> list[Block]:
    years, tested, curve, scores = (
        frames.get(name, topic=topic) for name in ("years", "tested", "curve", "scores")
    )
    return [
        Plot(
            plots.plot_precision_recall(curve, scores),
            "Naming more finds more of the adopters, at a lower share of hits. A dot is the "
            "threshold fitted on the training years.",
        ),
        Plot(
            plots.plot_f_score(curve, scores),
            "Everyone above the threshold is named. A dot near the peak means that the fitted "
            "threshold carried over well.",
        ),
        Plot(
            plots.plot_adopters(years, tested),
            "Predicted against actual. The test years count only those who were in the data when "
            "the model stood, so they may run below the past.",
        ),
    ]


def _tie_plots(frames: _Frames, history: History, topic: str, model: str) -> list[Block]:
    flow = frames.get("flow", topic=topic, model=model)
    letters = _LETTERS if history.papers else ""
    blocks: list[Block] = [
        Plot(
            plots.plot_flow(flow),
            f"The strongest ties into those whom {model} ranked highest, coloured by the closest "
            f"meta-path.{letters}",
        )
    ]
    for paths in frames.get("paths", topic=topic).partition_by("model"):
        caption = (
            f"How much of the influence each kind of tie carries in {paths['model'][0]}. Alpha is "
            "its learned weight."
        )
        blocks.append(Plot(plots.plot_path_shares(paths), caption))
    return blocks


def _caveats(scores: pl.DataFrame, model: str, adopter: str) -> list[str]:
    own: Any = scores.filter(model=model)
    verdict = (
        "Its average precision, which scores the whole ranking, was "
        f"{percent(own['average_precision'].mean())}"
    )
    pairs: Any = own.join(scores.filter(model=BASELINE), "topic", suffix="_simple")
    if model != BASELINE and len(pairs):
        verdict += (
            f", against {percent(pairs['average_precision_simple'].mean())} for ranking by recent "
            "output alone"
        )
        ahead = (pairs["average_precision"] > pairs["average_precision_simple"]).sum()
        if len(pairs) > 1:
            verdict += f"; it was ahead on {ahead} of {len(pairs)} topics"
        elif not ahead:
            verdict += ", so here it was no better than that simple rule"
    adopters, newcomers = own["adopters"].sum(), own["newcomers"].sum()
    basis = f"The test rests on {several(adopters, 'adoption')} in one period"
    basis += ", which is few, so these figures are rough." if adopters < _FEW_ADOPTERS else "."
    if newcomers:
        basis += (
            f" Another {newcomers:,} came from {adopter}s new to the data, whom no model could "
            "name."
        )
    return [f"{verdict}.", basis]


def _facts(history: History, models: Sequence[str]) -> dict[str, str]:
    held = several(len(history.names), history.network.adopter)
    if history.papers:
        held = f"{several(len(history.papers), 'paper')}, {held}"
    return {"Model": ", ".join(models), "Data": f"{held}, {history.first_year} to {history.year}"}
