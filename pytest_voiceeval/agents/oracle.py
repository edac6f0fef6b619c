"""The oracle: it speaks a scenario's reference and makes its calls. It checks scenarios and the harness, no agent."""

from __future__ import annotations

from pytest_voiceeval.agents.base import Agent
from pytest_voiceeval.call.acting import act
from pytest_voiceeval.call.party import Speaker
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.scenario.model import Step


class Oracle(Speaker, Agent):
    """The only agent that sees anything of the scenario: the trial hands it the `steps`."""

    name = "oracle"
    pause = 0.7
    steps: list[Step]

    async def run(self, phone: Phone) -> None:
        talk = self.talk(phone, pause=self.pause, yield_after=0.6)
        await act(talk, self.steps)
        while True:
            await talk.listen()


def create() -> Oracle:
    return Oracle()
