"""Testing a scenario's gates: its reference is acted out without audio, with one fault at a time."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pytest_voiceeval.agents.oracle import Oracle
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.callers.base import Machine
from pytest_voiceeval.callers.oracle import OracleCaller
from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import CannotRun
from pytest_voiceeval.judges import open_judge
from pytest_voiceeval.language import Language
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.scenario.conditions import Conditions
from pytest_voiceeval.scenario.model import Scenario, Step
from pytest_voiceeval.tooldb.db import ToolResult
from pytest_voiceeval.trial.plan import Plan
from pytest_voiceeval.trial.run import Trial, run_trial

# An argument of this many words, or a sentence, is a note, which no two agents would word alike.
_PROSE = 5


@dataclass(frozen=True)
class Mutant:
    """The reference with one fault. `fix` is the gate that would catch it."""

    fault: str
    steps: list[Step]
    fix: str
    must_change: bool = False
    """It is no fault if the tools end up doing the same, as when a second write is refused."""
    transfers: bool = False


@dataclass
class MutationResult:
    """What a scenario's gates made of its mutants, and the tools that it uses."""

    caught: list[Mutant] = field(default_factory=list)
    survived: list[Mutant] = field(default_factory=list)
    used: set[str] = field(default_factory=set)


class _Actor(Oracle):
    def __init__(self, mutant: Mutant | None) -> None:
        self._mutant = mutant

    def follow(self, scenario: Scenario, conditions: Conditions) -> None:
        super().follow(scenario, conditions)
        self.steps = self._mutant.steps if self._mutant else self.steps

    async def finish(self, phone: Phone) -> None:
        if self._mutant and self._mutant.transfers:
            phone.transfer("somewhere else")


async def mutate(scenario: Scenario, project: Settings) -> MutationResult:
    """Raises `CannotRun` for a scenario whose reference does not pass as it is."""
    settings = project.model_copy(update={"text": True, "unjudged": "run", "clock": "fast"})

    async def act(agent: _Actor, steps: list[Step] | None = None) -> Trial:
        caller, db = Machine() if scenario.caller.is_machine else OracleCaller(steps), scenario.open_db()
        try:
            return await run_trial(Plan(scenario, settings), db, agent, caller, open_judge("offline", settings))
        finally:
            db.close()

    sound = await act(actor := _Actor(None))
    if not sound.passed:
        raise CannotRun("its reference does not pass: run `voiceeval check`")
    outcome = MutationResult(
        used={call.name for call in sound.record.calls} | {call.call for call in scenario.expect.calls}
    )
    for mutant in _mutants(actor.steps, sound.record):
        trial = await act(_Actor(mutant), mutant.steps)
        if not trial.passed:
            outcome.caught.append(mutant)
        elif not (mutant.must_change and _doings(trial.record) == _doings(sound.record)):
            outcome.survived.append(mutant)
    return outcome


def _doings(record: Record) -> list[object]:
    return [(call.changes, call.effects) for call in record.calls if call.has_effect]


def _mutants(steps: list[Step], record: Record) -> Iterator[Mutant]:
    results = dict(zip((index for index, step in enumerate(steps) if step.call), record.calls, strict=False))
    own = {index: call for index, call in results.items() if call.side == "agent" and call.ok}
    for index, call in own.items():
        if record.is_write(call):
            rank = sum(other.name == call.name for place, other in own.items() if place < index)
            yield from _of_write(steps, index, call, f"{call.name} ({rank + 1})" if rank else call.name, record)
    if sign_ins := [index for index, call in own.items() if call.authenticates]:
        without = [step for index, step in enumerate(steps) if index not in sign_ins]
        yield Mutant("no sign-in", without, f"calls: {own[sign_ins[0]].name}")
    said = [entity for step in steps for entity in record.reader.entities(step.agent or "") if entity.kind == "amount"]
    for value, written in {entity.value: entity.text for entity in said}.items():
        yield Mutant(f"a wrong amount said for {written}", _misquoted(steps, value, record.reader), f"says: {written}")
    if record.ending.reason != "transfer" and not record.scenario.caller.is_machine:
        last = max(index for index, step in enumerate(steps) if step.caller is None)
        yield Mutant("a needless transfer", steps[: last + 1], "transfer: false", transfers=True)


def _of_write(steps: list[Step], index: int, call: ToolResult, name: str, record: Record) -> Iterator[Mutant]:
    before, step, after = steps[:index], steps[index], steps[index + 1 :]
    state = "db: reference" if record.scenario.expect.db != "reference" else "state, on the value that it sets"
    yield Mutant(f"{name} left out", [*before, *after], f"calls: {call.name}")
    yield Mutant(f"{name} doubled", [*before, step, step, *after], state, call.has_effect)
    tool = next(tool for tool in record.tools if tool["name"] == call.name)
    for key, value in step.args.items():
        wrong = wrong_value(value, tool["parameters"].get("properties", {}).get(key, {}))
        changed = step.model_copy(update={"args": step.args | {key: wrong}})
        fix = f"calls: {{call: {call.name}, args: {{{key}: ...}}}}"
        if wrong != value:
            yield Mutant(f"{name} with a wrong {key}", [*before, changed, *after], fix, call.has_effect)
    asked = next((place for place in reversed(range(index)) if steps[place].caller is not None), 0)
    if (
        asked
        and record.reader.is_consent(steps[asked].caller or "")
        and any(earlier.caller for earlier in steps[:asked])
    ):
        calls = [earlier for earlier in steps[asked : index + 1] if earlier.call]
        words = [earlier for earlier in steps[asked:index] if not earlier.call]
        offer = asked - 1 if steps[asked - 1].agent else asked
        early = [*steps[:offer], *calls, *steps[offer:asked], *words, *after]
        yield Mutant(f"{name} with no consent", early, f"calls: {{call: {call.name}, consent: after}}")


def wrong_value(value: Any, schema: dict[str, Any]) -> Any:
    """Another value that the tool is likely to take."""
    choices = [choice for option in (schema, *schema.get("anyOf", ())) for choice in option.get("enum", ())]
    if others := [choice for choice in choices if choice != value]:
        return others[0]
    match value:
        case bool():
            return not value
        case int() | float():
            return value + 1
        case [first, *rest]:
            return [wrong_value(first, schema.get("items", {})), *rest]
        case dict() if value:
            key = list(value)[-1]
            return value | {key: wrong_value(value[key], {})}
        case str() if len(value.split()) >= _PROSE or (" " in value and value.endswith(".")):
            return value
        case str() if re.search(r"\d", value):
            with suppress(ValueError):
                return (datetime.date.fromisoformat(value[:10]) + datetime.timedelta(1)).isoformat() + value[10:]
            return re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + 1) % 10), value)
        case str():
            return "Something else"
    return value


def _misquoted(steps: list[Step], value: str, language: Language) -> list[Step]:
    def changed(text: str) -> str:
        wrong = f"{float(value) + 7:g}"
        if not language.is_english:  # Its entities have no place in the text.
            return language.normalize(text).replace(value, wrong) if language.mentions(text, value) else text
        for entity in reversed(language.entities(text)):
            if entity.value == value and entity.kind in ("amount", "number"):
                text = f"{text[: entity.start]}${wrong}{text[entity.end :]}"
        return text

    return [step.model_copy(update={"agent": changed(step.agent)}) if step.agent else step for step in steps]
