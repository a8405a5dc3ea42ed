"""socbench export. Without a table it needs NumPy only, and openpyxl for a workbook."""

import sys
from argparse import Namespace
from typing import Any

from socbench import counting
from socbench.calculation.calculation import Calculation
from socbench.errors import InputError
from socbench.exports.c.agreement import Agreement
from socbench.exports.c.flash import flash_summary
from socbench.files import write_atomically

# What each kind of export takes, besides a model and a file to write.
_TAKES = {
    "python": (),
    "c": ("name", "precision", "table"),
    "h": ("name", "precision", "table"),
    "sql": ("name",),
    "xlsx": ("table",),
}


def export(options: Namespace) -> None:
    _check(options)
    model = counting.load(options.model)
    if options.table is None:
        _write(options, model, None)
        return
    # Only here, since it loads pandas.
    from socbench.commands.saved_model import rows_in_file

    with rows_in_file(model, options) as (for_files, rows):
        _write(options, for_files, rows)


def _check(options: Namespace) -> None:
    for option, words in (("name", "--name"), ("precision", "--precision"), ("table", "table")):
        if getattr(options, option) is not None and option not in _TAKES[options.to]:
            raise InputError(f"--to {options.to} takes no {words}.")
    if options.to == "xlsx" and options.out is None:
        raise InputError("--to xlsx needs --out, such as --out model.xlsx.")
    for given in filter(None, (options.model, options.table)):
        if options.out and options.out.exists() and options.out.samefile(given):
            raise InputError(f"--out would overwrite {given}.")


def _write(options: Namespace, model: Calculation, rows: Any) -> None:
    notes = []
    if options.to == "xlsx":
        counting.to_xlsx(model, options.out, rows)
        return
    if options.to == "python":
        text = counting.to_python(model)
    elif options.to == "sql":
        text = counting.to_sql(model, "data" if options.name is None else options.name)
    else:
        name = "predict" if options.name is None else options.name
        program = counting.c_program(model, name, options.precision or "double", rows)
        text = program.header() if options.to == "h" else program.source()
        if options.to == "c":
            notes.append(flash_summary(program))
        if options.to == "c" and program.table is not None:
            agreement = Agreement.of(program, program.table)
            notes.append(f"WARNING: {agreement}" if agreement.is_poor else str(agreement))
    if options.out:
        write_atomically(options.out, text)
    else:
        print(text, end="")
    # Apart from the code, which may be on its way into a file.
    for note in notes:
        print(note, file=sys.stdout if options.out else sys.stderr)
