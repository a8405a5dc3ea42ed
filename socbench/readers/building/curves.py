"""Functions of one number that are a polynomial piece by piece: interpolations, splines and approximations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from socbench.calculation.arrays import Floats, floats, ints
from socbench.readers.building.arithmetic import worked_out
from socbench.readers.building.builder import Builder, Features, Mixer
from socbench.readers.building.features import Feature, Lookup
from socbench.readers.building.tree_builder import add_trees, halving_tree


@dataclass(frozen=True)
class Curves:
    """Where x exceeds i of the `edges`, curve j is `Σ coefficients[i, j, d] × (x − anchors[i]) ^ d`.

    Each piece has its own anchor, or a short and steep one would lose all its digits.
    """

    edges: Floats
    anchors: Floats
    coefficients: Floats
    if_empty: float | None = None  # without it, an empty value stays empty

    @classmethod
    def from_knots(cls, knots: Floats, coefficients: Floats, below: Floats) -> Self:
        """Each of `coefficients` holds from its knot on. Those `below` the first knot are about that one too."""
        return cls(np.nextafter(knots, -np.inf), np.append(knots[0], knots), np.concatenate([[below], coefficients]))

    @classmethod
    def through(cls, x: Any, y: Any) -> Self:
        """Straight from point to point, and level beyond them. At a repeated x it jumps, by way of the mean y."""
        x, y = floats(x), floats(y)
        knots, first, counts = np.unique(x, return_index=True, return_counts=True)
        arriving, leaving = y[first], y[first + counts - 1]
        lines = np.column_stack([leaving, np.append((arriving[1:] - leaving[:-1]) / np.diff(knots), 0)])
        curves = cls.from_knots(knots, lines[:, None], floats([[y[0], 0]]))
        jumps = np.flatnonzero(arriving != leaving)
        halfway = np.column_stack([(arriving + leaving) / 2, np.zeros(len(knots))])
        return cls(
            np.insert(curves.edges, jumps + 1, knots[jumps]),
            np.insert(curves.anchors, jumps + 1, knots[jumps]),
            np.insert(curves.coefficients, jumps + 1, halfway[jumps, None], axis=0),
        )

    @classmethod
    def fitted(cls, function: Callable[[Floats], Floats], knots: Floats, degree: int) -> Self:
        """Close to a smooth function between the knots, exact at each, and level beyond them."""
        # Chebyshev's points, between 0 and 1, keep the largest error of an interpolation small.
        shares, powers = (1 - np.cos(np.linspace(0, np.pi, degree + 1)[1:])) / 2, np.arange(1, degree + 1)
        widths, starts = np.diff(knots)[:, None], function(knots)
        rises = function(knots[:-1, None] + widths * shares) - starts[:-1, None]
        coefficients = np.zeros((len(knots) + 1, 1, degree + 1))
        coefficients[:, 0, 0] = [starts[0], *starts]
        coefficients[1:-1, 0, 1:] = np.linalg.solve(shares[:, None] ** powers, rises.T).T / widths**powers
        return cls.from_knots(knots, coefficients[1:], coefficients[0])

    def at(self, x: Floats) -> Floats:
        """A row for each x."""
        piece, totals = np.searchsorted(self.edges, x), np.zeros((len(x), 1))
        for coefficients in self.coefficients.transpose(2, 0, 1)[::-1]:
            totals = totals * (x - self.anchors[piece])[:, None] + coefficients[piece]
        return totals if self.if_empty is None else np.where(np.isnan(totals), self.if_empty, totals)


def add_curves(build: Builder, feature: Feature, curves: Curves) -> Features:
    """A tree finds the piece, whose leaf holds its anchor and its coefficients. Horner's rule does the rest."""
    if isinstance(feature, Lookup):
        return [Lookup.of(feature.slot, values) for values in curves.at(feature.spelled_out()).T]
    [x] = worked_out(build, [feature])
    n_pieces, n_curves, _ = curves.coefficients.shape
    nodes, piece = halving_tree(n_pieces)
    nodes = nodes.with_tests(ints(np.zeros(len(nodes))), np.append(curves.edges, 0)[piece])
    leaves = np.column_stack([curves.anchors, *curves.coefficients.transpose(2, 0, 1)[::-1]])
    anchor, *terms = build.shared(add_trees(build, [x], nodes, leaves[piece] * nodes.is_leaf[:, None]))
    offsets, totals = build.combine("minus", [x], [anchor]) * n_curves, terms[:n_curves]
    for start in range(n_curves, len(terms), n_curves):
        totals = build.combine("plus", build.combine("times", totals, offsets), terms[start : start + n_curves])
    if curves.if_empty is not None:
        totals = worked_out(build, build.fill(totals, [curves.if_empty] * n_curves))

    def mixed(build: Builder, weights: Floats) -> Features:
        return add_curves(build, x, replace(curves, coefficients=weights @ curves.coefficients))

    if n_curves > 1 and not curves.if_empty:
        build.mixers.append(Mixer([each.slot for each in totals], mixed))
    return totals
