import json

import pytest

TOPIC = ("--topic", "data mining")


@pytest.fixture
def corpus(papers, tmp_path):
    papers.table.write_parquet(tmp_path / "papers.parquet")
    return tmp_path / "papers.parquet"


def test_a_saved_model_answers_as_the_papers_do(cli, corpus, tmp_path):
    model, few = tmp_path / "m.spreadcast", ("--set", "phrases=12")
    assert cli("topic", "fit", corpus, *few, "-o", model).status == 0
    saved = cli("topic", "predict", model, *TOPIC, "-k", 3, "--format", "json")
    direct = cli("topic", "predict", corpus, *few, *TOPIC, "-k", 3, "--format", "json")
    assert saved.out == direct.out and "e.g." in saved.err
    assert [list(row) for row in json.loads(saved.out)] == [
        ["topic", "rank", "author", "probability"]
    ] * 3
    changed = cli("topic", "predict", model, *TOPIC, "--year", 2015)
    assert changed.status == 2 and "was fitted with" in changed.err


def test_explain_gives_the_weights_of_the_chosen_paths(cli, corpus):
    options = ("--model", "hpm-lt", "--set", "meta_paths=APA,APACA", "--set", "combine=product")
    result = cli("topic", "predict", corpus, *TOPIC, *options, "--explain")
    assert result.status == 0 and "reasons" in result.out
    assert "alpha" in result.err and "APACA" in result.err


def test_evaluate_by_year(cli, corpus):
    options = ("--year", 2022, "--model", "recent", "--model", "hpm-ic", "--set", "reach=APA")
    result = cli("topic", "evaluate", corpus, *TOPIC, *options, "--by-year", "--format", "json")
    assert [(row["model"], row["year"]) for row in json.loads(result.out)] == [
        (model, year) for model in ("recent", "hpm-ic") for year in (2021, 2022)
    ]


def test_link_tables(cli, farms, tmp_path):
    files = [tmp_path / name for name in ("advice.csv", "markets.csv", "adoptions.csv")]
    for frame, file in zip(farms, files, strict=True):
        frame.write_csv(file)
    start = ("topic", "predict", *files[:2], "--adoptions", files[2], "--format", "csv")
    assert cli(*start, "--topic", "biochar").out.startswith("topic,rank,farmer,probability")
    assert "The commonest topics are" in cli(*start, "--topic", "mulch").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("predict", "--topic", "basket weaving"), "too few adopters"),
        (("predict", *TOPIC, "--set", "colour=red"), "colour"),
        (("predict", *TOPIC, "--set", "meta_paths=APX"), "APX"),
        (("evaluate", *TOPIC, "--year", 2030), "ends in 2024"),
        (("evaluate", *TOPIC, "--year", 2012), "full years"),
    ],
)
def test_bad_input(cli, corpus, arguments, message):
    result = cli("topic", arguments[0], corpus, *arguments[1:])
    assert result.status == 2 and message in result.err and not result.out
