"""socbench select"""

import json
from argparse import Namespace
from dataclasses import fields

from socbench.commands.saved_model import read_options
from socbench.counting import to_json
from socbench.files import check_writable, write_together
from socbench.selection.report.provenance import Provenance
from socbench.tables.training_table import Roles, training_table
from socbench.tables.user_table import UserTable

# Starting workers takes longer than searching a table with fewer cells than this.
_PARALLEL_CELLS = 10_000


def select(options: Namespace) -> None:
    check_writable(options.out)
    if options.task == "regression":
        options.number = [*options.number, options.target]
    roles = Roles(**{each.name: getattr(options, each.name) for each in fields(Roles)})
    table = training_table(UserTable(options.table, read_options(options)), roles)
    provenance = Provenance.of(options.table, options.arguments, options.seed)
    # Only now, so that a mistake in the table is reported without waiting for scikit-learn to load.
    from socbench.selection.summary import as_json, terminal_text
    from socbench.selection.table_search import search_table

    passed_on = (
        "seed",
        "positive",
        "threshold",
        "task",
        "scoring",
        "max_drop",
        "max_soc",
        "max_size",
        "max_bytes",
        "readable",
        "confidence",
        "time_limit",
    )
    n_jobs = options.jobs or (-1 if table.X.size > _PARALLEL_CELLS else 1)
    selection = search_table(
        table, candidates=options.families, n_jobs=n_jobs, **{name: getattr(options, name) for name in passed_on}
    )
    # Nor does a search that is refused or stopped wait for matplotlib.
    from socbench.selection.report.page import report_page

    model_json = to_json(selection.calculation)
    files = {
        options.out / "model.json": model_json,
        options.out / "report.html": report_page(selection, provenance.entries(model_json)),
    }
    write_together(files)
    if options.json:
        print(json.dumps(as_json(selection), indent=1))
    else:
        print(f"{terminal_text(selection)}\n\nWrote {' and '.join(map(str, files))}.")
