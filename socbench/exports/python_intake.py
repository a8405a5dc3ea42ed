"""How the Python export takes in a row: with the very functions that a `Column` runs."""

import ast
import inspect
import re
from functools import cache
from typing import Any

from socbench.calculation import intake
from socbench.calculation.schema import Column

_REFUSALS = {
    "_number": """
def _number(row, column, read, *form, empty=None):
    try:
        value = read(row[column], *form)
    except (OverflowError, TypeError, ValueError):
        kind = "date" if read.__name__.endswith("days") else "number"
        raise ValueError(f"Column {COLUMNS[column]!r}: {row[column]!r} is not a {kind}.") from None
    if math.isinf(value) or (math.isnan(value) and empty is None):
        raise ValueError(f"Column {COLUMNS[column]!r}: the model has no rule for an empty or infinite value.")
    return empty if math.isnan(value) else value""",
    "_whole": """
def _whole(row, column, codes, other):
    try:
        return codes.get(_whole_part(row[column]), other)
    except (OverflowError, TypeError, ValueError):
        raise ValueError(f"Column {COLUMNS[column]!r}: {row[column]!r} is not the code of a category.") from None""",
    "_code": """
def _code(row, column, codes, other=None, loose=None):
    code = _as_code(row[column], codes, other, loose)
    if code is None:
        raise ValueError(f"Column {COLUMNS[column]!r}: {row[column]!r} was not seen in training.")
    return code""",
}


@cache
def intake_helpers() -> dict[str, str]:
    """Source by name, each before those that use it. The names are private, and the annotations are gone."""
    source = inspect.getsource(intake)
    names = re.findall(r"(?m)^(?:def )?(\w+)(?:\(| = )", source)
    module = ast.parse(re.sub(rf"\b({'|'.join(names)})\b(?=[(),\n:]| =| if| else)", r"_\1", source))
    definitions = [node for node in module.body if isinstance(node, ast.FunctionDef | ast.Assign)]
    texts = [ast.unparse(ast.fix_missing_locations(_Unannotated().visit(node))) for node in definitions]
    # As escapes, so that the file is ASCII like the rest of the export.
    texts = [text.encode("ascii", "backslashreplace").decode() for text in texts]
    return {f"_{name}": text for name, text in zip(names, texts, strict=True)} | _REFUSALS


class _Unannotated(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        for argument in node.args.args:
            argument.annotation = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        assert node.value is not None
        return ast.Assign([node.target], node.value)


def cell_value(column: Column, slot: int, definitions: dict[Any, str]) -> str:
    """The expression for a cell's value. The tables that it needs are added to `definitions`."""
    if column.categories is None:
        arguments = ["_as_days"] if column.is_date else ["_as_number"]
        if not column.is_date and (column.form.unit or column.form.decimal == ","):
            arguments += [ascii(column.form.unit), ascii(column.form.decimal)]
        if column.may_be_empty or column.stand_in is not None:
            arguments.append(f"empty={'math.nan' if column.may_be_empty else column.stand_in}")
        return f"_number(row, {slot}, {', '.join(arguments)})"
    codes = column.spellings | {None: column.empty_code}
    entries = "".join(f"    {category!a}: {code},\n" for category, code in codes.items())
    definitions[slot] = f"CODES_{slot} = {{\n{entries}}}"
    if column.is_code:
        return f"_whole(row, {slot}, CODES_{slot}, {column.other_code})"
    arguments = [f"CODES_{slot}"] if column.other_code is None else [f"CODES_{slot}", f"other={column.other_code}"]
    if column.tidies:
        definitions[slot] += f"\nLOOSE_{slot} = _loose_codes(CODES_{slot})"
        arguments.append(f"loose=LOOSE_{slot}")
    return f"_code(row, {slot}, {', '.join(arguments)})"
