"""Cutting a clip where it is quiet."""

from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

from pytest_voiceeval.audio.pcm import Pcm, join
from pytest_voiceeval.audio.units import FRAME

# A frame this far under a clip's loudest (40 dB) is silence.
_SILENT_FRACTION = 0.01
# One that is 34 dB under it is at most a breath.
_BREATH_FRACTION = 0.02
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


def shorten_pauses(pcm: Pcm, longest: int) -> Pcm:
    """Take the middle out of each pause, so that none is over `longest` samples."""
    levels, keep = frame_levels(pcm), longest // FRAME // 2
    loud = np.flatnonzero(levels > levels.max(initial=0) * _BREATH_FRACTION)
    gaps = np.flatnonzero(np.diff(loud) > 2 * keep + 1)
    starts, ends = [0, *((loud[gaps + 1] - keep) * FRAME)], [*((loud[gaps] + 1 + keep) * FRAME), len(pcm)]
    return join([pcm[start:end] for start, end in zip(starts, ends, strict=True)]) if len(gaps) else pcm


def split_at_pauses(pcm: Pcm, longest: int) -> Iterator[Pcm]:
    """Pieces of at most `longest` samples, each cut at the quietest moment of its second half."""
    while len(pcm) > longest:
        levels = np.convolve(frame_levels(pcm[longest // 2 : longest]), np.ones(_PAUSE_FRAMES), "valid")
        cut = longest // 2 + (int(levels.argmin()) + _PAUSE_FRAMES // 2) * FRAME
        yield pcm[:cut]
        pcm = pcm[cut:]
    yield pcm
