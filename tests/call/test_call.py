"""Whole calls, with tones for speech."""

import asyncio
import itertools
import time

import numpy as np
import pytest

import tests.support.tones  # noqa: F401
from pytest_voiceeval import Domain, ProviderError, Reply, TextAgent, register, turns
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.call.line import MAX_CALLS_PER_TURN
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers.speech import open_voice
from pytest_voiceeval.tooldb import db as db_module
from tests.support.calls import call
from tests.support.languages import ENGLISH

desk = Domain("desk", "Be brief.")
register("domain", "desk", desk)


@desk.tool
def book(db, room: int):
    db["booked"].append(room)


@desk.tool(transfer=True)
def get_a_person():
    return "A person is coming."


@desk.tool
async def wait_for_ever():
    await asyncio.sleep(60)


BOOKING = {
    "domain": "desk",
    "now": "2026-03-17 10:45 CST",
    "db": {"booked": []},
    "caller": {"lines": ["Book room four please.", "Thank you. Goodbye."]},
    "reference": [{"call": "book", "args": {"room": 4}}],
}
TONES = {"caller": "tones", "callers": {"tones": {"use": "scripted", "voice": "tones", "ears": "tones"}}}


class Clerk(TextAgent):
    voice = ears = "tones"

    def __init__(self, act=None, **attributes):
        self._act = act
        self.__dict__.update(attributes)

    async def respond(self, heard, phone):
        if "room four" not in heard:
            return "Goodbye then."
        if self._act:
            return await self._act(phone)
        await phone.call_tool("book", {"room": 4})
        return "It is booked."


def gaps(record):
    spoken = turns(record)
    return [(b.start - a.end) / RATE for a, b in itertools.pairwise(spoken) if b.party == "agent"]


async def test_each_side_hears_only_the_other_and_all_is_on_one_timeline():
    trial = await call(BOOKING, Clerk(), **TONES)
    record = trial.record
    assert trial.passed, trial
    assert [turn.party for turn in turns(record)] == ["agent", "caller"] * 2 + ["agent"]
    assert all(turn.heard == turn.said for turn in turns(record))
    asked, answered = turns(record)[1:3]
    assert asked.end < record.calls[0].at <= answered.start
    assert trial.audio.shape == (record.duration, 2)
    for turn in turns(record):
        own, other = (0, 1) if turn.party == "caller" else (1, 0)
        assert trial.audio[turn.start : turn.end, own].any()
        assert not trial.audio[turn.start : turn.end, other].any()
    assert record.ending.reason == "goodbye"


async def test_an_agent_is_shown_the_policy_the_tools_and_the_time_but_not_the_scenario():
    seen = {}

    async def look(phone):
        seen.update({name: getattr(phone, name) for name in dir(phone) if not name.startswith("_")})

    await call(BOOKING | {"caller": BOOKING["caller"] | {"goal": "the secret goal"}}, Clerk(look), **TONES)
    assert (seen["policy"], seen["now"], seen["tools"][0]["name"]) == ("Be brief.", "2026-03-17 10:45 CST", "book")
    assert "secret" not in repr(seen)


async def test_the_fast_clock_charges_the_agents_work_and_not_the_callers():
    took = []

    async def think(phone):
        began = time.perf_counter()
        await asyncio.sleep(0.3)
        took.append(time.perf_counter() - began)
        return "It is booked."

    slow_caller = {"caller": "slow", "callers": {"slow": {"use": "scripted", "voice": "tones:5", "ears": "tones:5"}}}
    quick = await call(BOOKING, Clerk(), **TONES)
    slow = await call(BOOKING, Clerk(think, voice="tones:0.4", ears="tones:0.6"), **slow_caller)
    # A loaded machine can only add to an agent's time.
    assert gaps(slow.record)[0] >= Clerk.pause - 0.1 + took[0] + 0.4 + 0.6
    assert slow.record.seconds < quick.record.seconds + 5 + took[0]


async def test_both_clocks_give_the_same_call():
    fast, real = [await call(BOOKING, Clerk(voice="tones:0.2"), clock=clock, **TONES) for clock in ("fast", "real")]
    assert (fast.record.clock, real.record.clock) == ("fast", "real")
    assert fast.passed
    assert real.passed
    assert [turn.text for turn in turns(fast.record)] == [turn.text for turn in turns(real.record)]
    assert real.wall_seconds >= real.record.seconds - 0.1
    assert min(gaps(real.record)) == pytest.approx(min(gaps(fast.record)), abs=0.1 + real.record.slip_ms / 1000)


