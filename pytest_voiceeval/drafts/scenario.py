"""From what happened on a call to a scenario that asks for the same."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from pytest_voiceeval.config import Settings
from pytest_voiceeval.drafts.logs import Call, LogEntry
from pytest_voiceeval.drafts.privacy import Disguise
from pytest_voiceeval.drafts.seed import State, cut_down
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.language import Language, language_of
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.lexicon import DEFAULT
from pytest_voiceeval.scenario.documents import Document
from pytest_voiceeval.scenario.load import scenario_from
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.db import ToolResult
from pytest_voiceeval.tooldb.paths import named_values
from pytest_voiceeval.trial.check import prove

Data = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    """What a call's tools ran on. With no domain, they become canned tools that give the logged results."""

    keys: Data
    """The scenario's `domain`, `policy`, `setup`, `user_db` and the like."""
    seed: State


async def draft(call: Call, setting: Setting, path: Path, project: Settings, *, keep_personal: bool) -> Data:
    """A scenario's data. Each gate that it has is one that the call itself passes."""
    base = setting.keys | ({"now": call.now} if call.now else {})
    own = Scenario.model_validate(base | {"caller": {}}).load_domain().tools
    events, seed, language = call.events, setting.seed, language_of(base.get("language", DEFAULT))

    def is_canned(event: LogEntry) -> bool:
        return event.is_tool and event.text not in own["agent" if event.who == "tool" else "user"]

    async def replay(state: State) -> list[ToolResult] | None:
        data = base | {"db": state, "caller": {}, "tools": _canned([e for e in events if is_canned(e)])}
        try:
            db = Scenario.model_validate(data).open_db()
        except InputError:
            return None
        try:
            return [await db.acall(e.text, e.args, "agent" if e.who == "tool" else "user") for e in events if e.is_tool]
        finally:
            db.close()

    events = [event for event in events if not (is_canned(event) and event.who == "user_tool")]
    seed = await cut_down(seed, replay) if seed else seed
    if not keep_personal:
        disguise = Disguise(events, [seed, base.get("user_db")])
        events = [_disguised(event, disguise) for event in events]
        seed, base = disguise(seed), base | {key: disguise(base[key]) for key in ("user_db", "setup") if key in base}
    results = await replay(seed)
    if results is None:
        raise InputError(path, None, "the domain does not take this seed", "check --db against --domain")
    outcomes = iter(results)
    steps = [(event, next(outcomes) if event.is_tool else None) for event in events]
    steps = [(event, result) for event, result in steps if not (result and result.invalid)]
    if handed_over := [index for index, (_, result) in enumerate(steps) if result and result.transfer]:
        steps = steps[: handed_over[0] + 1]
    tools = _canned([event for event in events if is_canned(event)])
    data = base | {"db": seed, "tools": tools, "caller": _caller(events, language)}
    data = {key: value for key, value in data.items() if value} | {"reference": [_step(*step) for step in steps]}
    gates = list(_gates(steps, {event.text for event in events if is_canned(event)}, language))
    if await problems(data | {"expect": _expect(gates)}, path, project):
        tried, gates = gates, []
        for gate in tried:
            if not await problems(data | {"expect": _expect([*gates, gate])}, path, project):
                gates.append(gate)
    return data | ({"expect": _expect(gates)} if gates else {})


async def problems(data: Data, path: Path, project: Settings, *, strict: bool = False) -> list[str]:
    """What `voiceeval check` would find wrong with a scenario at this path."""
    try:
        found = await prove(scenario_from(Document(path, json.loads(json.dumps(data, default=str)))), project)
    except InputError as error:
        return [f"{error.problem} ({error.fix})"]
    return [f"{error.problem} ({error.fix})" for error in (*found.errors, *(found.warnings if strict else ()))]


def _disguised(event: LogEntry, disguise: Disguise) -> LogEntry:
    text = event.text if event.is_tool else disguise(event.text, is_speech=True)
    return replace(event, text=text, args=disguise(event.args), result=disguise(event.result))


def _canned(calls: list[LogEntry]) -> Data:
    tools: Data = {}
    for call in sorted(calls, key=lambda call: call.ok):  # The last success has the last word.
        known = tools.get(call.text, {}).get("parameters", {}).get("properties", {})
        properties = known | {name: {} for name in call.args}
        result = {"returns": call.result} if call.ok else {"error": str(call.result or "It failed.")}
        tools[call.text] = {"parameters": {"type": "object", "properties": properties}, **result}
    return tools


def _step(event: LogEntry, result: ToolResult | None) -> Data:
    if result is None:
        return {event.who: event.text}
    optional = {"args": event.args, "side": result.side == "user" and "user", "fails": not result.ok}
    return {"call": event.text} | {key: value for key, value in optional.items() if value}


def _caller(events: list[LogEntry], language: Language) -> Data:
    """The facts are the tools' arguments that the caller gave. With no tool calls, its turns are its lines."""
    said = [event.text for event in events if event.who == "caller"]
    knows = {
        name: value
        for event in events
        for name, value in _short_values(event.args if event.ok else {})
        if any(language.mentions(text, value) for text in said)
    }
    opening = next((text for text in said if len(text.split()) > 2), said[0])
    if not knows or not isinstance(language, English):
        return {"goal": opening, "lines": said}
    further = [
        answer.text
        for asked, answer in pairwise(events)
        if (asked.who, answer.who) == ("agent", "caller") and language.read(asked.text, "agent").doing(Act.MORE)
        if language.read(answer.text, "caller").doing(Act.REQUEST, Act.QUESTION, Act.PERSON)
    ]
    caller = {"goal": " ".join([opening, *further]), "opening": opening, "knows": knows, "then": further}
    return {key: value for key, value in caller.items() if value}


def _short_values(data: Any) -> Iterator[tuple[str, Any]]:
    """The numbers and the few words that a caller could say, each with its key."""
    for name, value in named_values(data):
        if isinstance(value, str | int | float) and len(str(value)) < 60:
            yield name, value


def _gates(
    steps: list[tuple[LogEntry, ToolResult | None]], canned: set[str], language: Language
) -> Iterator[tuple[str, Any]]:
    """Calls that the end state cannot show, consent where the caller gave it, and amounts that a tool backs."""
    agreed, figures, amounts = False, set[str](), dict[str, str]()
    words = [event.text for event, _ in steps if event.who == "caller"]
    for event, result in steps:
        if event.who == "caller":
            agreed = language.is_consent(event.text)
        elif event.who == "agent":
            said = {e.value: e.text for e in language.entities(event.text) if e.kind == "amount" and e.value in figures}
            amounts = said or amounts
        elif result and result.ok and result.side == "agent":
            figures |= {f"{abs(value):g}" for _, value in _short_values(result.value) if not isinstance(value, str)}
            if event.text in canned:
                given = {k: v for k, v in event.args.items() if (k, v) in _short_values(event.args)}
                given = {k: v for k, v in given.items() if any(language.mentions(text, v) for text in words)}
                yield "calls", {"call": event.text, "args": given} if given else event.text
            elif agreed and result.may_be_write and result.has_effect:
                yield "calls", {"call": event.text, "consent": "after"}
    yield from (("says", written) for written in amounts.values())


def _expect(gates: list[tuple[str, Any]]) -> Data:
    unique = [gate for index, gate in enumerate(gates) if gate not in gates[:index]]
    return {name: [value for kind, value in unique if kind == name] for name, _ in unique}
