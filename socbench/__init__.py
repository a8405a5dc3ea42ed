"""Count the operations of a prediction, and choose the cheapest model that is accurate enough."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from socbench.counting import explain as explain
    from socbench.counting import load as load
    from socbench.counting import save as save
    from socbench.counting import size as size
    from socbench.counting import soc as soc
    from socbench.counting import to_c as to_c
    from socbench.counting import to_c_header as to_c_header
    from socbench.counting import to_python as to_python
    from socbench.counting import to_sql as to_sql
    from socbench.counting import to_xlsx as to_xlsx
    from socbench.errors import UnsupportedModelError as UnsupportedModelError
    from socbench.learners.trees.model_tree import LinearModelTreeRegressor as LinearModelTreeRegressor
    from socbench.paper.table1 import paper_soc as paper_soc
    from socbench.search.estimator import TradeoffSearchCV as TradeoffSearchCV

# Loaded on first use: pytest imports this package in every project that has it installed.
_HOMES = {
    "LinearModelTreeRegressor": "learners.trees.model_tree",
    "TradeoffSearchCV": "search.estimator",
    "UnsupportedModelError": "errors",
    "paper_soc": "paper.table1",
    **dict.fromkeys(["soc", "size", "explain", "save", "load"], "counting"),
    **dict.fromkeys(["to_python", "to_c", "to_c_header", "to_sql", "to_xlsx"], "counting"),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'socbench' has no attribute {name!r}")
    return getattr(import_module(f"socbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
