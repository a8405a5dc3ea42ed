"""The suite's fixtures. They train each pair once, and record it for the report."""

from dataclasses import asdict
from functools import cache
from statistics import geometric_mean

import pytest
from comparisons.timing import race  # noqa: F401
from expectations import PAPER, PRINTED, expected

from socbench.data.datasets import DATASETS
from socbench.errors import MissingDatasetError
from socbench.paper.grids import FAMILY_NAMES
from socbench.paper.study import METRICS, Study
from socbench.search.choice import Limits, choose

TOLERANCES = expected("tolerances")

ON_REQUEST = {
    "speed": "time every public function and command beside its nearest peer",
    "peers": "compare the search with the paper's method, Optuna and Cubist",
    "mnist": "search the real MNIST",
}


def pytest_configure(config):
    config.addinivalue_line("markers", "xdist_group(name): run these tests on one xdist worker")
    for name, meaning in ON_REQUEST.items():
        config.addinivalue_line("markers", f"{name}: {meaning}; runs only with -m {name}")
    # A plain `-n 2` would scatter a pair's tests, and train it on both workers.
    if getattr(config.option, "dist", None) == "load":
        config.option.dist = "loadgroup"


def pytest_collection_modifyitems(config, items):
    unasked = [name for name in ON_REQUEST if name not in config.option.markexpr]
    left_out = [item for item in items if any(map(item.get_closest_marker, unasked))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["loadgroup"] = node.config.option.dist == "loadgroup"


def pytest_sessionstart(session):
    if hasattr(session.config, "workerinput"):
        session.config.option.loadgroup = session.config.workerinput["loadgroup"]


@pytest.fixture(scope="session")
def n_jobs(request):
    return 1 if hasattr(request.config, "workerinput") else -1


@pytest.fixture(scope="session")
def studies(n_jobs):
    return cache(lambda name, protocol: Study(name, DATASETS[name], protocol, n_jobs))


@pytest.fixture(scope="session")
def recorded_pairs():
    return set()


@pytest.fixture
def study(studies, soc_record):
    """`study(name, protocol)` is that data set, prepared. The test is skipped if it was not fetched."""

    def get(name, protocol="paper"):
        try:
            found = studies(name, protocol)
        except MissingDatasetError as command:
            record_dataset(soc_record, name, missing=str(command))
            pytest.skip(f"run `{command}`")
        record_dataset(soc_record, name, missing="")
        return found

    return get


@pytest.fixture
def trained(study, soc_record, recorded_pairs):
    """`trained(name, family, protocol)` is that pair, after its grid search."""

    def get(name, family, protocol="paper"):
        pair = study(name, protocol).pairs[family]
        if (name, family, protocol) not in recorded_pairs:
            soc_record("candidates", pair.results.assign(dataset=name, protocol=protocol))
            recorded_pairs.add((name, family, protocol))
        return pair

    return get


@pytest.fixture
def hold(soc_gate):
    """`hold(results, metric, kind, **about)` holds a results table's best score and its count against the baseline."""

    def gate(results, metric, kind, **about):
        is_error = metric.startswith("neg_")
        # One winner's count jumps whenever two close scores change places. This mean moves with the whole frontier.
        counts = [choose(results, Limits(p / 100), relative=is_error)["soc"] for p in range(16)]
        return soc_gate(
            score=float(results["score"].max()),
            soc=round(geometric_mean(counts)),
            scoring=metric,
            relative=is_error,
            model=f"{len(results)} candidates",
            seconds=round(float(results["fit_time"].sum()), 4),
            **TOLERANCES[kind],
            **about,
        )

    return gate


def record_dataset(soc_record, name, missing):
    dataset = DATASETS[name]
    about = {
        "title": dataset.title,
        "task": dataset.task,
        "metric": METRICS[dataset.task],
        "missing": missing,
    }
    order = list(DATASETS).index(name)
    soc_record("datasets", [{"dataset": name, **about, "families": FAMILY_NAMES[dataset.task], "order": order}])
    soc_record("printed", [{"id": each.id, **asdict(each)} for each in PRINTED if each.dataset == name])
    soc_record(
        "printed_tradeoffs",
        [
            {"dataset": name, "family": family, "drop": drop, "saving": saving}
            for family, (drop, saving) in PAPER["table9"].get(name, {}).items()
        ],
    )
