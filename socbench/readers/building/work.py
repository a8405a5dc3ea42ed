"""The steps of a calculation so far, and how the work that a feature has put off is done at last."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import zip_longest
from typing import Any, Self

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.steps import Map, Step, Sums
from socbench.calculation.trees import Trees
from socbench.errors import UnsupportedModelError
from socbench.readers.building.features import NO_SCALING, Feature, Features, Number, Scaling


class Work:
    def __init__(self, n_columns: int, fold: bool) -> None:
        self.fold, self.n_slots = fold, n_columns
        self.steps: list[Step] = []
        self._sources: dict[int, Step] = {}
        self._shared: set[int] = set()
        self._fills: dict[tuple[int, Any], int] = {}
        self._computed: dict[Any, int] = {}

    def fork(self) -> Self:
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
                table = Formulas(ints([]), np.zeros((1, 0)), ints([each.slot]), [finite(each.spelled_out()[None])])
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


def finite(table: Floats) -> Floats:
    if not np.isfinite(table).all():
        raise UnsupportedModelError("A category is encoded as NaN or infinity, and a later step calculates with it.")
    return table
