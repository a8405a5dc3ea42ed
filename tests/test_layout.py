"""Imports go one way, as docs/architecture.md lays out."""

import ast
from pathlib import Path

import pytest

import socbench

BASE = {"errors", "files"}
BELOW_SEARCH = BASE | {"calculation", "models", "data", "formulas", "readers", "exports", "counting"}
ALLOWED = {
    "calculation": {"errors"},
    "models": {"errors"},
    "data": BASE | {"calculation"},
    "readers": BASE | {"calculation", "models", "data", "formulas"},
    "exports": {"errors", "calculation"},
    # TradeoffSearchCV.plot loads its drawing when it is called.
    "search": BELOW_SEARCH | {"reporting"},
    "paper": BELOW_SEARCH | {"search"},
    "tracking": BASE,
    "reporting": BASE | {"calculation", "search", "tracking", "exports"},
}


@pytest.mark.parametrize("folder", ALLOWED)
def test_imports_go_one_way(folder):
    paths = list((Path(socbench.__file__).parent / folder).rglob("*.py"))
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert paths
    assert {name.split(".")[1] for name in modules if name.startswith("socbench.")} <= ALLOWED[folder] | {folder}
