"""Confirms the cascade against the real services, for a few cents: `VOICEEVAL_LIVE=1 pytest tests/live`."""

import pytest

from pytest_voiceeval.record.turns import turns
from tests.live.test_providers import need_key
from tests.support.calls import call
from tests.support.tone_caller import CANCEL

pytestmark = [pytest.mark.live, pytest.mark.speech]

LINES = ["Please cancel my order. Its number is A1.", "Yes, that is right. Please cancel it.", "Thank you. Goodbye."]


@pytest.mark.parametrize(("stt", "tts"), [("openai", "openai"), ("deepgram", "cartesia"), ("deepgram", "elevenlabs")])
async def test_a_cascade_cancels_an_order(stt, tts):
    for provider in ("openai", stt, tts):
        need_key(provider)
    trial = await call(CANCEL | {"caller": {"lines": LINES}}, f"cascade:stt={stt},tts={tts}", "scripted")
    assert trial.passed, trial
    assert "cancel" in turns(trial.record, "caller")[0].heard.lower()
    assert any(usage.output_tokens for usage in trial.record.usage if usage.role == "agent")
