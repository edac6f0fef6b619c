"""Each hosted voice and pair of ears, through its real SDK, against a loopback server."""

import sys
import traceback
from contextlib import aclosing

import numpy as np
import pytest

from pytest_voiceeval.audio.pcm import join, silence
from pytest_voiceeval.audio.units import FRAME, RATE
from pytest_voiceeval.errors import ProviderError, SetupError
from pytest_voiceeval.providers.endpoint import ATTEMPTS
from pytest_voiceeval.providers.speech import open_ears, open_voice
from tests.support.hosted_server import tone
from tests.support.languages import ENGLISH
from tests.support.openai_server import OpenAIServer
from tests.support.speech_servers import CartesiaServer, DeepgramServer, ElevenLabsSpeechServer

SERVERS = {
    "openai": OpenAIServer,
    "deepgram": DeepgramServer,
    "cartesia": CartesiaServer,
    "elevenlabs": ElevenLabsSpeechServer,
}
CLIP = tone("half a sec", RATE)


@pytest.fixture(params=SERVERS)
def provider(request):
    return request.param


@pytest.fixture
def server(provider, monkeypatch):
    with SERVERS[provider]() as server:
        server.set_env(monkeypatch)
        yield server


@pytest.fixture
async def voice(provider, server):
    voice = open_voice(f"elevenlabs:{server.voices[0]}" if provider == "elevenlabs" else provider, ENGLISH)
    yield voice
    await voice.aclose()


@pytest.fixture
async def ears(provider, server):
    ears = open_ears(provider, ENGLISH)
    yield ears
    await ears.aclose()


@pytest.fixture(params=["voice", "ears"])
def use(request, voice, ears):
    """One request of either kind, which gives something true if it worked."""

    async def use():
        return len((await voice.speak("Hi.")).pcm) if request.param == "voice" else (await ears.transcribe(CLIP)).text

    return use


async def test_a_voice_reads_written_forms_and_is_trimmed(server, voice):
    await voice.preflight()
    said = []
    server.speak = lambda text: said.append(text) or join([silence(0.5), CLIP, silence(0.5)])
    speech = await voice.speak("It is $75.")
    assert said == ["It is seventy-five dollars."]
    assert len(CLIP) <= len(speech.pcm) <= len(CLIP) + 4 * FRAME
    assert np.fft.rfftfreq(RATE, 1 / RATE)[np.abs(np.fft.rfft(speech.pcm, RATE)).argmax()] == 220
    assert speech.work > 0


async def test_speed_is_sent_and_kept_in_the_services_range(server, voice):
    await voice.speak("Hi.", speed=1.15)
    assert "1.15" in f"{server.requests[0].query} {server.requests[0].body}"
    assert len((await voice.speak("Hi.", speed=9)).pcm)


async def test_a_long_text_is_said_in_parts_and_an_empty_one_not_at_all(server, voice):
    said = []
    server.speak = lambda text: said.append(text) or CLIP
    text = " ".join(["This sentence is one of many."] * 200)
    await voice.speak(text)
    assert len((await voice.speak(" ... ")).pcm) == 0
    assert " ".join(said) == text


async def test_ears_send_the_clip_itself(server, ears):
    await ears.preflight()
    server.requests.clear()
    server.hear = lambda samples, rate: f" {np.array_equal(samples, CLIP)} at {rate} "
    assert (await ears.transcribe(CLIP)).text == "True at 16000"
    assert (await ears.transcribe(CLIP[:FRAME])).text == (await ears.transcribe(silence(1))).text == ""
    assert len(server.requests) == 1


async def test_a_wrong_key_stops_the_run_and_is_not_shown(provider, server, use, monkeypatch):
    wrong = "wrong-key-123456"
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", wrong)
    with pytest.raises(SetupError, match=f"check {provider.upper()}_API_KEY .HTTP 401") as caught:
        await use()
    assert wrong not in "".join(traceback.format_exception(caught.value))
    assert len(server.requests) == 1


