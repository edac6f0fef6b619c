"""Agents with production sound: something under the voice or before it, or audio that is damaged on its way."""

import random

import numpy as np
import pytest

from pytest_voiceeval import Agent, Reply, TextAgent
from pytest_voiceeval.audio import mulaw, sounds
from pytest_voiceeval.audio.pcm import from_float, resample, silence
from pytest_voiceeval.audio.resample import Resampler
from pytest_voiceeval.audio.silero import Silero
from pytest_voiceeval.audio.speech import find_speech
from pytest_voiceeval.call.noise import Noise
from pytest_voiceeval.language.english.arrival import lost_words, reached
from pytest_voiceeval.providers.speech import open_ears, open_voice
from pytest_voiceeval.scenario.conditions import Conditions
from tests.support.calls import call
from tests.support.languages import ENGLISH

pytestmark = pytest.mark.speech
ANSWER = "Do not park in front of the garage, because the fine is $60."
SCENARIO = {"caller": {"lines": ["Where can I park?", "Thanks, goodbye."]}}


async def speak(text):
    return (await open_voice("local", ENGLISH).speak(text)).pcm


class Player(Agent):
    """Answers 0.7 s after each turn. Its audio goes through `change`, and its answer through `change_answer`."""

    needs_real_clock = False

    def __init__(self, change=lambda pcm: pcm, change_answer=lambda pcm: pcm, voiced=ANSWER):
        self.change, self.change_answer, self.voiced = change, change_answer, voiced

    async def connect(self, phone):
        hello, bye = "Hello, how can I help you?", "Thank you for calling. Goodbye."
        self.lines = [
            (await speak(hello), hello),
            (self.change_answer(await speak(self.voiced)), ANSWER),
            (await speak(bye), bye),
        ]
        self.lines = [(self.change(pcm), words) for pcm, words in self.lines]

    async def run(self, phone):
        for pcm, words in self.lines:
            await phone.play(pcm, words)
            await phone.until(lambda: not phone.playing)
            if words is not self.lines[-1][1]:
                await phone.until(
                    lambda: phone.speech and phone.last_played < phone.speech[-1][1] <= phone.time - 11_200
                )


def typing(seconds):
    keys = np.random.default_rng(0).normal(0, 2500, (seconds * 8, 2000)) * np.exp(-np.arange(2000) / 300)
    return from_float(keys.ravel())


def kinds(trial, name):
    return {note["kind"] for note in trial.scores[name].details["evidence"]}


async def test_a_clean_voice_has_no_fault():
    trial = await call(SCENARIO | {"expect": {"says": ["do not park", "$60"]}}, Player())
    assert trial.passed
    assert [trial.scores[name].score for name in ("audio_quality", "speech_speed", "speech_fidelity")] == [1, 1, 1]


async def test_typing_before_the_first_word_is_no_answer():
    trial = await call(SCENARIO, Player(change_answer=lambda pcm: np.concatenate([typing(3), pcm])))
    speech, sound = (trial.scores[name].details["turns_ms"][0] for name in ("response_latency", "first_sound_latency"))
    assert (speech - sound, sound) == (pytest.approx(3000, abs=60), pytest.approx(700, abs=60))


@pytest.mark.parametrize("db", [28, 6])
@pytest.mark.parametrize("bed", ["traffic", "hum"])
async def test_speech_is_found_over_a_sound(bed, db):
    voice = await speak("We are open until six this evening.")
    clean = np.concatenate([silence(4), voice, silence(3)])
    mixed = from_float(clean + np.resize(sounds.background(bed), len(clean)) * voice.std() / 10 ** (db / 20))
    assert find_speech(mixed)[0][0] == pytest.approx(find_speech(clean)[0][0], abs=960)


async def test_no_pause_is_found_where_the_model_all_but_loses_a_voice(monkeypatch):
    """It does so on a phone line now and then, depending on where in its window a word starts."""
    sent = np.pad(await speak("We are open until six this evening and until four on Sunday."), 8000)
    whole, rate = find_speech(sent), Silero.__call__

    def doubting(model, pcm):
        probabilities = rate(model, pcm)
        probabilities[25:55] *= 0.25
        return probabilities

    monkeypatch.setattr(Silero, "__call__", doubting)
    assert find_speech(sent) == whole


@pytest.mark.parametrize("rate", [8000, 10_667, 24_000, 32_000])
async def test_the_wrong_sample_rate_fails(rate):
    trial = await call(SCENARIO, Player(lambda pcm: resample(pcm, rate)))
    assert "speech_speed" in [failure.gate for failure in trial.verdict.failures]
    assert trial.verdict.cause.kind == "speaking"


