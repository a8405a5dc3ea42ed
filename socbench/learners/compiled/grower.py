"""Grow one tree, the leaf with the largest error first."""

from heapq import heappop, heappush

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.compiled.cuts import OUTPUTS, SHARES, best_cut, set_bit
from socbench.learners.compiled.jit import allocating, any_int, inner
from socbench.learners.compiled.lines import NEGLIGIBLE, centred_gram, select_terms
from socbench.learners.compiled.records import FEWEST_SPARE_ROWS, GAP, Cells, Grown, Plan, Scratch
from socbench.learners.compiled.sums import best_sum

# A class with less than this share of a node's largest one is not told apart from the other such ones.
_MINOR_CLASS = 0.015
# A node is judged again if its split leaves this many times less noise.
_MUCH_LESS = 4
# Sorted by their means and cut in two, categories of pure noise gain this much each, in units of one row's error.
_CHANCE_GAIN = 2 / np.pi
# A set keeps this share of its gain even so: columns that matter only together gain no more than chance at first.
_LAST_RESORT = 0.01


@inner
def _uniform(seed: int, node: int, draw: int) -> float:
    """A random number from 0 to 1 that needs no state, by multiplying and shifting."""
    bits = np.uint64(seed) + (np.uint64(node) << np.uint64(40)) + np.uint64(draw) * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(3):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xD6E8FEB86659FD93)
    return float(bits >> np.uint64(11)) / 2.0**53


@allocating
def _describe(x: Floats, y: Floats, weight: Floats, tree: Grown, node: int, lines: Floats) -> None:
    """The node's weight, mean and error, and its line if the tree has any."""
    rows, n_terms = tree.order[tree.start[node] : tree.end[node]], tree.terms.shape[1]
    if n_terms:
        own_y, own_weight, slopes = np.empty(len(rows)), np.empty(len(rows)), np.zeros((n_terms, n_terms))
        for i in range(len(rows)):
            own_y[i], own_weight[i] = y[rows[i], 0], weight[rows[i]]
        gram, q = centred_gram(x, rows, own_y, own_weight), x.shape[1]
        n_terms = select_terms(gram, tree.terms[node], tree.errors[node], slopes)
        tree.weight[node], tree.mean[node, 0] = gram[q + 1, q + 1], gram[q + 1, q]
        for k in range(n_terms):
            lines[node, 0, k], lines[node, 1, k] = slopes[n_terms - 1, k], gram[q + 1, tree.terms[node, k]]
        return
    total, squares, mean = 0.0, 0.0, tree.mean[node]
    if len(mean) == 1:
        only = 0.0
        for row in rows:
            pull = weight[row] * y[row, 0]
            total, only, squares = total + weight[row], only + pull, squares + pull * y[row, 0]
        mean[0] = only
    else:
        for row in rows:
            total += weight[row]
            for k in range(len(mean)):
                mean[k] += weight[row] * y[row, k]
                squares += weight[row] * y[row, k] ** 2
    for k in range(len(mean)):
        mean[k] /= total
        squares -= total * mean[k] ** 2
    tree.weight[node], tree.errors[node, 0] = total, max(squares, 0.0)


@allocating
def _line_stats(
    x: Floats, y: Floats, weight: Floats, rows: Ints, tree: Grown, node: int, line: Floats, judged: int, stats: Floats
) -> int:
    """The upper triangle of the products of [1, the judged terms], with the residual's as a last column."""
    terms, cells, s = tree.terms[node], np.ones(tree.terms.shape[1] + 2), 0
    for i in range(len(rows)):
        residual = y[rows[i], 0] - tree.mean[node, 0]
        for k in range(len(terms)):
            cells[k + 1] = x[rows[i], terms[k]] - line[1, k] if terms[k] >= 0 else 0.0
            residual -= line[0, k] * cells[k + 1]
        cells[judged + 1], s = residual, 0
        for j in range(judged + 1):
            for k in range(j, judged + 2):
                stats[i, s], s = weight[rows[i]] * cells[j] * cells[k], s + 1
    return s


