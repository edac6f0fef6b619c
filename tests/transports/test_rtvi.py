"""The two Pipecat protocols against small servers. tests/examples has them against Pipecat itself."""

import asyncio
import base64
import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from pytest_voiceeval.audio.pcm import encode
from pytest_voiceeval.config import Profile
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.transports.serializers import protobuf
from tests.support.tone_caller import dial, hear_out, say, wait
from tests.support.twilio_agent import SocketServer, tone

PROTOCOLS = ("pipecat", "rtvi")


class Bot:
    """The bot's end of either protocol."""

    def __init__(self, socket, protocol):
        self.socket, self.binary, self.messages, self.rates = socket, protocol == "rtvi", [], set()

    async def tell(self, kind, **data):
        text = json.dumps({"label": "rtvi-ai", "type": kind, "data": data})
        await self.socket.send(protobuf.write(text) if self.binary else text)

    async def play(self, audio, rate, channels=1):
        if self.binary:
            await self.socket.send(protobuf.write(protobuf.RawAudio(audio, rate, channels)))
        else:
            await self.tell("eval-bot-audio", audio=base64.b64encode(audio).decode(), sampleRate=rate)

    async def until(self, kind):
        async for data in self.socket:
            frame = protobuf.read(data) if self.binary else data
            if isinstance(frame, protobuf.RawAudio):
                self.rates.add((frame.rate, len(frame.samples)))
            elif (message := json.loads(frame))["type"] == "raw-audio":
                self.rates.add((message["data"]["sampleRate"], len(base64.b64decode(message["data"]["base64Audio"]))))
            else:
                self.messages.append(message)
                if message["type"] == kind:
                    return


async def call_bot(protocol, behave, script, **profile):
    bots = []

    async def serve(socket):
        bots.append(bot := Bot(socket, protocol))
        with suppress(ConnectionClosed):
            await bot.until("client-ready")
            await bot.tell("bot-ready")
            await behave(bot)
            await bot.until(None)

    with SocketServer(serve, protocol) as server:
        trial = await dial("bot", script, agents={"bot": Profile(use=server.use, **profile)})
    return trial, bots[0]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_the_bot_s_words_hearing_usage_and_interruption_are_recorded(protocol):
    async def behave(bot):
        await bot.play(tone(0.3, 24_000).tobytes(), 24_000)
        await bot.tell("bot-started-speaking")
        await bot.tell("bot-tts-text", text="Hello")
        await bot.tell("bot-tts-text", text=" there.")
        await bot.tell("bot-stopped-speaking")
        await bot.until("dtmf")
        await bot.tell("user-input", text="cancel", final=False)
        await bot.tell("user-input", text="cancel my order", final=True)
        await bot.tell("user-transcription", text="cancel my order", final=True)
        await bot.tell("metrics", tokens=[{"prompt_tokens": 7, "completion_tokens": 3}])
        await bot.play(tone(20.0, 8000).tobytes(), 8000)
        await bot.tell("bot-started-speaking")
        await bot.tell("bot-output", text=" ".join(["word"] * 40), will_be_spoken=True, spoken_status="new")
        await bot.until("dtmf")
        await bot.tell("bot-interrupted")

    async def script(phone):
        await hear_out(phone)
        await say(phone, 0.3)
        phone.press("1")
        await phone.until(lambda: len(phone.speech) == 2)
        await phone.sleep(0.6)
        phone.press("2")
        await phone.until(lambda: phone.time - phone.speech[-1][1] > 6400)

    trial, bot = await call_bot(protocol, behave, script, from_number="+15555550100", settings={"sample_rate": 8000})
    greeting, request, cut = turns(trial.record)
    assert (greeting.said, request.heard) == ("Hello there.", "cancel my order")
    assert greeting.end - greeting.start == pytest.approx(4800, abs=320)
    assert cut.cut_off and 1 <= len(cut.said.split()) < 10
    assert [(usage.input_tokens, usage.output_tokens) for usage in trial.record.usage] == [(7, 3)]
    assert bot.rates == {(8000, 320)}
    told = {m["data"]["t"]: m["data"]["d"] for m in bot.messages if m["type"] == "client-message"}
    assert told["voiceeval"]["from_number"] == "+15555550100"
    assert [m["data"]["buttons"] for m in bot.messages if m["type"] == "dtmf"] == [["1"], ["2"]]


@pytest.mark.parametrize("channels", [1, 2])
async def test_wav_and_stereo_chunks_are_played(channels):
    audio = encode(tone(0.2)) if channels == 1 else np.repeat(tone(0.2), 2).tobytes()
    trial, _ = await call_bot("rtvi", lambda bot: bot.play(audio, 16_000, channels), hear_out)
    played = trial.audio[:, 1]
    assert np.array_equal(np.trim_zeros(played), np.trim_zeros(tone(0.2)))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("behave", "words"),
    [
        (lambda bot: bot.play(bytes(320), 0), "sample rate is wrong: it gave 0 Hz"),
        (lambda bot: bot.play(bytes(321), 16_000), "not mono or stereo 16-bit audio"),
        (lambda bot: bot.socket.send(b"\xff\xff\xff"), "the agent sent garbage"),
        (lambda bot: bot.socket.send("hello"), "the agent sent garbage"),
        (lambda bot: bot.tell("error", error="out of memory", fatal=True), "reported a fatal error: out of memory"),
        (lambda bot: bot.tell("bot-tts-text", text="la " * 9000), "flooded"),
        (lambda bot: bot.socket.close(4003, "go away"), "closed the socket with an error: 4003"),
    ],
)
async def test_a_fault_of_the_bot_fails_the_trial(protocol, behave, words):
    trial, _ = await call_bot(protocol, behave, wait)
    assert trial.verdict.outcome == "failed"
    assert words in trial.record.ending.detail


async def test_a_bot_that_closes_or_stays_mute_before_it_is_ready_fails():
    async def mute(socket):
        await Bot(socket, "rtvi").until(None)

    with SocketServer(lambda socket: socket.close(), "rtvi") as closing, SocketServer(mute, "rtvi") as quiet:
        closed, silent = await asyncio.gather(dial(closing.use, wait), dial(quiet.use, wait, silence=1))
    assert closed.record.ending.detail == "the agent hung up, before the call began"
    assert (closed.verdict.outcome, silent.verdict.outcome) == ("failed", "failed")
    assert any("no bot-ready" in event.detail.get("error", "") for event in silent.record.events)


def test_neither_protocol_loads_pipecat():
    code = "import sys, pytest_voiceeval.agents.websocket; sys.exit('pipecat' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
