"""Tell the user of the candidates that raised, or were left out."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import FitFailedWarning

from socbench.errors import InputError, NoCandidateError
from socbench.search.reference import REFERENCE


def report_failures(results: pd.DataFrame, is_named: list[bool], reference_failure: str) -> None:
    """Raise if nothing but the constant is left, and else warn if the reference or a user's candidate failed."""
    is_failed, is_constant = results["status"] == "failed", results["family"] == "constant"
    others = results if is_constant.all() else results[~is_constant]
    if is_failed[others.index].all():
        raise NoCandidateError(f"Every candidate failed. {_commonest_failure(others)}")
    if is_failed.any() and not (results["status"] == "ok").any():
        raise NoCandidateError(f"No candidate finished. {_commonest_failure(results[is_failed])}")
    is_reference = results["family"] == REFERENCE
    if reference_failure:
        loss = "the drop is measured without it and " if is_failed[is_reference].any() else ""
        what = "The reference" if loss else "The reference's lesson"
        message = f"{what} failed, so {loss}no model learns from it. It raised {reference_failure}"
        warnings.warn(message, FitFailedWarning, stacklevel=4)
    if len(own := results[is_failed & ~is_constant & ~is_reference & ~np.array(is_named)]):
        causes = [_commonest_failure(rows) for _, rows in own.groupby("family", sort=False)]
        lines = [f"{len(own):,} of your candidates failed, and `results_` has their reasons.", *causes]
        warnings.warn("\n".join(lines), FitFailedWarning, stacklevel=4)


def report_left_out(names: list[str], is_any_left: bool) -> None:
    """Of the candidates that the user listed, and that cannot promise monotone effects."""
    if not is_any_left:
        raise InputError(f"None of {names} can promise monotone effects. Use the default candidates.")
    warnings.warn(f"Left out what cannot promise monotone effects: {', '.join(names)}.", stacklevel=4)


def _commonest_failure(failed: pd.DataFrame) -> str:
    same = max((rows for _, rows in failed.groupby("reason", sort=False)), key=len)
    more = f" and {len(same) - 1:,} more" if len(same) > 1 else ""
    return f"{same['id'].iloc[0]}{more} raised {same['reason'].iloc[0]}"