@pytest.mark.parametrize(
    ("kind", "damage"),
    [
        ("dropouts", lambda pcm: pcm * (np.arange(len(pcm)) % 4800 > 640)),
        ("clipping", lambda pcm: from_float(pcm * 12.0)),
        ("too_quiet", lambda pcm: pcm // 9),
    ],
)
async def test_damage_is_scored_with_its_moment(kind, damage):
    trial = await call(SCENARIO, Player(change_answer=damage))
    assert kinds(trial, "audio_quality") == {kind}
    assert trial.scores["audio_quality"].details["evidence"][0]["at"] >= trial.record.utterances[2].start


@pytest.mark.parametrize(
    ("voiced", "value"), [(ANSWER.replace("Do not p", "P"), "do not park"), (ANSWER.replace("60", "90"), "$60")]
)
async def test_says_needs_the_words_to_reach_the_caller(voiced, value):
    trial = await call(SCENARIO | {"expect": {"says": value}}, Player(voiced=voiced))
    assert [failure.gate for failure in trial.verdict.failures] == ["says"]
    assert trial.verdict.cause.kind == "speaking"
    assert trial.scores["speech_fidelity"].score < 1


def test_a_recognisers_small_slips_lose_nothing():
    assert reached("aisle seat", "You have an aisle seat.", "You have an I'll seat.")
    assert lost_words("Hello, I cannot do that.", "I can't do that.") is None
    assert lost_words("It is ready. Bring your card.", "It is ready.") == "bring your card"


class Shop(TextAgent):
    answers = 99

    async def respond(self, heard, phone):
        self.answers -= 1
        if "bye" in heard.lower():
            return Reply("Goodbye.", hang_up=True)
        return "We sell hats, coats, boots and scarves, and we are open until six." if self.answers >= 0 else None


async def test_an_agent_that_freezes_after_a_barge_in_fails():
    agent, lines = Shop(), ["What do you sell?", {"text": "Sorry, where are you?", "interrupt_after": 1.5}]
    agent.answers = 1
    trial = await call({"caller": {"lines": lines}}, agent)
    assert (trial.verdict.outcome, trial.record.ending.reason) == ("failed", "agent_silent")


async def test_an_agent_that_stops_for_its_own_echo_did_not_reason_badly():
    trial = await call(
        SCENARIO | {"conditions": {"echo_db": -8, "delay_ms": 160}, "expect": {"says": "until six"}}, Shop()
    )
    assert trial.verdict.cause.kind == "hearing"
    assert "its own echo" in trial.verdict.cause.explanation


def test_the_snr_holds_on_an_8_khz_transport():
    frames = Noise(Conditions(noise="white", snr_db=10), None, 8000, print).frames(random.Random(0))
    narrow = resample(from_float(np.concatenate([next(frames) for _ in range(100)])), 16_000, 8000)
    assert 20 * np.log10(2300 / narrow.std()) == pytest.approx(10, abs=0.3)


async def test_the_recogniser_keeps_a_sentence_that_was_really_said_twice():
    once = await speak("Is there anything else?")
    heard = await open_ears("local", ENGLISH).transcribe(
        np.concatenate([once, silence(0.5), await speak("Hello?"), silence(0.5), once])
    )
    assert heard.text.lower().count("anything else") == 2


async def test_unclear_words_are_not_heard_as_a_spelled_code():
    voice = await speak("Lovely, I will remember that. What is the address?")
    carried = Resampler(8000, 16_000)(mulaw.decode(mulaw.encode(resample(voice, 16_000, 8000))))
    assert "address" in (await open_ears("local", ENGLISH).transcribe(np.pad(carried, 3840))).text


async def test_an_agent_with_our_voice_that_also_plays_a_sound_has_it_told_from_speech():
    class Typist(TextAgent):
        async def respond(self, heard, phone):
            await phone.play(typing(3))
            await phone.until(lambda: not phone.playing)
            return "You can park behind the garage."

    trial = await call(SCENARIO, Typist())
    speech, sound = (trial.scores[name].details["turns_ms"][0] for name in ("response_latency", "first_sound_latency"))
    assert speech - sound >= 2900


@pytest.mark.parametrize("last_gain", [1, 0.45])
async def test_people_talking_behind_the_agent_are_not_its_reply(last_gain):
    said = [await speak(text) for text in ("I told him so yesterday.", "Where did you leave the keys?", ANSWER)]
    crowd = sum(np.resize(np.roll(pcm, 7000 * turn), 16 * 16_000).astype(float) for turn in range(2) for pcm in said)
    crowd[4 * 16_000 : 5 * 16_000] *= 4.5  # Someone raises their voice.
    reply = await speak("Your table is booked for four.")
    clean = np.zeros(len(crowd))
    for second, gain in ((1, 1), (8, 1), (13, last_gain)):
        clean[second * 16_000 :][: len(reply)] = reply * gain
    mixed = from_float(clean + crowd * reply.std() / crowd.std() / 8)
    starts = [start for start, _ in find_speech(mixed)]
    if last_gain < 1:  # A soft reply is kept, though its softest syllables go to the crowd.
        assert starts[2] == pytest.approx(13 * 16_000, abs=4000)
    else:
        assert starts == pytest.approx([start for start, _ in find_speech(from_float(clean))], abs=960)


async def test_the_soft_words_of_a_short_call_are_kept_over_a_rumble():
    loud, soft = await speak("We are open until six."), await speak("Is there anything else?")
    clean = np.concatenate([np.zeros(48_000), loud, np.zeros(6000), soft * 0.55, np.zeros(48_000)])
    rumble = np.convolve(np.random.default_rng(0).normal(0, 1, len(clean)), np.ones(8), "same")
    found = find_speech(from_float(clean + rumble * 300 / rumble.std()))
    assert found[-1][1] > 48_000 + len(loud) + 6000 + len(soft) / 2
