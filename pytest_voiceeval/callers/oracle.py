"""The caller's side of the oracle: it speaks the reference's lines and makes the caller's own tool calls."""

from __future__ import annotations

from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.callers.base import SpeakingCaller
from pytest_voiceeval.callers.machines import pass_menu
from pytest_voiceeval.conversation.converse import stay_on
from pytest_voiceeval.conversation.reference import act
from pytest_voiceeval.scenario.acting import acted_steps
from pytest_voiceeval.scenario.directions import direction_of
from pytest_voiceeval.scenario.model import Step


class OracleCaller(SpeakingCaller):
    """Acts out the caller's side of the reference, or of the steps that it is given."""

    name, follows_script = "oracle", True

    def __init__(self, steps: list[Step] | None = None) -> None:
        self._steps = steps

    def script(self) -> list[str]:
        """As far as the reference has the script's own words, they are said as the script directs."""
        scenario, shared = self.briefing.scenario, []
        reference = (step.caller for step in acted_steps(scenario, self.briefing.language) if step.caller)
        for line in scenario.caller.in_order:
            if direction_of(line).kind == "turn" and line != next(reference, None):
                break
            shared.append(line)
        return shared

    async def run(self, phone: Phone) -> None:
        talk = self.pick_up(phone)
        talk.insists = False  # The oracle repeats only what was cut off.
        if not await pass_menu(talk, self.briefing.scenario.caller.menu):
            return
        await act(talk, self._steps or acted_steps(self.briefing.scenario, phone.reader))
        phone.control.set_closing()
        await talk.listen(2)
        await stay_on(talk, self.briefing.stay)


def create() -> OracleCaller:
    return OracleCaller()
