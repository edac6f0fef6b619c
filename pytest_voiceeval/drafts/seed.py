"""Cutting a seed down to the rows that a call needs."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

from pytest_voiceeval.tooldb.db import ToolResult

State = dict[str, Any]
# Replays for one table, after which it keeps the rows that are left.
_MAX_TRIES = 120


async def cut_down(seed: State, replay: Callable[[State], Awaitable[list[ToolResult] | None]]) -> State:
    """A part of the seed on which each tool call has the same result.

    `replay` gives None for a seed that is refused.
    """
    wanted = _outcome(await replay(seed))
    words = set(re.findall(r'"([^"]*)"', wanted))

    async def suffices(table: str, rows: list[Any]) -> bool:
        nonlocal seed
        whole = seed[table]
        smaller = seed | {table: {key: whole[key] for key in rows} if isinstance(whole, dict) else rows}
        if enough := _outcome(await replay(smaller)) == wanted:
            seed = smaller
        return enough

    for table in sorted(seed, key=lambda name: -len(json.dumps(seed[name], default=str))):
        if not isinstance(seed[table], dict | list):
            continue
        if isinstance(seed[table], dict):
            await suffices(table, [key for key in seed[table] if key in words])
        size, tries = len(seed[table]), 0
        while size:
            start = 0
            while start < len(rows := list(seed[table])) and (tries := tries + 1) <= _MAX_TRIES:
                if not await suffices(table, rows[:start] + rows[start + size :]):
                    start += size
            size //= 2
    return seed


def _outcome(results: list[ToolResult] | None) -> str:
    return json.dumps(results and [(r.args, r.value, r.effects) for r in results], default=str, ensure_ascii=False)
