"""Refuse a stored calculation that does not hold together, before it can crash, hang or mislead."""

import numpy as np

from socbench.calculation.arrays import Ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.decision import Decision
from socbench.calculation.formulas import Formulas
from socbench.calculation.nodes import Nodes
from socbench.calculation.schema import Column
from socbench.calculation.scorecard import Scorecard
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import FUNCTIONS, OF_TWO_VALUES, Bins, Map, Step, Sums
from socbench.calculation.trees import Trees, number_inputs

_HIGHEST_POWER, _MOST_VALUES = 1000, 10**8
# The number of codes of each value so far, which is 0 for a plain number.
CodeCounts = dict[int, int]


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_calculation(calculation: Calculation) -> None:
    n_codes = {slot: column.n_codes for slot, column in enumerate(calculation.columns)}
    for column in calculation.columns:
        _check_column(column)
    for step in calculation.steps:
        _check_step(step, n_codes)
    _check_decision(calculation.decision, calculation.steps, n_codes)
    if calculation.scorecard:
        _check_scorecard(calculation.scorecard, calculation)
    if probability := calculation.probability:
        for step in probability.steps:
            _check_step(step, n_codes)
        n_classes = len(calculation.decision.classes)
        _check_numbers(probability.scores, n_codes)
        require(n_classes > 1 and len(probability.scores) == (n_classes if n_classes > 2 else 1), "wrong probabilities")
        is_read = np.isin(probability.scores, calculation.decision.scores)
        require((is_read | (probability.scores >= len(calculation.columns))).all(), "wrong probabilities")
        require(probability.positive in (0, 1) and probability.factor > 0, "wrong probabilities")


def _check_scorecard(card: Scorecard, calculation: Calculation) -> None:
    require(card.describes(calculation.steps, calculation.decision), "the scorecard does not match its tables")
    require(all((each.rows >= 0).all() for each in card.characteristics), "the scorecard's rows are wrong")
    if scaling := card.scaling:
        is_of_a_class = scaling.event in range(len(calculation.decision.classes))
        require(
            is_of_a_class and min(scaling.base_odds, scaling.points_to_double) > 0, "the scorecard's odds are wrong"
        )


def _check_column(column: Column) -> None:
    if column.categories is None:
        require(not column.n_codes, f"the categories of column {column.name!r} are wrong")
    else:
        require(len(column.codes) == len(column.categories) > 0, f"the categories of column {column.name!r} are wrong")
        require(column.stand_in in (None, *range(column.n_codes)), f"the stand-in of column {column.name!r} is wrong")
    require(column.range is None or len(column.range) == 2, f"the range of column {column.name!r} is wrong")
    require(0 < column.form.first_year < 9900, f"the century of column {column.name!r} is wrong")


def _check_numbers(slots: Ints, n_codes: CodeCounts) -> None:
    require(slots.ndim == 1 and all(n_codes.get(slot) == 0 for slot in slots.tolist()), "a step reads no number")


def _check_step(step: Step, n_codes: CodeCounts) -> None:
    outputs = step.outputs.tolist()
    require(step.outputs.ndim == 1 and outputs, "a step gives nothing")
    is_new = len(set(outputs) - n_codes.keys()) == len(outputs)
    require(is_new and 0 <= min(outputs) <= max(outputs) < _MOST_VALUES, "a step's outputs are misnumbered")
    if isinstance(step, Map):
        require(step.function in FUNCTIONS and step.inputs.shape == step.outputs.shape, "a function is wrong")
        if step.operands is not None:
            require(step.function in OF_TWO_VALUES and step.operands.shape == step.inputs.shape, "a function is wrong")
        takes_constant = FUNCTIONS[step.function].takes_constant and step.operands is None
        shapes = [(1,), step.inputs.shape] if takes_constant else [(0,)]
        require(step.constants.shape in shapes, "a function has the wrong constants")
        require(step.function != "power" or step.constants.item() in range(_HIGHEST_POWER), "a power is wrong")
        require(not step.n_codes or len(outputs) == 1, "a calendar part is wrong")
    elif isinstance(step, Bins):
        require(len(outputs) == step.edges.ndim == 1 and (np.diff(step.edges) >= 0).all(), "bins are out of order")
    elif isinstance(step, Sums):
        _check_formulas(step.formulas, len(outputs), n_codes)
    elif isinstance(step, Trees):
        _check_trees(step, n_codes)
    elif isinstance(step, Smallest):
        require(step.table.ndim == 2 and len(step.table) == len(step.inputs), "a table does not match its values")
        is_whole = len(outputs) == step.n_kept * (1 + step.table.shape[1])
        require(is_whole and step.n_kept <= len(step.inputs), "the wrong number of values is kept")
    _check_numbers(number_inputs(step), n_codes)
    n_codes.update(dict.fromkeys(outputs, step.n_codes))


