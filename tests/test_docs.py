"""The docs' examples run, and their links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")], ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.failed == 0 < outcome.attempted


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *(ROOT / "docs" / f"{name}.md" for name in ("selecting", "predicting", "readable"))],
    ids=lambda page: page.name,
)
@pytest.mark.plumbing
def test_commands(page, command):
    lines = re.findall(
        r"(?m)^(?:\.venv/bin/)?socbench ((?:select|explain|predict|export) .*)", "".join(blocks(page, "sh"))
    )
    assert lines
    for line in lines:
        status, out, err = command(
            *(ROOT / word if word.startswith("socbench/") else word for word in shlex.split(line))
        )
        assert (status, err) == (0, "")
        assert out


@pytest.mark.plumbing
def test_the_fixtures_example(pytester):
    pytester.makepyfile(test_example=blocks(ROOT / "docs" / "tracking.md", "python")[0])
    pytester.makepyprojecttoml(blocks(ROOT / "docs" / "tracking.md", "toml")[0])
    pytester.runpytest_subprocess("--socbench-update").assert_outcomes(passed=1)


def test_ci_runs_the_readmes_test_command():
    [line] = [line for line in "".join(blocks(PAGES[0], "sh")).splitlines() if "pytest tests/" in line]
    assert line in (ROOT / ".ci" / "run").read_text().splitlines()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
