"""Count the operations of a prediction, and choose the cheapest model that is accurate enough."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from socbench.errors import UnsupportedModelError as UnsupportedModelError
    from socbench.formulas import paper_soc as paper_soc
    from socbench.models.model_tree import LinearModelTreeRegressor as LinearModelTreeRegressor

# Loaded on first use: pytest imports this package in every project that has it installed.
_HOMES = {
    "LinearModelTreeRegressor": "models.model_tree",
    "UnsupportedModelError": "errors",
    "paper_soc": "formulas",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'socbench' has no attribute {name!r}")
    return getattr(import_module(f"socbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
