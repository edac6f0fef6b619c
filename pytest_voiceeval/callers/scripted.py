"""The scripted caller."""

from __future__ import annotations

from pytest_voiceeval import spoken
from pytest_voiceeval.call.converse import Reply
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.callers.base import SpeakingCaller


class ScriptedCaller(SpeakingCaller):
    name = "scripted"

    async def run(self, phone: Phone) -> None:
        spec = self.briefing.scenario.caller
        lines = [str(line) for line in (spec.opening, *spec.lines) if line]
        total = len(lines)

        async def brain(heard: str | None) -> Reply:
            if heard is None and len(lines) < total:
                return Reply()
            if not lines:
                return Reply(hang_up=True)
            line = lines.pop(0)
            return Reply(line, last=not lines, hang_up=not lines and spoken.is_farewell(line))

        await self.converse(phone, brain)


def create() -> ScriptedCaller:
    return ScriptedCaller()
