"""A LiveKit `AgentSession` in the test's own process, with no room."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import Any

from livekit import agents, rtc
from livekit.agents.utils import http_context
from livekit.agents.voice import io

from pytest_voiceeval.agents.base import Agent
from pytest_voiceeval.agents.livekit import hooks, private
from pytest_voiceeval.agents.livekit.listener import Listener
from pytest_voiceeval.agents.livekit.speech import give_language
from pytest_voiceeval.agents.livekit.tools import Tools
from pytest_voiceeval.audio.pcm import Pcm, from_bytes
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.conversation.relay import Relay


class LiveKitAgent(Agent):
    """Runs a LiveKit session in this process. The trial's tools stand in for its own of the same name.

    `build(phone)` is called for each trial, and returns the `AgentSession` and the `Agent` to start it with.
    """

    reports_tools = reports_handoffs = takes_faults = takes_text = is_fast_in_text = True
    _session: agents.AgentSession[Any] | None = None
    _tools: Tools | None = None
    _keyboard: hooks.Keyboard

    def __init__(self, build: Callable[[Phone], tuple[agents.AgentSession[Any], agents.Agent]]) -> None:
        self._build = build

    async def preflight(self, text_only: bool) -> None:
        private.require(private.IN_A_SESSION)

    async def connect(self, phone: Phone) -> None:
        http_context._new_session_ctx()  # Plugins share an HTTP session, which a job would give them.
        session, agent = self._build(phone)
        self._session, self._output = session, _Output(phone)
        listener, own = self._output.listener, phone.control.own_tools

        async def run_tool(name: str, args: Any) -> Any:
            return (await phone.call_tool(name, args)).value

        def pass_language(_: object) -> None:
            for holder in (session, session.current_agent):
                give_language(holder.stt, phone.reader)
                give_language(holder.tts, phone.reader)

        if phone.text_only:
            hooks.without_audio(session)
            self._keyboard = hooks.Keyboard(session, listener.take)
            self._keyboard.attach_screen()
        else:
            session.input.audio, session.output.audio = _Input(phone), self._output
            session.on("conversation_item_added", pass_language)  # Each agent adds one before it starts.
        hooks.report_events(session, listener.take)
        self._tools = Tools(listener.take, own.stand_ins, run_tool, own.with_faults, listener.meet_fault)
        self._tools.attach(session)
        await session.start(agent)

    async def run(self, phone: Phone) -> None:
        listener = self._output.listener
        await (listener.hold_in_text(self._keyboard.type) if phone.text_only else listener.ended())

    async def aclose(self) -> None:
        session, self._session = self._session, None
        try:
            if session:
                self._output.clear_buffer()  # The line has stopped, so the session would wait for its speech for ever.
                await session.aclose()
        finally:
            if self._tools:
                self._tools.release()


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
        self.listener = Listener(phone, self._finish, Relay(phone) if phone.text_only else None, cuts_text=False)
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
