"""Fixtures for the modules that run `select` many times, and read only what it prints or saves."""

import pytest


@pytest.fixture(autouse=True)
def undrawn(monkeypatch, request):
    """The report's figures are built, but become pixels only for a browser: that takes longer than a search."""
    if "browse" not in request.fixturenames:
        monkeypatch.setattr("socbench.selection.report.page.embedded", lambda figure: "")


@pytest.fixture
def few_resamples(monkeypatch):
    """For scikit-learn's own scorers, which take milliseconds on each."""
    monkeypatch.setattr("socbench.selection.holdout._RESAMPLES", 30)
