"""What the local voice says and the local ears hear."""

import shutil

import numpy as np
import pytest

from pytest_voiceeval.audio.pauses import split_at_pauses
from pytest_voiceeval.audio.pcm import from_float, join, resample, rms, silence
from pytest_voiceeval.audio.units import FRAME, RATE
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.language.english.codes import heard_codes
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.speech import open_ears, open_voice
from tests.support.languages import ENGLISH

pytestmark = [pytest.mark.speech, pytest.mark.usefixtures("cold_cache")]

SENTENCE = "I would like to move my flight to the next morning."


async def say(text, **options):
    return (await open_voice("local", ENGLISH).speak(text, **options)).pcm


async def hear(pcm):
    return (await open_ears("local", ENGLISH).transcribe(pcm)).text


async def test_an_amount_survives_being_said_and_heard():
    assert "$75" in await hear(await say("That comes to $75."))


@pytest.mark.parametrize("nato", [False, True])
async def test_a_spelled_code_survives_a_narrow_line(nato):
    pcm = await say(f"It is {ENGLISH.spell('PZ47KL', nato=nato)}.")
    assert heard_codes(await hear(resample(resample(pcm, RATE, 8000), 8000)), 6)[0] == "PZ47KL"


async def test_speech_starts_and_ends_within_a_frame_of_the_clip():
    pcm = await say(SENTENCE)
    loud = np.flatnonzero(np.abs(pcm) > rms(pcm) / 100)
    assert loud[0] < 2 * FRAME and len(pcm) - loud[-1] < 2 * FRAME


async def test_speed_scales_the_length():
    usual = len(await say(SENTENCE))
    for speed in (0.8, 1.25):
        assert usual / len(await say(SENTENCE, speed=speed)) == pytest.approx(speed, rel=0.06)
    with pytest.raises(ValueError, match="speed"):
        await say(SENTENCE, speed=0)


async def test_a_hit_repeats_the_work_and_a_miss_the_samples(cold_cache):
    first = await open_voice("local", ENGLISH).speak("Once more.")
    assert (await open_voice("local", ENGLISH).speak("Once more.")).work == first.work > 0
    shutil.rmtree(cold_cache / "results")
    again = await open_voice("local", ENGLISH).speak("Once more.")
    assert again.work != first.work and np.array_equal(again.pcm, first.pcm)


async def test_text_with_nothing_to_say_is_no_audio():
    assert [len(await say(text)) for text in ("", " ... ", "\N{GRINNING FACE}")] == [0, 0, 0]


async def test_brackets_and_control_characters_are_not_commands():
    assert np.array_equal(await say("[[Good]]\x00 day"), await say("Good day"))


async def test_silence_and_noise_are_heard_as_nothing():
    hiss = np.random.default_rng(0).normal(0, 2000, 2 * RATE)
    seconds = np.arange(2 * RATE) / RATE
    on_and_off = np.sin(seconds * 9) > 0
    sounds = [hiss[:0], hiss[:10], hiss / 1000, hiss, hiss * on_and_off, 6000 * np.sin(seconds * 6000) * on_and_off]
    assert [await hear(from_float(sound)) for sound in sounds] == [""] * len(sounds)


async def test_a_clip_of_over_30_seconds_is_heard_to_its_end():
    clip = join([await say("Good morning."), silence(22), await say(SENTENCE), silence(9), await say("Thank you.")])
    assert np.array_equal(join(list(split_at_pauses(clip, 26 * RATE))), clip)
    assert ENGLISH.normalize(await hear(clip)) == ENGLISH.normalize(f"Good morning. {SENTENCE} Thank you.")


@pytest.mark.parametrize(
    ("heard", "kept"),
    [
        ("Yes. I am here, I am here, I am here, I am here, I am here, goodbye.", "Yes. I am here, goodbye."),
        ("It is " + "R, " * 30 + "okay", "It is R, okay"),
        ("It is 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7.", None),
        ("Foxtrot, Foxtrot, Foxtrot, Foxtrot, 2.", None),
    ],
)
def test_loops_are_cut_but_repeated_characters_are_not(heard, kept):
    from pytest_voiceeval.providers.local.whisper import without_loops

    assert without_loops(heard) == (kept or heard)


async def test_models_are_read_from_a_folder(cold_cache):
    voice = open_voice(f"local:{next(cold_cache.glob(f'models/voice/{defaults.LOCAL_VOICE}*'))}", ENGLISH)
    ears = open_ears(f"local:{next(cold_cache.glob(f'models/ears/{defaults.LOCAL_EARS}*'))}", ENGLISH)
    assert (await ears.transcribe((await voice.speak("Good morning.")).pcm)).text == "Good morning."


async def test_a_broken_model_of_the_users_own_is_reported_and_left_alone(tmp_path):
    for name in ("mine.onnx", "mine.onnx.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(SetupError, match=r"cannot load the voice model at .*mine\.onnx"):
        await open_voice(f"local:{tmp_path}", ENGLISH).speak("Hello.")
    assert (tmp_path / "mine.onnx").read_text() == "{}"


async def test_a_clip_on_which_the_model_stops_early_is_heard_in_parts():
    from pytest_voiceeval.providers.local.whisper import Whisper

    class StopsEarly(Whisper):
        def __init__(self):
            self.words = iter(["You can.", "You can. It leaves at noon, from the first platform.", "Shall I book it?"])

        def _decode(self, *_, **__):
            return next(self.words)

    pcm = join([await say(SENTENCE)] * 3)
    assert StopsEarly()._transcribe_piece(pcm, "", "").endswith("platform. Shall I book it?")
