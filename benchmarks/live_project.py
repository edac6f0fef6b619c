"""The suite that live_calls.py runs: a florist's order, seven exchanges long, and the clips that its agent plays.

The agent only plays clips. The caller finds each answer by a word in the question, so it has to hear them.
"""

import asyncio
import itertools
import json
import random
import zlib
from dataclasses import asdict

from pytest_voiceeval.audio.mulaw import PHONE_RATE
from pytest_voiceeval.audio.pcm import encode, resample, rms
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.language import language_of
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.speech import open_ears, open_voice
from tests.support.twilio_agent import LOUD, Turn

ENGLISH = language_of("en-US")
GREETING = "You have reached the flower shop. How can I help?"
OPENING = "Hello, I would like to order some flowers."
# The agent's question, the word that the caller listens for, and its answer.
QUESTIONS = [
    ("What is your last name?", "name", "My last name is Johnson."),
    ("Which flowers would you like?", "flowers", "A dozen roses, please."),
    ("What color should they be?", "color", "I think that yellow would be best."),
    ("Which day should we bring them?", "day", "They need to be there on Friday."),
    ("What is the address?", "address", "It is twelve Garden Road."),
    ("Your order is placed. Is there anything else?", "anything else", "No, that is all. Goodbye."),
]
FAREWELL = "Thank you for calling. Goodbye."
# One of each goes before a question. Together they make 216 remarks, so no clip of a run need be like another.
_REMARKS = (
    ("Thank you,", "Very good,", "All right,", "Lovely,", "Of course,", "Perfect,"),
    ("I have noted", "I wrote down", "I will remember", "we have saved", "I have added", "we will keep"),
    ("that.", "all of that.", "your answer.", "that for you.", "those details.", "what you said."),
)
# Seconds. They are longer than the pauses inside the caller's turns, which the agent would take for their ends.
_SOONEST, _LATEST = 0.9, 1.5
_ONSET = RATE // 200

CONFTEST = '''
import json
import time
from pathlib import Path

import pytest

from pytest_voiceeval import Domain

florist = Domain("florist")


@florist.tool
def place_order(db, last_name: str):
    db["orders"][last_name] = {"placed": True}


@pytest.fixture
def voice_agent(scenario):
    return Path("agents", scenario.id).read_text()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """The worker's CPU time from before a trial's fixtures until its files have been sent."""
    began = time.process_time()
    try:
        return (yield)
    finally:
        Path("cpu", item.path.stem).write_text(json.dumps(time.process_time() - began))
'''
_ORDER = ("place_order", {"last_name": "Johnson"})


def wordings(calls):
    """All that the agent says in each call, the greeting first. No two calls have a clip in common."""
    remarks = [" ".join(parts) for parts in itertools.product(*_REMARKS)]
    random.Random(0).shuffle(remarks)
    for call in range(calls):
        *questions, last = (f"{remarks.pop()} {text}" for text in (*(q for q, _, _ in QUESTIONS), FAREWELL))
        yield [f"This is desk {call + 1}. {GREETING}", *questions, last]


async def make_clips(scripts, folder):
    """Each script as files. A clip starts with clear sound, so that its first packet is when the agent speaks."""
    for service in (
        open_voice("local", ENGLISH),
        open_voice(f"local:{defaults.LOCAL_CALLER_VOICE}", ENGLISH),
        open_ears("local", ENGLISH),
    ):
        await service.preflight()
    folder.mkdir()

    async def clip(text):
        pcm = (await open_voice("local", ENGLISH).speak(text)).pcm
        path = folder / f"{zlib.crc32(text.encode()):x}.wav"
        carried = resample(resample(pcm, RATE, PHONE_RATE), PHONE_RATE)
        first = next(at for at in range(0, len(pcm), _ONSET) if rms(carried[at : at + _ONSET]) > 3 * LOUD)
        path.write_bytes(encode(pcm[first:]))
        return str(path)

    return [await asyncio.gather(*map(clip, script)) for script in scripts]


def write_project(folder, server, scripts):
    """A scenario for each script of clips. Its id is the label under which the agent reports the call."""
    for name in ("scenarios", "agents", "cpu"):
        (folder / name).mkdir(parents=True)
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "pytest.ini").write_text("[pytest]\npythonpath = .\nasyncio_default_fixture_loop_scope = function\n")
    replies = [{"when": word, "say": answer, "once": True} for _, word, answer in QUESTIONS]
    replies[-1]["hang_up"] = True
    for number, (greeting, *clips) in enumerate(scripts):
        label, chance = f"call-{number}", random.Random(number)
        turns = [Turn(clip) for clip in clips]
        turns[-2].calls = [_ORDER]
        delays = [round(chance.uniform(_SOONEST, _LATEST), 4) for _ in turns]
        use = server.use_with(greeting=greeting, turns=list(map(asdict, turns)), delays=delays, label=label)
        (folder / "agents" / label).write_text(use)
        scenario = {
            "domain": "conftest:florist",
            "db": {"orders": {}},
            "caller": {"opening": OPENING, "replies": replies},
            "reference": [{"call": _ORDER[0], "args": _ORDER[1]}],
            "time_limit": 150,
        }
        (folder / "scenarios" / f"{label}.yaml").write_text(json.dumps(scenario, indent=1))
