import json
import re

import numpy as np
import polars as pl
import pytest

import spreadcast as sc
from spreadcast.evaluation.replay import recent_moments
from spreadcast.report import trust
from spreadcast.words import percent

QUICK = {"examples": 500, "epochs": 1, "forecasts": 500}
SET_QUICK = [part for key, value in QUICK.items() for part in ("--set", f"{key}={value}")]


def saved(tmp_path, events, model="ranker", **settings):
    sc.fit(events, model, **settings).save(tmp_path / "model")
    return tmp_path / "model"


def test_a_prediction_opens_with_its_first_row(report, files, cli):
    question = ("predict", files.model, "--cascade", files.cascade, "--format", "json")
    page = report(*question)
    assert page.out == cli(*question).out
    first = json.loads(page.out)[0]
    assert first["user"] in page.answer and percent(first["probability"]) in page.answer
    assert "top 10 held the real next user" in page.trust
    assert page.plots == ["Growth so far, and forecast", "Paths to the likeliest users"]
    assert len(page.texts("//span[@class='reason']")) == 10


def test_names_stay_text_and_nothing_is_loaded(report, files, odd_names):
    page = report("predict", files.model, "--cascade", files.cascade)
    assert page.texts("//li/b")[: len(odd_names)] == list(odd_names)
    assert {"张伟", "$x$", "=SUM(A1)", '_"Tom" & \\Jerry'} <= set(page.drawn)
    assert "<script>alert(1)</script>" in "".join(page.drawn)
    assert "…_its_end" in "".join(page.drawn)
    assert not page.texts("//script | //*[@src]")
    assert not re.search(r'https?:|@import|url\((?!#)|href="(?!#|data:)', page.html)


def test_a_forecast_opens_with_the_size_or_with_the_user(report, files):
    question = ("forecast", files.model, "--cascade", files.cascade, "--within", "1d")
    page = report(*question, "--format", "json")
    assert f"{json.loads(page.out)[0]['median_size']} users within 24 hours" in page.answer
    assert "80% range" in page.trust and "80% range" in page.drawn
    page = report(*question, "-k", 3, "--format", "json")
    assert page.texts("//li/b") == [row["user"] for row in json.loads(page.out)]
    assert "is the likeliest to join" in page.answer and "top 3 joined" in page.trust


def test_a_horizon_past_the_log_is_called_untested_and_warned_of_once(report, files):
    page = report("forecast", files.model, "--cascade", files.cascade, "--within", "900d")
    assert page.trust.startswith("Unknown") and "the forecast stops there" in page.trust
    assert page.err.count("Warning") == 1


def test_a_question_from_the_training_period_says_so(report, files):
    first = files.frame.row(0, named=True)
    page = report("predict", files.model, "--cascade", first["cascade"], "--now", first["time"])
    assert "its weights have learned from them" in page.trust
    assert page.texts("//p[@class='summary']") == ["1 user so far."]


@pytest.mark.parametrize("command", [["predict"], ["forecast", "--within", "1d"]])
def test_a_large_batch_makes_a_small_page(report, files, tmp_path, command):
    rows = files.frame.select("user", time=pl.col("time").max(), cascade=pl.int_range(pl.len()))
    rows.write_csv(tmp_path / "batch.csv")
    page = report(*command, files.model, tmp_path / "batch.csv")
    assert len(page.plots) == 6 and len(page.texts("//tbody/tr")) == 50
    assert "first 50 of 1,500 rows" in page.html and len(page.html) < 200_000


def test_a_huge_cascade_makes_a_small_page(report, files, tmp_path):
    times = files.frame["time"].max() + pl.duration(seconds=pl.int_range(20_000))
    pl.select(cascade=0, user=pl.int_range(20_000), time=times).write_csv(tmp_path / "huge.csv")
    page = report("predict", files.model, tmp_path / "huge.csv")
    assert "20,000 users so far" in page.html and len(page.html) < 80_000
    assert "far larger than any" in page.trust


def test_a_model_that_cannot_explain_or_forecast_lacks_those_parts(report, files, tmp_path):
    page = report("predict", saved(tmp_path, files.frame, "markov"), "--cascade", files.cascade)
    assert page.plots == ["Growth so far", "Paths to the likeliest users"]
    assert len(page.texts("//li")) == 10 and not page.texts("//span[@class='reason']")


