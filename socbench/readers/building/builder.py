"""What a reader calls to describe its model. Scaling and encoding are folded as they arrive."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, floats, ints
from socbench.calculation.calendar import PARTS
from socbench.calculation.formulas import Formulas
from socbench.calculation.schema import Column, Label
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import FUNCTIONS, Bins, Map, Sums, bin_codes
from socbench.errors import UnsupportedModelError
from socbench.readers.building.categories import for_both
from socbench.readers.building.features import Feature, Lookup, Number, before_scaling
from socbench.readers.building.features import Features as Features
from socbench.readers.building.work import Work, finite

_NONE = np.zeros(0)


class Mixer(NamedTuple):
    """Values of which a weighted sum costs no more than any one of them. `mixed` takes a row of weights for each."""

    slots: list[int]
    mixed: Callable[["Builder", Floats], Features]


class Builder(Work):
    """Each method takes features and gives new ones, starting from `inputs`.

    With `count_only`, thresholds stay in scaled units and probabilities are left out: neither
    changes a count, and they are most of the work of reading a forest.
    """

    def __init__(self, names: Sequence[str], *, fold: bool = True, count_only: bool = False) -> None:
        super().__init__(len(names), fold)
        self.names, self.count_only = list(names), count_only
        self.inputs: Features = [Number(slot) for slot in range(len(names))]
        self.mixers: list[Mixer] = []
        self.is_sparse = False  # whether the pipeline holds the present features in a sparse matrix
        self._calendar_parts: dict[tuple[int, str], Lookup] = {}
        # What is known of the raw columns.
        self.declared: dict[int, Column] = {}
        self.never_empty: set[int] = set()
        self.tested_for_emptiness: set[int] = set()
        self.empty_if_absent: set[int] = set()
        self.is_stale = False  # whether a column's categories have changed since a step used them

    def refuse_empty(self, features: Features) -> None:
        self.never_empty.update(each.slot for each in features if isinstance(each, Number) and each.fill is None)

    def declare(self, feature: Feature, **facts: Any) -> Column:
        """Say what a raw column holds, in `Column`'s fields."""
        if not self.is_raw(feature):
            raise UnsupportedModelError("Categories are counted only of a raw column, not of a calculated number.")
        column = Column(self.names[feature.slot], **facts)
        # Such a test takes the column for a number, unless it is known to hold categories.
        self.is_stale |= feature.slot in self.tested_for_emptiness and feature.slot not in self.declared
        earlier = self.declared.get(feature.slot, column)
        self.declared[feature.slot] = column = earlier if earlier == column else for_both(earlier, column)
        self.is_stale |= column != earlier
        return column

    def is_raw(self, feature: Feature) -> bool:
        return isinstance(feature, Number) and feature.slot < len(self.names) and not feature.scalings

    def encode(
        self, feature: Feature, codes: dict[Label, float], other: float | None, *, is_code: bool = False
    ) -> Lookup:
        """A number for each category. None is the empty cell; `other` is for the unseen, or None to refuse them."""
        if isinstance(feature, Lookup):
            seen = [None if value != value else value for value in feature.spelled_out().tolist()]
            if other is None and not set(seen) <= codes.keys():
                raise UnsupportedModelError("An encoder would refuse values that the step before it can give.")
            return Lookup.of(feature.slot, floats([codes.get(value, other) for value in seen]))
        if feature.fill is not None:
            filled = codes.get(feature.fill, other)
            if codes.get(None, filled) != filled:
                raise UnsupportedModelError(
                    f"In column {self.names[feature.slot]!r}, the imputer fills NaN while the encoder takes None as a "
                    "category. To socbench both are an empty cell. Use SimpleImputer(missing_values=pandas.NA), which "
                    "fills both."
                )
            codes = codes if filled is None else codes | {None: filled}
        takes_others = other is not None
        facts = {"takes_others": takes_others, "may_be_empty": takes_others or None in codes, "is_code": is_code}
        column = self.declare(feature, categories=list(codes), **facts)
        values = [codes.get(category, other) for category in column.categories or ()]
        # What was read before the categories changed is thrown away, but must not meet a table of another length.
        slot = int(self.new_slots(1)[0]) if self.is_stale else feature.slot
        return Lookup.of(slot, floats([*values, other] if column.takes_others else values))

    def fill(self, features: Features, values: Sequence[Any]) -> Features:
        """Replace empty cells, except where the value is None."""

        def filled(feature: Feature, value: Any) -> Feature:
            if value is None or getattr(feature, "fill", None) is not None:
                return feature
            if isinstance(feature, Lookup):
                return feature.mapped(lambda x: np.where(np.isnan(x), value, x))
            if not feature.scalings:
                return feature._replace(fill=value)
            if feature.is_always_empty:
                return Number.constant(feature.slot, value)
            if feature.factor == 0:
                return self.computed(feature)._replace(fill=value)
            return feature._replace(fill=(value - feature.offset) / feature.factor, scaled_fill=value)

        return [filled(*pair) for pair in zip(features, values, strict=True)]

    def scale(
        self, features: Features, subtract: Any = None, divide: Any = None, multiply: Any = None, add: Any = None
    ) -> Features:
        """`(x − subtract) / divide × multiply + add`. Each is one number, one for each feature, or None."""
        if not self.fold:
            stages = [
                ("plus", None if subtract is None else -floats(subtract)),
                ("times", None if divide is None else 1 / floats(divide)),
                ("times", multiply),
                ("plus", add),
            ]
            for function, constants in stages:
                features = features if constants is None else self.apply(function, features, constants)
            return features
        table = np.empty((4, len(features)))
        for row, given, neutral in zip(table, (subtract, divide, multiply, add), (0, 1, 1, 0), strict=True):
            row[:] = neutral if given is None else given
        return [each.scaled(scaling) for each, scaling in zip(features, zip(*table.tolist(), strict=True), strict=True)]

    def apply(self, function: str, features: Features, constants: Any = _NONE) -> Features:
        """One of `FUNCTIONS` on each feature."""
        constants, result = floats(constants).reshape(-1), list(features)
        places = [place for place, each in enumerate(features) if isinstance(each, Number) or not self.fold]
        for place in set(range(len(features))).difference(places):
            own, lookup = constants[[place]] if len(constants) > 1 else constants, features[place]
            assert isinstance(lookup, Lookup)
            values = FUNCTIONS[function].run(np.append(lookup.values, lookup.rest), own)
            result[place] = lookup._replace(values=values[:-1], rest=float(values[-1]))
        if places := [place for place in places if not getattr(features[place], "is_always_empty", False)]:
            slots = self.compute([features[place] for place in places])
            outputs = self._map(function, slots, constants[places] if len(constants) > 1 else constants)
            for place, slot in zip(places, outputs.tolist(), strict=True):
                result[place] = Number(slot)
        return result

    def combine(self, function: str, left: Features, right: Features) -> Features:
        """One of `OF_TWO_VALUES` on each pair."""
        result, places = list(left), []
        for place, (one, other) in enumerate(zip(left, right, strict=True)):
            if self.fold and isinstance(one, Lookup) and isinstance(other, Lookup) and one.slot == other.slot:
                result[place] = Lookup.of(one.slot, FUNCTIONS[function].run(one.spelled_out(), other.spelled_out()))
            else:
                places.append(place)
        if places:
            inputs, operands = (self.compute([side[place] for place in places]) for side in (left, right))
            outputs = self.add(Map(self.new_slots(len(places)), function, inputs, _NONE, operands))
            for place, output in zip(places, outputs, strict=True):
                result[place] = output
        return result

    def smallest(self, features: Features, k: int, table: Any) -> list[Features]:
        """The k smallest in order, and then their entries in each column of `table`, which has a row for each."""
        slots, table = self.compute(features), floats(table).reshape(len(features), -1)
        outputs = self.add(Smallest(self.new_slots(k * (1 + table.shape[1])), slots, table))
        return [outputs[start : start + k] for start in range(0, len(outputs), k)]

    def bins(self, feature: Feature, edges: Any, empty_apart: bool = False) -> Lookup:
        """The number of `edges` that the feature exceeds. With `empty_apart`, an empty value has the next code."""
        edges = floats(edges)
        if isinstance(feature, Lookup):
            return feature.mapped(lambda x: bin_codes(x, edges, empty_apart))
        [feature] = self.comparable([feature.filled_among(edges)])
        if not self.count_only:
            edges = before_scaling([feature], np.zeros(len(edges), dtype=np.intp), edges)
        return self._coded(Bins(self.new_slots(1), feature.slot, edges, empty_apart))

    def calendar_part(self, feature: Feature, part: str) -> Lookup:
        """The code of one of `PARTS`, for a feature that holds days since 1970-01-01."""
        if isinstance(feature, Lookup):
            return feature.mapped(PARTS[part].of)
        days = self.computed(feature).slot
        if not self.fold or (days, part) not in self._calendar_parts:
            self._calendar_parts[days, part] = self._coded(Map(self.new_slots(1), part, ints([days]), _NONE))
        return self._calendar_parts[days, part]

    def _coded(self, step: Bins | Map) -> Lookup:
        [code] = self.add(step)
        return Lookup.of(code.slot, np.arange(float(step.n_codes)))

    def linear(self, features: Features, weights: Any, bias: Any = None, *, sparse: bool = False) -> Features:
        """`weights @ features + bias`. With `sparse`, the zeros are no part of the model even when unfolded."""
        weights, bias = floats(weights), None if bias is None else floats(bias)
        if self.fold and self.mixers:
            features, weights, bias = self._mixed(features, weights, bias)
        formulas = self.formulas(features, weights, bias)
        step = Sums(self.new_slots(len(formulas)), replace(formulas, dense=not (self.fold or sparse)))
        earlier = self.producer(formulas.inputs.tolist()) if self.fold and not formulas.tables else None
        if isinstance(earlier, Sums) and not earlier.formulas.are_distances:
            joined = Sums(step.outputs, earlier.formulas.mixed(formulas.weights, formulas.bias))
            if joined.count().total() <= earlier.count().total() + step.count().total():
                step = joined
        return self.add(step)

    def _mixed(
        self, features: Features, weights: Floats, bias: Floats | None
    ) -> tuple[Features, Floats, Floats | None]:
        """The same sums, with each mixer's values added up by itself, where that leaves fewer of them."""
        places = {each.slot: n for n, each in enumerate(features) if isinstance(each, Number) and each.fill is None}
        features, weights, columns = list(features), weights.copy(), []
        for mixer in self.mixers:
            own = {n: places[slot] for n, slot in enumerate(mixer.slots) if slot in places}
            if len(weights) < np.count_nonzero(weights[:, list(own.values())].any(axis=0)):
                mixing = np.zeros((len(weights), len(mixer.slots)))
                for n, place in own.items():
                    number = features[place]
                    assert isinstance(number, Number)
                    mixing[:, n] = weights[:, place] * number.factor
                    bias = weights[:, place] * number.offset + (0 if bias is None else bias)
                    weights[:, place] = 0
                features += mixer.mixed(self, mixing)
                columns.append(np.eye(len(weights)))
        return features, np.hstack([weights, *columns]), bias

    def formulas(self, features: Features, weights: Floats, bias: Floats | None) -> Formulas:
        """The same sums, of raw values and of tables."""
        numbers, places, groups = self._by_kind(features)
        slopes = weights.take(ints(places), axis=1)
        # A column that was always empty has NaN for its scaling, which must not reach a sum that does not use it.
        scalings = floats([(each.factor, each.offset) for each in numbers]).reshape(-1, 2).T
        factors, offsets = np.where(slopes.any(axis=0), scalings, 0)
        shift = slopes @ offsets
        tables = []
        for group in groups.values():
            lookups, own = [lookup for _, lookup in group], weights[:, [place for place, _ in group]]
            shift += own @ floats([lookup.rest for lookup in lookups])
            tables.append(_table_of(lookups, own))
        if bias is not None or shift.any():
            bias = shift if bias is None else shift + bias
        slopes *= factors
        return Formulas(ints([each.slot for each in numbers]), slopes, ints(list(groups)), tables, bias)

    def distances(self, features: Features, centres: Any, *, absolute: bool = False, exact: int = 0) -> Features:
        """The squared distance to each centre, or the sum of the `absolute` differences. See `Formulas` for `exact`."""
        centres, term = floats(centres), np.abs if absolute else np.square
        numbers, places, groups = self._by_kind(features)
        tables = []
        for group in groups.values():
            table = np.zeros((group[0][1].n_codes, len(centres)))
            at_rest = term(floats([lookup.rest for _, lookup in group]) - centres[:, [place for place, _ in group]])
            for (place, lookup), own in zip(group, at_rest.T, strict=True):
                table[lookup.codes] += term(lookup.values[:, None] - centres[:, place]) - own
            tables.append(finite(table.T + at_rest.sum(axis=1, keepdims=True)))
        # The shift moves into the centres. The stretch is cheaper done once than for each centre.
        slots = self.compute([Number(each.slot).scaled((0.0, 1.0, each.factor, 0.0)) for each in numbers])
        centres = centres[:, places] - floats([each.offset for each in numbers])
        formulas = Formulas(
            slots, centres, ints(list(groups)), tables, squared=not absolute, absolute=absolute, exact=exact
        )
        return self.add(Sums(self.new_slots(len(formulas)), formulas))

    def comparable(self, features: Features) -> Features:
        """Features on which a threshold can move to the raw value: filled, and scaled upwards only."""
        if not self.fold:
            # A table holds no NaN, so a category that is encoded as that stays a category.
            plain = [n for n, each in enumerate(features) if not (isinstance(each, Lookup) and each.has_gaps)]
            slots = dict(zip(plain, self.compute([features[n] for n in plain]).tolist(), strict=True))
            return [Number(slots[n]) if n in slots else each for n, each in enumerate(features)]
        rising = [self.computed(each) if isinstance(each, Number) and each.factor <= 0 else each for each in features]
        return self._filled(rising)

    def _by_kind(self, features: Features) -> tuple[list[Number], list[int], dict[int, list[tuple[int, Lookup]]]]:
        """The numbers with their places, and the lookups with theirs, grouped by the code that they read."""
        numbers, places = [], []
        groups: dict[int, list[tuple[int, Lookup]]] = {}
        for place, each in enumerate(self._filled(features) if self.fold else self.comparable(features)):
            if isinstance(each, Number):
                numbers.append(each)
                places.append(place)
            else:
                groups.setdefault(each.slot, []).append((place, each))
        return numbers, places, groups


def _table_of(lookups: list[Lookup], weights: Floats) -> Floats:
    """For each row of weights, the weighted sum of these lookups on one code, without their `rest`."""
    finite(np.concatenate([lookup.values - lookup.rest for lookup in lookups]))
    # Of a tree's many formulas, few use any one column.
    rows = np.flatnonzero(weights.any(axis=1))
    filled = np.zeros((lookups[0].n_codes, len(rows)))
    for lookup, own in zip(lookups, weights[rows].T, strict=True):
        filled[lookup.codes] += (lookup.values - lookup.rest)[:, None] * own
    table = np.zeros((len(filled), len(weights)))
    table[:, rows] = finite(filled)
    return table.T
