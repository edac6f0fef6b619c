"""How far the detected start of an agent's speech is from the true one, over music and ambience.

    python benchmarks/hearing.py [SOUND...]

Each of the two local voices says 14 replies, 5 s apart, over a looped sound at 28 to 6 dB under it. The true start is
that of the clean speech. The sounds are recordings that livekit-agents ships, or the files that are named. Exits with 1
if, at any level, over 5% of the starts are more than 60 ms off.
"""

import asyncio
import importlib.util
import sys
from pathlib import Path

import numpy as np

from pytest_voiceeval.audio.pcm import from_float, read_mono, silence
from pytest_voiceeval.audio.speech import find_speech
from pytest_voiceeval.audio.units import RATE, to_ms
from pytest_voiceeval.audio.vad import speech_spans
from pytest_voiceeval.language import language_of
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.speech import open_voice

REPLIES = [
    "Sure, I can help with that.",
    "Thanks. Which day would suit you?",
    "We are open until six this evening.",
    "Hello, how can I help you?",
    "Okay, your table is booked for four.",
    "Friday at ten is free.",
    "Six is fine.",
    "She will see you at four.",
    "Okay.",
    "Three seats are left, is that enough?",
    "Have you got the number?",
    "Five dollars, please.",
    "So, shall I book it?",
    "No.",
]
LEVELS = (28, 20, 12, 6)


async def speak():
    voices = [
        open_voice(f"local:{name}", language_of("en-US"))
        for name in (defaults.LOCAL_VOICE, defaults.LOCAL_CALLER_VOICE)
    ]
    return [[(await voice.speak(reply)).pcm for reply in REPLIES] for voice in voices]


def errors_ms(clips, sound, db):
    """For each reply, how late the first speech after the gap before it was found. False speech counts as early."""
    clean = np.concatenate([part for clip in clips for part in (silence(5), clip)] + [silence(2)])
    voice, bed = np.concatenate(clips).astype(float), np.resize(sound, len(clean)).astype(float)
    found = [start for start, _ in find_speech(from_float(clean + bed * voice.std() / bed.std() / 10 ** (db / 20)))]
    starts = np.cumsum([5 * RATE + len(clip) for clip in clips]) - [len(clip) for clip in clips]
    true = [start + speech_spans(np.pad(clip, (0, RATE)))[0][0] for start, clip in zip(starts, clips, strict=True)]
    return [to_ms(next((at for at in found if at > start - 2 * RATE), len(clean)) - start) for start in true]


def shipped_sounds():
    folder = Path(importlib.util.find_spec("livekit.agents").origin).with_name("resources")
    return sorted(folder.glob("*.ogg"))


def main(files):
    voices, errors = asyncio.run(speak()), {db: [] for db in LEVELS}
    print(f"{'starts within 60 ms':<24}", *(f"{db:>3} dB" for db in LEVELS))
    for file in files:
        sound = read_mono(file)
        row = {db: [error for clips in voices for error in errors_ms(clips, sound, db)] for db in LEVELS}
        print(f"{file.stem:<24}", *(f"{sum(abs(e) <= 60 for e in row[db]):>3}/{len(row[db])}" for db in LEVELS))
        for db in LEVELS:
            errors[db] += map(abs, row[db])
    for percent in (50, 95):
        print(f"{f'error, p{percent}, ms':<24}", *(f"{np.percentile(errors[db], percent):6.0f}" for db in LEVELS))
    return int(any(np.percentile(found, 95) > 60 for found in errors.values()))


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]] or shipped_sounds()))
