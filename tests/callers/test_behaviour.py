"""The caller's manner, for each kind of caller, and what it does to the rest of the verdict."""

import random

import numpy as np
import pytest
import soundfile

from pytest_voiceeval.agents.base import TextAgent
from pytest_voiceeval.audio.pcm import read_mono
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.callers import disfluency
from pytest_voiceeval.callers.base import Briefing
from pytest_voiceeval.callers.prompt import caller_prompt
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.scenario.conditions import PERSONAS
from tests.support.calls import ROOT, as_scenario, call
from tests.support.conditions import PROFILES, Talker, dial, events, said, words
from tests.support.languages import ENGLISH
from tests.support.openai_server import OpenAIServer
from tests.support.tones import ToneVoice
from tests.support.twilio_agent import Behaviour, Turn, TwilioServer, tone

EXAMPLES = sorted((ROOT / "scenarios/conditions").glob("*.yaml"))
LONG = [f"{word} {words(1.6)}." for word in ("First", "Second", "Third")]


class Repeater(TextAgent):
    name, voice, ears = "repeater", "tones", "tones"

    def __init__(self, reply="I see."):
        self.reply, self.heard = reply, []

    async def respond(self, heard, phone):
        self.heard.append(heard)
        return "Goodbye." if "goodbye" in heard.lower() else self.reply


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("It's QX7M2K, last name Turner.", "QX7M2K"),
        ("My code is Quebec, X-ray, seven, Mike, two, Kilo.", "QX7M2K"),
        ("My order is 482130.", "482130"),
        ("Move it to April 22nd.", "April 22"),
        ("On 2027-03-01, please.", "March 1"),
        ("I can do 4:30 PM.", "4:30 PM"),
    ],
)
def test_a_stumble_keeps_the_right_value_and_puts_it_last(text, value, seed):
    corrected = disfluency.with_correction(text, random.Random(seed), ENGLISH)
    slip, _, rest = corrected.partition("sorry")
    assert ENGLISH.mentions(rest, value) and not ENGLISH.mentions(slip, value) and text.endswith(rest.split()[-1])
    hesitant = disfluency.with_filler(text, random.Random(seed), ENGLISH)
    assert ENGLISH.mentions(hesitant, value) and ("um," in hesitant or "uh," in hesitant)


async def test_without_audio_the_words_change_and_nothing_else():
    agent = Repeater()
    conditions = {"preset": "hard", "fillers": True, "corrections": True, "barge_in": True, "dtmf": True}
    lines = ["It is $40.", {"text": "Mm-hm.", "kind": "backchannel"}, {"text": "It is 48213.", "interrupt_after": 1}]
    trial = await dial(agent, lines, conditions, text=True)
    assert "$39" in agent.heard[0] and agent.heard[0].endswith("$40.")
    assert agent.heard[1].endswith("It is on the keypad. [presses 48213]") and len(agent.heard) == 2
    assert {event.kind for event in trial.record.events} == {"filler", "self_correction", "dtmf", "left_out"}
    assert (trial.record.conditions.noise, trial.record.conditions.barge_in) == (None, 0)


async def test_the_speed_reaches_the_voice(monkeypatch):
    speeds, speak = set(), ToneVoice.speak

    async def spy(self, text, *, speed=1.0):
        speeds.add(speed)
        return await speak(self, text)

    monkeypatch.setattr(ToneVoice, "speak", spy)
    await dial(Talker(), ["Hello."], {"persona": "slow", "silences": 0})
    await dial(Talker(), ["Hello."], {"persona": "slow", "speed": 1.3})
    assert speeds == {0.85, 1.3}


async def test_a_silent_caller_is_never_taken_for_lost():
    trial = await dial(Talker(), ["One.", "Two.", "Goodbye."], {"silences": True, "silence_seconds": 60}, silence=8)
    assert trial.passed and [event.end - event.at for event in events(trial, "silence")] == [60 * RATE] * 2


async def test_keys_are_tones_and_events():
    agent = Talker()
    trial = await dial(agent, [{"press": "1#"}, "My account is 98701.", "Goodbye."], {"dtmf": True, "delay_ms": 300})
    assert agent.keys == "1#98701" and trial.passed
    assert [(u.kind, u.text) for u in said(trial)[1:3]] == [
        ("turn", "My account is on the keypad."),
        ("keys", "[presses 98701]"),
    ]
    for press, pair in zip(events(trial, "dtmf"), [(697, 1209), (941, 1477), (852, 1477), (852, 1336)], strict=False):
        spectrum = np.abs(np.fft.rfft(trial.audio[press.at - 1200 : press.at, 0], RATE))
        assert (spectrum[:1000].argmax(), 1000 + spectrum[1000:].argmax()) == pytest.approx(pair, abs=3)
    assert len(trial.scores["response_latency"].details["turns_ms"]) == 3


