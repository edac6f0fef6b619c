"""How well and how cheaply the offline voice and ears carry spelled codes: `python benchmarks/local_speech.py`.

Random six-character codes are said by the caller's voice, sent through 8 kHz mu-law and heard. The run starts with an
empty cache of results, and then repeats itself on the full one.
"""

import asyncio
import os
import random
import shutil
import string
import tempfile
import time
from pathlib import Path

import psutil

from pytest_voiceeval.audio import mulaw
from pytest_voiceeval.audio.pauses import shorten_pauses
from pytest_voiceeval.audio.pcm import resample
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.conversation.talk import CALLERS_PAUSE
from pytest_voiceeval.files import cache_dir
from pytest_voiceeval.language import language_of
from pytest_voiceeval.language.english.codes import heard_codes
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.local import client
from pytest_voiceeval.providers.speech import open_ears, open_voice

ENGLISH = language_of("en-US")
CODES = 60
PHONE_RATE = 8000


async def say_and_hear(voice, ears):
    """The seconds of speech, and how many codes were heard right at the first guess, as letters and in NATO words."""
    chance = random.Random(0)
    seconds, right = 0.0, {False: 0, True: 0}
    for nato in [False, True] * CODES:
        code = "".join(chance.choices(string.ascii_uppercase + string.digits, k=6))
        speech = await voice.speak(f"My code is {ENGLISH.spell(code, nato=nato)}.", speed=chance.uniform(0.92, 1.08))
        line = mulaw.decode(mulaw.encode(resample(shorten_pauses(speech.pcm, CALLERS_PAUSE), RATE, PHONE_RATE)))
        heard = await ears.transcribe(resample(line, PHONE_RATE))
        seconds += len(speech.pcm) / RATE
        right[nato] += heard_codes(heard.text, len(code))[:1] == [code]
    return seconds, right[False], right[True]


async def main(empty_cache):
    voice, ears = open_voice(f"local:{defaults.LOCAL_CALLER_VOICE}", ENGLISH), open_ears("local", ENGLISH)
    await voice.preflight()
    await ears.preflight()
    shutil.copytree(cache_dir() / "models", empty_cache / "models")
    os.environ["VOICEEVAL_CACHE"] = str(empty_cache)
    await voice.warm()
    await ears.warm()
    (server,) = psutil.Process().children()

    def cpu():
        return time.process_time() + sum(server.cpu_times()[:2])

    for state in ("cold", "warm"):
        started = cpu()
        seconds, letters, nato = await say_and_hear(voice, ears)
        print(f"{state} cache: {seconds / (cpu() - started):.1f} s of speech said and heard per CPU second")
    print(f"codes heard right: {letters} of {CODES} as letters, {nato} of {CODES} in NATO words")
    print(f"resident: server {server.memory_info().rss >> 20} MB, client {psutil.Process().memory_info().rss >> 20} MB")
    client.release()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        asyncio.run(main(Path(folder)))
