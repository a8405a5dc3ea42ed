"""The names of a booster's columns."""

from collections.abc import Sequence


def named_columns(names: Sequence[str] | None, n_columns: int) -> tuple[list[str], bool]:
    """The names, and whether they are the user's own. LightGBM makes some up where it was given none."""
    if not names or list(names) == [f"Column_{place}" for place in range(n_columns)]:
        return [f"x{place}" for place in range(n_columns)], False
    return list(names), True
