"""From a user's file to the rows and columns that a search may learn from."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from socbench.calculation.schema import Column, Form
from socbench.errors import InputError
from socbench.tables.calendar_parts import parts_worth_offering
from socbench.tables.cells import as_text
from socbench.tables.ordering import OFF, TIME, Ordering, ordering_of
from socbench.tables.screening import IDENTIFIER, why_left_out
from socbench.tables.spellings import Categories, tidy
from socbench.tables.user_table import UserTable

FEWEST_ROWS = 20
# A word for "empty" in more of a target's rows than this may well be a class.
_SHARE_OF_A_CLASS = 0.05


@dataclass(frozen=True)
class Roles:
    """What the user says of the columns, by name. A group or a time of "none" means that none is looked for."""

    target: str
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()
    number: Sequence[str] = ()
    no_target: Sequence[str] = ()  # the words that stand for an unknown target


@dataclass(frozen=True)
class TrainingTable:
    X: pd.DataFrame
    y: pd.Series
    ordering: Ordering
    rows_read: int
    forms: dict[str, Form]
    categories: dict[str, Categories]
    left_out: dict[str, str]  # each column with its reason
    doubt_as_classes: str  # why the target cannot be taken for classes, if so
    weight: pd.Series | None
    monotonic: dict[str, int]
    only_by_parts: Sequence[str]  # the time, if its calendar parts are offered and it is not


def training_table(table: UserTable, roles: Roles) -> TrainingTable:
    table.check_header()
    target = roles.target and table.find(roles.target)
    group, time = (name if name in (None, OFF) else table.find(str(name)) for name in (roles.group, roles.time))
    drop, keep, text, number = ([*map(table.find, own)] for own in (roles.drop, roles.keep, roles.text, roles.number))
    weight = roles.weight and table.find(roles.weight)
    stated = [name for name in (group, time, weight) if name and name != OFF]
    if not target or target in (*stated, *drop):
        raise InputError(
            f"The target {target!r} must be named, and cannot also be the group, the time, the weight or dropped."
        )
    unread = dict.fromkeys(drop, "dropped") | {name: f"of the type {kind}" for name, kind in table.unreadable.items()}
    # Before any other cell is read, so that a note or a subtotal among the rows is no typo.
    rows_read, no_target = len(table.row_numbers), {"", *map(tidy, roles.no_target)}
    cells = table.cells(target)
    if roles.no_target or cells.plain_numbers is None or cells.plain_numbers.hasnans:
        table = table.subset(cells.mapped(lambda cell: tidy(as_text(cell)) not in no_target))
    names = [name for name in table.names if name not in unread or name in (target, *stated)]
    typed = table.typed(
        names, text, labels=[group] if group in stated else [], numbers=[*number, *filter(None, [weight])]
    )
    rows = typed.frame[typed.frame[target].notna()]
    doubt = _doubt_as_classes(table, typed.frame[target])
    if doubt and (rows[target].dtype == object or rows[target].nunique() < 2):
        raise InputError(doubt)
    if weight:
        rows = rows[_checked_weights(rows[weight]) > 0]
    if len(rows) < FEWEST_ROWS:
        has = f"a {target!r} and a weight above 0" if weight else f"a {target!r}"
        raise InputError(f"{table.path} has {len(rows)} rows with {has}, and a search needs at least {FEWEST_ROWS}.")
    others = [name for name in table.names if name != target]
    columns = _with_dropped(rows, table, drop).drop(columns=target)
    monotonic = _directions(table, roles)
    screened = {name: "" if name in keep else why_left_out(column) for name, column in columns.items()}
    if weight and weight not in keep:
        screened[weight] = "the weights"
    ordering = ordering_of(columns, group, time, [name for name, why in screened.items() if why == IDENTIFIER])
    reasons = {name: unread.get(name) or screened[name] for name in others}
    reasons |= {name: why for name, why in ordering.roles(reasons).items() if name not in (*keep, *drop)}
    times = [name for name, why in reasons.items() if why == TIME and _has_calendar_parts(rows[name])]
    left_out = {name: reason for name, reason in reasons.items() if reason and name not in times}
    for name in monotonic:
        if why := "the target" if name == target else reasons[name]:
            raise InputError(f"Column {name!r} cannot have a monotone effect: it is no column of the model ({why}).")
    if len(left_out) == len(reasons):
        listed = "".join(f" {name!r} is {reason}." for name, reason in left_out.items())
        raise InputError(f"No column is left to predict from.{listed} See --keep and --delimiter.")
    X = rows[[name for name in others if name not in left_out]]
    categories = {name: own for name, own in typed.categories.items() if name not in left_out}
    y, weights = _target(rows[target]), rows[weight] if weight else None
    return TrainingTable(X, y, ordering, rows_read, typed.forms, categories, left_out, doubt, weights, monotonic, times)


def _checked_weights(weights: pd.Series) -> pd.Series:
    if weights.dtype.kind != "f":
        raise InputError(f"The weight {weights.name!r} must hold numbers, and it holds {weights.iloc[0]!r}.")
    if (wrong := ~(weights >= 0)).any():
        cell = "empty" if pd.isna(weights[wrong].iloc[0]) else "below 0"
        raise InputError(f"Column {weights.name!r}, row {wrong.idxmax()} is {cell}, and so is no weight.")
    return weights


def _directions(table: UserTable, roles: Roles) -> dict[str, int]:
    rising, falling = ([*map(table.find, names)] for names in (roles.increasing, roles.decreasing))
    if both := [name for name in rising if name in falling]:
        raise InputError(f"Column {both[0]!r} cannot be both --increasing and --decreasing.")
    return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)


def _has_calendar_parts(times: pd.Series) -> bool:
    days = Column(str(times.name), may_be_empty=True, is_date=True)
    return times.dtype.kind == "M" and bool(parts_worth_offering(days.take(times).values))


def _with_dropped(rows: pd.DataFrame, table: UserTable, drop: Sequence[str]) -> pd.DataFrame:
    """A dropped identifier or date still tells how the rows hang together. One that cannot be read is no error."""
    columns = [rows]
    for name in dict.fromkeys(drop):
        with suppress(InputError):
            columns += [] if name in rows else [table.typed([name]).frame.loc[rows.index]]
    return pd.concat(columns, axis=1)


def _doubt_as_classes(table: UserTable, y: pd.Series) -> str:
    words = Counter(table.cells(y.name).column[y.isna()].tolist())
    if words.total() <= _SHARE_OF_A_CLASS * (words.total() + y.count()):
        return ""
    [(word, n)] = words.most_common(1)
    return (
        f"The target {y.name!r} holds {word!r} in {n:,} rows. If that is a class, give --text {y.name!r}. "
        f"If it means that the target is unknown, give --no-target {word!r}."
    )


def _target(y: pd.Series) -> pd.Series:
    if y.nunique() == 1:
        raise InputError(f"The target {y.name!r} has only one class or value, {y.tolist()[0]!r}.")
    if y.dtype.kind == "M":
        raise InputError(f"The target {y.name!r} holds dates. Predict a number, such as a duration, or a class.")
    if y.dtype == object and y.nunique() > max(len(y) / 2, 15):
        raise InputError(
            f"The target {y.name!r} is text with {y.nunique():,} values in {len(y):,} rows: too many classes. "
            "For amounts with leading zeros, give --number."
        )
    return y.astype("int64") if y.dtype.kind == "f" and (y % 1 == 0).all() and y.abs().max() < 2**53 else y
