"""What a reader calls to describe its model. Scaling and encoding are folded as they arrive."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.schema import Column, Label
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import FUNCTIONS, Bins, Map, Step, Sums
from socbench.calculation.trees import Trees
from socbench.errors import UnsupportedModelError
from socbench.readers.building.features import NO_SCALING, Feature, Lookup, Number, Scaling, before_scaling

Features = list[Feature]
_NONE = np.zeros(0)


class Mixer(NamedTuple):
    """Values of which a weighted sum costs no more than any one of them. `mixed` takes a row of weights for each."""

    slots: list[int]
    mixed: Callable[["Builder", Floats], Features]


class Builder:
    """The steps so far. Each method takes features and gives new ones, starting from `inputs`.

    With `count_only`, thresholds stay in scaled units and probabilities are left out: neither
    changes a count, and they are most of the work of reading a forest.
    """

    def __init__(self, names: Sequence[str], *, fold: bool = True, count_only: bool = False) -> None:
        self.fold, self.count_only = fold, count_only
        self.names = list(names)
        self.inputs: Features = [Number(slot) for slot in range(len(names))]
        self.declared: dict[int, Column] = {}
        self.steps: list[Step] = []
        self.n_slots = len(names)
        self.is_sparse = False  # whether the pipeline holds the present features in a sparse matrix
        self.is_stale = False  # whether a column's categories have changed since a step used them
        self.never_empty: set[int] = set()
        self.tested_for_emptiness: set[int] = set()
        self.empty_if_absent: set[int] = set()
        self.mixers: list[Mixer] = []
        self._sources: dict[int, Step] = {}
        self._shared: set[int] = set()
        self._fills: dict[tuple[int, Any], int] = {}
        self._computed: dict[Any, int] = {}

    def fork(self) -> "Builder":
        """An independent copy, so that many models can follow one preprocessing that was read once."""
        other = copy(self)
        vars(other).update(
            {name: copy(each) for name, each in vars(self).items() if isinstance(each, dict | list | set)}
        )
        return other

    def new_slots(self, n: int) -> Ints:
        self.n_slots += n
        return np.arange(self.n_slots - n, self.n_slots)

    def add(self, step: Step) -> Features:
        self.steps.append(step)
        self._sources.update(dict.fromkeys(step.outputs.tolist(), step))
        return list(map(Number, step.outputs.tolist()))

    def source_of(self, slot: int) -> Step | None:
        return self._sources.get(slot)

    def producer(self, slots: Sequence[int]) -> Step | None:
        """The step whose outputs are exactly these, if a later one may take its work over."""
        if not slots or not self._shared.isdisjoint(slots):
            return None
        step = self.source_of(slots[0])
        return step if step and step.outputs.tolist() == slots else None

    def shared(self, features: Features) -> Features:
        """For several readers. Each would else fold the step before into its own, and so do that work again."""
        self._shared.update(each.slot for each in features)
        return features

    def refuse_empty(self, features: Features) -> None:
        self.never_empty.update(each.slot for each in features if isinstance(each, Number) and each.fill is None)

    def declare(self, feature: Feature, **facts: Any) -> Column:
        """Say what a raw column holds, in `Column`'s fields."""
        if not self.is_raw(feature):
            raise UnsupportedModelError("Categories are counted only of a raw column, not of a calculated number.")
        column = Column(self.names[feature.slot], **facts)
        # Such a test takes the column for a number, unless it is known to hold categories.
        self.is_stale |= feature.slot in self.tested_for_emptiness.difference(self.declared)
        earlier = self.declared.get(feature.slot, column)
        self.declared[feature.slot] = column = earlier if earlier == column else _for_both(earlier, column)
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

    def bins(self, feature: Feature, edges: Any) -> Lookup:
        """The number of `edges` that the feature exceeds."""
        edges = floats(edges)
        if isinstance(feature, Lookup):
            return feature.mapped(lambda x: np.searchsorted(edges, x))
        [feature] = self.comparable([feature.filled_among(edges)])
        if not self.count_only:
            edges = before_scaling([feature], np.zeros(len(edges), dtype=np.intp), edges)
        [code] = self.add(Bins(self.new_slots(1), feature.slot, edges))
        return Lookup.of(code.slot, np.arange(len(edges) + 1.0))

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
        shift = slopes @ floats([each.offset for each in numbers])
        tables = []
        for group in groups.values():
            lookups, own = [lookup for _, lookup in group], weights[:, [place for place, _ in group]]
            shift += own @ floats([lookup.rest for lookup in lookups])
            tables.append(_table_of(lookups, own))
        if bias is not None or shift.any():
            bias = shift if bias is None else shift + bias
        slopes *= floats([each.factor for each in numbers])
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
            tables.append(_finite(table.T + at_rest.sum(axis=1, keepdims=True)))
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

    def computed(self, feature: Feature) -> Number:
        return Number(int(self.compute([feature])[0]))

    def compute(self, features: Features) -> Ints:
        """Do the work that was put off, and give the numbers of the finished values. None is worked out twice."""
        if not self.fold:
            return self._worked_out(features)
        keys = [each if isinstance(each, Number) else (each.slot, each.spelled_out().tobytes()) for each in features]
        if new := {key: each for key, each in zip(keys, features, strict=True) if key not in self._computed}:
            self._computed.update(zip(new, self._worked_out(list(new.values())).tolist(), strict=True))
        return ints([self._computed[key] for key in keys])

    def _worked_out(self, features: Features) -> Ints:
        late_fills = [each.scaled_fill if isinstance(each, Number) else None for each in features]
        early = [
            each._replace(fill=None) if isinstance(each, Number) and each.scaled_fill is not None else each
            for each in features
        ]
        slots = self._scaled(self._filled(early)).tolist()
        finished = self._filled([Number(slot, fill=fill) for slot, fill in zip(slots, late_fills, strict=True)])
        return ints([each.slot for each in finished])

    def _scaled(self, features: Features) -> Ints:
        slots = ints([each.slot for each in features])
        factor, offset = np.ones(len(slots)), np.zeros(len(slots))
        for place, each in enumerate(features):
            if isinstance(each, Number):
                factor[place], offset[place] = each.factor, each.offset
            else:
                table = Formulas(ints([]), np.zeros((1, 0)), ints([each.slot]), [_finite(each.spelled_out()[None])])
                slots[place] = self.add(Sums(self.new_slots(1), table))[0].slot
        if (factor == 1).all() and not offset.any():
            return slots
        earlier = self.producer(slots.tolist())
        if isinstance(earlier, Trees):
            self.add(replace(earlier.rescaled(factor, offset), outputs=self.new_slots(len(slots))))
        elif isinstance(earlier, Sums) and not earlier.formulas.are_distances:
            self.add(Sums(self.new_slots(len(slots)), earlier.formulas.rescaled(factor, offset)))
        else:
            return self._scaled_in_turn(slots, [each.scalings if isinstance(each, Number) else () for each in features])
        return self.steps[-1].outputs

    def _scaled_in_turn(self, slots: Ints, chains: list[tuple[Scaling, ...]]) -> Ints:
        """With the scalers' own arithmetic. One product and one sum would round some rows into another bin."""
        for stage in zip_longest(*chains, fillvalue=NO_SCALING):
            subtract, divide, multiply, add = floats(stage).T
            operations = (("plus", -subtract, 0), ("divided_by", divide, 1), ("times", multiply, 1), ("plus", add, 0))
            for function, constants, neutral in operations:
                if (needed := constants != neutral).any():
                    slots[needed] = self._map(function, slots[needed], constants[needed])
        return slots

    def _map(self, function: str, slots: Ints, constants: Floats) -> Ints:
        if function != "fill" and len(constants) > 1 and (constants == constants[0]).all():
            constants = constants[:1]
        self.add(Map(self.new_slots(len(slots)), function, slots, constants))
        return self.steps[-1].outputs

    def _filled(self, features: Features) -> Features:
        """Each pair of a value and its fill is worked out once."""
        waiting = {n: each for n, each in enumerate(features) if isinstance(each, Number) and each.fill is not None}
        wanted = dict.fromkeys((each.slot, each.fill) for each in waiting.values())
        if new := [pair for pair in wanted if pair not in self._fills]:
            slots, values = zip(*new, strict=True)
            self._fills.update(zip(new, self._map("fill", ints(slots), floats(values)).tolist(), strict=True))
        result = list(features)
        for place, each in waiting.items():
            result[place] = Number(self._fills[each.slot, each.fill], each.factor, each.offset, each.scalings)
        return result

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


