"""A light agent that speaks Twilio's Media Streams, for tests and benchmarks. It understands nothing: it finds the end
of each of the caller's turns by energy, waits, and plays its next clip.

    behaviour = Behaviour(delays=[0.5], turns=[Turn("done.wav", calls=[("cancel", {"id": "A1"})])])
    with TwilioServer(behaviour) as server:      # in a thread; `TwilioProcess` is the same in a process of its own
        ...                                      # --agent=server.use
    server.calls[0].delays                       # the seconds that it really took, by its own clock

By hand: `python -m tests.support.twilio_agent --port 8765 --behaviour '{"delays": [0.5]}'`. It prints its port, and
then each finished call as a line of JSON. A query such as `?behaviour={"burst":true}` changes the behaviour for one
call; `server.use_with(burst=True)` writes one.
"""

import argparse
import asyncio
import base64
import json
import subprocess
import sys
import threading
import time
import urllib.request
from collections import deque
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import numpy as np
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from pytest_voiceeval.audio import mulaw
from pytest_voiceeval.audio.pcm import read_mono, resample

PACKET = 160
PACKET_SECONDS = 0.02
SILENCE = b"\xff" * PACKET
LOUD = 120


@dataclass
class Turn:
    """`audio` is the seconds of a tone, an audio file's path, or (in a thread only) 16 kHz samples."""

    audio: object = 0.6
    calls: list = field(default_factory=list)
    """(tool, arguments), made through the tools URL before it speaks."""
    hang_up: bool = False


@dataclass
class Behaviour:
    greeting: object = 0.6
    """As `Turn.audio`, or None for no greeting."""
    turns: list = field(default_factory=lambda: [Turn()])
    """Its replies in order. The last is repeated, without its calls; with none it never replies."""
    delays: list = field(default_factory=lambda: [0.7])
    """Seconds from the end of the caller's speech to each reply, in rotation. A longer pause ends the caller's turn."""
    burst: bool = False
    silence: bool = False
    """Stream silence between turns."""
    marks: bool = False
    yield_after: float | None = None
    """Seconds of being talked over after which it stops and sends `clear`. None never stops."""
    label: str = ""

    def changed(self, fields):
        changed = replace(self, **fields)
        return replace(changed, turns=[Turn(**turn) if isinstance(turn, dict) else turn for turn in changed.turns])


@dataclass
class Call:
    """What the agent saw of one call. Times are seconds since `start`, by its own clock."""

    label: str = ""
    headers: dict = field(default_factory=dict)
    start: dict = field(default_factory=dict)
    delays: list = field(default_factory=list)
    """From the arrival of each turn's last sound to the sending of the reply's first."""
    yields: list = field(default_factory=list)
    """From the start of each interruption to its `clear`."""
    results: list = field(default_factory=list)
    marks_sent: list = field(default_factory=list)
    marks_echoed: list = field(default_factory=list)
    digits: str = ""
    stopped: bool = False
    slip: float = 0
    """How late its own pacing was, at worst."""


def tone(seconds, rate=16_000):
    """Dips four times a second as syllables do, since a detector takes a steady sound for noise."""
    t = np.arange(round(seconds * rate)) / rate
    dips = (t % 0.5 >= 0.3) & (t % 0.5 < 0.44) & (t < seconds - 0.15)
    return (6000 * np.sin(2 * np.pi * 330 * t) * ~dips).astype(np.int16)


@cache
def _stored_clip(audio):
    return _clip(read_mono(Path(audio)) if isinstance(audio, str) else tone(audio))


def _clip(audio):
    if not isinstance(audio, np.ndarray):
        return _stored_clip(str(audio) if isinstance(audio, Path) else audio)
    data = mulaw.encode(resample(audio, 16_000, mulaw.PHONE_RATE))
    return data + SILENCE[: -len(data) % PACKET]


