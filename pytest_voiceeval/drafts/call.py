"""A call that a draft is made from, whatever its source."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.turns import Turn, conversation

#: A scenario, or a part of one, as it will be written.
Data = dict[str, Any]


@dataclass
class LogEntry:
    """A party's words, or a tool call with its result."""

    who: Literal["caller", "agent", "tool", "user_tool"]
    text: str
    """The words, or the tool's name."""
    args: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    ok: bool = True
    transfers: bool = False
    """It is a platform's own tool, which hands the caller to a person."""
    reported: bool = False
    """The bot ran it on its own backend."""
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
    context: list[Any] = field(default_factory=list)
    """What the agent was told before the call: its prompt, and a platform's variables. It is in no draft."""

    @property
    def has_caller(self) -> bool:
        return any(event.who == "caller" for event in self.events)


def from_record(record: Record) -> Call:
    events = []
    for item in conversation(record):
        if isinstance(item, Turn):
            if item.kind in ("turn", "barge_in") and item.text.strip():
                events.append(LogEntry(item.party, item.text))
        elif isinstance(item.args, dict) and not item.invalid:
            entry = LogEntry("tool" if item.side == "agent" else "user_tool", item.name, item.args, item.value, item.ok)
            entry.transfers, entry.reported = item.transfer, item.reported and record.has_backend
            events.append(entry)
    return Call(events, record.scenario.now, record)


class Refused(Exception):
    """A draft is not written. The argument says why."""
