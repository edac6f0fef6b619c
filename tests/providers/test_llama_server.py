"""`Chat` against a real llama.cpp server. Any chat model will do, since this tests the protocol and not the answers:

llama-server -m model.gguf --port 8080
VOICEEVAL_LLAMA_URL=http://127.0.0.1:8080/v1 pytest tests/providers/test_llama_server.py
"""

import os
from typing import Literal

import pytest
from pydantic import BaseModel

from pytest_voiceeval.cli import main
from pytest_voiceeval.errors import ProviderError
from pytest_voiceeval.providers.llm import Chat

URL = os.environ.get("VOICEEVAL_LLAMA_URL")
QUESTION = [{"role": "user", "content": "Is the sea wet?"}]

pytestmark = pytest.mark.skipif(not URL, reason="set VOICEEVAL_LLAMA_URL to a llama.cpp server's /v1")


class Answer(BaseModel):
    answer: Literal["yes", "no"]
    sure: bool


@pytest.fixture
async def chat():
    chat = Chat("local", base_url=URL, api_key_env="LLAMA_API_KEY", settings={"temperature": 0, "max_tokens": 48})
    await chat.preflight()
    yield chat
    await chat.aclose()


async def test_a_reply_has_text_and_tokens(chat):
    reply = await chat.complete(QUESTION, seed=2**63)
    assert reply.text and reply.input_tokens > 0 and 0 < reply.output_tokens <= 48


async def test_structured_output_fits_the_schema(chat):
    assert Answer.model_validate_json((await chat.complete(QUESTION, schema=Answer)).text).answer in ("yes", "no")


async def test_tools_and_a_history_with_a_tool_result_are_accepted(chat):
    tools = [{"name": "check", "description": "Check a fact.", "parameters": Answer.model_json_schema()}]
    call = {"id": "call_1", "type": "function", "function": {"name": "check", "arguments": "{}"}}
    history = [
        *QUESTION,
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "It is."},
    ]
    reply = await chat.complete(history, tools=tools)
    assert reply.text or reply.tool_calls


async def test_a_request_past_the_context_is_refused_without_stopping_the_run(chat):
    with pytest.raises(ProviderError, match="refused the request"):
        await chat.complete([{"role": "user", "content": "a 1 " * 100_000}])


@pytest.mark.skipif(not os.environ.get("VOICEEVAL_LLAMA_CALLER"), reason="set it for a model of 3B parameters or more")
@pytest.mark.parametrize("name", ["cancel-order", "already-shipped", "order-status"])
def test_the_model_as_the_caller_ends_its_calls(pytester, name):
    assert main(["init", str(pytester.path)]) == 0
    settings = "{temperature = 0, max_tokens = 120, chat_template_kwargs = {enable_thinking = false}}"
    pytester.makefile(
        ".toml", voiceeval=f'[callers.llama]\nuse = "llm:local"\nbase_url = "{URL}"\nsettings = {settings}'
    )
    result = pytester.runpytest_subprocess(
        "-k", name, "--voice-caller=llama", "--voice-text", "--voice-live", timeout=900
    )
    result.assert_outcomes(passed=1)
