"""How a table's rows hang together, by unit and in time: as the user says, or else as the table shows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from socbench.errors import InputError
from socbench.tables.screening import as_groups, groups_end_in_time, is_in_order

OFF, TIME = "none", "the time"
# One identifier holds another if this share of the rows say so. The rest are slips.
_NESTED_SHARE = 0.9


@dataclass(frozen=True)
class Ordering:
    groups: pd.Series | None = None
    times: pd.Series | None = None
    joins_copies: bool = True
    is_time_found: bool = False
    notes: list[str] = field(default_factory=list)  # what was decided unasked
    cautions: list[str] = field(default_factory=list)  # what the folds could not respect

    def roles(self, left_out: Mapping[str, str]) -> dict[str, str]:
        """The columns that shape the folds in place of being offered to the models."""
        roles = {} if self.groups is None else {str(self.groups.name): "the groups"}
        if self.times is None:
            return roles
        name = str(self.times.name)
        # Unasked, we take away neither the only column, nor numbers, nor months, which are periods like `year`.
        is_alone = all(why or other in (name, *roles) for other, why in left_out.items())
        if self.is_time_found and (is_alone or self.times.dtype.kind == "f" or (self.times.dt.day == 1).all()):
            return roles
        return roles | {name: TIME}


def ordering_of(rows: pd.DataFrame, group: str | None, time: str | None, identifiers: Collection[str]) -> Ordering:
    """`group` and `time` are a column's name, `OFF`, or None to look for one."""
    groups, times = (None if name in (None, OFF) else _stated(rows[name]) for name in (group, time))
    if times is not None and times.dtype.kind not in "fM":
        raise InputError(f"The time {time!r} must hold dates or numbers, and it holds {times.iloc[0]!r}.")
    free = [rows[name] for name in rows if name not in (group, time)]
    found, crossing = _units([each for each in free if each.name in identifiers and group is None])
    notes, cautions = [], []
    for name in crossing:
        cautions.append(f"{name!r} repeats across the groups, so the scores are for those that training saw.")
    if found is not None:
        if times is None or groups_end_in_time(found, times):
            groups = found
            notes.append(
                f"{found.name!r} repeats, so it is the group: its rows stay together (--group {OFF} turns this off)."
            )
        else:
            cautions.append(
                f"{found.name!r} repeats throughout the time, so the scores are for units that training saw."
            )
    dates = next(filter(is_in_order, free), None) if time is None else None
    if dates is not None and groups is not None and not groups_end_in_time(groups, dates):
        cautions.append(
            f"The rows are sorted by {dates.name!r}, but the groups span it, so the scores are for new groups and not "
            f"for later dates. For those, give --time {dates.name!r} --group {OFF}."
        )
        dates = None
    if dates is not None:
        # In a sorted table, a row without a date lies where its neighbours do.
        times = dates.ffill().bfill()
        notes.append(
            f"The rows are sorted by {dates.name!r}, so it is the time: every test is on later rows "
            f"(--time {OFF} turns this off)."
        )
    return Ordering(groups, times, group != OFF, dates is not None, notes, cautions)


def _stated(column: pd.Series) -> pd.Series:
    if column.hasnans:
        raise InputError(
            f"Column {column.name!r}, row {column.isna().idxmax()} is empty, so the row cannot be put in a fold."
        )
    return column


def _units(identifiers: list[pd.Series]) -> tuple[pd.Series | None, list[str]]:
    """The groups, and the identifiers that cross them. Patients hold their visits, but doctors do not hold patients."""
    repeating = [groups for each in identifiers if (groups := as_groups(each)) is not None]
    chosen, crossing = None, []
    for each in sorted(repeating, key=pd.Series.nunique, reverse=True):
        if chosen is None or (each.groupby(chosen).transform("nunique") == 1).mean() >= _NESTED_SHARE:
            chosen = each
        else:
            crossing.append(str(each.name))
    return chosen, crossing