def _for_both(one: Column, other: Column) -> Column:
    """The column that serves two encoders. What either of them refuses, the whole model refuses."""
    plain = [Column(each.name, each.categories, each.takes_others, each.may_be_empty) for each in (one, other)]
    if [replace(each, is_code=False) for each in (one, other)] != plain or not (one.n_codes and other.n_codes):
        raise UnsupportedModelError(f"Column {one.name!r} is encoded twice, in ways that do not agree.")
    categories = [
        category
        for category in one.codes | other.codes
        if all(each.takes_others or category in each.codes for each in (one, other))
    ]
    takes_others = one.takes_others and other.takes_others
    is_code = one.is_code and other.is_code
    return Column(one.name, categories, takes_others, takes_others or None in categories, is_code=is_code)


def _table_of(lookups: list[Lookup], weights: Floats) -> Floats:
    """For each row of weights, the weighted sum of these lookups on one code, without their `rest`."""
    _finite(np.concatenate([lookup.values - lookup.rest for lookup in lookups]))
    # Of a tree's many formulas, few use any one column.
    rows = np.flatnonzero(weights.any(axis=1))
    filled = np.zeros((lookups[0].n_codes, len(rows)))
    for lookup, own in zip(lookups, weights[rows].T, strict=True):
        filled[lookup.codes] += (lookup.values - lookup.rest)[:, None] * own
    table = np.zeros((len(filled), len(weights)))
    table[:, rows] = _finite(filled)
    return table.T


def _finite(table: Floats) -> Floats:
    if not np.isfinite(table).all():
        raise UnsupportedModelError("A category is encoded as NaN or infinity, and a later step calculates with it.")
    return table
