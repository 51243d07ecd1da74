"""The examples in the docs run, and the experiments in the repository are valid."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from conftest import COMMAND, ROOT

import simulate
from simulate.experiment.plan import plan

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{language}-{k}")
    for page in PAGES
    for k, (language, code) in enumerate(re.findall(r"```(console|python|toml)\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.slow
@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs(tmp_path, language, code):
    if language == "toml":
        assert plan(tomllib.loads(code), None, {}).cells
        return
    shutil.copytree(ROOT / "experiments", tmp_path / "experiments")
    (tmp_path / "example.py").write_text(code)
    lines = [[*COMMAND, *shlex.split(line, comments=True)[1:]] for line in code.splitlines() if language == "console"]
    for line in lines or [[sys.executable, "example.py"]]:
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        assert "Warning" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", re.search(r"EXPERIMENTS := (.*)", (ROOT / "Makefile").read_text())[1].split())
def test_the_committed_results_are_those_of_their_experiment(name):
    results, experiment = simulate.load(ROOT / "results" / name), plan(ROOT / f"experiments/{name}.toml", None, {})
    assert results.manifest["experiment"] | {"design": None} == experiment.record() | {"design": None}
    assert list(results.summary["design"]) == [cell.design for cell in experiment.cells]


@pytest.mark.parametrize("path", sorted(ROOT.glob("experiments/*.toml")), ids=lambda path: path.stem)
def test_an_experiment_is_valid(path):
    assert plan(path, None, {}).cells
