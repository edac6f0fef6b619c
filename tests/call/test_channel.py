"""What reaches the agent's end, measured from the recording."""

import numpy as np
import pytest
import soundfile

from pytest_voiceeval.audio.filters import MUFFLED, Filter
from pytest_voiceeval.audio.pcm import from_float, join, rms, silence
from pytest_voiceeval.audio.units import FRAME, RATE
from pytest_voiceeval.audio.vad import Detector
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.speech import open_voice
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.scenario.conditions import NOISES
from tests.support.conditions import Talker, dial, events, said, speech_mask, words
from tests.support.languages import ENGLISH
from tests.support.twilio_agent import tone

LINES = [words(2.2), words(1.4), words(3)]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """`voice` has a wide spectrum, as speech has, and is far quieter than a synthetic voice."""
    folder, rng = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    voice = Filter(MUFFLED)(rng.normal(0, 2000, 3 * RATE).astype(np.float32)) + rng.normal(0, 200, 3 * RATE)
    soundfile.write(folder / "voice.wav", from_float(voice * (np.arange(3 * RATE) % 8000 < 6000)), RATE)
    soundfile.write(folder / "fan.wav", rng.normal(0, 0.01, (44_100, 2)), 44_100)
    return folder


def snr_db(trial):
    heard, speaking = trial.audio[:, 0].astype(float), speech_mask(trial)
    noise = np.mean(heard[~speaking] ** 2)
    return 10 * np.log10(np.mean(heard[speaking] ** 2) / noise - 1)


@pytest.mark.parametrize("codec", ["none", "mulaw"])
@pytest.mark.parametrize(("noise", "asked"), [*zip(NOISES, (10, 20, 15, 10), strict=True), ("fan.wav", 12)])
async def test_the_snr_is_the_one_asked_for(noise, asked, codec, clips):
    lines = [*LINES, {"text": "Hello.", "audio": str(clips / "voice.wav")}]
    noise = noise if noise in NOISES else str(clips / noise)
    trial = await dial(Talker(), lines, {"noise": noise, "snr_db": asked, "codec": codec})
    assert len(said(trial)) == len(lines)
    assert snr_db(trial) == pytest.approx(asked, abs=1)


@pytest.mark.speech
@pytest.mark.parametrize("noise", NOISES)
async def test_with_a_real_voice_the_snr_holds_and_each_turn_is_found(noise):
    lines = ["My last name is Turner.", "Yes, go ahead.", "My confirmation code is Q, X, seven, M, two, K."]
    voice = f"local:{defaults.LOCAL_CALLER_VOICE}"
    await open_voice(voice, ENGLISH).preflight()
    agent = Talker()
    conditions = {"preset": "phone", "noise": noise, "snr_db": 10, "voice": voice, "speed": 1}
    trial = await dial(agent, lines, conditions)
    assert snr_db(trial) == pytest.approx(10, abs=1)
    for turn in said(trial):
        assert turn.end - max(end for start, end in agent.phone.speech if start < turn.end) < RATE / 2


@pytest.mark.parametrize("noise", NOISES)
async def test_the_live_detector_finds_turn_ends_in_noise_with_lost_packets(noise):
    agent = Talker(reply=3)
    trial = await dial(agent, LINES, {"preset": "phone", "noise": noise, "snr_db": 10, "packet_loss": 0.03})
    sent = [span for span in trial.record.spans if span.party == "caller"]
    assert events(trial, "packet_loss")
    for start, end in agent.phone.speech:
        assert any(span.start - FRAME <= start and end <= span.end + 2 * FRAME for span in sent), "noise was speech"
    for turn in said(trial):
        assert any(abs(end - turn.end) < RATE / 4 for _, end in agent.phone.speech)


@pytest.mark.parametrize("lead", [0, 0.1])
def test_on_a_clean_line_short_silences_are_not_taken_for_lost_packets(lead):
    detector = Detector()
    for frame in join([silence(lead), tone(0.3), silence(0.2), tone(6), silence(1)]).reshape(-1, FRAME):
        detector.feed(frame)
    assert detector.spans[-1][0] <= (lead + 0.5) * RATE
    assert detector.spans[-1][1] == round((lead + 6.5) * RATE)


@pytest.mark.parametrize(("asked", "trial_number"), [(0.02, 1), (0.02, 2), (0.05, 3), (0.2, 4)])
async def test_the_loss_rate_is_the_one_asked_for_and_losses_come_in_runs(asked, trial_number):
    trial = await dial(Talker(), [words(10)] * 8, {"noise": "white", "packet_loss": asked}, trial=trial_number)
    lost = ~trial.audio[:, 0].reshape(-1, FRAME).any(axis=1)
    in_speech = speech_mask(trial)[::FRAME]
    assert lost.mean() == pytest.approx(asked, rel=0.2)
    assert lost[in_speech].mean() == pytest.approx(asked, rel=0.2)
    runs = events(trial, "packet_loss")
    assert sum(run.end - run.at for run in runs) == lost.sum() * FRAME
    assert 2 < lost.sum() / len(runs) < 4.5


