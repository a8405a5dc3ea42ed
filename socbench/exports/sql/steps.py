"""Values that build on each other, as a chain of SELECTs of one row. Each passes on what a later one reads."""

import re
from collections import Counter
from collections.abc import Sequence

from socbench.errors import UnsupportedModelError
from socbench.exports.expressions import Definition, references, resolved

LINE = 100
# PostgreSQL has room for 1,664 values in one SELECT.
_MOST_VALUES = 1600
# Each step is nested in the next, of which DuckDB takes only so many.
_MOST_STEPS = 150


def indented(text: str) -> str:
    return "    " + text.replace("\n", "\n    ")


def query_in_steps(definitions: Sequence[Definition], needed: Sequence[int], answer: str) -> str:
    step, last_use, n_uses = dict[int, int](), dict[int, int](), Counter[int]()
    for number in needed:
        reads = definitions[number].reads
        step[number] = 1 + max((step[each] for each in reads), default=0)
        n_uses.update(reads)
        last_use |= {each: max(last_use.get(each, 0), step[number]) for each in reads}
    n_steps = max(step.values(), default=0)
    if n_steps > _MOST_STEPS:
        raise UnsupportedModelError(
            f"In SQL the model takes {n_steps:,} steps that build on each other, and at most {_MOST_STEPS} are safe."
        )
    n_uses.update(references(answer))
    last_use |= dict.fromkeys(references(answer), n_steps + 1)
    names = _names(definitions, needed)

    def select(number: int, values: list[str], is_shared: bool = False) -> str:
        if len(values) > _MOST_VALUES:
            raise UnsupportedModelError(
                f"In SQL the model holds {len(values):,} values at once, and PostgreSQL takes about {_MOST_VALUES:,}."
            )
        # Without DISTINCT, an engine would work a value out again wherever it is used.
        lines = ["SELECT DISTINCT" if is_shared else "SELECT", indented(",\n".join(values))]
        lines += [f"FROM step_{number - 1}"] if number > 1 else []
        return resolved("\n".join(lines), names.__getitem__)

    steps = []
    for number in range(1, n_steps + 1):
        new = [each for each in needed if step[each] == number]
        passed_on = [names[each] for each in needed if step[each] < number < last_use[each]]
        values = [*passed_on, *(f"{definitions[each].text} AS {names[each]}" for each in new)]
        body = select(number, values, is_shared=any(n_uses[each] > 1 for each in new))
        steps.append(f"step_{number} AS (\n{indented(body)}\n)")
    return ("WITH " + ",\n".join(steps) + "\n" if steps else "") + select(n_steps + 1, [answer])


def _names(definitions: Sequence[Definition], needed: Sequence[int]) -> dict[int, str]:
    """The number makes each unique, and keeps it from being a keyword."""
    words = {number: re.findall("[a-z0-9]+", definitions[number].label.lower()) for number in needed}
    return {number: "_".join([f"v{n}", *words[number]])[:40] for n, number in enumerate(needed, 1)}
