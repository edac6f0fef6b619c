"""Labelled calls, in the format of EVA's judge validation sets, read as records that any judge can score.

A folder holds `<metric>.jsonl`, one call a line. A call is either a `trace` of events with one `expected_rating`, or
`conv_turns` in which agent turns have their own.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator

from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import data_or_text, read_text
from pytest_voiceeval.language.english import fields
from pytest_voiceeval.record.model import Ending, Record, ToolCall, Utterance
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.scenario.script import CallerSpec

Rating = Literal[1, 2, 3]


class _Event(BaseModel):
    event_type: Literal["agent_utterance", "user_utterance", "tool_call", "tool_response"]
    utterance: str = ""
    tool_name: str = ""
    params: Annotated[Any, BeforeValidator(data_or_text)] = {}
    status: str | None = None
    response: Annotated[Any, BeforeValidator(data_or_text)] = None


class _Turn(BaseModel):
    role: str
    content: str
    expected_rating: Rating | None = None


class _Row(BaseModel):
    trace: list[_Event] = []
    conv_turns: list[_Turn] = []
    expected_rating: Rating | None = None
    current_date_time: str | None = None
    invalid: bool | None = False

    @model_validator(mode="after")
    def _is_labelled(self) -> Self:
        if not (self.invalid or (self.trace and self.expected_rating) or self.conv_turns):
            raise ValueError("the row has no rated call")
        return self


@dataclass(frozen=True)
class Labelled:
    """`rating` is the whole call's; `turn_ratings` are by the moment at which a turn starts."""

    record: Record
    rating: int | None
    turn_ratings: dict[int, Rating]


def read_labelled(path: Path, policy: str = "") -> list[Labelled]:
    """The calls of one file, without those marked `invalid`. Each event takes one second."""
    calls = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = _Row.model_validate_json(line)
            if not row.invalid:
                calls.append(_labelled(row, policy))
        except ValidationError as error:
            first = error.errors()[0]
            problem = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
            fix = "write one JSON object a line, with `trace` and an `expected_rating` of 1 to 3, or with `conv_turns`"
            raise InputError(path, number, problem, fix) from None
    return calls


def _labelled(row: _Row, policy: str) -> Labelled:
    events = row.trace or [
        _Event(event_type="user_utterance" if turn.role == "user" else "agent_utterance", utterance=turn.content)
        for turn in row.conv_turns
    ]
    record = Record(
        scenario=Scenario(caller=CallerSpec(goal="unknown"), now=row.current_date_time),
        agent="labelled",
        caller="labelled",
        text_only=True,
        policy=policy,
        duration=len(events) * RATE,
        ending=Ending(reason="goodbye"),
    )
    unanswered: list[ToolCall] = []
    for index, event in enumerate(events):
        at, name = index * RATE, event.tool_name
        if event.event_type == "tool_call":
            call = ToolCall(name=name, args=event.params, ok=False, value=None, transfer=fields.transfers(name), at=at)
            record.calls.append(call)
            # The format has no database and declares nothing, so a tool's name has to say whether it only reads.
            record.declared_writes[name] = not fields.only_reads(name)
            unanswered.append(call)
        elif event.event_type == "tool_response":
            if asked := next((call for call in unanswered if call.name == name), None):
                body = event.response if isinstance(event.response, dict) else {}
                failed = "error" in (event.status, body.get("status")) or body.get("error") or body.get("is_error")
                asked.ok, asked.value = not failed, event.response
                unanswered.remove(asked)
        else:
            party: Literal["agent", "caller"] = "agent" if event.event_type == "agent_utterance" else "caller"
            record.utterances.append(Utterance(party=party, start=at, end=at + RATE // 2, text=event.utterance))
    ratings = {n * RATE: turn.expected_rating for n, turn in enumerate(row.conv_turns) if turn.expected_rating}
    return Labelled(record, row.expected_rating, ratings)
