"""The `socbench` command. Each command imports what it needs, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from socbench.errors import SocbenchError

BAD_INPUT = 2


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # Before parsing, because everything after `suite` is pytest's, --help included.
    if arguments[:1] == ["suite"]:
        from socbench.launcher import run_suite

        return run_suite(arguments[1:])
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except (SocbenchError, OSError) as error:
        print(f"socbench: {error}", file=sys.stderr)
        return BAD_INPUT
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="socbench",
        description="Count a model's operations, and choose the cheapest that is good enough.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("suite", help="run the benchmark suite; takes pytest's arguments")

    fetch = commands.add_parser("fetch", help="get a data set that may not be bundled")
    fetch.add_argument("name", choices=["pima"])
    fetch.add_argument("--from", dest="local", type=Path, metavar="PATH", help="a local copy, in place of OpenML")
    fetch.set_defaults(run=_fetch)
    return parser


def _fetch(options: argparse.Namespace) -> None:
    from socbench.data.fetch import SOURCES, fetch

    print(SOURCES[options.name].notice, flush=True)
    print(f"Saved {fetch(options.name, options.local)}")