@inner
def _output_stats(y: Floats, weight: Floats, rows: Ints, mean: Floats, are_shares: bool, scratch: Scratch) -> int:
    """The weight and the weighted outputs. Of shares, the node's largest in their order, and then all the rest."""
    stats, taken, n_taken, largest = scratch.stats, scratch.spare, 0, 0.0
    for share in mean:
        largest = max(largest, share)
    for k in range(len(mean)):
        if not are_shares or mean[k] > _MINOR_CLASS * largest or len(mean) == 2:
            to, n_taken = n_taken, n_taken + 1
            while are_shares and to and mean[taken[to - 1]] < mean[k]:
                taken[to], to = taken[to - 1], to - 1
            taken[to] = k
    n_taken = min(n_taken, stats.shape[1] - 1 - are_shares)
    has_rest = are_shares and n_taken < len(mean)
    for i in range(len(rows)):
        stats[i, 0] = rest = weight[rows[i]]
        for k in range(n_taken):
            stats[i, k + 1] = weight[rows[i]] * y[rows[i], taken[k]]
            rest -= stats[i, k + 1]
        if has_rest:
            stats[i, n_taken + 1] = max(rest, 0.0)
    return 1 + n_taken + has_rest


@inner
def _halve(scratch: Scratch, n: int, share: float) -> int:
    """Turn the keys into the two sides of a random cut, which is returned."""
    keys, low, high = scratch.keys, GAP, 0
    for i in range(n):
        low, high = min(low, keys[i]), max(high, keys[i] if keys[i] < GAP else 0)
    cut = low + int(share * max(high - low, 0))
    for i in range(n):
        keys[i] = GAP if keys[i] == GAP else keys[i] > cut
    return cut


@inner
def _find_split(
    cells: Cells,
    y: Floats,
    weight: Floats,
    plan: Plan,
    tree: Grown,
    node: int,
    lines: Floats,
    scratch: Scratch,
    noise: float,
) -> bool:
    n_rows = tree.end[node] - tree.start[node]
    n = int(min(plan.sample * np.sqrt(n_rows), n_rows))
    first = tree.start[node] + int(_uniform(plan.seed, node, 0) * (n_rows - n))
    rows, penalty = tree.order[first : first + n], plan.penalty
    if plan.judged_terms:
        kind, penalty = plan.judged_terms, plan.ridge * noise
        width = _line_stats(cells.x, y, weight, rows, tree, node, lines[node], kind, scratch.stats)
    else:
        kind = SHARES if plan.by_entropy else OUTPUTS
        width = _output_stats(y, weight, rows, tree.mean[node], plan.by_entropy, scratch)
    highest = NEGLIGIBLE * tree.weight[node]
    is_found, n_columns, keys, filled = False, len(cells.bins), scratch.keys, scratch.filled
    turn = int(_uniform(plan.seed, node, 1) * n_columns) if plan.column_share < 1 else 0
    for draw in range(2 * n_columns):
        column = (draw + turn) % n_columns
        # The columns that were passed over get their turn only if the others have no split.
        is_drawn = _uniform(plan.seed, node, 2 + column) < plan.column_share
        if is_drawn != (draw < n_columns) or (is_found and not is_drawn):
            continue
        bins, is_category, cut = cells.bins[column], cells.is_category[column], -1
        for i in range(n):
            keys[i] = bins[rows[i]]
        if plan.random_cuts and not is_category:
            cut = _halve(scratch, n, _uniform(plan.seed, node, 2 + n_columns + column))
        sign = cells.signs[column]
        gain, n_left, n_filled, gaps_go_left = best_cut(scratch, n, width, kind, is_category, sign, plan, penalty)
        if is_category and plan.doubts_sets:
            by_chance = _CHANCE_GAIN * max(n_filled - 2, 0) * tree.errors[node, 0] / n_rows
            gain = max(gain - by_chance, _LAST_RESORT * gain)
        if gain <= highest * (1 + 1e-9):
            continue
        is_found, highest, tree.column[node] = True, gain, column
        if n_left == n_filled:
            cut = GAP - 1
        elif cut < 0:
            cut = (filled[n_left - 1] + filled[n_left] - 1) // 2
        tree.cut[node] = cut
        for byte in range(tree.goes_left.shape[1]):
            # A category that the node has not seen goes with the gaps, and so to the heavier side.
            below = min(max(cut + 1 - 8 * byte, 0), 8)
            tree.goes_left[node, byte] = 255 * gaps_go_left if is_category else (1 << below) - 1
        set_bit(tree.goes_left, node, any_int(GAP), gaps_go_left)
        for place in range(n_filled if is_category else 0):
            set_bit(tree.goes_left, node, filled[place], place < n_left)
    may_add = plan.sum_terms > 1 and kind == SHARES and plan.budget - tree.cost[node] > 3
    if may_add and best_sum(cells.x, rows, scratch, width, plan, tree, node, highest):
        is_found, tree.column[node] = True, -1
    return is_found


