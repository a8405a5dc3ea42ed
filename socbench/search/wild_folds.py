"""A fold whose error is huge for every candidate, as one wild target makes it, must not decide a comparison."""

from typing import Any

import numpy as np

# Ordinary folds' errors, put in order, are never this many times the one before.
_JUMP = 3.0


def tamed(scores: Any, is_squared: bool) -> Any:
    """Errors' scores, by candidate and fold, with each wild fold brought to the level of the others.

    The differences between candidates stay as they are, unless the error `is_squared`. Then they come from the wild
    row alone, and could outweigh all the other folds, so they are scaled back.
    """
    errors = -np.asarray(scores, dtype=float)
    least, usual = np.nanmin(errors, axis=0), np.nanmedian(errors, axis=0)
    if not (wild := _beyond_a_jump(least, _JUMP)).any():
        return scores
    excess = errors - least
    if is_squared:
        far = _beyond_a_jump(least, _JUMP**2) & _beyond_a_jump(usual, _JUMP**2)
        excess[:, far] *= usual[~far].mean() / usual[far]
    return -(excess + np.where(wild, least[~wild].mean(), least))


def _beyond_a_jump(errors: Any, jump: float) -> Any:
    # The lowest quarter may jump too, but only because those folds are easy.
    ordered = np.sort(errors)[(len(errors) - 1) // 4 :]
    jumps = ordered[1:][(ordered[1:] > jump * ordered[:-1]) & (ordered[:-1] > 0)]
    return errors >= jumps.min(initial=np.inf)