async def test_the_caller_speaks_first_if_the_agent_does_not():
    trial = await call(BOOKING, Clerk(greeting=""), **TONES)
    assert trial.passed
    assert 3 <= turns(trial.record)[0].start / RATE <= 6


async def say_nothing(phone):
    return None


async def hang_up(phone):
    return Reply("No.", hang_up=True)


async def crash(phone):
    raise ValueError("a bug")


async def leave_python(phone):
    raise SystemExit(0)


async def lose_the_provider(phone):
    raise ProviderError("the model is down")


async def transfer(phone):
    await phone.call_tool("get_a_person")
    return "Please hold."


async def think_for_ever(phone):
    await asyncio.Event().wait()


async def talk_for_ever(phone):
    return "And another thing. " * 200


async def flood(phone):
    while True:
        await phone.play(np.ones(RATE * 100, np.int16))


async def loop_on_tools(phone):
    while True:
        await phone.call_tool("no_such_tool")


async def call_a_hung_tool(phone):
    await phone.call_tool("wait_for_ever")


async def write_wrongly_then_lose_the_provider(phone):
    await phone.call_tool("book", {"room": 5})
    raise ProviderError("the model is down")


@pytest.mark.parametrize(
    ("act", "reason", "outcome", "words"),
    [
        (say_nothing, "agent_silent", "failed", "the line was open"),
        (think_for_ever, "agent_silent", "failed", "still thinking"),
        (hang_up, "agent_hung_up", "failed", "hung up"),
        (crash, "error", "failed", "ValueError: a bug"),
        (leave_python, "error", "failed", "SystemExit"),
        (talk_for_ever, "time_limit", "failed", "still going"),
        (flood, "error", "failed", "flooded"),
        (loop_on_tools, "error", "failed", "tool calls in one turn"),
        (transfer, "transfer", "failed", ""),
        (lose_the_provider, "error", "error", "the model is down"),
        (call_a_hung_tool, "error", "failed", "wait_for_ever hung"),
        (write_wrongly_then_lose_the_provider, "error", "failed", "the model is down"),
    ],
)
async def test_every_call_ends_with_a_reason_and_a_fault(act, reason, outcome, words, monkeypatch):
    if act is call_a_hung_tool:
        monkeypatch.setattr(db_module, "TOOL_TIMEOUT", 0.05)
    silence = 1.5 if act is think_for_ever else 20
    trial = await call(BOOKING | {"time_limit": 40}, Clerk(act), silence=silence, **TONES)
    assert (trial.record.ending.reason, trial.verdict.outcome) == (reason, outcome)
    assert words in trial.record.ending.detail
    assert len(trial.record.calls) <= MAX_CALLS_PER_TURN + 1
    assert len(asyncio.all_tasks()) == 1


async def test_an_agent_may_hang_up_once_the_caller_is_done():
    class Polite(Clerk):
        async def respond(self, heard, phone):
            return Reply(await super().respond(heard, phone), hang_up="Goodbye" in heard)

    assert (await call(BOOKING, Polite(), **TONES)).passed


async def test_without_audio_the_same_scenario_has_no_timing_scores():
    trial = await call(BOOKING, Clerk(), text=True)
    assert trial.passed
    assert trial.audio is None
    assert trial.scores["response_latency"].score is None
    assert "no audio" in trial.scores["response_latency"].details["missing"]


@pytest.mark.parametrize("setting", [{"text": True}, {"clock": "fast"}])
async def test_an_audio_agent_is_not_run_in_a_way_that_it_cannot_be(setting):
    with pytest.raises(SetupError, match="cannot be used with"):
        await call(BOOKING, say_nothing, **setting)


async def test_a_live_caller_transcribes_during_the_pause_and_starts_again_if_the_turn_goes_on():
    async def agent(phone):
        first, second = [(await open_voice("tones", ENGLISH).speak(text)).pcm for text in ("Hello.", "How can I help?")]
        await phone.play(np.concatenate([first, np.zeros(RATE * 68 // 100, np.int16), second]))
        await phone.until(lambda: phone.speech)

    trial = await call({"caller": {"lines": ["Goodbye."]}}, agent, clock="real", **TONES)
    assert [heard.text for heard in trial.record.heard] == ["Hello. How can I help?"]
    transcribed = sum(usage.heard_seconds for usage in trial.record.usage)
    assert transcribed > (trial.record.heard[0].end - trial.record.heard[0].start) / RATE + 0.9
