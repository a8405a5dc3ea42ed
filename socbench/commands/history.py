"""socbench history"""

from argparse import Namespace
from dataclasses import replace

from socbench.errors import InputError
from socbench.files import write_atomically
from socbench.tracking.baseline import read_baseline
from socbench.tracking.history import Run, add_runs, by_environment, read_history, regressions


def add(options: Namespace) -> None:
    given = {name: value for name in ("commit", "environment") if (value := getattr(options, name))}
    runs = [replace(Run.of_results(path), **given) for path in options.results]
    n_new = add_runs(options.history, runs)
    print(f"Added {n_new} of {len(runs)} runs to {options.history}.")


def _runs(options: Namespace) -> list[Run]:
    if not (runs := read_history(options.history)):
        raise InputError(f"{options.history} holds no run.")
    return runs


def check(options: Namespace) -> int:
    runs = _runs(options)
    if not options.baseline.exists():
        raise InputError(f"There is no baseline at {options.baseline}. Name one with --baseline.")
    faults = regressions(runs, read_baseline(options.baseline))
    print("\n".join(faults) or f"The newest run is within the tolerances in: {', '.join(by_environment(runs))}.")
    return int(bool(faults))


def page(options: Namespace) -> None:
    from socbench.tracking.history_page import history_page

    if options.out.resolve() == options.history.resolve():
        raise InputError("--out would overwrite the history.")
    write_atomically(options.out, history_page(_runs(options)))
    print(f"Wrote {options.out}.")


def table(options: Namespace) -> None:
    from socbench.tracking.case_tables import versions_table

    print(versions_table([Run.of_results(path) for path in options.results]).markdown())
