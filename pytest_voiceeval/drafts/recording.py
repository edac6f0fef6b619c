"""Reading a call out of a stereo recording, with one party on each channel."""

from __future__ import annotations

from contextlib import aclosing
from pathlib import Path

import numpy as np

from pytest_voiceeval.audio.pcm import read_audio
from pytest_voiceeval.audio.units import to_samples
from pytest_voiceeval.audio.vad import speech_spans
from pytest_voiceeval.drafts.call import Call, LogEntry
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.language import Language
from pytest_voiceeval.providers.speech import open_ears

SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aiff")
_MARGIN = to_samples(0.2)


async def read_recording(path: Path, caller_channel: int, language: Language) -> Call:
    audio = read_audio(path)
    if audio.ndim != 2 or audio.shape[1] != 2 or np.array_equal(audio[:, 0], audio[:, 1]):
        raise InputError(path, None, "the parties are not on a channel each", "export the call with two channels")
    spans = sorted((start, end, side) for side in (0, 1) for start, end in speech_spans(audio[:, side].copy()))
    turns: list[list[int]] = []
    for start, end, side in spans:
        if turns and turns[-1][2] == side:
            turns[-1][1] = end
        elif not turns or end > turns[-1][1]:  # Otherwise it is a backchannel, or an echo.
            turns.append([start, end, side])
    events: list[LogEntry] = []
    async with aclosing(open_ears("local", language)) as ears:
        await ears.preflight()
        for start, end, side in turns:
            clip = audio[max(0, start - _MARGIN) : end + _MARGIN, side].copy()
            if text := (await ears.transcribe(clip)).text:
                events.append(LogEntry("caller" if side == caller_channel else "agent", text, clip=clip))
    if not any(event.who == "caller" for event in events):
        raise InputError(path, None, "no words were heard on the caller's channel", "try the other --caller-channel")
    return Call(events)