@inner
def _noise_left(cells: Cells, plan: Plan, tree: Grown, node: int, scratch: Scratch) -> float:
    """The variance around two lines without a penalty, on the column that was just found for all the node's rows."""
    rows, column, kind = tree.order[tree.start[node] : tree.end[node]], tree.column[node], plan.judged_terms
    for i in range(len(rows)):
        scratch.keys[i] = cells.bins[column, rows[i]]
    width, is_category = scratch.stats.shape[1], cells.is_category[column]
    gain = best_cut(scratch, len(rows), width, kind, is_category, any_int(0), plan, 0.0)[0]
    spare_rows = tree.weight[node] - plan.terms - kind - 2
    return max((tree.errors[node, -1] - gain) / spare_rows, NEGLIGIBLE) if spare_rows > FEWEST_SPARE_ROWS else np.inf


@inner
def _partition(cells: Cells, tree: Grown, node: int, spare: Ints) -> int:
    """Move the rows that go left to the front, in their order. Gives the place where the others start."""
    order, middle, n_right = tree.order, tree.start[node], 0
    bins, bits = cells.bins[max(tree.column[node], 0)], tree.goes_left[node]
    terms, weights, is_sum = tree.sum_terms[node], tree.sum_weights[node], tree.column[node] < 0
    for place in range(tree.start[node], tree.end[node]):
        row = order[place]
        if is_sum:
            total = 0.0
            for k in range(len(terms)):
                total += weights[k] * cells.x[row, max(terms[k], 0)]
            goes_left = int(total <= tree.sum_limit[node])
        else:
            goes_left = (bits[bins[row] >> 3] >> (bins[row] & 7)) & 1
        order[middle], spare[n_right] = row, row
        middle, n_right = middle + goes_left, n_right + 1 - goes_left
    for place in range(n_right):
        order[middle + place] = spare[place]
    return int(middle)


def grow(cells: Cells, y: Floats, weight: Floats, plan: Plan, tree: Grown, scratch: Scratch) -> int:
    """Fill in the `tree`, whose `order` lists the rows to learn from. Gives the number of nodes."""
    # Each node's slopes, and the means of its terms.
    lines = np.zeros((len(tree.left), 2, plan.terms))
    n_nodes, tree.end[0] = 1, len(tree.order)
    waiting, described = [(0.0, 0)][:0], any_int(0)
    while True:
        while described < n_nodes:
            _describe(cells.x, y, weight, tree, described, lines)
            error, own = tree.errors[described, plan.judged_terms], tree.weight[described]
            has_room = own >= 1.999 * plan.min_weight and tree.cost[described] + 2 <= plan.budget
            if has_room and error > plan.least_error + NEGLIGIBLE * own:
                heappush(waiting, (-error, described))
            described += 1
        if not waiting or n_nodes + 2 > len(tree.left):
            return n_nodes
        node = heappop(waiting)[1]
        noise, before, is_found = tree.errors[node, -1] / tree.weight[node], np.inf, False
        # Where a split explains most of the noise, the penalty was too high and may have favoured a wrong cut.
        while noise < before / _MUCH_LESS:
            is_found, before = _find_split(cells, y, weight, plan, tree, node, lines, scratch, noise), noise
            if is_found and plan.rejudges:
                noise = _noise_left(cells, plan, tree, node, scratch)
        if not is_found:
            continue
        middle, price = _partition(cells, tree, node, scratch.spare), 2
        if not tree.start[node] < middle < tree.end[node]:
            continue
        for k in range(1, plan.sum_terms if tree.column[node] < 0 else 0):
            price += 2 * (tree.sum_terms[node, k] >= 0)
        left, right = n_nodes, n_nodes + 1
        tree.start[left], tree.end[left], tree.start[right], tree.end[right] = (
            tree.start[node],
            middle,
            middle,
            tree.end[node],
        )
        tree.cost[left] = tree.cost[right] = tree.cost[node] + price
        tree.left[node], n_nodes = left, n_nodes + 2
