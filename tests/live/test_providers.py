"""Confirms the clients against the real services, for a few cents: `VOICEEVAL_LIVE=1 pytest tests/live`.

A service whose key is not set is skipped.
"""

import base64
import json
import os
from contextlib import aclosing

import pytest
from pydantic import BaseModel

from pytest_voiceeval.audio.pcm import encode
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.llm import Chat
from pytest_voiceeval.providers.speech import open_ears, open_voice
from tests.support.languages import ENGLISH

pytestmark = pytest.mark.live

SENTENCE = "I would like a window seat, please."


class Seat(BaseModel):
    preference: str


def need_key(provider):
    variable = f"{provider.upper()}_API_KEY"
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return variable


@pytest.fixture(params=["openai", "deepgram", "cartesia", "elevenlabs"])
def provider(request):
    need_key(request.param)
    return request.param


async def test_the_ears_hear_what_the_voice_says(provider):
    async with aclosing(open_voice(provider, ENGLISH)) as voice, aclosing(open_ears(provider, ENGLISH)) as ears:
        await voice.preflight()
        await ears.preflight()
        speech = await voice.speak(SENTENCE, speed=1.1)
        assert "window seat" in (await ears.transcribe(speech.pcm)).text.lower()


async def test_an_unknown_model_is_a_setup_error(provider):
    async with aclosing(open_ears(f"{provider}:nonesuch", ENGLISH)) as ears:
        with pytest.raises(SetupError):
            await ears.preflight()


async def test_a_wrong_key_is_a_setup_error(provider, monkeypatch):
    monkeypatch.setenv(need_key(provider), "not-a-real-key")
    async with aclosing(open_voice(provider, ENGLISH)) as voice:
        with pytest.raises(SetupError, match="_API_KEY"):
            await voice.preflight()


@pytest.mark.parametrize("model", sorted({defaults.AGENT_MODEL, defaults.CALLER_MODEL, defaults.JUDGE_MODEL}))
async def test_a_chat_model_calls_a_tool_and_fills_a_schema(model):
    need_key("openai")
    tools = [{"name": "assign_seat", "description": "Give the caller a seat.", "parameters": Seat.model_json_schema()}]
    history = [{"role": "user", "content": f"{SENTENCE} Use your tool now."}]
    async with aclosing(Chat(model)) as chat:
        await chat.preflight()
        reply = await chat.complete(history, tools=tools, seed=1)
        (call,) = reply.tool_calls
        assert "window" in json.loads(call.arguments)["preference"].lower()
        history += [reply.message, {"role": "tool", "tool_call_id": call.id, "content": "done"}]
        history += [{"role": "user", "content": "Which seat did I ask for?"}]
        reply = await chat.complete(history, schema=Seat)
    assert "window" in Seat.model_validate_json(reply.text).preference.lower()
    assert reply.input_tokens and reply.output_tokens


async def test_the_audio_model_hears_a_clip():
    need_key("openai")
    async with aclosing(open_voice("openai", ENGLISH)) as voice, aclosing(Chat(defaults.AUDIO_JUDGE_MODEL)) as chat:
        wav = base64.b64encode(encode((await voice.speak(SENTENCE)).pcm)).decode()
        content = [
            {"type": "text", "text": "Which seat does the speaker want?"},
            {"type": "input_audio", "input_audio": {"data": wav, "format": "wav"}},
        ]
        reply = await chat.complete([{"role": "user", "content": content}], schema=Seat)
    assert "window" in Seat.model_validate_json(reply.text).preference.lower()
