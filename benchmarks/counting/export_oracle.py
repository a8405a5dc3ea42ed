"""The oracle for the prices and the exports: runs the Python with every operation tallied, and the C.

Nothing here imports socbench. The count comes from the source text alone.
"""

import ast
import ctypes
import math
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType

import numpy as np
import pandas as pd
import pytest

CALL_PRICES = {"_exp": 1, "_log": 1, "_log1p": 2, "_expm1": 2, "math.tanh": 9, "_square": 1, "_sqrt": 1, "abs": 1}
_CALENDAR_CELL = re.compile(r"(?m)^/\* row\[\d+\] .(\w+) of .*: of the date of row\[(\d+)\] in UTC, (.*) \*/$")
# The compiler wants a place for each new node, and any will do.
_AT = {"lineno": 1, "col_offset": 0}


class Meter(ast.NodeTransformer):
    """Wraps each priced expression in `paid(price, value)`."""

    def paid(self, price, node):
        return ast.Call(ast.Name("paid", ast.Load(), **_AT), [ast.Constant(price, **_AT), node], [], **_AT)

    def visit_FunctionDef(self, node):
        # Helpers check the input, or are priced by name. Probabilities are outside the count.
        if node.name.startswith("_") or node.name == "predict_proba":
            return node
        self.in_tree = node.name.startswith("tree_")
        return self.generic_visit(node)

    def visit_Return(self, node):
        self.generic_visit(node)
        if self.in_tree:
            node.value = self.paid(1, node.value or ast.Constant(None, **_AT))
        return node

    def visit_BinOp(self, node):
        if isinstance(node.left, ast.List):
            return node  # room for an array
        assert not isinstance(node.op, ast.Pow), "no price for **"
        return self.paid(1, self.generic_visit(node))

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        node.value = self.paid(1, node.value)
        return node

    def visit_UnaryOp(self, node):
        is_free = isinstance(node.op, ast.Not) or isinstance(node.operand, ast.Constant)
        self.generic_visit(node)
        return node if is_free else self.paid(1, node)

    def visit_Compare(self, node):
        return self.paid(len(node.ops), self.generic_visit(node))

    def visit_If(self, node):
        self.generic_visit(node)
        node.test = self.paid(1, node.test)
        return node

    visit_IfExp = visit_If

    def visit_Subscript(self, node):
        array = node.value
        while isinstance(array, ast.Subscript):
            array = array.value
        name = array.id
        if name.startswith("TABLE"):
            return self.paid(1, node)
        # Stepping through a list of weights is no part of the arithmetic.
        return self.generic_visit(node) if name in ("CLASSES", "votes") else node

    def visit_Call(self, node):
        name = ast.unparse(node.func)
        if name == "range":
            return node
        if name == "_power":
            return self.paid(int(node.args[1].value), self.generic_visit(node))
        known = name in CALL_PRICES or name.startswith(("_", "tree_")) or name.endswith(".index")
        assert known or name in ("max", "min", "int", "list"), f"no price for {name}"
        return self.paid(CALL_PRICES.get(name, 0), self.generic_visit(node))


class Compared:
    """A number that can only be compared, and pays for that and for the branch."""

    def __init__(self, value, paid):
        self.value, self.paid = value, paid

    def __lt__(self, other):
        return self.paid(2, self.value < other.value)


class CountedModule:
    def __init__(self, source):
        tree = ast.parse(source)
        assert [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)] == ["import math"]
        self.names = {"paid": self.paid, "max": self.choosing(max), "min": self.choosing(min)}
        exec(compile(Meter().visit(tree), "export", "exec"), self.names)
        # The helpers' guards against overflow are free, so they get Python's own `min`.
        for name in CALL_PRICES.keys() & self.names.keys():
            self.names[name] = FunctionType(self.names[name].__code__, {"math": math})
        if "_smallest" in self.names:
            smallest = FunctionType(self.names["_smallest"].__code__, {})
            self.names["_smallest"] = lambda x, *rest: smallest([Compared(each, self.paid) for each in x], *rest)

    total = 0

    def paid(self, price, value):
        self.total += price
        return value

    def choosing(self, pick):
        return lambda *among: self.paid(len(among if len(among) > 1 else among[0]) - 1, pick(*among))

    def predict(self, row):
        """The answer, and the operations that it took."""
        self.total = 0
        return self.names["predict"](row), self.total


