"""The files of expected/, and the parameters that the tests draw from them."""

import tomllib
from pathlib import Path

import pytest

from socbench.paper.printed import printed_values

EXPECTED = Path(__file__).parent.parent / "expected"


def expected(name):
    return tomllib.loads((EXPECTED / f"{name}.toml").read_text(encoding="utf-8"))


PAPER = expected("paper")
PRINTED = printed_values(PAPER)


def on(dataset, *values, id):
    """A test's parameters, kept on the xdist worker that trains this data set."""
    return pytest.param(*values, id=id, marks=pytest.mark.xdist_group(dataset))
