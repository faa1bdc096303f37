"""Whether a condition holds on the public site. None means that the page does not tell."""

import ast
import re
from collections.abc import Callable

from deskhand.text.markup.tags import names, words_of

Lookup = Callable[[str], str | None]

_TERM = re.compile(r"\"[^\"]*+\"|'[^']*+'|[=!]=|[\w.?-]++|\S")
_PUBLIC = names("public external")
_RESTRICTED = names("internal private confidential staff agent agents employee employees admin")
_FILLERS = names("is show for only build")


def liquid_condition(condition: str, value_of: Lookup) -> bool | None:
    parts: list[list[str]] = [[]]
    joins = set()
    for term in _TERM.findall(condition):
        if term in ("(", ")"):
            return None
        if term in ("and", "or"):
            joins.add(term)
            parts.append([])
        else:
            parts[-1].append(term)
    results = {_test(part, value_of) for part in parts}
    if len(results) == 1:
        return results.pop()
    # Liquid and Jinja look alike, but group a mix of `and` and `or` differently.
    decisive = joins == {"or"}
    return decisive if len(joins) == 1 and decisive in results else None


def negated(holds: bool | None) -> bool | None:
    return None if holds is None else not holds


def _test(terms: list[str], value_of: Lookup) -> bool | None:
    is_negated = terms[:1] == ["not"]
    holds = None
    match terms[is_negated:]:
        case [name]:
            holds = _flag(name, value_of)
        case [left, "==" | "!=" as operator, right]:
            holds = _equals(left, right, value_of)
            is_negated ^= operator == "!="
    return negated(holds) if is_negated else holds


def _flag(name: str, value_of: Lookup) -> bool | None:
    value = name if name in ("true", "false") else value_of(name)
    return _is_public(name.rpartition(".")[2]) if value is None else value.lower() != "false"


def _equals(left: str, right: str, value_of: Lookup) -> bool | None:
    if right in ("true", "false"):
        holds = _flag(left, value_of)
        return holds if right == "true" else negated(holds)
    known = [value for value in (value_of(left), value_of(right)) if value is not None]
    if len(known) == 2:
        return known[0] == known[1]
    # Only a literal names the audience of a branch. A variable's value may be the page's own.
    literal = next((each for each in (left, right) if each[0] in "\"'"), "")
    return _is_public(literal)


def _is_public(name: str) -> bool | None:
    words = [word for word in words_of(name) if word not in _FILLERS]
    match words:
        case ["non" | "not", word] if word in _PUBLIC:
            return False
        case [word] if word in _PUBLIC | _RESTRICTED:
            return word in _PUBLIC
    return None


def sphinx_condition(expression: str) -> bool:
    """Sphinx sets the tag `html` for a site. Any other is for some builds, such as the staff's."""
    try:
        return _has_tags(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _has_tags(node: ast.expr) -> bool:
    match node:
        case ast.Name(id=tag):
            return tag == "html"
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not _has_tags(operand)
        case ast.BoolOp(op=operator, values=values):
            results = [_has_tags(each) for each in values]
            return all(results) if isinstance(operator, ast.And) else any(results)
    raise ValueError("is not an expression of tags")
