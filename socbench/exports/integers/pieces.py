"""Polynomials piece by piece, as quantiles, splines and powers are read.

A tree gives each piece's coefficients, whose sizes are too far apart for whole numbers. But the result is a function of
one value, so it becomes one table.
"""

from collections.abc import Callable, Sequence

import numpy as np

from socbench.calculation.arrays import Floats, ints
from socbench.calculation.steps import Map, Step, needed_for
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values


def sources_of_pieces(steps: Sequence[Step]) -> dict[int, int]:
    """For each value that is calculated from such coefficients, the one value that it is a function of."""
    sources, in_pieces, calculated = dict[int, int](), set[int](), dict[int, int]()
    for step in steps:
        if isinstance(step, Trees) and step.is_one_tree and step.width > 1 and len(step.reads) == 1:
            [read] = step.reads.tolist()
            sources |= dict.fromkeys(step.outputs.tolist(), sources.get(read, read))
            in_pieces.update(step.outputs.tolist())
        # A table has no entry for an empty value.
        elif isinstance(step, Map) and not step.function.startswith(("fill", "empty")):
            for result, reads in zip(
                step.outputs.tolist(), step.reads.reshape(-1, len(step.outputs)).T.tolist(), strict=True
            ):
                if len(own := {sources.get(slot, slot) for slot in reads}) > 1:
                    continue
                sources[result] = own.pop()
                if not in_pieces.isdisjoint(reads) and (len(reads) > 1 or reads[0] in calculated):
                    calculated[result] = sources[result]
                    in_pieces.add(result)
    return calculated


def as_function(slot: int, source: int, steps: Sequence[Step]) -> Callable[[Floats], Floats]:
    later = steps[next((n + 1 for n, step in enumerate(steps) if source in step.outputs), 0) :]
    needed = needed_for(ints([slot]), later)

    def function(x: Floats) -> Floats:
        values = Values(np.zeros((len(x), 0)))
        values.put(ints([source]), x[:, None])
        for step in needed:
            values.put(step.outputs, step.run(values))
        return values.column(slot)

    return function
