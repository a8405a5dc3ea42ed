"""A model or a splitter without a seed of its own gets one, or its figures would change from run to run."""

from typing import Any

from sklearn.base import clone

SEED = 0


def seeded(model: Any, other_seed: int | None = None) -> Any:
    """`other_seed` also replaces the seeds that it has."""
    seeds = {key: value for key, value in model.get_params().items() if key.endswith("random_state")}
    if other_seed is None:
        seeds = {key: SEED for key, value in seeds.items() if value is None}
    else:
        seeds = dict.fromkeys(seeds, other_seed)
    return clone(model).set_params(**seeds) if seeds else model


def seeded_splitter(cv: Any, other_seed: int | None = None) -> Any:
    is_random = hasattr(cv, "random_state") and getattr(cv, "shuffle", True)
    if is_random and (cv.random_state is None or other_seed is not None):
        cv = clone(cv, safe=False)
        cv.random_state = other_seed or SEED
    return cv
