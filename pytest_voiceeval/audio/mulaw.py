"""G.711 mu-law, the coding of phone lines, by table."""

from __future__ import annotations

import numpy as np

from pytest_voiceeval.audio.pcm import Pcm

PHONE_RATE = 8_000
_BIAS = 132


def _decoding_table() -> Pcm:
    code = ~np.arange(256) & 0xFF
    magnitude = ((((code & 0x0F) << 3) + _BIAS) << ((code >> 4) & 7)) - _BIAS
    table: Pcm = np.where(code & 0x80, -magnitude, magnitude).astype(np.int16)
    return table


def _encoding_table() -> np.typing.NDArray[np.uint8]:
    """Indexed by a sample's bits read as unsigned."""
    sample = np.arange(65536, dtype=np.uint16).view(np.int16).astype(np.int32)
    magnitude = np.minimum(np.abs(sample), 32635) + _BIAS
    exponent = np.frexp(magnitude)[1] - 8
    code = np.where(sample < 0, 0x80, 0) | (exponent << 4) | ((magnitude >> (exponent + 3)) & 0x0F)
    table: np.typing.NDArray[np.uint8] = (~code & 0xFF).astype(np.uint8)
    return table


_DECODE, _ENCODE = _decoding_table(), _encoding_table()


def encode(pcm: Pcm) -> bytes:
    return _ENCODE.take(pcm.view(np.uint16)).tobytes()


def decode(data: bytes) -> Pcm:
    return _DECODE.take(np.frombuffer(data, np.uint8))
