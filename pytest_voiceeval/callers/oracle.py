"""The caller's side of the oracle: it speaks the reference's lines and makes the caller's own tool calls."""

from __future__ import annotations

from pytest_voiceeval.call.acting import act
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.callers.base import SpeakingCaller
from pytest_voiceeval.scenario.dialogue import acted_steps


class OracleCaller(SpeakingCaller):
    name = "oracle"

    async def run(self, phone: Phone) -> None:
        talk = self.pick_up(phone)
        await act(talk, acted_steps(self.briefing.scenario))
        phone.set_closing()
        await talk.listen(2)


def create() -> OracleCaller:
    return OracleCaller()
