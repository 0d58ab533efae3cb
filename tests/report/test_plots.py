import io
import subprocess
import sys
import warnings

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.font_manager import fontManager
from rich.cells import cell_len

import spreadcast as sc
from spreadcast.data.clock import Clock
from spreadcast.evaluation.cascades import run_trials
from spreadcast.evaluation.significance import confidence_interval
from spreadcast.evaluation.topics import backtests
from spreadcast.report.cascade_plots import plot_growth, plot_next_users, plot_paths
from spreadcast.report.drawing import _CJK_FONTS
from spreadcast.report.evaluation_plots import (
    plot_accuracy_by_position,
    plot_calibration,
    plot_hits,
)
from spreadcast.report.names import wrapped
from spreadcast.report.simulation_plots import plot_gains, plot_sizes, plot_spread
from spreadcast.report.topic_plots import plot_adopters, plot_f_score, plot_precision_recall
from spreadcast.words import percent


def line(figure, label):
    (found,) = (each for each in figure.axes[0].lines if each.get_label() == label)
    return found.get_xydata()


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_growth_ends_at_the_forecast(model, files):
    forecast = model.forecast(cascade=files.cascade, within="12h").row(0, named=True)
    figure = plot_growth(model, cascade=files.cascade, within="12h")
    so_far, median = line(figure, "so far"), line(figure, "median")
    assert so_far[0].tolist() == [0, 1] and so_far[-1, 1] == forecast["size"]
    assert median[-1] == pytest.approx([so_far[-1, 0] + 12, forecast["median_size"]])
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert set(band[band[:, 0] == median[-1, 0], 1]) == {
        forecast["size_low"],
        forecast["size_high"],
    }


def test_a_plot_of_one_cascade_refuses_several(model, files):
    with pytest.raises(sc.InputError, match="one cascade"):
        plot_growth(model, files.frame)
    with pytest.raises(sc.InputError, match="one cascade"):
        plot_next_users(model.predict(files.frame))


def test_paths_are_the_ties_from_those_who_have_joined():
    events = pl.DataFrame({"cascade": list("aabb"), "user": list("pqxy"), "time": [1, 2, 3, 4]})
    follows = pl.DataFrame({"follower": list("ppq"), "followee": list("xqp")})
    model = sc.fit(sc.read_cascades(events, follows), "popular")
    figure = plot_paths(model, model.predict(cascade="b"))
    assert len(figure.axes[0].patches) == 1  # p follows x; q follows only p, who has not joined
    assert set(texts(figure)) == {"x", "p", "q", "Have joined", "May join"}


def test_odd_names_are_drawn_inside_the_figure_with_every_glyph(model, files):
    if not any(font.name in _CJK_FONTS for font in fontManager.ttflist):
        pytest.skip("matplotlib knows no Chinese font here")
    prediction = model.predict(cascade=files.cascade, explain=True)
    for figure in (plot_next_users(prediction), plot_paths(model, prediction)):
        with warnings.catch_warnings(action="error"):
            figure.savefig(io.BytesIO())
        assert {"张伟", "$x$"} <= set(texts(figure))
        for text in figure.axes[0].texts:
            box = text.get_window_extent()
            assert not text.get_parse_math() and box.x0 >= 0 and box.x1 <= figure.bbox.x1


def test_plots_leave_matplotlib_as_it_was(model, files):
    before = dict.copy(matplotlib.rcParams)
    plot_growth(model, cascade=files.cascade)
    assert dict.copy(matplotlib.rcParams) == before
    code = "import sys, spreadcast.report.cascades; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_evaluation_plots_show_the_metrics(files):
    (trial,) = trials = run_trials(files.events, "markov", "forward", 0, "cpu", {})
    ranks, figure = trial.targets["rank"].to_numpy(), plot_hits(trials)
    for k, hits in line(figure, "markov"):
        assert hits == pytest.approx(np.mean(ranks <= k))
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert sorted(band[band[:, 0] == 10, 1]) == pytest.approx(confidence_interval(trial)[1:])

    figure = plot_accuracy_by_position(trials)
    last = int(figure.axes[0].get_xticklabels()[-1].get_text().rstrip("+"))
    late = trial.targets["position"].to_numpy() >= last
    assert line(figure, "markov")[-1, 1] == pytest.approx(np.mean(ranks[late] <= 10))

    bands = [
        (given / count, seen / count)
        for count, given, seen in trial.calibration
        if count >= 20 and seen
    ]
    assert set(bands) <= set(map(tuple, line(plot_calibration(trials), "markov")))


def test_topic_plots_show_the_backtest(files):
    (test,) = backtests(files.papers, "data mining", 2023, "recent")
    curve, (scores,) = test.curve(), test.scores().rows(named=True)
    assert np.array_equal(line(plot_f_score(curve), "recent"), curve["threshold", "f1"].to_numpy())
    figure = plot_precision_recall(curve)
    assert line(figure, "recent")[-1, 0] == 1
    assert line(figure, "chance")[0, 1] == pytest.approx(scores["adopters"] / scores["candidates"])
    figure = plot_adopters(test.outlook.by_year(), test.by_year())
    assert sum(figure.axes[0].containers[1].datavalues) == scores["adopters"]
    assert line(figure, "predicted")[:, 1].sum() == pytest.approx(test.by_year()["expected"][-1])


def test_simulation_plots_on_a_sure_chain():
    graph = sc.read_graph(pl.DataFrame({"source": list("abx"), "target": list("bcy")}), 1.0)
    spread = sc.simulate(graph, "a", runs=10)
    assert plot_spread(spread).axes[0].lines[0].get_xydata().tolist() == [[0, 1], [1, 2], [2, 3]]
    assert [bar.get_height() for bar in plot_sizes(spread).axes[0].patches] == [1]
    assert texts(plot_gains(sc.choose_seeds(graph, 2))) == ["+3", "a", "+2", "x"]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("ann", ["ann"]),
        ("Maria de la Cruz", ["Maria de", "la Cruz"]),
        ("北京大学新闻学院", ["北京大学新", "闻学院"]),
        ("0123456789" * 3 + "end", ["0123456789", "0123…89end"]),
        ("a\nb", ["a\\nb"]),
    ],
)
def test_long_names_wrap_and_keep_their_end(name, lines):
    assert wrapped(name, 10, 2) == lines
    assert max(map(cell_len, lines)) <= 10


def test_numbers_in_words():
    shares = [0, 2e-6, 0.00042, 0.06, 0.0999, 0.374, 0.99999, 1]
    said = ["0%", "under 0.001%", "0.042%", "6.0%", "10%", "37%", "99.9%", "100%"]
    assert list(map(percent, shares)) == said
    spans = [Clock("dates").show_duration(seconds) for seconds in (1, 90, 86_400, 90 * 86_400)]
    assert spans == ["1 second", "1.5 minutes", "24 hours", "90 days"]
    assert Clock("numbers", "d").show_duration(7) == "7 days"
