"""The agents that are a chat model: one that reads text, and one that hears audio."""

import base64
import json

import pytest

from pytest_voiceeval.agents.choose import open_agent
from pytest_voiceeval.agents.llm import LlmAgent
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers import defaults, endpoint
from tests.support import shop
from tests.support.calls import call
from tests.support.hosted_server import read_upload, require
from tests.support.openai_server import KEY, OpenAIServer, tool_call
from tests.support.shop import CANCEL, END_CALL, SCENARIO, Lines, ending, heard_by, said, script, usage_of
from tests.support.tone_speech import ToneSpeech

AUDIO_AGENT = "audio-llm:gpt-audio-mini,tts=openai:coral"


@pytest.fixture
def server(monkeypatch):
    speech = ToneSpeech()
    with OpenAIServer(speak=speech.speak) as server:
        server.speech = speech
        server.set_env(monkeypatch)
        yield server


def answer_with(server, replies):
    def words(part):
        if part["type"] == "text":
            return part["text"]
        return server.speech.hear(*read_upload(base64.b64decode(part["input_audio"]["data"])))

    def chat(body):
        require("audio" not in body["model"] or "input_audio" in json.dumps(body), "This model requires audio.")
        last = body["messages"][-1]
        if last["role"] == "tool":
            return script(replies)("tool")
        return script(replies)(
            last["content"] if isinstance(last["content"], str) else "".join(map(words, last["content"]))
        )

    server.chat = chat


async def call_in_text(server, replies, *lines, agent=None, **profile):
    answer_with(server, replies)
    agent = agent or LlmAgent(Profile(use="cascade", **profile), Settings(), "test-model")
    return await call(SCENARIO, agent, Lines(server.speech, *lines, stays=True), text=True)


@pytest.mark.parametrize("agent", [None, AUDIO_AGENT])
async def test_a_call_in_text_with_tools_and_a_hang_up(server, agent):
    asked = ["One moment.", tool_call("get_order", "{not json"), CANCEL]
    replies = {"Cancel": asked, "tool": "Done.", "Bye": ["Goodbye.", END_CALL]}
    trial = await call_in_text(server, replies, "Cancel it.", "Bye now.", agent=agent)
    assert trial.passed
    assert [(made.name, made.ok) for made in trial.record.calls] == [("get_order", False), ("cancel_order", True)]
    assert said(trial, "agent")[1:] == ["One moment.", "Done.", "Goodbye."]
    assert json.loads(server.chats[1]["messages"][-1]["content"]) == {"status": "cancelled"}
    prompt = server.chats[0]["messages"][0]["content"]
    assert (shop.shop.policy in prompt, SCENARIO["now"] in prompt) == (True, True)
    assert SCENARIO["caller"]["goal"] not in json.dumps(server.chats)


async def test_a_profile_sets_the_prompt_the_greeting_and_the_models_settings(server):
    profile = {"prompt": "Be kind. {policy}", "greeting": "Lamp shop.", "settings": {"temperature": 0.2}}
    trial = await call_in_text(server, {"Bye": END_CALL}, "Bye now.", **profile)
    assert said(trial, "agent") == ["Lamp shop."]
    assert [m["content"] for m in server.chats[0]["messages"]] == [
        f"Be kind. {shop.shop.policy}",
        "Lamp shop.",
        "Bye now.",
    ]
    assert server.chats[0]["temperature"] == 0.2
    assert usage_of(trial, "agent", "test-model").input_tokens > 0


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ({"Cancel": tool_call("transfer_to_person"), "tool": "Connecting you."}, ("transfer", None)),
        ({"Cancel": END_CALL}, ("agent_hung_up", "agent")),
        ({"Cancel": ""}, ("agent_silent", "agent")),
        ({"Cancel": [CANCEL] * 30, "tool": [CANCEL] * 30}, ("error", "agent")),
    ],
    ids=["transfer", "hang-up", "silence", "tools without end"],
)
async def test_how_a_call_ends_says_whose_fault_it_is(server, replies, expected):
    assert ending(await call_in_text(server, replies, "Cancel it.")) == expected


async def test_the_audio_model_hears_the_caller_and_learns_that_it_was_cut_off(server):
    greeting = " ".join(["and"] * 100)
    answer_with(server, {"Cancel": CANCEL, "tool": "Done.", "Bye": ["Goodbye.", END_CALL]})
    caller = Lines(
        server.speech,
        "!Cancel it now please, I am in a great hurry and I have no time to talk.",
        "Bye now.",
        stays=True,
    )
    trial = await call(SCENARIO, "team", caller, agents={"team": {"use": AUDIO_AGENT, "greeting": greeting}})

    assert (trial.passed, ending(trial)) == (True, ("goodbye", None))
    assert heard_by(trial, "agent") == []
    cut = trial.record.utterances[0]
    assert cut.unplayed
    assert server.chats[0]["messages"][1] == {"role": "assistant", "content": f"{cut.text} [interrupted]"}
    assert server.chats[-1]["messages"][-2]["content"] == "Done."
    assert {request.body["voice"] for request in server.requests if request.path.endswith("/speech")} == {"coral"}
    usage = usage_of(trial, "agent", "gpt-audio-mini")
    assert usage.heard_seconds > 1


@pytest.mark.parametrize("fault", [503, "drop", "malformed"])
async def test_a_fault_of_the_service_is_retried_and_then_is_an_error(server, waits, fault):
    class Unlucky(Lines):
        async def connect(self, phone):
            server.fail(fault, times=endpoint.ATTEMPTS, retry_after="3")

    trial = await call(SCENARIO, AUDIO_AGENT, Unlucky(server.speech, "Cancel it."), text=True)
    assert (ending(trial), trial.verdict.outcome) == (("error", "provider"), "error")
    assert (len(waits), set(waits) == {3}) == (endpoint.ATTEMPTS - 1, fault == 503)


async def test_the_preflight_finds_a_wrong_key_or_model(server):
    with pytest.raises(SetupError, match="check the model"):
        await call_in_text(server, {}, agent="audio-llm:gpt-nothing")
    server.fail(401, 2)  # The list of models, and then a reply.
    with pytest.raises(SetupError, match="check OPENAI_API_KEY") as raised:
        await call_in_text(server, {}, agent=AUDIO_AGENT)
    assert KEY not in str(raised.value)


async def test_the_audio_model_has_a_default_and_a_wrong_option_is_named(server):
    await call_in_text(server, {"Bye": END_CALL}, "Bye now.", agent="audio-llm")
    assert server.chats[0]["model"] == defaults.AUDIO_LLM_MODEL
    with pytest.raises(SetupError, match="cannot read 'stt=local'"):
        open_agent("audio-llm:gpt-audio-mini,stt=local", Settings())
