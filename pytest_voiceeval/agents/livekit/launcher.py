"""Runs a LiveKit agent's file in console mode, for one call. It is the main module of the agent's process.

The console channel carries only audio well. Events, keys, pauses, a hang-up and a transfer go as lines of JSON over a
second socket, whose first line tells us about the call.
"""

from __future__ import annotations

import asyncio
import functools
import json
import os
import socket
import sys
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import httpx
from livekit import api, rtc
from livekit.agents import AgentSession, JobContext
from livekit.agents.__main__ import _discover_server
from livekit.agents.cli import tcp_console
from livekit.agents.cli.cli import _run_tcp_console
from livekit.api.room_service import RoomService
from livekit.api.sip_service import SipService

from pytest_voiceeval.agents.livekit import hooks

# RFC 4733's order.
_CODES = "0123456789*#"


class Launcher:
    """Keeps the socket, the call's description and the room's listeners."""

    _caller: Any

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._lines, self._lock = self._socket.makefile(), threading.Lock()
        self._call = json.loads(self._lines.readline())
        self._room: rtc.EventEmitter[str] = rtc.EventEmitter()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._http = httpx.Client(trust_env=False, timeout=None)

    def report(self, event: dict[str, Any]) -> None:
        with self._lock:
            self._socket.sendall(json.dumps(event, default=str).encode() + b"\n")

    def run(self, path: str) -> None:
        threading.Thread(target=self._read, daemon=True).start()
        self._catch_room_calls()
        self._mend_audio_output()
        server = _discover_server(path)
        server._host, server._port, server._prometheus_port = "127.0.0.1", 0, None
        entrypoint, start = server._entrypoint_fnc, AgentSession.start
        assert entrypoint, f"{path} has no function with @server.rtc_session()"

        async def enter(job: JobContext) -> None:
            self._set_up_room(job)
            try:
                await entrypoint(job)
            except Exception as error:
                self.report({"crash": f"{type(error).__name__}: {error}"})
                raise

        async def attach(session: AgentSession[Any], *args: Any, **kwargs: Any) -> Any:
            hooks.attach(session, self.report, self._call["tools"], self._run_tool)
            return await start(session, *args, **kwargs)

        server._entrypoint_fnc = enter
        AgentSession.start = attach  # type: ignore[method-assign, assignment]
        _run_tcp_console(server=server, connect_addr=self._call["console"])

    def _read(self) -> None:
        for line in self._lines:
            digit = json.loads(line)["key"]
            if self._loop:
                pressed = rtc.SipDTMF(code=_CODES.index(digit), digit=digit, participant=self._caller)
                self._loop.call_soon_threadsafe(self._room.emit, "sip_dtmf_received", pressed)
        threading.Event().wait(10)  # The test has gone. If it was killed, nothing else will stop this process.
        os._exit(1)

    async def _run_tool(self, name: str, args: dict[str, Any]) -> str:
        return (await asyncio.to_thread(self._http.post, f"{self._call['tools_url']}/{name}", json=args)).text

    def _set_up_room(self, job: JobContext) -> None:
        """Give the console's mock room a caller with attributes, events and a keypad."""
        room: Any = job.room
        parameters = self._call["parameters"]
        [self._caller] = room.remote_participants.values()
        number = {"sip.phoneNumber": parameters["from_number"]} if "from_number" in parameters else {}
        self._caller.attributes, self._caller.metadata = parameters | number, ""
        job.job.metadata = parameters.get("metadata", "")
        room.on, room.once, room.off = self._room.on, self._room.once, self._room.off
        room.local_participant.publish_dtmf.side_effect = lambda *, code, digit: self.report({"key": digit})
        self._loop = asyncio.get_running_loop()

    def _catch_room_calls(self) -> None:
        """These would only log a warning, or reach LiveKit's cloud if keys are set."""

        def reporting(event: dict[str, Any] | None, reply: Callable[[], object]) -> Any:
            def method(*_: Any, **__: Any) -> asyncio.Future[object]:
                if event:
                    self.report(event)
                done: asyncio.Future[object] = asyncio.get_running_loop().create_future()
                done.set_result(reply())
                return done

            return method

        caught = {
            "delete_room": reporting({"hang_up": True}, api.DeleteRoomResponse),
            "remove_participant": reporting({"hang_up": True}, api.RemoveParticipantResponse),
            "transfer_sip_participant": reporting({"transfer": True}, api.SIPParticipantInfo),
            "create_sip_participant": reporting(None, api.SIPParticipantInfo),
        }
        for owner in (JobContext, RoomService, SipService):
            for name in caught.keys() & vars(owner).keys():
                setattr(owner, name, caught[name])
        job: Any = JobContext
        job.api = property(functools.cache(lambda _: api.LiveKitAPI("ws://127.0.0.1", "none", "none")))

    def _mend_audio_output(self) -> None:
        """The console ignores a pause, drops speech before its socket is open, and delays audio to resample it."""
        console: Any = tcp_console
        console.WIRE_SAMPLE_RATE = console.AGENT_SAMPLE_RATE
        same_rate = SimpleNamespace(push=lambda frame: [frame])
        console.rtc = SimpleNamespace(AudioFrame=rtc.AudioFrame, AudioResampler=lambda **_: same_rate)
        output: Any = tcp_console.TcpAudioOutput
        capture = output.capture_frame

        async def once_connected(sink: Any, frame: rtc.AudioFrame) -> None:
            while sink._transport._writer is None:
                await asyncio.sleep(0.005)
            await capture(sink, frame)

        output.capture_frame = once_connected
        output.pause = lambda _: self.report({"pause": True})
        output.resume = lambda _: self.report({"pause": False})


if __name__ == "__main__":
    Launcher(int(sys.argv[2])).run(sys.argv[1])
