"""What a scorecard shows beside its points. None of it takes part in a prediction."""

from dataclasses import dataclass

from socbench.calculation.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One column's bins, with what the training rows showed in each."""

    coded: int  # the value whose code is looked up: a category, or a number's bin
    bin_of_code: Ints  # categories that were merged share a bin
    rows: Ints
    rates: Floats  # the weighted share of the `event`, or the mean amount


@dataclass(frozen=True)
class Scaling:
    """At `base_score` points the odds against the class `event` are `base_odds` to 1."""

    event: int
    base_score: int = 600
    base_odds: int = 50
    points_to_double: int = 20


@dataclass(frozen=True, eq=False)
class Scorecard:
    """The value `total` is a sum of one table for each characteristic. Amounts have no `scaling`."""

    total: int
    characteristics: list[Characteristic]
    scaling: Scaling | None = None