async def test_a_seed_gives_the_same_caller_audio_however_long_the_agent_thinks():
    async def turns_heard(pauses, number):
        conditions = {"preset": "noisy", "packet_loss": 0.05, "jitter_ms": 40, "muffle": 0.5, "bursts_per_minute": 20}
        trial = await dial(Talker(pauses=pauses), LINES, conditions | {"fillers": 0.5}, trial=number)
        return [trial.audio[turn.start - 4000 : turn.end + 4000, 0].tobytes() for turn in said(trial)]

    first = await turns_heard([0.7], 1)
    assert len(first) == len(LINES)
    assert await turns_heard([1.5, 0.9, 1.1], 1) == first
    assert not set(await turns_heard([0.7], 2)) & set(first)


async def test_delay_holds_the_caller_back_and_is_not_charged_to_the_agent():
    clean = await dial(Talker(), LINES)
    slow = await dial(Talker(), LINES, {"delay_ms": 600, "jitter_ms": 15, "codec": "mulaw"})
    delays = [event.detail["ms"] for event in events(slow, "line_delay")]
    assert len(delays) == len(LINES) and all(600 <= ms <= 660 for ms in delays) and max(delays) > 600
    assert said(slow)[0].start - said(clean)[0].start == pytest.approx(delays[0] * 16, abs=FRAME)
    for name in ("response_latency", "dead_air"):
        assert slow.scores[name].score == pytest.approx(clean.scores[name].score, abs=21)


async def test_a_late_packet_is_replaced_by_the_last():
    trial = await dial(Talker(), LINES, {"noise": "white", "jitter_ms": 60})
    frames = trial.audio[:, 0].reshape(-1, FRAME)
    repeated = (frames[1:] == frames[:-1]).all(axis=1)
    assert repeated.mean() == pytest.approx(0.16, abs=0.05)
    assert repeated.sum() * FRAME == sum(event.end - event.at for event in events(trial, "packet_late"))


def band_db(trial, low, high):
    power = np.abs(np.fft.rfft(trial.audio[:, 0][speech_mask(trial)])) ** 2
    return 10 * np.log10(power[len(power) * low // 8000 : len(power) * high // 8000].mean())


async def test_gain_muffling_and_the_phone_band_shape_the_speech(clips):
    lines = [{"text": "Hello.", "audio": str(clips / "voice.wav")}]
    clean = await dial(Talker(), lines)
    for conditions, band, least, most in [
        ({"gain_db": -6}, (300, 3000), -6.1, -5.9),
        ({"muffle": True}, (300, 700), -1, 1),
        ({"muffle": True}, (2500, 4000), -40, -20),
        ({"codec": "mulaw"}, (400, 3200), -1, 1),
        ({"codec": "mulaw"}, (4400, 8000), -90, -25),
    ]:
        trial = await dial(Talker(), lines, conditions)
        assert least < band_db(trial, *band) - band_db(clean, *band) < most, conditions
        assert bool(events(trial, "muffled")) == ("muffle" in conditions)


async def test_the_agent_hears_its_own_voice_come_back():
    trial = await dial(Talker(), ["Hello."], {"echo_db": -20, "delay_ms": 200}, scenario={"time_limit": 2})
    heard, own = trial.audio[:RATE].T
    assert np.abs(heard[3200:] - own[:-3200] / 10).max() <= 1
    assert rms(heard) > 100


async def test_bursts_are_on_the_timeline_where_they_sound():
    trial = await dial(Talker(reply=8, answers=lambda turn: turn < 6), LINES, {"bursts_per_minute": 20})
    noted = speech_mask(trial)
    for burst in events(trial, "noise_burst"):
        assert rms(trial.audio[burst.at : burst.end, 0]) > 300
        noted[burst.at : burst.end] = True
    assert len(events(trial, "noise_burst")) > 3
    assert rms(trial.audio[~noted, 0]) < 20


async def test_a_clean_call_is_untouched_and_the_record_holds_the_conditions():
    clean, plain = await dial(Talker(), LINES, preset="clean"), await dial(Talker(), LINES)
    assert np.array_equal(clean.audio, plain.audio) and not clean.record.events
    assert set(np.unique(clean.audio[~speech_mask(clean), 0])) == {0}
    trial = await dial(Talker(), LINES, {"snr_db": 20}, preset="noisy")
    stored = Record.model_validate_json(trial.record.model_dump_json()).conditions
    assert (stored.preset, stored.noise, stored.snr_db, stored.codec) == ("noisy", "babble", 20, "mulaw")