async def test_keys_reach_a_twilio_agent():
    with TwilioServer(Behaviour(greeting=0.2, turns=[Turn(0.2, hang_up=True)], delays=[0.4])) as server:
        await dial(server.use, [{"press": "42#"}])
    assert server.calls[0].digits == "42#"


@pytest.mark.parametrize("place", ["lines", "opening", "replies"])
async def test_a_recording_is_played_as_it_is_with_its_words_on_the_record(place, tmp_path):
    soundfile.write(tmp_path / "me.wav", tone(0.8), RATE)
    line = {"text": "This is me.", "audio": str(tmp_path / "me.wav")}
    caller = {
        "lines": {"lines": [line]},
        "opening": {"opening": line},
        "replies": {"opening": "Hello.", "replies": [{"when": "name", "say": line, "hang_up": True}]},
    }[place]
    trial = await dial(Repeater("What is your name?"), [], {"fillers": True}, scenario={"caller": caller})
    played = next(turn for turn in said(trial) if turn.text == "This is me.")
    assert np.array_equal(trial.audio[played.start : played.end, 0], read_mono(tmp_path / "me.wav"))


@pytest.mark.parametrize("timing", [{}, {"interrupt_after": 0.5}])
async def test_what_the_agent_had_queued_is_not_counted_as_said(timing):
    agent, lines = Repeater(f"{words(4)} that costs $75."), ["Hello.", {"text": f"{words(1.2)} goodbye"} | timing]
    trial = await dial(agent, lines, scenario={"expect": {"says": "$75"}})
    assert [failure.gate for failure in trial.verdict.failures] == (["says"] if timing else [])
    assert ("$75" in said(trial, "agent")[1].unplayed) == bool(timing)


async def test_a_backchannel_does_not_divide_the_agents_turn():
    reply = " ".join(LONG)
    trial = await dial(Repeater(reply), ["Hello.", "Goodbye."], {"backchannels": True})
    assert trial.passed and [turn.kind for turn in turns(trial.record, "caller")] == ["turn", "backchannel", "turn"]
    assert turns(trial.record, "agent")[1].said == reply


async def test_a_line_that_wrecks_the_callers_speech_does_not_make_the_call_invalid():
    conditions = {"preset": "noisy", "packet_loss": 0.5, "loss_burst_ms": 20}
    trial = await dial(Repeater(), LONG, conditions)
    score = trial.scores["caller_intelligibility"]
    assert trial.scores["word_error_rate"].score > 0.5
    assert (score.score, score.details["heard_by"]) == (1, "our recogniser")
    assert trial.verdict.outcome != "error"


@pytest.mark.parametrize("persona", PERSONAS)
def test_a_persona_reaches_the_prompt_of_a_model(persona):
    lines = ["Hello.", {"text": "Mm-hm.", "kind": "backchannel"}, {"text": "Stop!", "interrupt_after": 1}]
    scenario = as_scenario({"caller": {"lines": lines}, "conditions": {"persona": persona}})
    briefing = Briefing(scenario, 0, scenario.conditions, 20, ENGLISH)
    prompt = caller_prompt(briefing, Profile(use="llm"), Settings(), has_tools=False)
    assert PERSONAS[persona].description in prompt and "- Hello.\n- Stop!" in prompt


async def test_a_model_that_plays_the_caller_has_the_habits_too(monkeypatch):
    bye = {"say": "It is QX7M2K. Goodbye.", "then": "hang_up", "consents": False, "gives_information": False}
    scenario = {"caller": {"opening": "Hello."}, "conditions": {"corrections": True, "backchannels": True}}
    callers = {"llm": Profile(use="llm", model="test-model", voice="tones", ears="tones")}
    with OpenAIServer() as server:
        server.set_env(monkeypatch)
        server.chat = lambda body: bye
        trial = await call(scenario, Repeater(" ".join(LONG)), "llm", callers=callers)
    assert [turn.kind for turn in said(trial)] == ["turn", "backchannel", "turn"]
    assert "sorry" in said(trial)[-1].text and trial.scores["backchannels_ignored"].score == 1


@pytest.mark.parametrize("number", [1, 2, 3])
async def test_the_oracle_keeps_its_place_whatever_the_caller_does(number):
    scenario = as_scenario(ROOT / "scenarios/airline/cancel-refundable.yaml")
    habits = {"barge_in": 0.7, "asides": 0.4, "backchannels": 0.4, "interrupt_after": 0.2, "silences": 0.3}
    scenario.conditions = type(scenario.conditions)(persona="forgetful", echo_db=-10, **habits)
    trial = await call(scenario, "oracle", "oracle", trial=number, **PROFILES)
    assert trial.passed, trial
    assert events(trial, "code_pause") and {turn.kind for turn in said(trial)} > {"turn"}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
async def test_the_examples_can_be_acted_out(path):
    trial = await call(path, text=True, unjudged="run")
    assert trial.passed, trial
    assert trial.record.scenario.tags == ["conditions"]
