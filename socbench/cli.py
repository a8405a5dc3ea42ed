"""The `socbench` command. Each command is imported when it runs, so that `--help` is quick."""

import os
import signal
import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from socbench.errors import NoCandidateError, SocbenchError
from socbench.shares import parse_share

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
_MANY: dict[str, Any] = {"nargs": "+", "action": "extend"}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # Before parsing, because everything after `suite` is pytest's, --help included.
    if arguments[:1] == ["suite"]:
        return int(import_module("socbench.commands.suite").run_suite(arguments[1:]))
    options = _parsed(arguments)
    options.arguments = arguments
    module, function = options.run.split(".")
    if isinstance(sys.stdout, TextIOWrapper):
        # Whatever the locale, which on Windows could not write a worksheet's signs to a file.
        sys.stdout.reconfigure(encoding="utf-8")
    # As with Ctrl-C, so that the workers are stopped too.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            # Without the file and the line of code, which mean nothing to the user of a command.
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            status = getattr(import_module(f"socbench.commands.{module}"), function)(options)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would complain again while closing the stream.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return _stop("interrupted.", INTERRUPTED)
    except (BrokenExecutor, MemoryError):
        return _stop("a worker was killed, or memory ran out. Try --jobs 1, or fewer rows or columns.", FAILED)
    except NoCandidateError as error:
        return _stop(error, FAILED)
    except (SocbenchError, OSError) as error:
        return _stop(error, BAD_INPUT)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _parsed(arguments: Sequence[str]) -> Namespace:
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    # Before Python 3.12, argparse has given up on a table that may be left out once it meets an option.
    if len(rest) == 1 and not rest[0].startswith("-") and getattr(options, "table", "") is None:
        options.table = Path(rest.pop())
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def _stop(cause: object, status: int) -> int:
    _say(cause)
    return status


def _say(message: object) -> None:
    print("socbench:", " ".join(str(message).splitlines()), file=sys.stderr)


def _share(text: str) -> float:
    share = parse_share(text)
    if share >= 1 and not text.endswith("%"):
        raise ArgumentTypeError(f"{text} is unclear: write {text}% or {share / 100:g}")
    return share


def _seed(text: str) -> int:
    if not 0 <= int(text) < 2**32:
        raise ArgumentTypeError("must be from 0 to 4294967295")
    return int(text)


def _character(text: str) -> str:
    if len(text) != 1 or text in "\r\n":
        raise ArgumentTypeError("must be one character")
    return text


def _delimiter(text: str) -> str:
    return _character({"tab": "\t", "\\t": "\t", "space": " "}.get(text, text))


def _quote(text: str) -> str:
    return "" if text == "none" else _character(text)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="socbench",
        description="Count a model's operations, and choose the cheapest that is good enough.",
        epilog="Exit status: 0 done, 1 a check failed or nothing qualified, 2 bad input.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_select(_command(commands, "select", "select.select", "choose the cheapest model for a table"))

    predict = _command(commands, "predict", "saved_model.predict", "write a saved model's predictions as CSV")
    explain = _command(commands, "explain", "saved_model.explain", "show a saved model's rules, or one row's steps")
    export = _command(commands, "export", "export.export", "write a saved model as Python, C, SQL or a workbook")
    for each in (predict, explain, export):
        each.add_argument("model", type=Path, help="a model.json, a LightGBM text file or an XGBoost JSON file")
    predict.add_argument("--proba", action="store_true", help="add each class's probability")
    predict.add_argument("--id", default=[], metavar="COL", help="copy these columns to the output", **_MANY)
    predict.add_argument("--strict", action="store_true", help="refuse a cell that is unlike any in training")
    predict.add_argument("--reasons", type=int, metavar="N", help="add the N columns that moved each answer most")
    _add_table(predict)
    explain.add_argument("--row", type=int, metavar="N", help="1 is the first row under the header (default: 1)")
    _add_table(explain, nargs="?")
    _add_export(export)

    commands.add_parser("suite", help="run the benchmark suite; takes pytest's arguments")
    fetch = _command(commands, "fetch", "suite.fetch", "get a data set that may not be bundled")
    fetch.add_argument("name", choices=["pima", "mnist"])
    fetch.add_argument("--from", dest="local", type=Path, metavar="PATH", help="a local copy, in place of OpenML")
    _add_history(commands.add_parser("history", help="keep, check and chart the results of many runs"))
    return parser


def _command(commands: Any, name: str, run: str, summary: str) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(run=run)
    return parser


