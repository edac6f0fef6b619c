"""The cascade through Pipecat's own clients, against loopback servers. Its voice detector needs real speech to hear."""

import asyncio
import json
import re
import socket
from contextlib import ExitStack

import pytest

from pytest_voiceeval.agents.choose import open_agent
from pytest_voiceeval.agents.llm import LlmAgent
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers.speech import open_voice
from pytest_voiceeval.record.turns import turns
from tests.support.languages import ENGLISH
from tests.support.openai_server import OpenAIServer, tool_call
from tests.support.socket_server import Close, Raw
from tests.support.streaming_speech import CartesiaStreaming, DeepgramStreaming, ElevenLabsStreaming
from tests.support.tone_caller import CANCEL, dial, hear_out, say, wait
from tests.support.twilio_agent import tone

pytest.importorskip("pipecat")
pytestmark = pytest.mark.speech

REQUEST = "Please cancel it."
SERVERS = {
    "openai": OpenAIServer,
    "deepgram": DeepgramStreaming,
    "cartesia": CartesiaStreaming,
    "elevenlabs": ElevenLabsStreaming,
}


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch, speech):
    """Pipecat must download nothing, such as a tokeniser's data or a turn model."""
    asked, look_up = [], socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            asked.append(host)
            raise OSError("tests stay on loopback")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not asked


@pytest.fixture(scope="module")
def speech():
    return asyncio.run(open_voice("local:en_US-john-medium", ENGLISH).speak(REQUEST)).pcm


@pytest.fixture
def servers(monkeypatch):
    def speak(text):
        return tone(0.25 * len(text.split()) + 0.1)

    def hear(samples, rate):
        return REQUEST if abs(samples).max(initial=0) > 1000 and len(samples) > rate / 2 else ""

    with ExitStack() as stack:
        servers = {name: stack.enter_context(kind(speak=speak, hear=hear)) for name, kind in SERVERS.items()}
        for server in servers.values():
            server.set_env(monkeypatch)
        yield servers
    assert not [problem for server in servers.values() for problem in getattr(server, "violations", ())]


def cascade(script, scenario=CANCEL, *, stt="deepgram", tts="cartesia", before=None, silence=20, **profile):
    profile = Profile(use=f"cascade:test-model,stt={stt},tts={tts}", **{"greeting": "Hello."} | profile)
    return dial("desk", script, scenario, before=before, agents={"desk": profile}, silence=silence)


def asking(speech, then=wait):
    async def script(phone):
        await say(phone, speech, REQUEST)
        await then(phone)

    return script


async def test_each_service_holds_a_call_with_tools_and_a_hang_up(servers, speech):
    def chat(body):
        results = [json.loads(message["content"]) for message in body["messages"] if message["role"] == "tool"]
        if not results:
            return tool_call("list_coupons")
        if len(results) == 1:
            return tool_call("cancel_order", order_id="A1")
        return [f"It is {results[1]['status']}. Goodbye.", tool_call("end_call")]

    async def script(phone):
        await hear_out(phone)
        await say(phone, speech, REQUEST)
        phone.control.set_closing()
        await wait(phone)

    servers["openai"].chat = chat
    chains = [("deepgram", "cartesia"), ("deepgram", "elevenlabs"), ("openai", "openai")]
    trials = await asyncio.gather(*(cascade(script, stt=stt, tts=tts, settings={"top_p": 0.5}) for stt, tts in chains))
    for (stt, tts), trial in zip(chains, trials, strict=True):
        assert trial.passed, (tts, trial)
        assert [call.name for call in trial.record.calls] == ["list_coupons", "cancel_order"]
        assert [turn.said for turn in turns(trial.record, "agent")] == ["Hello.", "It is cancelled. Goodbye."], tts
        assert [turn.heard for turn in turns(trial.record, "caller")] == [REQUEST]
        usage = {usage.service.partition(":")[0]: usage for usage in trial.record.usage}
        assert usage["test-model"].input_tokens > 100 and usage["test-model"].output_tokens > 10
        assert sum(u.heard_seconds for u in trial.record.usage if u.service.startswith(stt)) > 0.5
        assert sum(u.characters for u in trial.record.usage if u.service.startswith(tts)) >= 30
    request = servers["openai"].chats[-1]
    assert request["top_p"] == 0.5
    assert "Cancel an order when asked." in request["messages"][0]["content"]


