"""The manual's examples run, in order, in a folder where the demo has run. Its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
from itertools import groupby
from pathlib import Path

import pytest

from tracerisk.api.demo import demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These set up a machine or take many minutes. CI, the cluster's tests and the experiments' tests cover them.
NOT_RUN = ("make ", "pip ", "dask ", "git ", "python -m ", ".venv/")


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "tracerisk-report"
    demo(out=folder, people=300, seed=0, threads=None, scheduler=None)
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, demo_folder, cli, tmp_path):
    shutil.copytree(demo_folder, tmp_path / demo_folder.name)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
            continue
        lines = [line for line in code.replace("\\\n", " ").splitlines() if not line.startswith(NOT_RUN)]
        for ours, group in groupby(lines, lambda line: line.startswith("tracerisk ")):
            commands = list(group)
            if not ours:
                subprocess.run(["sh", "-ec", "\n".join(commands)], check=True)
                continue
            for line in commands:
                cli(*shlex.split(line, comments=True)[1:], status=3 if "# exits 3" in line else 0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
