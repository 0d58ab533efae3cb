import numpy as np
import polars as pl
import pytest

from spreadcast.data.network import UNDATED, Links, Network, network_of
from spreadcast.data.papers import Papers
from spreadcast.errors import InputError
from spreadcast.topic import path_counts
from spreadcast.topic.meta_paths import default_meta_paths, parse_meta_path
from spreadcast.topic.pathsim import pathsim_sums, reciprocal_terms
from spreadcast.topic.snapshot import Snapshot


def directed_network(rng):
    """Users who message each other, join groups, and groups that refer to groups."""
    random = np.random.default_rng(rng)
    sizes = {"user": 7, "group": 4}

    def links(source, target, count):
        ends = (
            random.integers(sizes[kind], size=count, dtype=np.int32) for kind in (source, target)
        )
        return Links(*ends, np.full(count, UNDATED, np.int32))

    pairs = [("user", "user"), ("user", "group"), ("group", "group")]
    ids = {kind: pl.Series([f"{kind}{n}" for n in range(size)]) for kind, size in sizes.items()}
    return Network(ids, {pair: links(*pair, 10) for pair in pairs}, "user")


def check_counts(network, text, enumerate_paths):
    path = parse_meta_path(network, text)
    counts, walked = Snapshot(network, 2000).counts(path), enumerate_paths(network, path)
    np.testing.assert_array_equal(counts.loops, walked.diagonal())
    np.fill_diagonal(walked, 0)
    pairs = np.argwhere(~np.eye(len(walked), dtype=bool))
    sources, targets = np.random.default_rng(0).permutation(pairs).T
    np.testing.assert_array_equal(counts.between(sources, targets), walked[sources, targets])
    np.testing.assert_array_equal(counts.totals, walked.sum(axis=1))
    values = np.arange(len(walked), dtype=float)
    np.testing.assert_array_equal(counts.carry(values), values @ walked)


@pytest.mark.parametrize("text", ["APA", "APAPA", "ACA", "ACACA", "APACA", "ACAPA", "APAPAPA"])
@pytest.mark.parametrize("rng", range(3))
def test_counts_equal_enumeration(random_papers, enumerate_paths, monkeypatch, text, rng):
    monkeypatch.setattr(path_counts, "_BLOCK_WORK", [10**6, 40, 10**6][rng])
    monkeypatch.setattr(path_counts, "_EXPANSION_COST", [4, 4, 0.1][rng])
    check_counts(network_of(random_papers(rng, count=8 + 3 * rng)), text, enumerate_paths)


@pytest.mark.parametrize("text", ["UU", "UUU", "UGU", "UGGU", "UGGGU", "UUGU", "UGUU", "UUUU"])
@pytest.mark.parametrize("rng", range(2))
def test_directed_counts_equal_enumeration(enumerate_paths, text, rng):
    check_counts(directed_network(rng), text, enumerate_paths)


@pytest.mark.parametrize("text", ["APA", "APAPA", "ACA", "ACACA"])
@pytest.mark.parametrize("rng", range(2))
def test_pathsim_equals_enumeration(random_papers, enumerate_paths, text, rng):
    network = network_of(random_papers(rng))
    path = parse_meta_path(network, text)
    walked = enumerate_paths(network, path)
    own = walked.diagonal()
    similarity = 2 * walked / np.maximum(own[:, None] + own, 1)
    np.fill_diagonal(similarity, 0)
    active = np.arange(len(own)) % 3 == 0
    sums = pathsim_sums(Snapshot(network, 2000).counts(path), active)
    np.testing.assert_allclose(sums, active @ similarity, rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize("high", [2, 50, 1e6, 1e14])
def test_sum_of_exponentials_is_within_a_thousandth(high):
    values = np.geomspace(2, high, 2000)
    rates, weights = reciprocal_terms(2, high)
    np.testing.assert_allclose(np.exp(-np.outer(values, rates)) @ weights, 1 / values, rtol=1e-3)


def test_a_snapshot_holds_no_later_link():
    table = {"title": ["t"] * 2, "year": [2000, 2001], "authors": [["a", "b"]] * 2, "venue": None}
    network = network_of(Papers(pl.DataFrame(table)))
    path = parse_meta_path(network, "APA")
    assert [Snapshot(network, y).counts(path).totals[0] for y in (1999, 2000, 2001)] == [0, 1, 2]


def test_default_paths(random_papers):
    papers = random_papers(0)
    without_venues = Papers(papers.table.with_columns(venue=None))
    networks = network_of(papers), network_of(without_venues), directed_network(0)
    assert [[path.name for path in default_meta_paths(network)] for network in networks] == [
        ["APA", "APAPA", "ACA", "ACACA"],
        ["APA", "APAPA"],
        ["UU", "UUU", "UGU", "UGUGU"],
    ]


def test_spellings_of_one_path(random_papers):
    network = network_of(random_papers(0))
    texts = ("ACA", "apcpa", "author-venue-author", " Author - P - C - P - A ")
    assert len({parse_meta_path(network, text).steps for text in texts}) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [("APX", "type 'X'"), ("APC", "start and end"), ("", "start and end"), ("AA", "no such links")],
)
def test_bad_paths(random_papers, text, message):
    with pytest.raises(InputError, match=message):
        parse_meta_path(network_of(random_papers(0)), text)


def test_a_path_too_large_to_count_is_refused(random_papers, monkeypatch):
    monkeypatch.setattr(path_counts, "MAX_PRODUCT_ENTRIES", 100)
    network = network_of(random_papers(0))
    counts = Snapshot(network, 2000).counts(parse_meta_path(network, "ACACACA"))
    with pytest.raises(InputError, match="shorter meta-paths"):
        counts.carry(np.ones(counts.size))