async def test_it_yields_to_a_barge_in_and_transfers(servers, speech):
    async def script(phone):
        await phone.until(lambda: phone.speech)
        await phone.sleep(1)
        await asking(speech)(phone)

    def chat(body):
        return "One moment." if body["messages"][-1]["role"] == "tool" else tool_call("transfer")

    servers["openai"].chat = chat
    greeting = " ".join(["welcome"] * 80) + "."
    for trial in await asyncio.gather(*(cascade(script, tts=tts, greeting=greeting) for tts in ("cartesia", "openai"))):
        first = turns(trial.record, "agent")[0]
        assert first.cut_off and 1 <= len(first.said.split()) < 40
        assert first.end < 10 * 16_000, "the whole greeting takes 20 s"
        assert trial.record.ending.reason == "transfer"


def assert_outage(trial, service):
    assert (trial.verdict.outcome, trial.verdict.fault) == ("error", "provider"), trial.record.ending
    assert trial.verdict.error.startswith(service)


@pytest.mark.parametrize("service", ["deepgram", "cartesia", "elevenlabs"])
async def test_a_streaming_service_that_refuses_the_socket(servers, service, monkeypatch):
    server, tts = servers[service], "cartesia" if service == "deepgram" else service
    with pytest.raises(SetupError, match=f"^{service}.*access was refused") as raised:
        await cascade(wait, tts=tts, before=lambda: server.fail(401))
    assert server.key not in str(raised.value)
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("pytest_voiceeval.agents.pipecat.cascade.sleep", sleep)
    trial = await cascade(wait, tts=tts, before=lambda: server.fail(429, retry_after=7))
    assert sum(waits) == 7
    assert_outage(trial, service)
    assert "429" in trial.verdict.error


@pytest.mark.parametrize("fault", [Close(), Raw("<html>")], ids=["dropped", "malformed"])
@pytest.mark.parametrize("service", ["deepgram", "cartesia", "elevenlabs"])
async def test_a_streaming_service_that_breaks_midway(servers, speech, service, fault):
    servers[service].midway = fault
    assert_outage(await cascade(asking(speech), tts="cartesia" if service == "deepgram" else service), service)


async def test_a_language_model_that_fails(servers, speech):
    async def fail(fault, times=4):
        with OpenAIServer(key=None) as server:
            script = asking(speech, hear_out if times == 1 else wait)
            options = {"base_url": server.base_url, "greeting": "", "silence": 7 if fault == "hang" else 20}
            return await cascade(script, before=lambda: server.fail(fault, times), **options)

    faults = [fail(fault) for fault in ("drop", "malformed", "hang")]
    refused, recovered, *trials = await asyncio.gather(fail(401), fail(429, 1), *faults, return_exceptions=True)
    assert isinstance(refused, SetupError) and "test-model: access was refused" in str(refused)
    assert recovered.record.ending.fault is None
    for trial in trials:
        assert_outage(trial, "test-model")


@pytest.mark.parametrize("fault", [401, "drop", "malformed"])
async def test_openai_speech_that_fails(servers, speech, fault):
    preflights = asyncio.Barrier(2)

    async def fail():
        await preflights.wait()
        servers["openai"].fail(fault, 8)

    ears = cascade(asking(speech), stt="openai", greeting="", before=fail)
    voice = cascade(wait, tts="openai", before=fail)
    results = await asyncio.gather(ears, voice, return_exceptions=True)
    for result, service in zip(results, ("openai:gpt-transcribe", "openai:gpt-4o-mini-tts"), strict=True):
        if fault == 401:
            assert isinstance(result, SetupError) and re.match(f"{service}.*access was refused", str(result))
        else:
            assert_outage(result, service)


async def test_the_preflight_finds_a_wrong_voice_or_a_missing_key(servers, monkeypatch):
    with pytest.raises(SetupError, match="check the model's and the voice's name"):
        await cascade(wait, tts="elevenlabs:nobody")
    monkeypatch.delenv("DEEPGRAM_API_KEY")
    monkeypatch.delenv("DEEPGRAM_BASE_URL")
    with pytest.raises(SetupError, match="set DEEPGRAM_API_KEY"):
        await cascade(wait)


def test_the_name_comes_before_the_profile_and_text_needs_no_pipeline():
    profile = Profile(use="cascade:llama3.3:70b, tts=openai:coral", model="other", ears="deepgram", voice="local")
    services = open_agent("desk", Settings(agents={"desk": profile})).services
    assert services == {"llm": "llama3.3:70b", "stt": "deepgram:nova-3", "tts": "openai:gpt-4o-mini-tts/coral"}
    assert isinstance(open_agent("cascade:gpt-4.1,stt=deepgram", Settings(text=True)), LlmAgent)
    for use in ("cascade:a,b", "cascade:a,ears=local", "cascade:a,stt="):
        with pytest.raises(SetupError, match="write cascade:LLM,stt=EARS,tts=VOICE"):
            open_agent(use, Settings())
