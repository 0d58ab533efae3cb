"""Every `python` and `sh` example in the manual runs, page by page, beside the demo's files."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from spreadcast.cascade.registry import MODELS
from spreadcast.cli.app import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "demo"
    with pytest.raises(SystemExit, match="0"):
        main(["demo", "-o", str(folder)])
    return folder


@pytest.fixture
def beside_demo(demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    built_in = set(MODELS)
    yield
    for name in set(MODELS) - built_in:
        del MODELS[name]


@pytest.mark.usefixtures("beside_demo")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples(page):
    names = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
            done = subprocess.run(
                ["bash", "-ec", code], env=os.environ | {"PATH": path}, capture_output=True
            )
            assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
