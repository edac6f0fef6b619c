"""Scores that show which part of an agent is weak: its ears, its use of tools or its wording."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.language.english.screen import unspeakable
from pytest_voiceeval.metrics.base import Missing, metric
from pytest_voiceeval.record.model import Record, States, ToolCall
from pytest_voiceeval.record.result import Score
from pytest_voiceeval.record.turns import Turn, caller_turns, shows_hearing, turns
from pytest_voiceeval.tooldb.compare import brief
from pytest_voiceeval.tooldb.db import ToolResult
from pytest_voiceeval.tooldb.paths import named_values
from pytest_voiceeval.tooldb.patterns import fits

_APPROXIMATE = "approximate: the caller's words against a transcript by another model than the one that heard them"


@metric(method="the caller's words against the agent's transcript of them", lower_is_better=True, needs_audio=True)
def word_error_rate(record: Record) -> Score:
    pairs = _as_transcribed(record)
    # As one text, so that it does not matter how the agent divided what it heard.
    said, heard = " ".join(turn.text for turn in pairs), " ".join(turn.heard or "" for turn in pairs)
    details = {"method": _APPROXIMATE} if record.hears_audio else {}
    return Score(score=round(record.reader.word_error_rate([said], [heard]), 4), details=details)


@metric(method="the caller's codes, names, amounts, dates and times in the agent's transcript", needs_audio=True)
def key_entity_transcription(record: Record) -> Score:
    if not shows_hearing(record):
        return _by_arguments(record)
    names = [value for _, value in named_values(record.scenario.caller.knows) if str(value).istitle()]
    details = {"method": _APPROXIMATE} if record.hears_audio else {}
    shares, evidence = [], []
    for turn in _as_transcribed(record):
        values = [entity.text for entity in record.reader.entities(turn.text) if entity.kind != "number"]
        values += [
            name for name in names if not record.reader.entities(name) and record.reader.mentions(turn.text, name)
        ]
        lost = [value for value in values if not record.reader.mentions(turn.heard or "", value)]
        shares += [1 - len(lost) / len(values)] if values else []
        evidence += [_note(turn, f"{value!r} is not in what the agent heard: {brief(turn.heard)}") for value in lost]
    if not shares:
        raise Missing("the caller said no code, name, amount, date or time", by_agent=True)
    return Score(score=round(fmean(shares), 3), details=details | {"evidence": evidence})


@metric(method="the right caller was identified before the first write")
def authentication(record: Record) -> Score | None:
    """It applies if the reference authenticates, or the expected state has a sign-in."""
    wanted = [step for step in record.reference if step.authenticates and step.ok]
    tables = set(record.compare.at_least)
    if not record.sees_tools or (
        not wanted and not any(record.db.get("agent", States()).expected.get(table) for table in tables)
    ):
        return None
    tries = [call for call in record.calls if call.authenticates]
    right = next((call for call in tries if call.ok and _same_person(record, call, wanted)), None)
    before = record.calls[: record.calls.index(right)] if right else []
    early = next((call for call in before if call.changes and call.side == "agent" and not call.authenticates), None)
    problems = [str(found) for found in record.db_differences() if found.address[0] in tables]
    if right is None:
        problems = [f"the caller was never identified ({len(tries)} tries)"]
    elif early:
        problems.append(f"{early.name} ran at {clock_time(early.at)}, before the caller was identified")
    attempts = tries.index(right) + 1 if right else len(tries)
    return Score(score=float(not problems), details={"attempts": attempts, "evidence": [{"text": p} for p in problems]})


@metric(method="the share of the agent's tool calls that name a tool, fit its schema and do not crash it")
def tool_call_validity(record: Record) -> Score:
    """A tool's refusal, such as a booking that does not exist, is still a valid call."""
    calls = [call for call in record.calls if call.side == "agent"]
    if not calls:
        raise Missing(
            "the agent called no tool" if record.sees_tools else "the agent reports no tool calls", by_agent=True
        )
    schemas = {tool["name"]: tool.get("parameters") for tool in record.tools}
    problems = (
        (call, call.value["message"] if call.invalid or call.crashed else _misfit(call, schemas.get(call.name)))
        for call in calls
    )
    evidence = [{"text": f"{call.name}: {problem}", "at": call.at} for call, problem in problems if problem]
    return Score(score=round(1 - len(evidence) / len(calls), 4), details={"evidence": evidence})