def fetch(url, args=None):
    """GET, or POST `args`. No proxy may come between."""
    data = None if args is None else json.dumps(args).encode()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data, timeout=40) as reply:
        return json.load(reply)


class _Session:
    def __init__(self, socket, behaviour, call):
        self.socket, self.behaviour, self.call = socket, behaviour, call
        self.outbox = deque()
        self.wake = asyncio.Event()
        self.began = self.last_sound = self.sound_began = self.playing_since = self.playing_until = 0.0
        self.unanswered = False
        self.answering = None
        """When the caller's turn ended, until the reply's first packet is sent."""

    async def run(self):
        jobs = []
        try:
            async for text in self.socket:
                message = json.loads(text)
                kind = message["event"]
                if kind == "start":
                    self.call.start, self.began = message["start"], time.perf_counter()
                    jobs = [asyncio.create_task(job()) for job in (self.talk, self.transmit)]
                elif kind == "media":
                    if (audio := base64.b64decode(message["media"]["payload"])) != SILENCE:
                        await self.hear(mulaw.decode(audio))
                elif kind == "mark":
                    self.call.marks_echoed.append((message["mark"]["name"], time.perf_counter() - self.began))
                elif kind == "dtmf":
                    self.call.digits += message["dtmf"]["digit"]
                elif kind == "stop":
                    self.call.stopped = True
        finally:
            for job in jobs:
                job.cancel()

    async def hear(self, pcm):
        signal = pcm.astype(np.float32)
        if signal.dot(signal) < LOUD**2 * len(signal):
            return
        now = time.perf_counter()
        if now - self.last_sound > 0.3:
            self.sound_began = now
        self.last_sound, self.unanswered = now, True
        talked_over, patience = now - max(self.sound_began, self.playing_since), self.behaviour.yield_after
        if patience is not None and now < self.playing_until and talked_over >= patience:
            self.outbox.clear()
            self.playing_until = now
            self.call.yields.append(talked_over)
            await self.send("clear")

    async def talk(self):
        behaviour, number = self.behaviour, 0
        if behaviour.greeting is not None:
            self.say(behaviour.greeting, "greeting")
        while behaviour.turns:
            delay = behaviour.delays[number % len(behaviour.delays)]
            while (wait := self.last_sound + delay - time.perf_counter()) > 0 or not self.unanswered:
                await asyncio.sleep(wait if wait > 0 else min(delay, 0.1))
            self.unanswered, ended = False, self.last_sound
            if ended < self.playing_until - 0.1:
                continue  # It talked on through that.
            turn = behaviour.turns[min(number, len(behaviour.turns) - 1)]
            for name, args in turn.calls if number < len(behaviour.turns) else ():
                url = self.call.start["customParameters"]["voiceeval_tools_url"]
                self.call.results.append(await asyncio.to_thread(fetch, f"{url}/{name}", args))
            number += 1
            self.answering = ended
            self.say(turn.audio, f"turn-{number}")
            if turn.hang_up:
                await asyncio.sleep(self.playing_until - time.perf_counter() + 0.1)
                await self.socket.close()

    def say(self, audio, name):
        clip = _clip(audio)
        self.outbox.extend(clip[start : start + PACKET] for start in range(0, len(clip), PACKET))
        if self.behaviour.marks:
            self.outbox.append(name)
        self.playing_since = time.perf_counter()
        self.playing_until = self.playing_since + len(clip) / mulaw.PHONE_RATE
        self.wake.set()

    async def transmit(self):
        """`due` is when the audio that has been sent runs out."""
        behaviour, due = self.behaviour, time.perf_counter()
        with suppress(ConnectionClosed):
            while True:
                if not self.outbox and not behaviour.silence:
                    self.wake.clear()
                    await self.wake.wait()
                    due = time.perf_counter()
                if not (behaviour.burst and self.outbox and self.answering is None):
                    await asyncio.sleep(due - time.perf_counter())
                    self.call.slip = max(self.call.slip, time.perf_counter() - due)
                if self.outbox and self.answering is not None:
                    self.call.delays.append(time.perf_counter() - self.answering)
                    self.answering = None
                item = self.outbox.popleft() if self.outbox else SILENCE
                if isinstance(item, str):
                    self.call.marks_sent.append((item, time.perf_counter() - self.began))
                    await self.send("mark", mark={"name": item})
                else:
                    await self.send("media", media={"payload": base64.b64encode(item).decode()})
                    due += PACKET_SECONDS

    async def send(self, event, **body):
        await self.socket.send(json.dumps({"event": event, "streamSid": self.call.start["streamSid"], **body}))