async def test_faults_are_retried_and_then_are_the_providers(server, use, waits):
    faults = {500: "outage", "drop": "connection dropped", "cut": "connection dropped"}
    for fault, words in {**faults, "malformed": "malformed reply", "empty": "malformed reply"}.items():
        server.requests.clear()
        server.fail(fault)
        assert await use()
        server.fail(fault, ATTEMPTS)
        with pytest.raises(ProviderError, match=words):
            await use()
        assert len(server.requests) == 2 + ATTEMPTS


async def test_with_no_voice_named_elevenlabs_takes_one_of_the_account_s(monkeypatch):
    with ElevenLabsSpeechServer() as server:
        server.set_env(monkeypatch)
        async with aclosing(open_voice("elevenlabs", ENGLISH)) as voice:
            await voice.preflight()
    assert voice.name == f"elevenlabs:eleven_flash_v2_5/{server.voices[0]}"


async def test_a_rate_limit_is_waited_out_for_a_minute(server, use, waits):
    server.fail(429, 100)
    with pytest.raises(ProviderError, match="rate limit"):
        await use()
    assert 60 <= sum(waits) < 70


async def test_deepgram_s_flux_voices_and_its_opt_out_of_training(monkeypatch):
    monkeypatch.setenv("DEEPGRAM_MIP_OPT_OUT", "1")
    with DeepgramServer() as server:
        server.set_env(monkeypatch)
        async with (
            aclosing(open_voice("deepgram:flux-alexis-en", ENGLISH)) as voice,
            aclosing(open_ears("deepgram", ENGLISH)) as ears,
        ):
            await voice.preflight()
            await ears.preflight()
    sent = [
        (request.path, request.query.get("mip_opt_out"), request.query.get("language")) for request in server.requests
    ]
    assert sent == [("/v2/speak", "true", None), ("/v1/listen", "true", "en")]


async def test_retry_after_is_honoured(server, use, waits):
    server.fail(429, retry_after=9)
    await use()
    assert waits == [9]


async def test_an_unknown_model_or_voice_stops_the_run(provider, server):
    for name in (f"{provider}:nonesuch/", f"{provider}:nonesuch"):
        with pytest.raises(SetupError, match=r"nonesuch.*check the model's and the voice's name"):
            await open_voice(name, ENGLISH).speak("Hi.")
    with pytest.raises(SetupError, match=r"nonesuch.*check the model's"):
        await open_ears(f"{provider}:nonesuch", ENGLISH).transcribe(CLIP)


async def test_warming_sends_nothing(server, voice):
    await voice.warm()
    assert server.requests == []


async def test_a_missing_key_is_named(provider):
    with pytest.raises(SetupError, match=f"set {provider.upper()}_API_KEY"):
        await open_voice(provider, ENGLISH).preflight()


@pytest.mark.parametrize("provider", ["deepgram", "cartesia", "elevenlabs"])
async def test_a_missing_extra_gives_the_pip_command(provider, voice, monkeypatch):
    monkeypatch.setitem(sys.modules, provider, None)
    with pytest.raises(SetupError, match=rf"pip install 'pytest-voiceeval\[{provider}\]'"):
        await voice.preflight()


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("openai:coral", "openai:gpt-4o-mini-tts/coral"),
        ("openai:tts-1", "openai:tts-1/alloy"),
        ("openai:org/model/voice", "openai:org/model/voice"),
        ("deepgram:orion", "deepgram:aura-2-orion-en"),
        ("deepgram:aura-2", "deepgram:aura-2-thalia-en"),
        ("deepgram:aura/luna", "deepgram:aura-luna-en"),
        ("deepgram:aura-2/celeste-es", "deepgram:aura-2-celeste-es"),
        ("deepgram:aura-2-celeste-es", "deepgram:aura-2-celeste-es"),
        ("cartesia:abc", "cartesia:sonic-3.6/abc"),
        ("elevenlabs:eleven_v3", "elevenlabs:eleven_v3"),
    ],
)
def test_a_name_gives_a_model_a_voice_or_both(name, meaning):
    assert open_voice(name, ENGLISH).name == meaning
