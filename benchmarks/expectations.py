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
SHORTFALLS = expected("shortfalls")
TOLERANCES = expected("tolerances")


def on(dataset, *values, id, marks=()):
    """A test's parameters, kept on the xdist worker that trains this data set."""
    return pytest.param(*values, id=id, marks=[pytest.mark.xdist_group(dataset), *marks])


def printed_in(*tables):
    """The values that we try to reproduce: not those that the paper takes from other papers."""
    return [each for each in PRINTED if each.table in tables and each.family != "other"]


def if_short(id):
    """The marks of a value that we fall short of. Once it is met, its test fails until its cause is deleted."""
    return [pytest.mark.xfail(reason=SHORTFALLS[id], raises=AssertionError, strict=True)] if id in SHORTFALLS else []
