import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from spreadcast.readers.papers import read_papers

HERE = Path(__file__).parent


@pytest.fixture
def samples():
    """The same three invented papers, and one without authors, in every format."""
    return HERE / "samples"


@pytest.fixture
def read(tmp_path_factory):
    """Read texts or bytes as the files of one corpus; their names say nothing of their format."""

    def read(*contents):
        folder = tmp_path_factory.mktemp("exports")
        paths = [folder / f"export{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_papers(paths)

    return read


@pytest.fixture(scope="session")
def exporter():
    """The benchmark's writers, one for each format."""
    return SimpleNamespace(**runpy.run_path(HERE.parents[1] / "benchmarks" / "paper_formats.py"))