@pytest.mark.parametrize(
    ("time", "label"),
    [
        ([pl.col("time").dt.epoch("s") % 10**8], "Time units since it began"),
        ([], "Events in the log since it began"),
    ],
)
def test_numeric_times_and_no_times(report, files, tmp_path, time, label):
    model = saved(tmp_path, files.frame.select("cascade", "user", *time), **QUICK)
    assert label in report("predict", model, "--cascade", files.cascade).drawn
    page = report("forecast", model, "--cascade", files.cascade, "--within", 20)
    assert re.search("within 20 (time units|events)", page.answer)


def test_a_tiny_log_in_which_everyone_has_joined(report, tmp_path):
    events = pl.DataFrame({"cascade": list("aabb"), "user": list("xyyx"), "time": [1, 2, 3, 4]})
    model = saved(tmp_path, events)
    page = report("predict", model, "--cascade", "b")
    assert page.answer.startswith("Every user") and page.trust.startswith("Unknown")
    assert "2" in report("forecast", model, "--cascade", "b", "--within", 1, "-k", 2).answer


def test_trust_is_the_hit_rate_on_the_latest_tenth():
    """Two users alternate, and in the last tenth a newcomer takes every other second place."""
    rows = []
    for cascade in range(200):
        second = f"new{cascade}" if cascade >= 180 and cascade % 2 else "bo"
        rows += [(cascade, "al", 2 * cascade), (cascade, second, 2 * cascade + 1)]
    model = sc.fit(pl.DataFrame(rows, ["cascade", "user", "time"], orient="row"), "markov")
    verdict, basis = trust.next_user_trust(model, 1)
    assert "first choice was the real next user 50% of the time" in verdict
    assert "20 steps of 20 cascades" in basis and "rough" in basis


def test_forecasts_are_tested_from_held_out_moments_whose_horizon_is_in_the_log(model, files):
    day, held_out = 86_400, files.frame.tail(150)
    wanted = held_out.filter(pl.col("time") <= pl.col("time").max() - pl.duration(days=1))
    moments = recent_moments(model, day)
    assert (
        sorted(moments.now)
        == wanted.unique(["cascade", "time"])["time"].dt.epoch("s").sort().to_list()
    )
    assert np.array_equal(moments.sequences.time[moments.last], moments.now)


@pytest.mark.parametrize("protocol", ["forward", "dyhgcn"])
def test_evaluation_adds_the_baselines_to_the_page_alone(report, files, protocol):
    page = report("evaluate", files.events, "--protocol", protocol, *SET_QUICK, "--format", "json")
    (row,) = json.loads(page.out)
    assert f"ranker's top 10 in {percent(row['hits@10'])} of cases" in page.answer
    assert page.plots == ["Hits against k", "Accuracy by position in the cascade", "Calibration"]
    simple = sc.evaluate(files.events, ["popular", "recent", "markov"], protocol)
    assert page.texts("//tr/td[1]") == ["ranker", *simple["model"]]
    assert page.texts("//tr/td[3]")[1:] == [f"{hits:.2%}" for hits in simple["hits@10"]]
    assert ("On real users alone" in page.trust) == (protocol == "dyhgcn")


def test_evaluation_of_forecasts(report, files):
    page = report("evaluate", files.events, "--within", "6h", *SET_QUICK, "--format", "json")
    assert page.answer.startswith("Looking 6 hours ahead")
    assert f"80% range {percent(json.loads(page.out)[0]['coverage'])} of the time" in page.trust
    assert page.plots == ["Forecast against actual size"]


def test_a_report_never_replaces_another_file_of_its_command(cli, files, tmp_path):
    question, both = ("predict", files.model, "--cascade", files.cascade), tmp_path / "both"
    assert "is an input" in cli(*question, "--report", files.model).err
    assert "a file for each" in cli(*question, "--report", both, "-o", both).err
    assert not both.exists()


def test_the_demo_reports_on_a_cascade_that_is_growing(cli, tmp_path):
    assert cli("demo", "-o", tmp_path).status == 0
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "simulated data" in html and "expected to grow from" in html and "Hits against k" in html
