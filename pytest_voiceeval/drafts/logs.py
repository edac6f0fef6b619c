"""Reading calls out of chat logs and call exports.

The shapes differ in what they name things, and not in what they hold, so one reader takes them all.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import data_or_text, parse_json, parse_json_lines, read_text
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.turns import Turn, conversation

SHAPES = (
    "give OpenAI's messages, LiveKit's history, a call export of Vapi's or Retell's (as JSON or JSON Lines), "
    "a trial's or a run's folder, a stereo recording, or a domain's name"
)
# Where a list of messages is, or a wrapper around one. The fullest comes first.
_PLACES = (
    *("transcript_with_tool_calls", "artifact", "messages", "messagesOpenAIFormatted", "chat_history", "items"),
    *("history", "transcript_object", "call", "message", "conversation", "input", "data", "results", "calls"),
    *("simulations", "traj", "trajectory"),
)
_ROLES = dict.fromkeys(("user", "customer", "human"), "caller") | dict.fromkeys(("assistant", "bot", "agent"), "agent")
_CALLS = ("function_call", "tool_call_invocation", "tool_use")
_RESULTS = ("tool", "function", "function_call_output", "tool_call_result", "tool_result")
_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "id")


@dataclass
class LogEntry:
    """A party's words, or a tool call with its result."""

    who: str
    """`caller`, `agent`, or for a tool call its side: `tool` or `user_tool`."""
    text: str
    """The words, or the tool's name."""
    args: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    ok: bool = True
    clip: Pcm | None = None

    @property
    def is_tool(self) -> bool:
        return self.who.endswith("tool")


@dataclass
class Call:
    """What happened on one call."""

    events: list[LogEntry]
    now: str | None = None
    record: Record | None = None


def read_log(path: Path) -> list[Call]:
    data = _parsed(read_text(path), path)
    calls = [call for call in _calls(data, None) if any(event.who == "caller" for event in call.events)]
    if not calls:
        raise InputError(path, None, "found no call here in which a caller speaks", SHAPES)
    return calls


def _parsed(text: str, path: Path) -> Any:
    """One JSON value or, if the first line is a whole one and more follows, JSON Lines."""
    first, _, rest = text.strip().partition("\n")
    if rest and not isinstance(data_or_text(first), str):
        return [entry for _, entry in parse_json_lines(text, path, SHAPES)]
    return parse_json(text, path, fix=SHAPES)


def from_record(record: Record) -> Call:
    events = []
    for item in conversation(record):
        if isinstance(item, Turn):
            events += (
                [LogEntry(item.party, item.text)] if item.kind in ("turn", "barge_in") and item.text.strip() else []
            )
        elif isinstance(item.args, dict) and not item.invalid:
            events.append(
                LogEntry("tool" if item.side == "agent" else "user_tool", item.name, item.args, item.value, item.ok)
            )
    return Call(events, record.scenario.now, record)


def _calls(data: Any, now: str | None) -> Iterator[Call]:
    if isinstance(data, dict):
        for place in _PLACES:
            if found := list(_calls(data.get(place), _time_of(data) or now)):
                yield from found
                return
    elif isinstance(data, list):
        entries = [entry for entry in data if isinstance(entry, dict)]
        if any("role" in entry for entry in entries):
            yield Call(_events(entries), now)
        else:
            yield from (call for entry in data for call in _calls(entry, now))


def _time_of(data: dict[str, Any]) -> str | None:
    with suppress(ValueError, TypeError, OverflowError, OSError):
        if started := data.get("start_timestamp"):
            return datetime.fromtimestamp(started / 1000, UTC).strftime("%Y-%m-%d %H:%M UTC")
        if started := data.get("startedAt"):
            return datetime.fromisoformat(started).astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")
    return None


def _events(entries: list[dict[str, Any]]) -> list[LogEntry]:
    events: list[LogEntry] = []
    waiting: list[tuple[object, LogEntry]] = []
    for entry in _flat(entries):
        kinds, id_ = (entry.get("role"), entry.get("type")), _first(entry, _IDS)
        if any(kind in _CALLS for kind in kinds):
            args = data_or_text(_first(entry, ("arguments", "args", "input")))
            events.append(LogEntry("tool", str(entry.get("name")), args if isinstance(args, dict) else {}))
            waiting.append((id_, events[-1]))
        elif any(kind in _RESULTS for kind in kinds) and waiting:
            _, call = waiting.pop(next((i for i, (asked, _) in enumerate(waiting) if asked == id_), 0))
            value = _first(entry, ("output", "result", "content", "error"))
            call.result = data_or_text(_words(value) or value if isinstance(value, list) else value)
            call.ok = not (entry.get("is_error") or entry.get("error") or _is_error(call.result))
        elif (who := _ROLES.get(str(entry.get("role")).lower())) and (
            text := _words(_first(entry, ("content", "message", "text")))
        ):
            if events and events[-1].who == who:
                events[-1].text += f" {text}"
            else:
                events.append(LogEntry(who, text))
    return events


def _flat(entries: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each entry, and then the tool calls and results that it has inside it."""
    for entry in entries:
        yield entry
        parts = entry["content"] if isinstance(entry.get("content"), list) else []
        yield from (part for part in parts if isinstance(part, dict) and part.get("type") in (*_CALLS, *_RESULTS))
        inside = _first(entry, ("tool_calls", "toolCalls")) or [entry.get("function_call")]
        for call in inside if isinstance(inside, list) else ():
            if isinstance(call, dict):
                function = call.get("function")
                yield call | (function if isinstance(function, dict) else {}) | {"type": _CALLS[0]}


def _first(entry: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if entry.get(key) is not None), None)


def _words(content: Any) -> str:
    if isinstance(content, list):
        return " ".join(filter(None, map(_words, content)))
    if isinstance(content, dict):
        return _words(_first(content, ("text", "transcript")))
    return " ".join(content.split()) if isinstance(content, str) else ""


def _is_error(result: Any) -> bool:
    if isinstance(result, dict):
        return bool(result.get("error")) or result.get("status") == "error" or result.get("success") is False
    return isinstance(result, str) and result.lower().startswith("error")
