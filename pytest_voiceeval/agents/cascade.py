"""`cascade:LLM[,stt=EARS][,tts=VOICE]`: speech to text, a language model, and text to speech, as a Pipecat pipeline.

    cascade:gpt-5.4-mini,stt=deepgram:nova-3,tts=cartesia

What is left out comes from the profile's `model`, `ears` and `voice`. Speech is local unless it is named.
"""

from __future__ import annotations

from pytest_voiceeval.agents.base import Agent
from pytest_voiceeval.agents.llm import LlmAgent
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers import defaults


def create(profile: Profile, settings: Settings) -> Agent:
    chosen = _parts(profile.use)
    model = chosen.get("llm") or profile.model or defaults.AGENT_MODEL
    if settings.text:
        return LlmAgent(profile, settings, model)
    from pytest_voiceeval.agents.pipecat.cascade import Cascade

    ears, voice = chosen.get("stt") or profile.ears or "local", chosen.get("tts") or profile.voice or "local"
    return Cascade(profile, settings, model, ears, voice)


def _parts(use: str) -> dict[str, str]:
    parts: dict[str, str] = {}
    for part in filter(None, map(str.strip, use.partition(":")[2].split(","))):
        role, value = map(str.strip, part.split("=", 1)) if "=" in part else ("llm", part)
        if role not in ("llm", "stt", "tts") or role in parts or not value:
            raise SetupError(
                f"cannot read {part!r} in {use!r}: write cascade:LLM,stt=EARS,tts=VOICE, each at most once"
            )
        parts[role] = value
    return parts
