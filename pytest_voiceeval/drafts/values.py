"""The data in a logged text, which is JSON or, as LiveKit keeps a tool's result, a Python repr."""

from __future__ import annotations

import ast
import datetime
import warnings
from contextlib import suppress
from typing import Any

from pytest_voiceeval.files import data_or_text


def logged_value(value: Any) -> Any:
    """A text that holds no data stays as it is. Nothing in it is run."""
    if not isinstance(found := data_or_text(value), str):
        return found
    if found.rstrip().endswith(("}", "]", ")")):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if isinstance(data := _data(ast.parse(found.strip(), mode="eval").body), dict | list):
                return data
    return found


def _data(node: ast.expr | None) -> Any:
    match node:
        case ast.Dict(keys, values):
            return {str(_data(key)): _data(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_data(item) for item in items]
        case ast.Call(ast.Attribute(attr="date" | "datetime" | "time" as kind), numbers):
            return getattr(datetime, kind)(*map(_data, numbers)).isoformat()
        case ast.Call(ast.Name(), [only], []):  # Such as Decimal('4.50').
            return _data(only)
        case ast.Call(ast.Name(), [], fields) if fields:  # A dataclass, or the like.
            return {str(field.arg): _data(field.value) for field in fields}
    if node is None or not isinstance(value := ast.literal_eval(node), str | int | float | None):
        raise ValueError
    return value
