"""A model without a seed of its own gets one, or its figures would change from run to run."""

from typing import Any

from sklearn.base import clone

SEED = 0


def seeded(model: Any) -> Any:
    unseeded = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
    return clone(model).set_params(**dict.fromkeys(unseeded, SEED)) if unseeded else model
