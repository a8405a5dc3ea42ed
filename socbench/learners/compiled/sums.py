"""A split on a short sum: regress one group of classes on a few features, and again with more weight near the cut."""

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.compiled.cuts import SHARES, best_cut
from socbench.learners.compiled.jit import allocating, any_bool, any_int, inner
from socbench.learners.compiled.lines import centred_gram, select_terms
from socbench.learners.compiled.records import Bytes, Grown, Plan, Scratch

# The search starts from so many groupings of the classes, and fits each so many times.
_STARTS, _ROUNDS = 2, 3
# A sum is cut between this many bins, which span so many standard deviations on each side of its mean.
_BINS, _REACH = 128, 2.5
# In standard deviations of the sum: a row that is this far from the cut has a quarter of the weight in the next round.
_NEAR = 0.45
# A sum near the root is paid for on the dearest path too. So its price falls, to this after so many operations.
_LEAST_PRICE, _FAR = 0.3, 30
# The sum is fitted to the log-odds of the two groups, which this doubt holds within ±4.6.
_DOUBT = 0.02


@inner
def _regroup(stats: Floats, n: int, width: int, sums: Floats, limit: float, signs: Floats) -> None:
    """Each class joins the side where most of it lies, with a leaning towards the lighter side."""
    for s in range(width):
        above, total = 0.0, 1e-300
        for i in range(n):
            above, total = above + stats[i, s] * (sums[i] > limit), total + stats[i, s]
        signs[s] = above / total
    middle = (signs[0] + 0.5) / 2
    for s in range(1, width):
        signs[s] = 1.0 if signs[s] > middle else -1.0


@inner
def _log_odds(stats: Floats, width: int, signs: Floats, aim: Floats, weight: Floats) -> None:
    """Of the two groups. A row weighs as much as it belongs to either."""
    for i in range(len(aim)):
        lead, grouped = 0.0, 1e-300
        for s in range(1, width):
            lead, grouped = lead + signs[s] * stats[i, s], grouped + abs(signs[s]) * stats[i, s]
        aim[i], weight[i] = np.log(((1 + _DOUBT) * grouped + lead) / ((1 + _DOUBT) * grouped - lead)), grouped


@inner
def _bin_sums(x: Floats, rows: Ints, terms: Ints, slopes: Floats, sums: Floats, keys: Bytes) -> tuple[float, float]:
    """Gives the lower edge of the first bin, and a bin's width."""
    mean, square = 0.0, 0.0
    for i in range(len(rows)):
        total, cells = 0.0, x[rows[i]]
        for k in range(len(terms)):
            total += slopes[k] * cells[np.uint64(terms[k])]
        sums[i], mean, square = total, mean + total, square + total * total
    mean /= len(rows)
    reach = _REACH * np.sqrt(max(square / len(rows) - mean * mean, 1e-300))
    for i in range(len(rows)):
        keys[i] = int(min(max((sums[i] - mean + reach) * (_BINS / 2 / reach), 0.0), _BINS - 1.0))
    return mean - reach, 2 * reach / _BINS


@allocating
def best_sum(
    x: Floats, rows: Ints, scratch: Scratch, width: int, plan: Plan, tree: Grown, node: int, to_beat: float
) -> bool:
    """Write a sum into the node, if one gains more than `to_beat` for its price. The stats hold classes' shares."""
    n, most = len(rows), min(plan.sum_terms, (plan.budget - tree.cost[node]) // 2)
    terms, errors, slopes = np.empty(most, dtype=np.intp), np.empty(most + 1), np.empty((most, most))
    aim, weight, sums, best_sums, signs = np.empty(n), np.empty(n), np.empty(n), np.empty(n), np.empty(width)
    is_found, price = False, _LEAST_PRICE + (plan.sum_price - _LEAST_PRICE) * max(1 - tree.cost[node] / _FAR, 0.0)
    for start in range(min(width - 2, _STARTS)):
        # The commonest class against all the others, and then against the next one alone.
        for s in range(1, width):
            signs[s] = 1.0 if s == 1 else -1.0 if start == 0 or s == start + 1 else 0.0
        limit, near = 0.0, 0.0
        for _ in range(_ROUNDS):
            _log_odds(scratch.stats, width, signs, aim, weight)
            for i in range(n if near else 0):
                weight[i] /= (1 + ((best_sums[i] - limit) / near) ** 2) ** 2
            n_terms = select_terms(centred_gram(x, rows, aim, weight), terms, errors, slopes)
            highest, t = 0.0, 1
            while t < n_terms:
                t = min(t + 1 + t // 2, n_terms) if t > 1 else 2
                lowest, step = _bin_sums(x, rows, terms[:t], slopes[t - 1], sums, scratch.keys)
                gain, n_left, _, _ = best_cut(
                    scratch, n, width, any_int(SHARES), any_bool(False), any_int(0), plan, 0.0
                )
                worth = gain / t**price
                if worth <= highest:
                    continue
                highest, near = worth, _NEAR * step * _BINS / (2 * _REACH)
                limit = lowest + step * (scratch.filled[n_left - 1] + 1 + scratch.filled[n_left]) / 2
                sums, best_sums = best_sums, sums
                if worth > to_beat:
                    is_found, to_beat, tree.sum_limit[node] = True, worth, limit
                    for k in range(plan.sum_terms):
                        tree.sum_terms[node, k] = terms[k] if k < t else -1
                        tree.sum_weights[node, k] = slopes[t - 1, k] if k < t else 0.0
            if not highest:
                break
            _regroup(scratch.stats, n, width, best_sums, limit, signs)
    return is_found
