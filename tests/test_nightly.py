"""The nightly script and its workflow's last step, with stand-ins for pip and tox."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

pytestmark = pytest.mark.plumbing

ROOT, SAMPLES = Path(__file__).parent.parent, Path(__file__).parent / "samples"
MATRIX = re.search(r"matrix = (.*)", (ROOT / "tox.ini").read_text())[1].split(", ")


def tox_writes(names):
    return "\n".join(
        f"mkdir -p .tox/results/{name}; sed s/linux-x86_64-py3.11/{name}/ good.json >.tox/results/{name}/results.json"
        for name in names
    )


@pytest.fixture
def night(tmp_path, monkeypatch):
    """Run the script after a good night. Gives the exit status and the summary."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / '.venv/bin'}{os.pathsep}{os.environ['PATH']}")
    for folder in (".ci", ".venv/bin", "expected", "history"):
        Path(folder).mkdir(parents=True)
    shutil.copy(ROOT / ".ci/nightly", ".ci")
    shutil.copy(SAMPLES / "baseline-1.json", "expected/baseline.json")
    shutil.copy(SAMPLES / "results-1.json", "good.json")
    subprocess.run(tox_writes(MATRIX), shell=True, check=True)
    Path("history/summary.md").write_text("Last night passed")

    def run(**stand_ins):
        usual = {"python3": "", "pip": "", "socbench": f'exec "{sys.executable}" -m socbench "$@"'}
        for name, script in (usual | stand_ins).items():
            Path(".venv/bin", name).write_text(f"#!/bin/sh\n{script}\n")
            Path(".venv/bin", name).chmod(0o755)
        status = subprocess.call([".ci/nightly", "history"])
        summary = Path("history/summary.md").read_text()
        assert "Last night" not in summary
        return status, summary

    return run


def test_a_good_night_on_which_only_the_prerelease_gave_nothing(night):
    status, summary = night(tox=tox_writes(MATRIX[:-1]))
    assert status == 0
    assert summary.splitlines()[0].endswith("passed")
    assert f"within the tolerances in: {', '.join(MATRIX[:-1])}." in summary
    assert "prerelease, which may fail, wrote no results" in summary
    assert "Nothing regressed." in Path("history/index.html").read_text()


@pytest.mark.parametrize("missing", [MATRIX[1:2], MATRIX[:-1]], ids=["one", "all"])
def test_environments_that_write_no_results(night, missing):
    status, summary = night(tox=tox_writes(set(MATRIX) - set(missing)))
    assert status == 1
    assert summary.splitlines()[0].endswith("failed")
    assert re.findall(r"- (\w+) wrote no results", summary) == missing
    assert re.findall(r"the run in (\w+) failed", summary) == missing
    assert f"The newest run failed in: {', '.join(missing)}." in Path("history/index.html").read_text()


@pytest.mark.parametrize(
    ("stand_ins", "status", "words"),
    [
        ({"python3": "exit 3"}, 1, "could not be installed"),
        ({"pip": "exit 3"}, 1, "could not be installed"),
        ({"tox": "exit 3", "socbench": "exit 2"}, 1, "could not be added"),
        ({"tox": "exit 3", "socbench": ""}, 1, "tox reported a failure"),
        ({"tox": "kill -9 $PPID"}, -9, "did not finish"),
    ],
)
def test_a_step_that_fails(night, stand_ins, status, words):
    found, summary = night(**stand_ins)
    assert found == status
    assert "failed" in summary.splitlines()[0]
    assert words in summary


def test_the_workflow_commits_a_night_that_wrote_nothing(tmp_path):
    step = dedent((ROOT / ".github/workflows/nightly.yml").read_text().rpartition("run: |\n")[2])
    setup = (
        "git init -q --bare remote; git init -q -b history own; cd own; git remote add origin ../remote; touch .lock"
    )
    environment = os.environ | {"GITHUB_STEP_SUMMARY": str(tmp_path / "shown"), "GIT_CONFIG_GLOBAL": os.devnull}
    # Twice, since a second run on one day has nothing new to commit.
    subprocess.run(["bash", "-ec", "\n".join([setup, step, step])], cwd=tmp_path, env=environment, check=True)
    assert "failed" in (tmp_path / "shown").read_text()
    pushed = subprocess.check_output(["git", "ls-tree", "--name-only", "history"], cwd=tmp_path / "remote", text=True)
    assert pushed.split() == ["summary.md"]
