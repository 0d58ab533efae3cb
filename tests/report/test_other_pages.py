import json

import polars as pl
import pytest

from spreadcast.words import percent

TOPIC = ("--topic", "data mining")
TESTS = ["Precision against recall", "F-score against threshold", "Adopters by year"]


@pytest.fixture
def chain(tmp_path):
    """Each edge is sure, but the last: the mean spread from the first node is 3.5."""
    edges = [("<b>", "张伟", 1.0), ("张伟", "$x$", 1.0), ("$x$", "=SUM(A1)", 0.5)]
    frame = pl.DataFrame(edges, ["source", "target", "probability"], orient="row")
    frame.write_csv(tmp_path / "chain.csv")
    return tmp_path / "chain.csv"


def test_simulate(report, chain):
    page = report("simulate", chain, "--seeds", "<b>", "--runs", 100_000)
    assert page.answer == "From “<b>”, activity reaches 3.5 nodes on average."
    assert "3 to 4 nodes" in page.trust and "taken as given" in page.trust
    assert page.plots == ["Spread by step", "How much single runs vary"]
    assert page.texts("//li/b") == ["$x$", "张伟", "=SUM(A1)"]


def test_a_block_is_set_beside_the_spread_without_it(report, chain):
    page = report("simulate", chain, "--seeds", "<b>", "--block", "张伟", "--show", "steps")
    assert "reaches 1 node on" in page.answer and "cut it by 71%" in page.html
    assert "with the blocks" in page.drawn and "the same number" in page.trust


def test_a_single_run_is_not_trusted(report, chain):
    assert report("simulate", chain, "--seeds", "<b>", "--runs", 1).trust.startswith("Hardly")


@pytest.mark.parametrize("k", [1, 3, 60])
def test_seeds(report, files, k):
    page = report("seeds", files.follows, "--log", files.events, "-k", k, "--format", "json")
    chosen = [row["node"] for row in json.loads(page.out)]
    assert page.answer.startswith(f"Start from “{chosen[0][:20]}") and "learned" in page.trust
    assert page.plots == ["Gain by seed", "Spread by step"]
    assert page.texts("//tr/td[2]") == chosen[:50]


@pytest.mark.parametrize("model", ["hpm-ic", "recent"])
def test_topic_prediction_is_tested_on_earlier_years(report, files, model):
    page = report("topic", "predict", files.papers, *TOPIC, "--model", model, "--format", "json")
    rows = json.loads(page.out)
    assert rows[0]["author"] in page.answer and percent(rows[0]["probability"]) in page.answer
    assert page.texts("//li/b") == [row["author"] for row in rows]
    assert page.trust.startswith("In a test from the end of 2021") and "top 20" in page.trust
    shares = ["Each meta-path's share"] * (model == "hpm-ic")
    assert page.plots == ["Adopters by year", "Propagation flow graph", *shares, *TESTS]


def test_a_topic_model_with_too_few_years_to_test_says_so(report, files):
    page = report("topic", "predict", files.papers, *TOPIC, "--model", "recent", "--year", 2013)
    assert page.trust.startswith("Unknown") and "Precision against recall" not in page.plots


def test_topic_evaluation_adds_the_baseline_to_the_page_alone(report, files):
    topics = (*TOPIC, "--topic", "social networks")
    page = report(
        "topic",
        "evaluate",
        files.papers,
        *topics,
        "--year",
        2023,
        "--model",
        "hpm-lt",
        "--format",
        "json",
    )
    rows = pl.DataFrame(json.loads(page.out))
    assert rows["model"].to_list() == ["hpm-lt"] * 2
    assert page.texts("//tr/td[2]") == ["hpm-lt", "recent"] * 2
    assert percent(rows["average_precision"].mean()) in page.trust
    assert page.plots == [*TESTS, "Propagation flow graph", "Each meta-path's share"] * 2


def test_a_network_that_is_no_bibliography_keeps_its_own_words_and_names(report, tmp_path):
    farmers = pl.select(number=pl.int_range(300)).with_columns(
        farmer=pl.format("<农场{}>", "number")
    )
    farmers.select("farmer", market=pl.col("number") % 37).write_csv(tmp_path / "stalls.csv")
    adopted = farmers.select(
        "farmer", topic=pl.lit("$no-till$"), year=2010 + pl.col("number") // 12
    )
    adopted.filter(pl.col("year") <= 2020).write_csv(tmp_path / "adopted.csv")
    sources = (tmp_path / "stalls.csv", "--adoptions", tmp_path / "adopted.csv")
    page = report("topic", "predict", *sources, "--topic", "$no-till$", "--model", "hpm-lt")
    assert page.answer.startswith("“<农场") and "“$no-till$”" in page.answer
    assert "author" not in page.html and "The likeliest farmers, and why" in page.texts("//h3")
    assert page.texts("//li/b")[0] in page.drawn
