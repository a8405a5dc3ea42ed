"""Which parameters differ between two models, of which a baseline keeps only the text."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

# Version 1 kept scikit-learn's shortened text, which breaks off after 350 characters that are no spaces.
_SHORTENED = re.compile(r"(?: ?\S){350}\.\.\.")
# Such as <function log>, which is no Python. The first two alternatives skip what is quoted.
_ANGLED = re.compile(r"""'[^']*'|"[^"]*"|(<(?:[^<>]|<[^<>]*>)*>)""")


def model_changes(old: str, new: str) -> list[str]:
    """By the names that `set_params` takes.

    >>> model_changes("Pipeline(steps=[('ridge', Ridge())])", "Pipeline(steps=[('ridge', Ridge(alpha=9))])")
    ['ridge__alpha default → 9']
    """
    if old == new:
        return []
    try:
        if cut := _SHORTENED.match(old):
            known = _differences(_parsed(_completed(old, cut.end(), new)), _parsed(new), [])
            return [*known, "perhaps parameters that were left out of the earlier text"]
        return list(_differences(_parsed(old), _parsed(new), []))
    except (SyntaxError, ValueError):
        return [f"model {old} → {new}"]


def _completed(old: str, cut: int, new: str) -> str:
    """The shortened text, with the other's middle in place of its own."""
    olds, news, broken = old.split(", "), new.split(", "), old[:cut].count(", ")
    pieces = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, olds, news, autojunk=False).get_opcodes():
        pieces += news[new_start:new_end] if start <= broken < end else olds[start:end]
    return ", ".join(pieces)


def _parsed(text: str) -> ast.expr:
    return ast.parse(_ANGLED.sub(lambda found: repr(found[1]) if found[1] else found[0], text), mode="eval").body


def _differences(old: ast.expr, new: ast.expr, path: list[str]) -> Iterator[str]:
    before, after = ast.unparse(old), ast.unparse(new)
    if before == after:
        return
    olds, news = _members(old), _members(new)
    if olds is None or news is None or before.partition("(")[0] != after.partition("(")[0]:
        yield f"{'__'.join(path) or 'model'} {before} → {after}"
        return
    are_steps = isinstance(old, ast.List)
    # A step is named without the list that holds it.
    owner, absent = (path[:-1], ast.Name("none")) if are_steps else (path, ast.Name("default"))
    for name in olds | news:
        yield from _differences(olds.get(name, absent), news.get(name, absent), [*owner, name])
    if are_steps and [name for name in olds if name in news] != [name for name in news if name in olds]:
        yield f"the order of {'__'.join(path)}"


def _members(node: ast.expr) -> dict[str, ast.expr] | None:
    """An estimator's parameters, or a list's steps and their columns, by name. None for any other value."""
    if isinstance(node, ast.Call) and not node.args:
        return {str(each.arg): each.value for each in node.keywords}
    if not isinstance(node, ast.List):
        return None
    members = {}
    for step in node.elts:
        match step:
            case ast.Tuple([ast.Constant(str(name)), estimator]):
                members[name] = estimator
            case ast.Tuple([ast.Constant(str(name)), estimator, columns]):
                members |= {name: estimator, f"{name}'s columns": columns}
            case _:
                return None
    return members
