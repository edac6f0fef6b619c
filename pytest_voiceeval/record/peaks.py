"""`peaks.json`: a recording's outline, small enough to put hundreds in one page.

The worker makes it while the samples are in memory, since decoding every recording again at the end of a run would
cost more than all the rest of the report.
"""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np

from pytest_voiceeval.audio.pcm import Pcm, read_audio
from pytest_voiceeval.audio.units import FRAME
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.record.model import FORMAT_VERSION
from pytest_voiceeval.record.store import AUDIO, read_json

PEAKS = "peaks.json"
# About one for each pixel of the timeline.
_MAX_PEAKS = 1000


def peaks_file(audio: Pcm | None) -> dict[str, bytes]:
    """What to add to a trial's files."""
    return {PEAKS: json.dumps(_outline(audio)).encode()} if audio is not None and len(audio) else {}


def load_peaks(folder: Path) -> dict[str, Any] | None:
    """A trial's outline, from its recording if none was kept."""
    try:
        if (folder / PEAKS).is_file():
            return read_json(folder / PEAKS)
        audio = read_audio(folder / AUDIO)
    except InputError:
        return None
    return _outline(audio) if len(audio) else None


def _outline(audio: Pcm) -> dict[str, Any]:
    """A byte for every `step` samples of each party: the root of their peak, so that quiet speech shows too."""
    step = max(FRAME, -(-len(audio) // _MAX_PEAKS))
    starts = np.arange(0, len(audio), step)
    outline: dict[str, Any] = {"format_version": FORMAT_VERSION, "step": step}
    for party, channel in zip(("caller", "agent"), audio.T, strict=False):
        peaks = np.maximum.reduceat(np.abs(channel, dtype=np.int32), starts)
        outline[party] = base64.b64encode((np.sqrt(peaks / 32768) * 255).astype(np.uint8).tobytes()).decode()
    return outline
