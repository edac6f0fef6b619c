"""Filters for live audio, and the phone line that is made of them.

They have minimum phase, so they delay speech by under a millisecond. The usual symmetric filter would add several, and
those would be measured as the agent's latency.
"""

from __future__ import annotations

from functools import cache

import numpy as np
import numpy.typing as npt

from pytest_voiceeval.audio import mulaw
from pytest_voiceeval.audio.pcm import from_float
from pytest_voiceeval.audio.units import RATE

#: Audio on the 16-bit scale, not yet rounded or clipped.
Signal = npt.NDArray[np.float32]
#: Gain in dB at frequencies in Hz, with straight lines between.
Response = tuple[tuple[float, float], ...]

PHONE_BAND: Response = ((0, -30), (100, -24), (300, 0), (3400, 0), (4000, -60))
# A hand or a scarf over the microphone.
MUFFLED: Response = ((0, 0), (700, 0), (1500, -12), (3000, -35))
# Removes the mirror image that doubling the rate leaves above 4 kHz.
_BELOW_4_KHZ: Response = ((3500, 0), (4300, -60))
# 8 ms, enough for the band's lower edge.
_TAPS = 128
_FFT_SIZE = 4096


def gains(response: Response, size: int) -> npt.NDArray[np.float64]:
    """The response as a factor for each bin of a real FFT of `size` samples."""
    hertz, decibels = zip(*response, strict=True)
    factors: npt.NDArray[np.float64] = 10 ** (np.interp(np.fft.rfftfreq(size, 1 / RATE), hertz, decibels) / 20)
    return factors


@cache
def _taps(response: Response) -> Signal:
    """Minimum phase, by folding the cepstrum onto its causal half."""
    cepstrum = np.fft.irfft(np.log(gains(response, _FFT_SIZE)))
    cepstrum[1 : _FFT_SIZE // 2] *= 2
    cepstrum[_FFT_SIZE // 2 + 1 :] = 0
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))[:_TAPS].astype(np.float32)


class Filter:
    """Takes a stream in pieces of any size."""

    def __init__(self, response: Response) -> None:
        self._taps = _taps(response)
        self._history = np.zeros(_TAPS - 1, np.float32)

    def __call__(self, signal: Signal) -> Signal:
        padded = np.concatenate((self._history, signal))
        self._history = padded[1 - _TAPS :]
        return np.convolve(padded, self._taps, "valid") if padded.any() else signal


class PhoneCodec:
    """Down to 8 kHz mu-law and back, for pieces with an even number of samples."""

    def __init__(self) -> None:
        self._band, self._smooth = Filter(PHONE_BAND), Filter(_BELOW_4_KHZ)

    def __call__(self, signal: Signal) -> Signal:
        doubled = np.zeros(len(signal), np.float32)
        doubled[::2] = mulaw.decode(mulaw.encode(from_float(self._band(signal)[::2])))
        return self._smooth(2 * doubled)