def _add_table(parser: ArgumentParser, summary: str = "CSV, TSV, gzip, Excel or Parquet", **how: Any) -> None:
    parser.add_argument("table", type=Path, help=summary, **how)
    add = parser.add_argument_group("for a file that is ambiguous").add_argument
    add("--encoding", help="such as cp1250 (default: UTF-8, UTF-16 or cp1252)")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="one character, `tab` or `space`")
    add("--quote", type=_quote, default='"', metavar="CHAR", help='what encloses a cell, or `none` (default: ")')
    add("--escape", type=_character, metavar="CHAR", help="what makes the next character plain (default: nothing)")
    add("--header-row", type=int, metavar="N", help="the row of the columns' names, counted from 1")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--dates", choices=["dmy", "mdy"], help="whether the day or the month comes first")


def _add_export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--to", choices=["python", "c", "h", "sql", "xlsx"], required=True, help="h is the header of the C")
    add("--name", help="of the C function (default: predict), or of the table in SQL (default: data)")
    add("--precision", choices=["double", "float", "fixed"], help="of the C (default: double)")
    add("--out", type=Path, metavar="FILE", help="default: the standard output; a workbook needs a file")
    _add_table(
        parser, "rows that the C is checked on and takes its ranges from, or that the workbook scores", nargs="?"
    )


def _add_select(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", required=True, metavar="COL", help="the column to predict")
    add(
        "--out",
        type=Path,
        default=Path("socbench-out"),
        metavar="DIR",
        help="for model.json and report.html (default: %(default)s)",
    )
    add("--json", action="store_true", help="print the result as one JSON object")
    add = parser.add_argument_group("the choice").add_argument
    add("--max-drop", type=_share, default=0.02, metavar="P", help="how far below the best it may score (default: 2%%)")
    add("--max-soc", type=int, metavar="N", help="a budget of operations; with --max-drop 0, the best within it")
    add("--max-size", type=int, metavar="N", help="a budget of stored numbers")
    add("--max-bytes", type=int, metavar="N", help="a budget of flash, for export --to c --precision fixed")
    add("--readable", action="store_true", help="only a formula, a scorecard or a tree that fits on one page")
    add("--increasing", default=[], metavar="COL", help="the answer never falls as one of these rises", **_MANY)
    add("--decreasing", default=[], metavar="COL", help="the answer never rises as one of these rises", **_MANY)
    add("--confidence", type=_share, metavar="P", help="hold an upper bound of the drop to the limit, such as at 95%%")
    add("--scoring", metavar="S", help="a scikit-learn scorer's name (default: MAE, accuracy or balanced accuracy)")
    add("--task", choices=["regression", "classification"])
    add("--positive", metavar="CLASS", help="of two classes, the one whose probability is shown")
    add("--threshold", type=_share, metavar="P", help="predict the positive class from this probability on")
    add = parser.add_argument_group("the columns").add_argument
    add(
        "--group",
        metavar="COL",
        help="keep rows with the same value together, or `none` (default: a repeating identifier)",
    )
    add(
        "--time",
        metavar="COL",
        help="always test on later rows, or `none` (default: a date by which the rows are sorted)",
    )
    add("--weight", metavar="COL", help="how much each row counts, in training and in every score")
    add("--drop", default=[], metavar="COL", help="leave these out", **_MANY)
    add("--keep", default=[], metavar="COL", help="offer these though they look like identifiers", **_MANY)
    add("--text", default=[], metavar="COL", help="read these as categories, exactly as written", **_MANY)
    add("--number", default=[], metavar="COL", help="read these as numbers though they have leading zeros", **_MANY)
    add("--no-target", default=[], metavar="WORD", help="leave out the rows that have this for a target", **_MANY)
    add = parser.add_argument_group("the search").add_argument
    add("--families", metavar="NAME", help="such as linear, tree or reference (default: all)", **_MANY)
    add("--time-limit", type=float, metavar="SECONDS", help="choose the best so far after about this long")
    add("--jobs", type=int, metavar="N", help="processes (default: one for each core)")
    add("--seed", type=_seed, default=0, metavar="N")
    _add_table(parser)


def _add_history(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    add = _command(commands, "add", "history.add", "append runs to the history")
    check = _command(commands, "check", "history.check", "hold each environment's newest run against the baseline")
    page = _command(commands, "page", "history.page", "write a page of what regressed, and of each case's trends")
    table = _command(commands, "table", "history.table", "print some runs' scores and counts side by side")
    for each in (add, table):
        each.add_argument("results", type=Path, nargs="+", help="a run's results.json")
    for each in (add, check, page):
        each.add_argument("--history", type=Path, default="history.jsonl", metavar="FILE", help="default: %(default)s")
    add.add_argument("--commit", help="in place of the one that the run recorded")
    add.add_argument("--environment", metavar="NAME", help="in place of the one that the run recorded")
    for each in (check, page):
        each.add_argument("--baseline", type=Path, metavar="FILE", help="default: expected/baseline.json")
    page.add_argument("--out", type=Path, default="history.html", metavar="FILE", help="default: %(default)s")