def _check_formulas(formulas: Formulas, n: int, n_codes: CodeCounts) -> None:
    require(formulas.weights.shape == (n, len(formulas.inputs)), "weights are missing")
    require(formulas.bias is None or formulas.bias.shape == (n,), "intercepts are missing")
    require(not (formulas.squared and formulas.absolute) and 0 <= formulas.exact <= n, "distances are wrong")
    require(not formulas.exact or (formulas.are_distances and formulas.bias is None), "distances are wrong")
    shapes = [(n, n_codes.get(slot) or -1) for slot in formulas.coded.tolist()]
    require([table.shape for table in formulas.tables] == shapes, "a table does not match its column")


def _check_trees(trees: Trees, n_codes: CodeCounts) -> None:
    _check_nodes(trees.nodes, n_codes)
    n, n_outputs = len(trees.nodes), len(trees.outputs)
    require(trees.values.ndim == 2 and len(trees.values) == n and trees.width, "leaves are missing")
    require(trees.first.shape == trees.nodes.roots.shape, "a tree has no output")
    require(0 <= trees.first.min() <= trees.first.max() <= n_outputs - trees.width, "a tree has no output")
    if trees.base is None:
        require(trees.width == n_outputs and (n_outputs == 1 or trees.is_one_tree), "the trees' base is missing")
    require(trees.base is None or trees.base.shape == (n_outputs,), "the trees' base is wrong")
    require(trees.bounds is None or (trees.bounds.shape, trees.width) == ((n, 2), 1), "bounds are missing")
    if trees.fallback is not None:
        require(trees.slopes and (trees.fallback.shape, trees.width) == ((n,), 1), "a linear leaf is wrong")
    if trees.slopes is not None:
        _check_formulas(trees.slopes, n * trees.width, n_codes)
        require(trees.slopes.bias is None and not trees.slopes.are_distances, "a linear leaf is wrong")


def _check_nodes(nodes: Nodes, n_codes: CodeCounts) -> None:
    arrays = (nodes.left, nodes.right, nodes.slot, nodes.threshold, nodes.empty_left, nodes.set_index, nodes.sum_index)
    require(all(each is None or each.shape == (len(nodes),) for each in arrays), "nodes are missing")
    roots = nodes.roots
    require(roots.ndim == 1 and roots[0] == 0 and (nodes.nodes_per_tree > 0).all(), "roots are out of order")
    parents, children = np.tile(nodes.splits, 2), np.concatenate([nodes.left[nodes.splits], nodes.right[nodes.splits]])
    each_once = np.array_equal(np.sort(np.concatenate([roots, children])), np.arange(len(nodes)))
    tree = np.repeat(roots, nodes.nodes_per_tree)
    require(each_once and (children > parents).all() and (tree[children] == tree[parents]).all(), "nodes form no tree")
    require(set(nodes.slot[nodes.splits].tolist()) <= n_codes.keys(), "a split reads nothing")
    require((nodes.set_index is None) == (nodes.sets is None), "sets are missing")
    if nodes.set_index is not None and nodes.sets is not None:
        require(-1 <= nodes.set_index.min() <= nodes.set_index.max() < len(nodes.sets), "sets are missing")
        most = max(n_codes.values())
        require(all(s.ndim == 1 and 0 <= s.min() <= s.max() < most for s in nodes.sets), "a set holds a wrong code")
        pairs = zip(nodes.slot[nodes.splits].tolist(), nodes.set_index[nodes.splits].tolist(), strict=True)
        require(all(i < 0 or nodes.sets[i].max() < n_codes[slot] for slot, i in set(pairs)), "a set holds a wrong code")
    require((nodes.sum_index is None) == (nodes.sums is None), "sums are missing")
    if nodes.sum_index is not None and (sums := nodes.sums) is not None:
        require(-1 <= nodes.sum_index.min() <= nodes.sum_index.max() < len(sums), "sums are missing")
        _check_formulas(sums, len(sums), n_codes)
        require(sums.bias is None and not sums.are_distances and not sums.dense, "a split's sum is wrong")
        require(not np.isin(nodes.sum_splits, nodes.set_splits).any(), "a split has both a sum and a set")


def _check_decision(decision: Decision, steps: list[Step], n_codes: CodeCounts) -> None:
    _check_numbers(decision.scores, n_codes)
    k, n = len(decision.classes), len(decision.scores)
    is_sound = {
        "value": k == 0 and n > 0,
        "label": k > 0 and n == 1,
        "threshold": k == 2 and n == 1,
        "largest": n == k > 1,
        "votes": n == k * (k - 1) // 2 > 1,
    }
    require(is_sound[decision.rule], "the classes do not match the scores")
    require(decision.rule == "threshold" or not decision.is_reversed, "only a threshold can be reversed")
    if decision.rule == "label":
        tree = steps[-1]
        is_plain = isinstance(tree, Trees) and tree.is_one_tree and tree.slopes is None and tree.bounds is None
        require(is_plain and tree.outputs.tolist() == decision.scores.tolist(), "no tree gives the class")
        require(isinstance(tree, Trees) and np.isin(tree.values, np.arange(k)).all(), "a leaf holds no class")
