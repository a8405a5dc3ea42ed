"""How the suite is put together: its order, its parameters and its reports. Its fixtures are in fixtures.py."""

from importlib import import_module
from importlib.util import find_spec

import pytest
from expectations import PRINTED, on
from fixtures import LINEUP, gate_results, lineup, n_jobs, studies, study, trained  # noqa: F401

from socbench.errors import InputError
from socbench.paper.grids import FAMILY_NAMES
from socbench.paper.lineup import Lineup

FOLDERS = ["paper", "counting", "comparisons"]
ON_REQUEST = {
    "speed": "time every public function and command beside its nearest peer",
    "stock": "compare the search with LightGBM and scikit-learn on real tables",
    "peers": "compare with a grid search, Optuna, Cubist's model tree and optbinning's scorecard",
    "chips": "compare the C with emlearn's on a simulated AVR, and the estimate of flash with the compiler",
    "mnist": "search the real MNIST",
    "alarms": "measure the gate's false alarms and catches",
    "modern": "the paper's part, with LightGBM, XGBoost, nearest neighbours and naive Bayes in its tables",
}
MARKERS = {
    "every_dataset": "run for each data set's `name`, also those that plugins add",
    "every_pair(only, without)": "run for each data set's `name` and each `family`, also those that plugins add",
    "xdist_group(name)": "run these tests on one xdist worker",
}


def wants_modern(config):
    return "modern" in config.option.markexpr.replace("not modern", "")


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    for name, meaning in ON_REQUEST.items():
        config.addinivalue_line("markers", f"{name}: {meaning}; runs only with -m {name}")
    if wants_modern(config):
        if not (find_spec("lightgbm") and find_spec("xgboost")):
            raise pytest.UsageError('-m modern needs LightGBM and XGBoost: pip install "socbench[modern]"')
        config.pluginmanager.register(import_module("modern"))
    # A plain `-n 2` would scatter a pair's tests, and train it on both workers.
    if getattr(config.option, "dist", None) == "load":
        config.option.dist = "loadgroup"


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["loadgroup"] = node.config.option.dist == "loadgroup"


def pytest_sessionstart(session):
    config = session.config
    if hasattr(config, "workerinput"):
        config.option.loadgroup = config.workerinput["loadgroup"]
    config.stash[LINEUP] = found = Lineup()
    try:
        for plugin, datasets in answers(config, "pytest_socbench_datasets"):
            found.add_datasets(plugin, datasets)
        for task in FAMILY_NAMES:
            for plugin, estimators in answers(config, "pytest_socbench_estimators", task=task):
                found.add_estimators(plugin, task, estimators)
    except InputError as error:
        raise pytest.UsageError(str(error)) from error


def answers(config, hook, **arguments):
    """Each plugin's own answer to a hook, after the name of its module, in the order in which they were loaded."""
    plugins = [each.plugin for each in getattr(config.hook, hook).get_hookimpls()]
    for plugin in plugins:
        others = [each for each in plugins if each is not plugin]
        for answer in config.pluginmanager.subset_hook_caller(hook, others)(**arguments):
            yield getattr(plugin, "__name__", type(plugin).__module__), answer


def pytest_generate_tests(metafunc):
    found = metafunc.config.stash[LINEUP]
    if metafunc.definition.get_closest_marker("every_dataset"):
        metafunc.parametrize("name", [on(name, name, id=name) for name in found.datasets])
    if marker := metafunc.definition.get_closest_marker("every_pair"):
        pairs = [
            on(name, name, family, id=f"{name}-{family}")
            for name, family in found.pairs()
            if family in marker.kwargs.get("only", [family]) and family not in marker.kwargs.get("without", [])
        ]
        metafunc.parametrize(("name", "family"), pairs)


def pytest_itemcollected(item):
    # The added families are compared with the paper's own, so those run too.
    if wants_modern(item.config) and item.path.parent.name == "paper":
        item.add_marker("modern")


def pytest_collection_modifyitems(config, items):
    unasked = [name for name in ON_REQUEST if name not in config.option.markexpr]
    left_out = [item for item in items if any(map(item.get_closest_marker, unasked))]
    config.hook.pytest_deselected(items=left_out)
    place = {folder: number for number, folder in enumerate(FOLDERS)}
    kept = [item for item in items if item not in left_out]
    items[:] = sorted(kept, key=lambda item: place.get(item.path.parent.name, len(place)))


def pytest_socbench_report(results):
    # Only here, since the workers of xdist draw nothing.
    from comparisons.report import comparisons_report

    from socbench.paper.report.output import paper_report
    from socbench.tracking.results import Report

    print("\nWriting the tables and figures...", end="", flush=True)
    paper, comparisons = paper_report(results, PRINTED), comparisons_report(results)
    return Report([*paper.summary, *comparisons.summary], {**paper.files, **comparisons.files})
