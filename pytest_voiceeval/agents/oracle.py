"""The oracle: it speaks a scenario's reference and makes its calls. It checks scenarios and the harness, no agent."""

from __future__ import annotations

from pytest_voiceeval.agents.base import Agent
from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.conversation.participant import Speaker
from pytest_voiceeval.conversation.reference import Cues, act
from pytest_voiceeval.conversation.talk import Talk
from pytest_voiceeval.scenario.acting import acted_steps
from pytest_voiceeval.scenario.conditions import Conditions
from pytest_voiceeval.scenario.model import Scenario, Step


class _KnowingTalk(Talk):
    """It stops for a caller who interrupts, and for no noise, echo, backchannel or aside."""

    def _yield_if_talked_over(self, frame: Pcm, /) -> None:
        if Cues(self.phone).they_want_the_floor():
            super()._yield_if_talked_over(frame)


class Oracle(Speaker, Agent):
    """The only agent that sees anything of the scenario: the trial has it `follow` it."""

    reports_handoffs = is_ours = True
    name = "oracle"
    pause = 0.7
    steps: list[Step]

    def follow(self, scenario: Scenario, conditions: Conditions) -> None:
        """Outside English it has the scenario's voice, if that names one: a voice of ours may not be at hand."""
        self.steps, self._far_end = acted_steps(scenario, self.call_language), scenario.caller
        if conditions.voice and self.voice == "local" and not self.call_language.is_english:
            self.voice = conditions.voice

    async def finish(self, phone: Phone) -> None:
        """Called when its last step is done."""

    async def run(self, phone: Phone) -> None:
        talk = _KnowingTalk(phone, *self.speech(), pause=self.pause, yield_after=0.6)
        for level in self._far_end.menu:
            await talk.listen()
            phone.press(level.keys)
        if self._far_end.kind == "voicemail":
            await phone.until(lambda: any(event.kind == "beep" for event in phone.control.line.events))
            await talk.listen(0)
        elif self._far_end.is_machine:
            await phone.sleep(2)
        await act(talk, self.steps)
        await self.finish(phone)
        while phone.direction == "inbound":
            await talk.listen()
        phone.control.far.closing = True  # It placed the call, so it ends it.


def create() -> Oracle:
    return Oracle()
