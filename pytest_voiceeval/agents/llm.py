"""An agent that is a chat model with the domain's tools. It is what a cascade comes to in a call without audio."""

from __future__ import annotations

from typing import Any

from pytest_voiceeval.agents.base import TextAgent
from pytest_voiceeval.agents.instructions import END_CALL, default_greeting, offered_tools, system_prompt
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.conversation.chat import Thinker
from pytest_voiceeval.conversation.converse import Reply


class LlmAgent(Thinker, TextAgent):
    """A chat model with the domain's tools. It keeps the chat's history."""

    def __init__(self, profile: Profile, settings: Settings, model: str) -> None:
        super().__init__(profile, settings, model)
        self._profile, self._settings = profile, settings
        self.greeting = self.greeting if profile.greeting is None else profile.greeting

    async def run(self, phone: Phone) -> None:
        self._history = [{"role": "system", "content": system_prompt(self._profile, self._settings, phone)}]
        if self._profile.greeting is None:
            self.greeting = default_greeting(phone)
        if self.greeting and phone.direction == "inbound":
            self._history.append({"role": "assistant", "content": self.greeting})
        await super().run(phone)

    async def respond(self, heard: str, phone: Phone) -> Reply:
        """A model that calls tools without end is stopped by the line."""
        if (played := self._talk.cut_short) is not None and self._history[-1].get("content"):
            self._history[-1] = {"role": "assistant", "content": f"{played} [interrupted]".lstrip()}
        self._history.append({"role": "user", "content": self._callers_turn(heard, phone)})
        while True:
            reply = await self._think(phone, tools=offered_tools(phone))
            requests = [request for request in reply.tool_calls if request.name != END_CALL["name"]]
            hangs_up = len(requests) < len(reply.tool_calls)
            if not requests:
                return Reply(reply.text, hang_up=hangs_up)
            if reply.text:
                await self.say(reply.text)
            for request in requests:
                await self._use_tool(phone, request)
            if hangs_up:
                return Reply(hang_up=True)

    def _callers_turn(self, heard: str, phone: Phone) -> str | list[dict[str, Any]]:
        return heard or "[The caller said something that could not be made out.]"
