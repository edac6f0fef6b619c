"""Reading the entries of one call's log: words, tool calls and their results."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from typing import Any

from pytest_voiceeval.drafts.call import LogEntry
from pytest_voiceeval.drafts.values import logged_value
from pytest_voiceeval.language.acts import Party
from pytest_voiceeval.language.english.fields import snake_case
from pytest_voiceeval.language.english.keys import has_an_error

Entry = dict[str, Any]

_ROLES: dict[str, Party] = {"user": "caller", "customer": "caller", "human": "caller", "caller": "caller"}
_ROLES |= {"assistant": "agent", "bot": "agent", "agent": "agent", "ai": "agent"}
_PROMPTS = ("system", "developer")
# These hold tool calls, or say nothing of the talk with the agent.
_OTHER_ROLES = (*_PROMPTS, "tool_calls", "node_transition", "transfer_target")
_CALLS = ("function_call", "tool_call_invocation", "tool_use", "custom_tool_call", "mcp_call")
_RESULTS = ("tool", "function", "function_call_output", "custom_tool_call_output", "tool_call_result", "tool_result")
_IDS = ("tool_call_id", "toolCallId", "tool_use_id", "request_id", "call_id", "id")
# The tools that Vapi, Retell, ElevenLabs and LiveKit bring.
_TRANSFERS = ("transfer_call", "transfer_to_number")
_OF_A_PLATFORM = (
    *("end_call", "hang_up", "hangup", "agent_swap", "handoff", "language_detection"),
    *("skip_turn", "play_keypad_touch_tone", "press_digit", "dtmf", "voicemail", "voicemail_detection"),
)


class Unreadable(Exception):
    """Its arguments are the problem and the fix."""


def events(entries: list[Entry]) -> list[LogEntry]:
    """Without a platform's own tools, but for one that hands the caller to a person."""
    found: list[LogEntry] = []
    waiting: list[tuple[object, LogEntry]] = []
    for entry in (part for whole in entries for part in parts(whole)):
        if _is_call(entry):
            call = _call(entry)
            if call.transfers or not (entry.get("is_built_in") or snake_case(call.text) in _OF_A_PLATFORM):
                found.append(call)
            if entry.get("type") == "mcp_call":
                _answer(call, entry)
            else:
                waiting.append((first(entry, _IDS), call))
        elif is_result(entry):
            _answer(waiting.pop(_asked_by(entry, waiting))[1], entry)
        elif who := party(entry):
            if (text := words(entry)) and found and found[-1].who == who:
                found[-1].text += f" {text}"
            elif text:
                found.append(LogEntry(who, text))
        elif _role(entry) not in _OTHER_ROLES and ("role" in entry or ("type" not in entry and words(entry))):
            fix = "rename it to `user` or `assistant`, or take those entries out"
            raise Unreadable(f"an entry has the role {entry.get('role')!r}, and we cannot tell whose it is", fix)
    return found


def parts(entry: Entry) -> Iterator[Entry]:
    """An entry, and then the tool calls and results that it has inside it."""
    yield entry
    yield from (part for part in _listed(entry.get("content")) if is_tool(part))
    for call in _listed(first(entry, ("tool_calls", "toolCalls")) or [entry.get("function_call")]):
        function = call.get("function")
        own = {"type": _CALLS[0], "is_built_in": call.get("type") == "system"}
        yield call | (function if isinstance(function, dict) else {}) | own
    yield from (result | {"type": _RESULTS[0]} for result in _listed(entry.get("tool_results")))


def party(entry: Entry) -> Party | None:
    return _ROLES.get(_role(entry))


def is_prompt(entry: Entry) -> bool:
    return _role(entry) in _PROMPTS


def is_result(entry: Entry) -> bool:
    return _role(entry) in _RESULTS or entry.get("type") in _RESULTS


def is_tool(entry: Entry) -> bool:
    return _is_call(entry) or is_result(entry)


def first(entry: Entry, keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if entry.get(key) is not None), None)


def words(entry: Entry) -> str:
    return _text(first(entry, ("content", "message", "text")))


def _role(entry: Entry) -> str:
    return str(entry.get("role")).lower()


def _is_call(entry: Entry) -> bool:
    return _role(entry) in _CALLS or entry.get("type") in _CALLS


def _listed(value: Any) -> list[Entry]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _call(entry: Entry) -> LogEntry:
    if not (name := first(entry, ("name", "tool_name"))):
        raise Unreadable("a tool call has no `name`", "export the call with its tools' names")
    args = logged_value(first(entry, ("arguments", "params_as_json", "args", "input")))
    args = args if isinstance(args, dict) else {"input": args} if args else {}
    return LogEntry("tool", str(name), args, transfers=snake_case(name) in _TRANSFERS)


def _asked_by(result: Entry, waiting: list[tuple[object, LogEntry]]) -> int:
    """The place of a result's call: by its id or, where either has none, by its order."""
    id_ = first(result, _IDS[:-1])
    same = (index for index, (asked, _) in enumerate(waiting) if asked == id_)
    unnamed = (index for index, (asked, _) in enumerate(waiting) if None in (asked, id_))
    if (place := next(same, next(unnamed, None))) is None:
        raise Unreadable("a tool's result belongs to no tool call before it", "export the whole call, in its order")
    return place


def _answer(call: LogEntry, entry: Entry) -> None:
    value = first(entry, ("output", "result", "result_value", "content", "error"))
    is_in_parts = isinstance(value, list) and all(isinstance(one, dict) and one.keys() >= {"text"} for one in value)
    call.result = result = logged_value(_text(value) if is_in_parts and value and "type" in value[0] else value)
    says_so = str(result).lower().startswith("error")
    is_marked = entry.get("is_error") or entry.get("error") or entry.get("successful") is False
    call.ok = not (is_marked or entry.get("status") == "failed" or says_so or has_an_error(result))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return " ".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(first(content, ("text", "transcript")))
    return " ".join(unicodedata.normalize("NFC", content).split()) if isinstance(content, str) else ""