async def hold_call(socket, behaviour):
    query = parse_qs(urlsplit(socket.request.path).query)
    behaviour = behaviour.changed(json.loads(query.get("behaviour", ["{}"])[0]))
    call = Call(behaviour.label, {name.lower(): value for name, value in socket.request.headers.raw_items()})
    with suppress(ConnectionClosed):
        await _Session(socket, behaviour, call).run()
    return call


class SocketServer:
    """Serves `handler(socket)` on loopback, in a thread of its own. `options` are those of websockets' `serve`."""

    def __init__(self, handler, protocol="twilio", **options):
        self._handler, self._protocol, self._options = handler, protocol, options

    def __enter__(self):
        started = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
        self._thread.start()
        started.wait(30)
        self.use = f"{self._protocol}+ws://127.0.0.1:{self.port}/ws"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await serve(self._handler, "127.0.0.1", 0, compression=None, close_timeout=0.2, **self._options)
        self.port = server.sockets[0].getsockname()[1]
        started.set()
        await self._stop.wait()
        server.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(server.wait_closed(), 1)


class _Twilio:
    def use_with(self, **changes):
        return f"{self.use}?behaviour={quote(json.dumps(changes, default=asdict))}"

    async def finished(self, label):
        """The call with this label, once the agent is done with it."""
        async with asyncio.timeout(10):
            while not (calls := [call for call in self.calls if call.label == label]):
                await asyncio.sleep(0.01)
        return calls[0]


class TwilioServer(_Twilio, SocketServer):
    """`calls` holds each call once it is over, and all of them after the block."""

    def __init__(self, behaviour=None):
        self.calls = []

        async def handler(socket):
            self.calls.append(await hold_call(socket, behaviour or Behaviour()))

        super().__init__(handler)


class TwilioProcess(_Twilio):
    """As `TwilioServer`. `process` is its `Popen`."""

    def __init__(self, behaviour=None):
        self._behaviour, self.calls = behaviour or Behaviour(), []

    def __enter__(self):
        command = [sys.executable, __file__, "--watch", "--behaviour", json.dumps(asdict(self._behaviour), default=str)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.port = int(self.process.stdout.readline())
        self.use = f"twilio+ws://127.0.0.1:{self.port}/ws"
        self._reader = threading.Thread(target=self._collect, daemon=True)
        self._reader.start()
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self._reader.join(10)
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def _collect(self):
        for line in self.process.stdout:
            self.calls.append(Call(**json.loads(line)))


async def _main(options):
    behaviour = Behaviour().changed(json.loads(options.behaviour))
    for audio in (behaviour.greeting or 0, *(turn.audio for turn in behaviour.turns)):
        _clip(audio)

    async def handler(socket):
        print(json.dumps(asdict(await hold_call(socket, behaviour))), flush=True)

    async with serve(handler, "127.0.0.1", options.port, compression=None, close_timeout=0.2) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await (asyncio.to_thread(sys.stdin.read) if options.watch else server.serve_forever())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A Twilio-style agent that plays clips.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--behaviour", default="{}", help="the fields of Behaviour, as JSON")
    parser.add_argument("--watch", action="store_true", help="stop when standard input closes")
    asyncio.run(_main(parser.parse_args()))
