"""From a user's file to the rows and columns that a search may learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from socbench.data.screening import why_left_out
from socbench.data.tables import UserTable
from socbench.errors import InputError

FEWEST_ROWS = 20


@dataclass(frozen=True)
class Roles:
    """What the user says of the columns, by name."""

    target: str
    group: str | None = None
    time: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()


@dataclass(frozen=True)
class TrainingTable:
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    times: pd.Series | None
    rows_read: int
    reading: dict[str, str]
    left_out: dict[str, str] = field(default_factory=dict)  # each column with its reason


def training_table(table: UserTable, roles: Roles) -> TrainingTable:
    target, group, time = (name and table.find(name) for name in (roles.target, roles.group, roles.time))
    drop, keep, text = ([table.find(name) for name in names] for names in (roles.drop, roles.keep, roles.text))
    if not target or target in (group, time, *drop):
        raise InputError(f"The target {target!r} must be named, and cannot also be the group, the time or dropped.")
    typed = table.typed(
        [name for name in table.names if name not in drop or name in (group, time)], [*text, *filter(None, [group])]
    )
    rows = typed[typed[target].notna()]
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"{table.path} has {len(rows)} rows with a {target!r}, and a search needs at least {FEWEST_ROWS}."
        )
    for name in filter(None, (group, time)):
        if rows[name].hasnans:
            raise InputError(
                f"Column {name!r}, row {rows[name].isna().idxmax()} is empty, so the row cannot be put in a fold."
            )
    if time and rows[time].dtype.kind not in "fM":
        raise InputError(f"The time {time!r} must hold dates or numbers, and it holds {rows[time].iloc[0]!r}.")
    stated = {group: "the groups", time: "the time"} | dict.fromkeys(keep, "") | dict.fromkeys(drop, "dropped")
    reasons = {
        name: stated[name] if name in stated else why_left_out(rows[name]) for name in table.names if name != target
    }
    left_out = {name: reason for name, reason in reasons.items() if reason}
    if len(left_out) == len(reasons):
        listed = "; ".join(f"{name!r} is {reason}" for name, reason in left_out.items())
        raise InputError(f"No column is left to predict from{': ' * bool(listed)}{listed}. See --keep and --delimiter.")
    X = rows[[name for name in reasons if name not in left_out]]
    return TrainingTable(X, _target(rows[target]), rows.get(group), rows.get(time), len(typed), table.reading, left_out)


def _target(y: pd.Series) -> pd.Series:
    if y.nunique() == 1:
        raise InputError(f"The target {y.name!r} has only one class or value, {y.tolist()[0]!r}.")
    if y.dtype.kind == "M":
        raise InputError(f"The target {y.name!r} holds dates. Predict a number, such as a duration, or a class.")
    if y.dtype == object and y.nunique() > max(len(y) / 2, 15):
        raise InputError(
            f"The target {y.name!r} is text with {y.nunique():,} values in {len(y):,} rows: too many classes."
        )
    return y.astype("int64") if y.dtype.kind == "f" and (y % 1 == 0).all() and y.abs().max() < 2**53 else y
