"""socbench export. It reads no table, so it needs NumPy only."""

from argparse import Namespace

from socbench.counting import load, to_c, to_python


def export(options: Namespace) -> None:
    print({"python": to_python, "c": to_c}[options.to](load(options.model)), end="")
