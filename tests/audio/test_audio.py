import numpy as np
import pytest

from pytest_voiceeval.audio import mulaw
from pytest_voiceeval.audio.pauses import shorten_pauses
from pytest_voiceeval.audio.pcm import from_float, join, rms, silence
from pytest_voiceeval.audio.resample import Resampler
from pytest_voiceeval.audio.units import FRAME, RATE
from pytest_voiceeval.audio.vad import Detector, speech_spans
from pytest_voiceeval.call.playout import Playback, PlayoutBuffer


def tone(seconds, pitch=440, rate=RATE):
    return from_float(8000 * np.sin(2 * np.pi * pitch * np.arange(int(seconds * rate)) / rate))


def test_mulaw_has_the_standard_codes_and_keeps_a_signal():
    assert mulaw.encode(np.array([0, 32767, -32768, 1000], np.int16)) == bytes([0xFF, 0x80, 0x00, 0xCE])
    assert mulaw.decode(bytes([0xFF, 0x80, 0x00])).tolist() == [0, 32124, -32124]
    assert rms(mulaw.decode(mulaw.encode(tone(0.1))) - tone(0.1)) < rms(tone(0.1)) / 50


@pytest.mark.parametrize(("source", "target"), [(16000, 8000), (8000, 16000), (24000, 16000), (22050, 16000)])
def test_a_stream_keeps_pitch_level_and_time_however_it_is_cut(source, target):
    signal = tone(1, rate=source)
    pieces = np.split(signal, np.sort(np.random.default_rng(0).integers(0, source, 60)))
    output = join(list(map(Resampler(source, target), pieces)))
    assert len(output) == target
    assert np.abs(output.astype(int) - Resampler(source, target)(signal)).max() <= 1
    assert np.abs(np.fft.rfft(output)).argmax() == 440
    assert rms(output) == pytest.approx(rms(signal), rel=0.02)


def test_what_the_lower_rate_cannot_hold_does_not_alias():
    assert rms(Resampler(16000, 8000)(tone(1, 5000))[100:]) < 30


@pytest.mark.parametrize("noise", [0, 600])
def test_both_detectors_find_speech_and_ignore_a_click(noise):
    parts = [
        silence(1),
        tone(0.5),
        silence(0.1),
        tone(0.4),
        silence(1),
        tone(0.02),
        silence(0.98),
        tone(0.5),
        silence(1),
    ]
    signal = from_float(join(parts) + np.random.default_rng(0).normal(0, noise, len(join(parts))))
    detector = Detector()
    for frame in signal.reshape(-1, FRAME):
        detector.feed(frame)
    for spans in (speech_spans(signal), detector.spans):
        assert np.array(spans) / RATE == pytest.approx(np.array([[1, 2], [4, 4.5]]), abs=0.011)


def test_words_that_were_dropped_unplayed_are_not_said():
    playout, playback, reached = PlayoutBuffer(), Playback("one two three four"), []
    playout.add(tone(2), playback)
    playout.mark(lambda: reached.append(True))
    for frame in range(50):
        playout.take(frame * FRAME)
    assert not reached
    playout.clear()
    said = playback.utterance("agent")
    assert (said.text, said.unplayed, said.end, reached) == ("one two", "three four", RATE, [True])


def test_uneven_packets_play_without_holes():
    playout, signal, played = PlayoutBuffer(), tone(0.5), []
    for tick in range(20):
        playout.add(signal[tick * 500 : (tick + 1) * 500], None)
        played.append(playout.take(tick * FRAME))
    assert np.array_equal(join(played), signal[: 20 * FRAME])


def test_a_hiccup_in_streamed_silence_does_not_delay_later_speech():
    playout, played = PlayoutBuffer(), []
    arrivals = [1] * 5 + [0] * 5 + [6] + [1] * 19
    for tick, count in enumerate(arrivals):
        for _ in range(count):
            playout.add(tone(0.02) if tick >= 25 else silence(0.02), None)
        played.append(playout.take(tick * FRAME))
    assert [rms(frame) > 0 for frame in played].index(True) == 25


def test_a_long_pause_is_shortened_and_the_sound_is_kept():
    sound, gap = np.full(3200, 5000, np.int16), np.zeros(8000, np.int16)
    shortened = shorten_pauses(np.concatenate([sound, gap, sound, gap[:1600], sound]), 2560)
    assert (np.count_nonzero(shortened), len(shortened)) == (9600, 9600 + 2560 + 1600)
