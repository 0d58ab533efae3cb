"""The page of `topic predict`."""

from collections.abc import Iterator
from dataclasses import asdict

from spreadcast.errors import InputError, without_warnings
from spreadcast.evaluation.topics import HORIZON, backtests
from spreadcast.progress import note
from spreadcast.report import topic_plots as plots
from spreadcast.report.names import quoted
from spreadcast.report.page import Page, Plot, RankedList, Section, Table
from spreadcast.report.topic_parts import (
    FLOW_SOURCES,
    FLOW_TARGETS,
    MOST_NAMED,
    TOPICS_IN_DETAIL,
    Frames,
    add_backtest,
    backtest_plots,
    caveats,
    facts,
    tie_plots,
)
from spreadcast.report.topic_plots import BASELINE
from spreadcast.topic.model import TopicModel
from spreadcast.topic.outlook import Outlook
from spreadcast.words import number, percent, several


class TopicPrediction:
    """Give it each outlook of `model`, then take its `page`."""

    def __init__(self, model: TopicModel, k: int) -> None:
        self.model, self.k, self._frames = model, min(k, MOST_NAMED), Frames()
        self._until = model.history.year + model.scorer.horizon

    def add(self, outlook: Outlook) -> None:
        detailed = len(self._frames.parts.get("years", [])) < TOPICS_IN_DETAIL
        self._frames.add(years=outlook.by_year(), ranking=outlook.ranking(self.k, detailed))
        if detailed:
            self._frames.add(paths=outlook.paths(), flow=outlook.flow(FLOW_TARGETS, FLOW_SOURCES))

    def page(self) -> Page:
        """This fits the model once more, on less of the data, to see how well it does."""
        history, name = self.model.history, self.model.name
        topics, adopter = self._frames.topics("years"), history.network.adopter
        tests, untested = self._backtest(topics[:TOPICS_IN_DETAIL])
        sections = [
            section for topic in topics[:TOPICS_IN_DETAIL] for section in self._on(topic, tests)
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
            trust = [record, *caveats(tests.get("scores", topic=topic), name, adopter)]
            if self.model.scorer.horizon != HORIZON:
                trust.append(f"The test looks {HORIZON} years ahead, whatever the horizon.")
        else:
            trust = [f"Unknown: the model could not be tested on earlier years. {untested}"]
        subject = "Who will take up a topic"
        return Page(subject, answer, detail, trust, sections, facts(history, [name]))

    def _on(self, topic: str, tests: Frames) -> Iterator[Section]:
        frames, history = self._frames, self.model.history
        adopter, year = history.network.adopter, history.last_full_year
        ranking = RankedList(
            f"The likeliest {adopter}s, and why",
            frames.get("ranking", topic=topic).select(adopter, "probability", "reasons"),
            f"The chance of taking up the topic for the first time by the end of {self._until}.",
        )
        adopters = Plot(
            plots.plot_adopters(frames.get("years", topic=topic)),
            "Only those who were in the data before count, since no one else can be named."
            + f" The data for {history.year} may be partial." * (year < history.year),
        )
        ties = tie_plots(frames, history, topic, self.model.name)
        yield Section(f"Topic {quoted(topic)}", [ranking, adopters, *ties], self._expected(topic))
        if record := self._record(tests, topic):
            title = f"How it did on {quoted(topic)} in {year - 1} and {year}"
            yield Section(title, backtest_plots(tests, topic), record)

    def _backtest(self, topics: list[str]) -> tuple[Frames, str]:
        """The frames of the latest test that the data allows, and why there are none, if so."""
        note("Testing the model on earlier years, for the report.")
        model, frames = self.model, Frames()
        source, year = model.history.source, model.history.last_full_year
        settings = asdict(model.scorer.settings)
        try:
            with without_warnings():
                for test in backtests(
                    source, topics, year, [model.name, BASELINE], rng=model.scorer.rng, **settings
                ):
                    add_backtest(frames, test)
        except InputError as refusal:
            return Frames(), str(refusal).partition("\n")[0]
        return frames, ""

    def _expected(self, topic: str) -> str:
        years, adopter = self._frames.get("years", topic=topic), self.model.history.network.adopter
        adopted = int(years["adopters"].sum()) + int(years["newcomers"].sum())
        return (
            f"{several(adopted, adopter)} have taken it up so far. Of the others now in the data, "
            f"about {number(round(float(years['expected'].sum())))} should follow by "
            f"{years['year'][-1]}."
        )

    def _record(self, tests: Frames, topic: str) -> str:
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
