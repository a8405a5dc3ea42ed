"""Weighted least squares from the Gram matrix of the columns [1, x, y]."""

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.compiled.jit import allocating, inner

# Few enough rows that they stay in the processor's cache.
_CHUNK = 128
# A sum of squares below this share of the weight is rounding error, and decides nothing.
NEGLIGIBLE = 1e-11


@allocating
def centred_gram(x: Floats, rows: Ints, y: Floats, weight: Floats) -> Floats:
    """The products of [x, y] around their means. A further, last row holds the means and then the weight.

    `y` and `weight` have an entry for each of the `rows`.
    """
    n, q = len(rows), x.shape[1]
    gram, part, block = np.zeros((q + 2, q + 2)), np.empty((q + 2, q + 2)), np.empty((min(n, _CHUNK), q + 2))
    for first in range(0, n, _CHUNK):
        chunk = block[: min(_CHUNK, n - first)]
        for i in range(len(chunk)):
            root, row = np.sqrt(weight[first + i]), rows[first + i]
            for j in range(q):
                chunk[i, j] = root * x[row, j]
            chunk[i, q], chunk[i, q + 1] = root * y[first + i], root
        np.dot(chunk.T, chunk, part)
        for j in range(q + 2):
            for k in range(q + 2):
                gram[j, k] += part[j, k]
    for j in range(q + 1):
        gram[q + 1, j] /= max(gram[q + 1, q + 1], 1e-300)
    for j in range(q + 1):
        for k in range(q + 1):
            gram[j, k] -= gram[j, q + 1] * gram[q + 1, k]
    return gram


@allocating
def select_terms(gram: Floats, terms: Ints, errors: Floats, slopes: Floats) -> int:
    """Each time take the feature that lowers the error most. Says how many there were to take.

    `errors[k]` and `slopes[k - 1]` are those of the line on the first k `terms`.
    """
    q, most = len(gram) - 2, len(terms)
    least = NEGLIGIBLE * gram[q + 1, q + 1]
    spread, pull, factor, gains = np.empty(q), np.empty(q), np.empty((most, q)), np.empty(most)
    for j in range(q):
        spread[j], pull[j] = gram[j, j], gram[j, q]
    errors[0], n_terms = max(gram[q, q], 0.0), 0
    for k in range(most):
        # Even one that gains nothing: on each side of a cut it may, as in |x|.
        best, highest = -1, -2 * least
        for j in range(q):
            if spread[j] > least and pull[j] ** 2 > (highest + least) * spread[j]:
                best, highest = j, pull[j] ** 2 / spread[j]
        terms[k], errors[k + 1] = best, max(errors[k] - max(highest, 0.0), 0.0)
        if best < 0:
            continue
        n_terms, length = k + 1, np.sqrt(spread[best])
        gains[k] = pull[best] / length
        for j in range(q):
            overlap = gram[best, j]
            for earlier in range(k):
                overlap -= factor[earlier, best] * factor[earlier, j]
            factor[k, j] = overlap / length
            spread[j] -= factor[k, j] ** 2
            pull[j] -= factor[k, j] * gains[k]
        for a in range(k, -1, -1):
            rest = gains[a]
            for b in range(a + 1, k + 1):
                rest -= factor[a, terms[b]] * slopes[k, b]
            slopes[k, a] = rest / factor[a, terms[a]]
    return n_terms


@inner
def explained(square: Floats, n: int, penalty: float) -> float:
    """The squared error that a ridge line removes. Leaves `square` eliminated, for `_solve`.

    Its first n rows hold the upper triangle of the Gram matrix of [1, x], and then each one's product with y.
    """
    total, penalty = 0.0, penalty + NEGLIGIBLE * square[0, 0]
    for j in range(n):
        if j:
            square[j, j] = max(square[j, j], 0.0) + penalty
        inverse = 1 / square[j, j]
        total += square[j, n] ** 2 * inverse
        for k in range(j + 1, n):
            share = square[j, k] * inverse
            for other in range(k, n + 1):
                square[k, other] -= share * square[j, other]
    return total


@inner
def _solve(square: Floats, n: int, line: Floats) -> None:
    for j in range(n - 1, -1, -1):
        rest = square[j, n]
        for k in range(j + 1, n):
            rest -= square[j, k] * line[k]
        line[j] = rest / square[j, j]


def fit_leaves(x: Floats, leaves: Ints, terms: Ints, y: Floats, weight: Floats, ridge: float) -> Floats:
    """Each leaf's intercept and slopes on its own `terms`. `ridge` is a multiple of its residual variance."""
    most = terms.shape[1] + 1
    grams, row = np.zeros((len(terms), most + 1, most + 1)), np.ones(most + 1)
    sizes, lines = np.ones(len(terms), dtype=np.intp), np.zeros((len(terms), most))
    for leaf in range(len(terms)):
        for k in range(most - 1):
            sizes[leaf] += terms[leaf, k] >= 0
    for i in range(len(leaves)):
        leaf = leaves[i]
        n = sizes[leaf]
        for k in range(1, n):
            row[k] = x[i, terms[leaf, k - 1]]
        row[n] = y[i]
        for j in range(n + 1):
            for k in range(j, n + 1):
                grams[leaf, j, k] += weight[i] * row[j] * row[k]
    for leaf in range(len(terms)):
        gram, n = grams[leaf], sizes[leaf]
        if gram[0, 0] > 0:
            noise = max(gram[n, n] - explained(gram.copy(), n, 0.0), 0.0) / max(gram[0, 0] - n, gram[0, 0] / 4)
            explained(gram, n, ridge * noise)
            _solve(gram, n, lines[leaf])
    return lines


def node_grams(
    x: Floats, y: Floats, weight: Floats, order: Ints, start: Ints, end: Ints, lines: Floats, near: Floats
) -> tuple[Floats, Floats]:
    """Each node's `centred_gram`, and the absolute error of its line, whose intercept comes first.

    A row that is further than `near` from that line loses weight in proportion.
    """
    q = x.shape[1]
    grams, errors = np.empty((len(start), q + 2, q + 2)), np.zeros(len(start))
    for node in range(len(start)):
        rows = order[start[node] : end[node]]
        own_y, own_weight = np.empty(len(rows)), np.empty(len(rows))
        for i in range(len(rows)):
            row, answer = rows[i], lines[node, 0]
            for j in range(q):
                answer += lines[node, j + 1] * x[row, j]
            distance = abs(y[row] - answer)
            own_y[i], own_weight[i] = y[row], weight[row] / max(distance / near[node], 1.0)
            errors[node] += weight[row] * distance
        gram = centred_gram(x, rows, own_y, own_weight)
        for j in range(q + 2):
            for k in range(q + 2):
                grams[node, j, k] = gram[j, k]
    return grams, errors


def leaf_answers(x: Floats, leaves: Ints, terms: Ints, lines: Floats) -> Floats:
    answers = np.empty(len(leaves))
    for i in range(len(leaves)):
        leaf = leaves[i]
        total = lines[leaf, 0]
        for k in range(terms.shape[1]):
            total += lines[leaf, k + 1] * x[i, max(terms[leaf, k], 0)]
        answers[i] = total
    return answers
