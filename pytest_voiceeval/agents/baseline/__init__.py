"""The baseline: a small rule-based airline agent. It is the demo, and the floor that a real agent should clear.

It gets what any agent gets: the caller's audio, the tools and `now`. It cannot read a policy, so the airline's fees and
entitlements are written into `desk`. It knows no city names, so it never changes a route.
"""

from __future__ import annotations

from typing import Any

from pytest_voiceeval.agents.base import TextAgent
from pytest_voiceeval.agents.baseline.desk import Desk
from pytest_voiceeval.agents.baseline.steps import Steps, ToolUse
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.errors import CannotRun

_AIRLINE_TOOLS = {"get_reservation", "search_rebooking_options", "rebook_flight"}
_GOODBYE = Reply("Thank you for calling. Goodbye.", hang_up=True)


class BaselineAgent(TextAgent):
    """The rule-based airline agent. It keeps its place in the desk's steps."""

    name, english_only = "baseline", True
    greeting = "This is reservations. How can I help you?"
    _steps: Steps[None] | None = None
    _may_end = True

    async def connect(self, phone: Phone) -> None:
        if phone.direction == "outbound":
            raise CannotRun("the baseline places no calls")

    async def respond(self, heard: str, phone: Phone) -> Reply | str:
        # A lone "bye" is too often a short answer misheard.
        if phone.reader.is_farewell(heard, "caller") and (self._may_end or "goodbye" in heard.lower()):
            return _GOODBYE
        if not {tool["name"] for tool in phone.tools} >= _AIRLINE_TOOLS:
            return "Sorry, I can only help with airline bookings. Is there anything else?"
        result: Any = heard
        if self._steps is None:
            self._steps, result = Desk(phone.now, phone.reader).serve(heard), None
        try:
            while isinstance(step := self._steps.send(result), ToolUse):
                result = (await phone.call_tool(step.name, step.args)).value
        except StopIteration:
            return _GOODBYE
        self._may_end = step.endswith("anything else?")
        return step


def create() -> BaselineAgent:
    return BaselineAgent()
