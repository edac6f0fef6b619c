"""Proving a scenario without audio: its reference passes, and doing nothing does not."""

from __future__ import annotations

from dataclasses import dataclass, field

from pytest_voiceeval.agents.base import Agent, TextAgent
from pytest_voiceeval.agents.oracle import Oracle
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.callers.base import Machine, SpeakingCaller
from pytest_voiceeval.callers.oracle import OracleCaller
from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import CannotRun, InputError
from pytest_voiceeval.judges import open_judge
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.trial.own_bot import in_place_of, own_bot
from pytest_voiceeval.trial.plan import Plan
from pytest_voiceeval.trial.run import Trial, run_trial


@dataclass
class Findings:
    """What is wrong or doubtful in a scenario."""

    errors: list[InputError] = field(default_factory=list)
    warnings: list[InputError] = field(default_factory=list)


class Mute(TextAgent):
    name, greeting, is_ours = "mute", "", True

    async def respond(self, heard: str, phone: Phone) -> str:
        return ""


class Chatty(TextAgent):
    name, is_ours = "chatty", True

    async def respond(self, heard: str, phone: Phone) -> str:
        return "I understand, and I am glad to help with that."


class PatientCaller(SpeakingCaller):
    """Says a few words whatever the answer, and ends the call politely, so that only the task's gates can fail."""

    name, marks_consent, follows_script = "patient", True, True

    async def run(self, phone: Phone) -> None:
        talk = self.pick_up(phone)
        for line in ("Hello, I need some help.", "Yes, please go ahead.", "Thank you. Goodbye."):
            await talk.listen(1)
            await talk.say(line)


async def prove(scenario: Scenario, project: Settings) -> Findings:
    settings = project.model_copy(update={"text": True, "unjudged": "run", "clock": "fast"})

    bot = own_bot(scenario, project)

    async def call(agent: Agent, caller: SpeakingCaller) -> Trial:
        judge = open_judge("offline", settings)
        return await run_trial(Plan(scenario, settings), scenario.open_db(), in_place_of(bot, agent), caller, judge)

    def far_end(caller: SpeakingCaller) -> SpeakingCaller:
        return Machine() if scenario.caller.is_machine else caller

    found = Findings()
    try:
        if not bot:  # No reference can say how a bot's own tools are used.
            _check_reference(scenario, await call(Oracle(), far_end(OracleCaller())), found)
    except CannotRun as error:
        problem = "there is no reference, so nothing shows that the expected state can be reached"
        if scenario.reference:
            return Findings(warnings=[scenario.error(("reference",), "the reference cannot be acted out", str(error))])
        found.warnings.append(scenario.error(("expect",), problem, "add a `reference`"))
    if (await call(Mute(), far_end(PatientCaller()))).passed:
        fix = "leave `took_part` on, or add a gate that needs the agent to act"
        found.errors.append(scenario.error(("expect",), "an agent that never speaks passes", fix))
    elif (chat := await call(Chatty(), far_end(PatientCaller()))).passed:
        problem = "an agent that only chats passes" + (
            ", unless a judge checks the claims" if chat.record.waived else ""
        )
        found.warnings.append(scenario.error(("expect",), problem, "add `says`, `calls` or `state`"))
    return found


def _check_reference(scenario: Scenario, trial: Trial, found: Findings) -> None:
    path = scenario.path or scenario.id
    if not scenario.reference:
        if not trial.passed:
            raise CannotRun
        return
    for failure in trial.verdict.failures:
        problem = f"the reference fails the gate {failure.gate}: {'; '.join(failure.problems)}"
        found.errors.append(InputError(path, failure.line, problem, "mend the reference or the gate"))
    if trial.verdict.error:
        problem = f"the reference cannot be acted out: {trial.verdict.error}"
        found.errors.append(scenario.error(("reference",), problem, "mend the reference or the gate"))
