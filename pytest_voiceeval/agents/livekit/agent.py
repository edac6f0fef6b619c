"""A LiveKit `AgentSession` in the test's own process, with no room."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable
from typing import Any

from livekit import agents, rtc
from livekit.agents.utils import http_context
from livekit.agents.voice import io

from pytest_voiceeval.agents.base import Agent
from pytest_voiceeval.agents.livekit import hooks
from pytest_voiceeval.agents.livekit.listener import Listener
from pytest_voiceeval.agents.livekit.speech import give_language
from pytest_voiceeval.audio.pcm import Pcm, from_bytes
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.call.phone import Phone


class LiveKitAgent(Agent):
    """Runs a LiveKit session in this process. The trial's tools stand in for its own of the same name.

    `build(phone)` is called for each trial, and returns the `AgentSession` and the `Agent` to start it with.
    """

    reports_tools = True
    _session: agents.AgentSession[Any] | None = None

    def __init__(self, build: Callable[[Phone], tuple[agents.AgentSession[Any], agents.Agent]]) -> None:
        self._build = build

    async def connect(self, phone: Phone) -> None:
        http_context._new_session_ctx()  # Plugins share an HTTP session, which a job would give them.
        session, agent = self._build(phone)
        self._session, self._agent = session, agent
        self._output = _Output(phone)
        session.input.audio, session.output.audio = _Input(phone), self._output

        async def run_tool(name: str, args: dict[str, Any]) -> str:
            return json.dumps((await phone.call_tool(name, args)).value)

        def pass_language(_: object) -> None:
            for holder in (session, session.current_agent):
                give_language(holder.stt, phone.reader)
                give_language(holder.tts, phone.reader)

        session.on("conversation_item_added", pass_language)  # Each agent, the first too, adds one before it starts.
        hooks.attach(
            session,
            self._output.listener.take,
            [tool["name"] for tool in phone.tools if not self.own_backend],
            run_tool,
        )
        await session.start(agent)

    async def run(self, phone: Phone) -> None:
        await self._output.listener.ended()

    async def aclose(self) -> None:
        session, self._session = self._session, None
        if session:
            self._output.clear_buffer()  # The line has stopped, so the session would wait for its speech for ever.
            await session.aclose()


class _Input(io.AudioInput):
    def __init__(self, phone: Phone) -> None:
        super().__init__(label="voiceeval")
        self._frames: asyncio.Queue[Pcm] = asyncio.Queue()
        phone.on_frame(self._frames.put_nowait)

    async def __anext__(self) -> rtc.AudioFrame:
        frame = await self._frames.get()
        return rtc.AudioFrame(frame.tobytes(), RATE, 1, len(frame))


class _Output(io.AudioOutput):
    def __init__(self, phone: Phone) -> None:
        super().__init__(label="voiceeval", capabilities=io.AudioOutputCapabilities(pause=True), sample_rate=RATE)
        self.listener = Listener(phone, self._finish, cuts_text=False)
        self._started = False

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        await super().capture_frame(frame)
        if not self._started:
            self._started = True
            self.on_playback_started(created_at=time.time())
        self.listener.play(from_bytes(bytes(frame.data)))

    def flush(self) -> None:
        super().flush()
        self.listener.flush()

    def clear_buffer(self) -> None:
        if (played := self.listener.clear()) is not None:
            self._finish(played, interrupted=True)

    def pause(self) -> None:
        self.listener.take({"pause": True})

    def resume(self) -> None:
        self.listener.take({"pause": False})

    def _finish(self, played: float, interrupted: bool = False) -> None:
        self._started = False
        self.on_playback_finished(playback_position=played, interrupted=interrupted)
