"""socbench history"""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from socbench.errors import InputError
from socbench.files import write_atomically
from socbench.tracking.baseline import read_baseline
from socbench.tracking.cases import Case
from socbench.tracking.findings import findings
from socbench.tracking.history import Run, add_runs, by_environment, read_history

_USUAL_BASELINE = Path("expected/baseline.json")


def add(options: Namespace) -> None:
    given = {name: value for name in ("commit", "environment") if (value := getattr(options, name))}
    runs = [replace(Run.of_results(path), **given) for path in options.results]
    n_new = add_runs(options.history, runs)
    print(f"Added {n_new} of {len(runs)} runs to {options.history}.")


def _runs(options: Namespace) -> list[Run]:
    if not (runs := read_history(options.history)):
        raise InputError(f"{options.history} holds no run.")
    return runs


def _baseline(path: Path) -> dict[str, Case]:
    if not path.exists():
        raise InputError(f"There is no baseline at {path}. Name one with --baseline.")
    return read_baseline(path)


def check(options: Namespace) -> int:
    runs = _runs(options)
    found = findings(runs, _baseline(options.baseline or _USUAL_BASELINE))
    report = "\n".join(finding.text() for finding in found)
    print(report or f"The newest run is within the tolerances in: {', '.join(by_environment(runs))}.")
    return int(bool(found))


def page(options: Namespace) -> None:
    from socbench.tracking.history_page import history_page

    baseline_path = options.baseline or _USUAL_BASELINE
    for name, path in (("history", options.history), ("baseline", baseline_path)):
        if options.out.resolve() == path.resolve():
            raise InputError(f"--out would overwrite the {name}.")
    baseline = _baseline(baseline_path) if options.baseline or baseline_path.exists() else None
    write_atomically(options.out, history_page(_runs(options), baseline))
    print(f"Wrote {options.out}.")


def table(options: Namespace) -> None:
    from socbench.tracking.case_tables import versions_table

    print(versions_table([Run.of_results(path) for path in options.results]).markdown())
