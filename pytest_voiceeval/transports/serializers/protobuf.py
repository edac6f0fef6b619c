"""The frames of Pipecat's protobuf transport, read and written without Pipecat or protobuf.

Each message is a `Frame` with one of these fields. The others, `text` and `transcription`, repeat what RTVI says.

    2 audio           3 samples, 4 sample rate, 5 channels
    4 message         1 JSON text
    5 interruption
"""

from __future__ import annotations

from dataclasses import dataclass

_AUDIO, _MESSAGE, _INTERRUPTION = 2, 4, 5
_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
# No frame has more than six, and a message made of millions would hold up the call.
_MAX_FIELDS = 100


@dataclass(frozen=True)
class RawAudio:
    """16-bit samples."""

    samples: bytes
    rate: int
    channels: int


@dataclass(frozen=True)
class Interruption:
    """The bot was interrupted, and its unplayed audio is to be dropped."""


def write(frame: RawAudio | str) -> bytes:
    if isinstance(frame, str):
        return _field(_MESSAGE, _field(1, frame.encode()))
    return _field(_AUDIO, _field(3, frame.samples) + _field(4, frame.rate) + _field(5, frame.channels))


def read(data: bytes) -> RawAudio | Interruption | str | None:
    """None for a kind of frame that we have no use for. Raises `ValueError`."""
    frame = _fields(data)
    if len(frame) != 1:
        raise ValueError("expected one protobuf frame")
    ((kind, body),) = frame.items()
    if isinstance(body, bytes):
        if kind not in (_AUDIO, _MESSAGE):
            return Interruption() if kind == _INTERRUPTION else None
        fields = _fields(body)
        match kind == _AUDIO, fields.get(1), fields.get(3, b""), fields.get(4, 0), fields.get(5, 1):
            case True, _, bytes(samples), int(rate), int(channels):
                return RawAudio(samples, rate, channels)
            case False, bytes(text), _, _, _:
                return text.decode()
    raise ValueError("a field of the protobuf frame has the wrong type")


def _field(number: int, value: bytes | int) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    return _varint(number << 3 | _DELIMITED) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _fields(data: bytes) -> dict[int, bytes | int]:
    fields: dict[int, bytes | int] = {}
    at = 0
    for _ in range(_MAX_FIELDS):
        if at == len(data):
            return fields
        tag, at = _read_varint(data, at)
        number, wire_type = tag >> 3, tag & 7
        if not number:
            break
        if wire_type == _VARINT:
            fields[number], at = _read_varint(data, at)
            continue
        size, at = _read_varint(data, at) if wire_type == _DELIMITED else (_FIXED_SIZES.get(wire_type, -1), at)
        if not 0 <= size <= len(data) - at:
            break
        if wire_type == _DELIMITED:
            fields[number] = data[at : at + size]
        at += size
    raise ValueError("expected a protobuf frame")


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("expected a protobuf frame")
