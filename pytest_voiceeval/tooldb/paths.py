"""Addresses inside a database, written `orders.A1.items[0].price`.

In a pattern `*` stands for one key or index and `**` for any number. A key with a dot goes in brackets:
`users["a@b.org"].name`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

Address = tuple[str | int, ...]

_STEP = re.compile(r"""\["((?:[^"\\]|\\.)*)"\]|\[(-?\d+|\*)\]|(?:^|\.)([^.\[\]]+)""")


@cache
def parse_path(text: str) -> Address:
    steps: list[str | int] = []
    position = 0
    while position < len(text) or not steps:
        match = _STEP.match(text, position)
        if not match:
            raise ValueError(f"{text!r} is not a path; write it like orders.A1.items[0].price")
        quoted, index, key = match.groups()
        if index is not None:
            steps.append(index if index == "*" else int(index))
        else:
            steps.append(key or json.loads(f'"{quoted}"'))
        position = match.end()
    return tuple(steps)


def format_path(address: Address) -> str:
    parts = (
        f".{step}" if isinstance(step, str) and re.fullmatch(r"[^.\[\]]+", step) else f"[{json.dumps(step)}]"
        for step in address
    )
    return "".join(parts).removeprefix(".")


def matches(pattern: Address, address: Address) -> bool:
    if not pattern:
        return not address
    if pattern[0] == "**":
        return any(matches(pattern[1:], address[skip:]) for skip in range(len(address) + 1))
    return bool(address) and pattern[0] in ("*", address[0]) and matches(pattern[1:], address[1:])


def covers(patterns: Iterable[str], table: str) -> bool:
    """Whether one of the patterns takes in the whole of a table."""
    whole = ((table,), (table, "\0"))  # No key is that, so only a wildcard matches it.
    return any(pattern == table or matches(parse_path(pattern), at) for pattern in patterns for at in whole)


def hides(pattern: str, address: Address) -> bool:
    """Whether ignoring a pattern ignores all that is at an address."""
    starts = (address[:length] for length in range(1, len(address) + 1))
    return covers([pattern], str(address[0])) or any(matches(parse_path(pattern), at) for at in starts)


def find(data: Any, pattern: Address) -> Iterator[Any]:
    """Every value at a path, in which `*` may stand for any key or index."""
    if not pattern:
        yield data
        return
    step, children = pattern[0], []
    if isinstance(data, dict):
        children = list(data.values()) if step == "*" else [data[str(step)]] if str(step) in data else []
    elif isinstance(data, list):
        in_range = isinstance(step, int) and -len(data) <= step < len(data)
        children = data if step == "*" else [data[int(step)]] if in_range else []
    for child in children:
        yield from find(child, pattern[1:])


def leaves(data: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value in JSON data, other than null, with the keys that lead to it. A list's items share its keys."""
    if isinstance(data, Mapping):
        for key, value in data.items():
            yield from leaves(value, (*keys, str(key)))
    elif isinstance(data, list | tuple):
        for value in data:
            yield from leaves(value, keys)
    elif data is not None:
        yield keys, data


def named_values(data: Any) -> Iterator[tuple[str, Any]]:
    """The words and numbers in JSON data, each with the nearest key above it."""
    for keys, value in leaves(data):
        if value != "" and not isinstance(value, bool):
            yield keys[-1] if keys else "", value


def assign(data: Any, address: Address, value: Any) -> None:
    """Set a value, making tables on the way. An index equal to a list's length appends."""
    for step in address[:-1]:
        data = data.setdefault(str(step), {}) if isinstance(data, dict) else data[step]
    last = address[-1]
    if isinstance(data, list) and last == len(data):
        data.append(value)
    else:
        data[str(last) if isinstance(data, dict) else last] = value