def compile_c(source, *options):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    with TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(source)
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", *options, "-shared", "-fPIC"]
        built = subprocess.run(
            ["cc", *flags, "model.c", "-o", "m.so", "-lm"], cwd=folder, capture_output=True, text=True
        )
        assert built.returncode == 0, built.stderr
        return ctypes.CDLL(str(Path(folder, "m.so")))


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


@cache
def _codes(legend):
    entries = re.findall(r"(?:^|, )(\d+) ('.*?'|[^,]+)", legend)
    return {text if text in ("empty", "any other") else ast.literal_eval(text): int(n) for n, text in entries}


def c_rows(source, rows):
    """Raw rows as doubles, with the categories' codes taken from the legend. An array of doubles has them already."""
    parts = [_calendar_codes(rows, *each) for each in _CALENDAR_CELL.findall(source)]
    if isinstance(rows, np.ndarray) and rows.dtype == float:
        return np.ascontiguousarray(np.column_stack([rows, *parts]))
    legends = re.findall(r"(?m)^/\* row\[\d+\] (?:'.*?'|\".*?\"): (.*) \*/$", _CALENDAR_CELL.sub("", source))

    def number(cell, legend):
        is_empty = cell is None or cell != cell
        if not legend[0].isdigit():
            if is_empty or legend == "not used":
                return math.nan
            return cell.timestamp() / 86_400 if isinstance(cell, pd.Timestamp) else cell
        codes = _codes(legend)
        return codes.get("empty" if is_empty else cell, codes.get("any other", -1))

    table = np.array([[number(*pair) for pair in zip(row, legends, strict=True)] for row in rows], dtype=float)
    return np.column_stack([table, *parts])


def _calendar_codes(rows, part, column, legend):
    """A cell that the legend asks for, by pandas' calendar. A date that is a number is days since 1970."""
    codes, found = _codes(legend), []
    for cell in (row[int(column)] for row in rows):
        if pd.isna(cell):
            found.append(math.nan)
            continue
        date = cell if isinstance(cell, pd.Timestamp) else pd.Timestamp(round(cell * 86_400), unit="s")
        found.append(codes[{"weekday": date.day_name(), "month": date.month_name(), "hour": f"{date.hour}:00"}[part]])
    return found


def run_c(source, rows, classes=None, name="predict"):
    """The predictions, and the probabilities if the file has them. Whole numbers are turned back into real ones."""
    cell = re.search(rf"{name}\(const (\w+) \*row", source)[1]
    # An overflow, or a read beyond an array, ends the process.
    checks = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"] if cell == "int16_t" else []
    library, table = compile_c(source, *checks), c_rows(source, rows).astype(np.float32 if cell != "double" else float)

    def written_by(function, width, kind):
        out, call = np.zeros((len(table), width), kind), getattr(library, function)
        assert not any(call(pointer(row), pointer(own)) for row, own in zip(table, out, strict=True))
        return out

    def defined(constant):
        found = re.search(rf"#define {name.upper()}_{constant} ([^f\n]+)", source)
        return float(found[1]) if found else 1

    total = {"double": ctypes.c_double, "float": ctypes.c_float, "int16_t": ctypes.c_int32}[cell]
    if cell == "int16_t":
        table = written_by(f"{name}_quantize", table.shape[1], np.int16)
    if several := re.search(r"Writes (\d+) predictions", source):
        return written_by(name, int(several[1]), total) / defined("SCALE"), None
    predict = getattr(library, name)
    predict.restype = total if classes is None else ctypes.c_int
    answers = np.array([predict(pointer(row)) for row in table])
    if classes is None:
        return answers / defined("SCALE"), None
    assert (answers >= 0).all()
    if f"{name}_proba(" not in source:
        return classes[answers], None
    return classes[answers], written_by(f"{name}_proba", len(classes), table.dtype) / defined("CERTAIN")
