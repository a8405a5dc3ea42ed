"""A fitted model as the comparison sees it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    model: str
    operations: int
    numbers: int  # that it stores
    error: float  # on the test rows


def frontier_of(points):
    """Those with less error than every cheaper one, cheapest first."""
    kept = []
    for point in sorted(points, key=lambda each: (each.operations, each.error)):
        if not kept or point.error < kept[-1].error:
            kept.append(point)
    return kept
