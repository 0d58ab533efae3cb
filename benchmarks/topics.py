"""The topic models: the HPM paper's experiment, and their time and memory.

    python benchmarks/topics.py experiment --data DIR --corpus dblp-core [--year 2014] [--variants]
    python benchmarks/topics.py speed --data DIR --corpus dblp-core [--model NAME]...
    python benchmarks/topics.py scale [--papers 2000 20000 200000] [--model NAME]...

`experiment` prints CSV as it goes, a row for each topic, model and test year. `speed` times the
whole command on one topic, and for the ranker on each further one. `scale` does so on simulated
bibliographies, each also with one paper of 3,000 authors.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = ["ranker", "hpm-ic", "hpm-lt", "mltm-r", "recent"]
DBLP_TOPICS = ["data mining", "machine learning", "social networks", "DNA", "healthcare"]
CORPORA = {
    "dblp-core": ("dblp-core.parquet", DBLP_TOPICS),
    "dblp-full": ("dblp-full", [*DBLP_TOPICS, "infectious disease"]),
    "pubmed-neurosynth": (
        "pubmed-neurosynth.parquet",
        ["functional connectivity", "resting state", "default mode"],
    ),
}
VARIANTS = [
    ("hpm-ic", {"single_chance": True}),
    ("hpm-ic", {"reach": "APA"}),
    ("hpm-lt", {"combine": "product"}),
    ("hpm-lt", {"reach": "APA"}),
]


def experiment(
    path: Path, topics: list[str], year: int, runs: list[tuple[list[str], dict]]
) -> None:
    import polars as pl

    from spreadcast import read_papers
    from spreadcast.evaluation.topics import backtests

    papers, header = read_papers(path), True
    for models, settings in runs:
        for test in backtests(papers, topics, year, models, **settings):
            paths = test.outlook.paths().select("meta_path", "alpha", "share").rows()
            rows = test.by_year().with_columns(
                settings=pl.lit(" ".join(f"{key}={value}" for key, value in settings.items())),
                paths=pl.lit(
                    " ".join(f"{name}:{alpha:.2g}:{share:.2f}" for name, alpha, share in paths)
                ),
                cpu_seconds_so_far=round(time.process_time()),
            )
            print(rows.write_csv(include_header=header), end="", flush=True)
            header = False


def timed(label: str, path: Path, model: str, topics: list[str], *options: str) -> None:
    """Run `topic predict` in a fresh process."""
    command = [sys.executable, "-m", "spreadcast", "topic", "predict", str(path), "--model", model]
    command += [*options, *(part for topic in topics for part in ("--topic", topic))]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages)
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    figures = f"{seconds:7.1f} s {cpu:7.1f} CPU s {usage.ru_maxrss / 2**20:6.2f} GB"
    print(f"{label:34} {model:7} {figures}", flush=True)


def further_topics(path: Path, topics: list[str]) -> None:
    """Time the ranker through Python, where a fit and each topic can be told apart."""
    import resource

    start = time.perf_counter()
    from spreadcast import fit_topics

    model = fit_topics(path)
    for label, topic in zip(["fit and first topic", *topics[1:]], topics, strict=True):
        model.predict(topic)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{label:34} ranker  {time.perf_counter() - start:7.1f} s {peak:6.2f} GB", flush=True)
        start = time.perf_counter()


def scale(sizes: list[int], models: list[str]) -> None:
    import polars as pl

    from spreadcast.data.bibliography import simulate_bibliography

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "papers.parquet"
        for size in sizes:
            table = simulate_bibliography(size)
            known = table["authors"].explode().unique(maintain_order=True).head(1500).to_list()
            crowd = known + [f"Member {number}" for number in range(3000 - len(known))]
            huge = (
                table.filter(pl.col("year") == 2015)
                .head(1)
                .with_columns(authors=pl.Series([crowd]))
            )
            for label, papers in (
                ("", table),
                (", one of 3,000 authors", pl.concat([table, huge])),
            ):
                papers.write_parquet(path)
                for model in models:
                    timed(f"{size:,} papers{label}", path, model, ["data mining"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["experiment", "speed", "scale"])
    parser.add_argument("--data", type=Path, default=Path("DATA"), help="the folder with papers/")
    parser.add_argument("--corpus", choices=CORPORA, default="dblp-core")
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--year", type=int, default=2014)
    parser.add_argument("--variants", action="store_true", help="also run HPM's other settings")
    parser.add_argument("--papers", type=int, nargs="+", default=[2_000, 20_000, 200_000])
    options = parser.parse_args()
    file, topics = CORPORA[options.corpus]
    path, models = options.data / "papers" / file, options.model or MODELS
    if options.job == "experiment":
        variants = [([model], settings) for model, settings in VARIANTS if options.variants]
        experiment(path, topics, options.year, [(models, {}), *variants])
    elif options.job == "scale":
        scale(options.papers, models)
    else:
        for model in models:
            if model != "ranker":
                timed(options.corpus, path, model, topics[:1])
        if "ranker" in models:
            further_topics(path, topics[:3])


if __name__ == "__main__":
    main()
