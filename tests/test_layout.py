"""Imports go one way, as docs/architecture.md lays out."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import socbench

pytestmark = pytest.mark.plumbing

PACKAGE = Path(socbench.__file__).parent
BENCHMARKS = Path(__file__).parent.parent / "benchmarks"
# Each may import those of the rows above it, and nothing else.
LAYERS = [
    {"errors", "shares", "reporting"},
    {"files", "calculation"},
    {"exports", "tables", "learners", "data", "tracking"},
    {"readers"},
    {"counting"},
    {"search"},
    {"selection", "plugin"},
    {"paper"},
    {"commands"},
    {"cli"},
]


def modules():
    """Each module's file, by its name within the package. A wheel also holds a copy of the suite."""
    paths = [path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(PACKAGE / "suite")]
    return {".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path for path in paths}


def imported(path):
    """Everything that a file imports anywhere, also inside a function or for its types alone."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """The modules of ours that each module imports. The package's own two files only hand out its names."""
    files = {name: path for name, path in modules().items() if name not in ("__init__", "__main__")}

    def module_of(name):
        return name if name in files or not name else module_of(name.rpartition(".")[0])

    return {
        name: {module_of(each.removeprefix("socbench.")) for each in imported(path) if each.startswith("socbench.")}
        for name, path in files.items()
    }


def test_imports_follow_the_layers(imports):
    layer = {name: number for number, names in enumerate(LAYERS) for name in names}
    tops = {(name.split(".")[0], other.split(".")[0]) for name, others in imports.items() for other in others}
    assert {name.split(".")[0] for name in imports} == set(layer)
    assert not {(own, other) for own, other in tops if own != other and layer[own] <= layer[other]}


def test_no_two_files_import_each_other(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_no_two_folders_import_each_other(imports):
    folder = {name: path.parent for name, path in modules().items()}
    graph = {each: set() for each in folder.values() if each != PACKAGE}
    for name, others in imports.items():
        graph.get(folder[name], set()).update({folder[other] for other in others} - {folder[name], PACKAGE})
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_the_library_imports_nothing_of_its_suite():
    of_the_suite = {path.stem for path in BENCHMARKS.iterdir()} | {"benchmarks", "tests"}
    assert not {name.split(".")[0] for path in modules().values() for name in imported(path)} & of_the_suite


@pytest.mark.parametrize("oracle", ["oracle.py", "export_oracle.py", "chips.py"])
def test_an_oracle_shares_no_code_with_what_it_checks(oracle):
    assert not [name for name in imported(BENCHMARKS / "counting" / oracle) if name.startswith("socbench")]
