"""Cutting a clip where it is quiet."""

from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.audio.units import FRAME

# A frame this far under a clip's loudest (40 dB) is silence.
_SILENT_FRACTION = 0.01
# 300 ms: longer than the gaps inside a word.
_PAUSE_FRAMES = 15


def frame_levels(pcm: Pcm) -> npt.NDArray[np.float32]:
    """The RMS of each whole 20 ms frame."""
    frames = pcm[: len(pcm) // FRAME * FRAME].astype(np.float32).reshape(-1, FRAME)
    levels: npt.NDArray[np.float32] = np.sqrt(np.einsum("ij,ij->i", frames, frames) / FRAME)
    return levels


def trim_silence(pcm: Pcm) -> Pcm:
    """Leave one frame around the speech. A voice's own lead-in would otherwise count as the speaker's latency."""
    levels = frame_levels(pcm)
    loud = np.flatnonzero(levels > levels.max(initial=0) * _SILENT_FRACTION)
    return pcm[max(loud[0] - 1, 0) * FRAME : (loud[-1] + 2) * FRAME] if len(loud) else pcm[:0]


def split_at_pauses(pcm: Pcm, longest: int) -> Iterator[Pcm]:
    """Pieces of at most `longest` samples, each cut at the quietest moment of its second half."""
    while len(pcm) > longest:
        levels = np.convolve(frame_levels(pcm[longest // 2 : longest]), np.ones(_PAUSE_FRAMES), "valid")
        cut = longest // 2 + (int(levels.argmin()) + _PAUSE_FRAMES // 2) * FRAME
        yield pcm[:cut]
        pcm = pcm[cut:]
    yield pcm