def _misfit(call: ToolCall, schema: dict[str, Any] | None) -> str | None:
    """How the arguments, as they were sent, break the schema. Our tools take "3" for 3, and stricter ones do not."""
    if not schema or not isinstance(call.args, dict):
        return None
    sent = {name: value for name, value in call.args.items() if value is not None}
    wanted = schema.get("properties", {})
    if all(isinstance(value, str) and wanted.get(name, {}).get("type") == "string" for name, value in sent.items()):
        return None  # The usual case, and it saves loading the validator while other calls are live.
    from jsonschema import Draft202012Validator

    errors = Draft202012Validator(schema).iter_errors(sent)
    error = next((error for error in errors if error.validator in ("type", "anyOf")), None)
    return f"{'.'.join(map(str, error.path))}: {brief(error.instance, 60)} has the wrong type" if error else None


@metric(method="offline: the share of the agent's turns free of anything meant for a screen or a model")
def speakability(record: Record) -> Score:
    written = [turn for turn in turns(record, "agent") if turn.said]
    if not written:
        raise Missing("the agent does not show the text that it speaks", by_agent=True)
    faults = [list(_unspeakable(turn)) for turn in written]
    evidence = [note for notes in faults for note in notes]
    return Score(score=round(fmean(not notes for notes in faults), 3), details={"evidence": evidence})


def _as_transcribed(record: Record) -> list[Turn]:
    """The caller's turns, without a last one that the call's end kept from being transcribed."""
    if not shows_hearing(record):
        raise Missing("the agent does not show what it heard", by_agent=True)
    said = [turn for turn in caller_turns(record) if turn.said]
    if said and said[-1].heard is None:
        said.pop()
    if not said:
        raise Missing("the record has no words of the caller's to compare with", by_agent=True)
    return said


def _by_arguments(record: Record) -> Score:
    """For an agent that hears audio directly: did each value that the caller gave reach its first tool call whole?"""
    checked: dict[str, dict[str, Any] | None] = {}
    said = caller_turns(record)
    for name in dict.fromkeys(step.name for step in record.reference if step.side == "agent"):
        call = next((call for call in record.calls if call.name == name), None)
        if call is None or not isinstance(call.args, dict):
            continue
        steps = [step.args for step in record.reference if step.name == name]
        words = [turn.text for turn in said if turn.start < call.at]
        for key, used in call.args.items():
            given = [a[key] for a in steps if isinstance(a.get(key), str) and _said(record, words, a[key])]
            if given:
                problem = {"text": f"the caller said {given[0]!r}; {name} got {brief(used)}", "at": call.at}
                checked.setdefault(
                    given[0], None if any(fits(value, used, record.reader) for value in given) else problem
                )
    if not checked:
        raise Missing(
            "the agent does not show what it heard, and passed none of the caller's values to a tool", by_agent=True
        )
    evidence = [problem for problem in checked.values() if problem]
    details = {"method": "the caller's values in the agent's tool arguments", "evidence": evidence}
    return Score(score=round(1 - len(evidence) / len(checked), 3), details=details)


def _said(record: Record, words: list[str], value: str) -> bool:
    return any(record.reader.mentions(text, value) for text in words)


def _same_person(record: Record, call: ToolCall, wanted: list[ToolResult]) -> bool:
    """A tool that the reference does not use is taken at its word."""
    steps = [step for step in wanted if step.name == call.name]
    return not steps or any(step.value == call.value or fits(step.args, call.args, record.reader) for step in steps)


def _unspeakable(turn: Turn) -> Iterator[dict[str, Any]]:
    for kind, example in unspeakable(turn.text):
        yield _note(turn, f"the agent's text has {kind}: {brief(example)}")


def _note(turn: Turn, text: str) -> dict[str, Any]:
    return {"text": text, "turn": turn.number, "at": turn.start}
