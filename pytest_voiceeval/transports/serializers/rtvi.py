"""A Pipecat bot's RTVI protocol, in its two encodings: protobuf for `rtvi+ws://`, and JSON for `pipecat+ws://`."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from typing import Any

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.transports.remote_call import RemoteCall
from pytest_voiceeval.transports.serializers import protobuf
from pytest_voiceeval.transports.serializers.base import Message, Send, Serializer, decode_base64, json_object
from pytest_voiceeval.transports.serializers.protobuf import Interruption, RawAudio
from pytest_voiceeval.transports.serializers.rtvi_bot import RtviBot, client_message, client_ready

_Frame = RawAudio | dict[str, Any]


class ProtobufEncoding:
    """As Pipecat's WebSocket transport talks to a web client."""

    preamble: Sequence[_Frame] = ()

    def write(self, frame: _Frame) -> Message:
        return protobuf.write(frame if isinstance(frame, RawAudio) else json.dumps(frame))

    def read(self, message: Message) -> _Frame | Interruption | None:
        if isinstance(message, str):
            raise ValueError("rtvi+ws:// is binary protobuf, and this is text")
        frame = protobuf.read(message)
        return json_object(frame) if isinstance(frame, str) else frame


class JsonEncoding:
    """As Pipecat's eval endpoint talks: JSON text, with the audio inside the messages."""

    # The first message is how Pipecat tells an eval from a phone call. Without its flag, no audio comes back.
    preamble: Sequence[_Frame] = (
        client_message("client-message", {"t": "eval-connect", "d": {"capture_bot_audio": True}}),
        client_message("client-message", {"t": "eval-configure", "d": {"function_call_report_level": {"*": "full"}}}),
    )

    def write(self, frame: _Frame) -> Message:
        if isinstance(frame, RawAudio):
            audio = base64.b64encode(frame.samples).decode()
            frame = client_message("raw-audio", {"base64Audio": audio, "sampleRate": frame.rate, "numChannels": 1})
        return json.dumps(frame)

    def read(self, message: Message) -> _Frame:
        match json_object(message):
            case {"type": "eval-bot-audio", "data": {"audio": str(audio), "sampleRate": int(rate)}}:
                return RawAudio(decode_base64(audio), rate, 1)
            case {"type": "eval-bot-audio"}:
                raise ValueError("`eval-bot-audio` needs `data.audio` and `data.sampleRate`")
            case report:
                return report


class RtviSerializer(Serializer):
    """Plays an RTVI client. Its `RtviBot` keeps what the bot has reported."""

    def __init__(self, encoding: ProtobufEncoding | JsonEncoding, rate: int, call: RemoteCall, send: Send) -> None:
        self.sample_rate = rate
        self._encoding, self._parameters = encoding, call.parameters
        self._bot = RtviBot(call.phone, call.play)

    @property
    def ready(self) -> bool:
        return self._bot.ready

    def handshake(self) -> Sequence[Message]:
        parameters = client_message("client-message", {"t": "voiceeval", "d": self._parameters})
        return [self._encoding.write(frame) for frame in (*self._encoding.preamble, parameters, client_ready())]

    def audio_message(self, frame: Pcm) -> Message:
        return self._encoding.write(RawAudio(frame.astype("<i2", copy=False).tobytes(), self.sample_rate, 1))

    def key_message(self, digit: str) -> Message:
        return self._encoding.write(client_message("dtmf", {"buttons": [digit]}))

    def receive(self, message: Message) -> None:
        match self._encoding.read(message):
            case RawAudio(samples, rate, channels):
                self._bot.audio(samples, rate, channels)
            case Interruption():
                self._bot.interrupted()
            case dict(report):
                self._bot.report(report)
