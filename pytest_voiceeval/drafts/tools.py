"""Canned tools that answer each logged call with its own result."""

from __future__ import annotations

import json
from collections.abc import Sequence

from pytest_voiceeval.drafts.call import Data, LogEntry
from pytest_voiceeval.drafts.choices import is_prose


def canned(calls: Sequence[LogEntry]) -> Data:
    by_name: dict[str, list[LogEntry]] = {}
    for call in calls:
        by_name.setdefault(call.text, []).append(call)
    return {name: _tool(own) for name, own in by_name.items()}


def _tool(calls: list[LogEntry]) -> Data:
    names = list({name: None for call in calls for name in call.args})
    tool: Data = {"parameters": {"type": "object", "properties": {name: {} for name in names}}}
    tool |= {"transfer": True} if any(call.transfers for call in calls) else {}
    if all(_result(call) == _result(calls[0]) for call in calls):
        return tool | _result(calls[0])
    # Another agent may send more arguments, or word one otherwise, so only those that tell the calls apart count.
    telling = [name for name in names if any(call.args.get(name) != calls[0].args.get(name) for call in calls)]
    telling = [name for name in telling if not any(is_prose(call.args.get(name)) for call in calls)]
    answers = (
        ({"args": {name: call.args.get(name) for name in telling}} if telling else {}) | _result(call) for call in calls
    )
    return tool | {"answers": list(answers)}


def _result(call: LogEntry) -> Data:
    if call.ok:
        return {"returns": call.result}
    is_ours = isinstance(call.result, dict) and call.result.keys() == {"status", "error_type", "message"}
    error = call.result["message"] if is_ours else call.result or "It failed."
    return {"error": error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)}
