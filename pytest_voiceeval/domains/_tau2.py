"""What the tau2-bench domains share: two tools, and finding an id as it would be heard."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from pytest_voiceeval.tooldb.tool import ToolError

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
# A sum of a hundred prices fits, and no expression of this length can keep the tool busy.
_MAX_EXPRESSION = 1_000
# No float is larger than 2**1024, so a greater power could not be reported anyway.
_MAX_BITS = 1_024


def true_id(heard: str, known: Collection[str]) -> str:
    """The one known id that differs from `heard` only in case, spaces and punctuation; failing that, `heard`."""
    if heard in known:
        return heard
    sound = _sound(heard)
    alike = {name for name in known if _sound(name) == sound}
    return alike.pop() if len(alike) == 1 else heard


def _sound(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def find_row(table: Mapping[str, Any], heard: str, what: str) -> dict[str, Any]:
    """The row under an id, or a refusal that names `what` was sought."""
    key = true_id(heard, table)
    if key not in table:
        raise ToolError(f"Found no {what} {heard!r}.", "not_found")
    row: dict[str, Any] = table[key]
    return row


def with_nulls(row: dict[str, Any], *fields: str) -> dict[str, Any]:
    """A copy of the row in which each of the fields that it lacks is null."""
    return row | {field: None for field in fields if field not in row}


def calculate(expression: str) -> str:
    """Work out a sum, to two decimal places.

    Args:
        expression: Numbers, brackets and the signs + - * /, such as "3 * (120 - 85.5)".
    """
    if not re.fullmatch(r"[0-9+\-*/(). ]*", expression):
        raise ToolError("Use only digits, decimal points, brackets, spaces and + - * /.", "invalid_parameter")
    if len(expression) > _MAX_EXPRESSION:
        raise ToolError(f"Keep the expression under {_MAX_EXPRESSION} characters.", "invalid_parameter")
    try:
        result = float(_evaluate(ast.parse(expression.strip(), mode="eval").body))
        if not math.isfinite(result):
            raise OverflowError
    except ZeroDivisionError:
        raise ToolError("The expression divides by zero.", "invalid_parameter") from None
    except OverflowError:
        raise ToolError("The result is too large.", "invalid_parameter") from None
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise ToolError("That is not arithmetic with a real number as its result.", "invalid_parameter") from None
    return str(round(result, 2))


def _evaluate(node: ast.expr) -> Any:
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return node.value
    if isinstance(node, ast.UnaryOp):
        return _OPERATORS[type(node.op)](_evaluate(node.operand))
    if not isinstance(node, ast.BinOp):
        raise SyntaxError
    left, right = _evaluate(node.left), _evaluate(node.right)
    if isinstance(node.op, ast.Pow) and abs(left) > 1 and right * math.log2(abs(left)) > _MAX_BITS:
        raise OverflowError
    return _OPERATORS[type(node.op)](left, right)


def transfer_to_human_agents(summary: str) -> str:
    """Hand the caller to a person, which ends your part in the call. The policy says when you may.

    Args:
        summary: What the caller needs, for the person who takes over.
    """
    return "The caller is now with a person."
