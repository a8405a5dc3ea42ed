"""The suite's fixtures. They train each pair once, and record it for the report."""

from functools import cache
from statistics import geometric_mean

import pytest
from expectations import TOLERANCES

from socbench.errors import MissingDatasetError
from socbench.paper.lineup import Lineup
from socbench.paper.report.findings import Candidate, Studied
from socbench.paper.study import METRICS, Study
from socbench.plugin.gate import Probes
from socbench.search.choice import Limits, choose

LINEUP = pytest.StashKey[Lineup]()


@pytest.fixture(scope="session")
def lineup(request):
    return request.config.stash[LINEUP]


@pytest.fixture(scope="session")
def n_jobs(request):
    return 1 if hasattr(request.config, "workerinput") else -1


@pytest.fixture(scope="session")
def studies(lineup, n_jobs):
    return cache(lambda name, protocol: Study(lineup, name, protocol, n_jobs))


@pytest.fixture
def study(lineup, studies, soc_record):
    """`study(name, protocol)` is that data set, prepared. The test is skipped if it was not fetched."""

    def record(name, missing):
        dataset, order = lineup.datasets[name], list(lineup.datasets).index(name)
        unit = METRICS[dataset.task].unit
        soc_record(Studied(name, dataset.title, dataset.task, unit, lineup.families(name), order, missing))

    def get(name, protocol="paper"):
        try:
            found = studies(name, protocol)
        except MissingDatasetError as command:
            record(name, missing=str(command))
            pytest.skip(f"run `{command}`")
        record(name, missing="")
        return found

    return get


@pytest.fixture
def trained(study, soc_record):
    """`trained(name, family, protocol)` is that pair, after its grid search."""

    def get(name, family, protocol="paper"):
        pair = study(name, protocol).pairs[family]
        if not pair.is_trained:
            soc_record(*Candidate.of(pair.results, name, protocol))
        if (pair.results["status"] != "ok").all():
            pytest.fail(
                f"Every candidate of {family} failed on {name}: {pair.results['reason'].iloc[0]}", pytrace=False
            )
        return pair

    return get


@pytest.fixture
def gate_results(soc_gate):
    """`gate_results(results, metric, family, **about)` makes a whole results table one case of the gate.

    `with_constant` gives a table that has the constant's row, if `results` has none.
    """

    def gate(results, metric, family, with_constant=None, **about):
        def constant():
            table = with_constant() if with_constant else results
            return table.loc[table["family"] == "constant", "score"].max(), 0.0

        counts = {"soc": None, "size": None}
        if results["soc"].notna().any():
            # One winner's count jumps whenever two close scores change places. A mean moves with the whole frontier.
            choices = [choose(results, Limits(p / 100), relative=metric.unit.is_error) for p in range(16)]
            counts = {name: round(geometric_mean(max(each[name], 1) for each in choices)) for name in counts}
        return soc_gate(
            score=float(results["score"].max()),
            **counts,
            mean_of="its 16 choices",
            scoring=metric.name,
            relative=metric.unit.is_error,
            seconds=round(float(results["fit_time"].sum()), 4),
            probes=Probes(constant=None if family == "constant" else constant),
            **TOLERANCES.get(family, TOLERANCES["added"]),
            **{"model": f"{len(results)} candidates"} | about,
        )

    return gate
