"""The user's own tables, from --socbench-tables. The target is the last column."""

from pathlib import Path

import pytest
from comparisons.your_tables import TableCandidate, TableModel

from socbench.plugin.validation import describe_rows
from socbench.selection.table_search import search_table
from socbench.tables.training_table import Roles, training_table
from socbench.tables.user_table import READERS, UserTable


def pytest_generate_tests(metafunc):
    config, paths = metafunc.config, []
    if given := config.getoption("--socbench-tables"):
        found = sorted((config.invocation_params.dir / Path(given).expanduser()).glob("[!.~]*"))
        if not (paths := [path for path in found if path.suffix.lower() in READERS]):
            pytest.fail(f"--socbench-tables: {given} is no folder that holds a table", pytrace=False)
    metafunc.parametrize("path", paths, ids=[path.name for path in paths] or None)


def test_table(path, n_jobs, soc_record, gate_results):
    file = UserTable(path)
    table = training_table(file, Roles(target=file.names[-1]))
    selection = search_table(table, n_jobs=n_jobs)
    results, metric = selection.search.results_, selection.search.metric_
    candidates = results[["id", "family", "status", "score", "soc", "size", "over_budget"]].to_dict("records")
    soc_record(*(TableCandidate(path.name, **each) for each in candidates))
    for role, model in selection.models.items():
        figures = model.row["id"], model.soc, model.size, model.row["score"], model.holdout.score
        soc_record(TableModel(path.name, metric.unit, role.replace("_", " "), *figures))
    gate_results(results, metric, "search", folds="5 shuffled", rows=describe_rows(table.X, table.y))
