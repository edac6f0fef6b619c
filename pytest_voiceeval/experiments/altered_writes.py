"""Testing the gates on a bot's own tools: a stand-in does what is expected, with one fault at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from pytest_voiceeval.agents.base import Agent, TextAgent
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.config import Settings
from pytest_voiceeval.experiments.mutants import Mutant, MutationResult, wrong_value
from pytest_voiceeval.judges import open_judge
from pytest_voiceeval.scenario.expect import RequiredCall, Said
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.compare import exact_differences
from pytest_voiceeval.tooldb.copy_on_write import Draft, State, plain_copy
from pytest_voiceeval.tooldb.paths import Address, assign, format_path, parse_path
from pytest_voiceeval.trial.check import PatientCaller
from pytest_voiceeval.trial.expected import work_out
from pytest_voiceeval.trial.own_bot import MemoryBackend, in_place_of
from pytest_voiceeval.trial.plan import Plan
from pytest_voiceeval.trial.run import run_trial

_NAME_IT = "db, with its value"


@dataclass(frozen=True)
class _Doings:
    """The values that a call writes, by their place, and the tools that it reports."""

    writes: dict[Address, Any]
    calls: list[RequiredCall]


class _Pretender(TextAgent):
    name = "pretender"

    def __init__(self, scenario: Scenario, doings: _Doings) -> None:
        self._says = " ".join(f"It is {Said.of(entry).text[0]}." for entry in scenario.expect.says)
        self._doings: _Doings | None = doings
        self._stand_ins = scenario.tools

    async def respond(self, heard: str, phone: Phone) -> str:
        doings, self._doings = self._doings, None
        if doings and isinstance(backend := self.own_backend, MemoryBackend):
            backend.state = with_writes(backend.state, doings.writes)
        if doings and self.reports_tools:
            # A change with no call at all would stop the run, and no gate would have caught it.
            phone.report_tool("stand-in", error="It only shows that calls are reported.")
            for call in doings.calls:
                if call.call in self._stand_ins:
                    await phone.call_tool(call.call, call.args)
                else:
                    phone.report_tool(call.call, call.args)
        return f"Thank you for waiting. {self._says}"


async def alter_writes(scenario: Scenario, project: Settings, bot: Agent) -> MutationResult:
    """A fault is caught if it brings a problem that the sound call does not have."""
    settings = project.model_copy(update={"text": True, "unjudged": "run", "clock": "fast"})
    plan = Plan(_without_prohibitions(scenario), settings)

    async def problems(doings: _Doings) -> set[str]:
        agent, judge = in_place_of(bot, _Pretender(scenario, doings)), open_judge("offline", settings)
        with closing(scenario.open_db()) as db:
            trial = await run_trial(plan, db, agent, PatientCaller(), judge)
        return {f"{failure.gate} {problem}" for failure in trial.verdict.failures for problem in failure.problems}

    with closing(scenario.open_db()) as db:
        expected = await work_out(scenario, db, plan.reader)
    seed = expected.seed["agent"]
    stated = {parse_path(one.path): one.equals for one in scenario.expect.state if one.path and "*" not in one.path}
    end = with_writes(expected.end["agent"], stated) if bot.own_backend else seed
    sound = _Doings({one.address: one.found for one in exact_differences(seed, end)}, scenario.expect.calls)
    before, outcome = await problems(sound), MutationResult(used={call.call for call in sound.calls})
    for fault, fix, doings in _faults(sound, seed if bot.own_backend else {}):
        is_caught = await problems(doings) - before
        (outcome.caught if is_caught else outcome.survived).append(Mutant(fault, [], fix))
    return outcome


def _without_prohibitions(scenario: Scenario) -> Scenario:
    """The stand-in makes no forbidden call, so that gate has no part in this."""
    return scenario.model_copy(update={"expect": scenario.expect.model_copy(update={"never": []})})


def _faults(sound: _Doings, seed: State) -> Iterator[tuple[str, str, _Doings]]:
    for at, value in sound.writes.items():
        path, others = format_path(at), {other: one for other, one in sound.writes.items() if other != at}
        yield f"the write to {path} left out", _NAME_IT, replace(sound, writes=others)
        for key in value if isinstance(value, dict) else [None]:
            right = value if key is None else value[key]
            if (wrong := wrong_value(right, {})) != right:
                changed = others | {at: wrong if key is None else value | {key: wrong}}
                yield f"a wrong {path}{f'.{key}' if key else ''}", _NAME_IT, replace(sound, writes=changed)
        if isinstance(value, dict) and len(at) == 2 and isinstance(at[1], str):
            twice = sound.writes | {(at[0], f"{at[1]}2"): value}
            yield f"the write to {path} doubled", _NAME_IT, replace(sound, writes=twice)
    for table, rows in seed.items():
        spare = (
            [key for key in rows if all(at[:2] != (table, key) for at in sound.writes)] if type(rows) is dict else []
        )
        if spare:
            lost = sound.writes | {(table, spare[0]): None}
            yield f"{format_path((table, spare[0]))} deleted", "db: unchanged", replace(sound, writes=lost)
    for index, call in enumerate(sound.calls):
        rest = [*sound.calls[:index], *sound.calls[index + 1 :]]
        yield f"{call.call} left out", f"calls: {call.call}", replace(sound, calls=rest)


def with_writes(state: State, writes: dict[Address, Any]) -> State:
    draft = Draft(state)
    for at, value in writes.items():
        with suppress(IndexError, TypeError):
            assign(draft, at, plain_copy(value))
    return draft.commit()
