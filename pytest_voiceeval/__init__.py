"""Gate pull requests on voice agents.

The public names are imported at first use, so that a pytest run with no scenarios pays nothing for them.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_voiceeval.agents.base import Agent as Agent
    from pytest_voiceeval.agents.base import TextAgent as TextAgent
    from pytest_voiceeval.agents.livekit.agent import LiveKitAgent as LiveKitAgent
    from pytest_voiceeval.agents.livekit.speech import LiveKitEars as LiveKitEars
    from pytest_voiceeval.agents.livekit.speech import LiveKitVoice as LiveKitVoice
    from pytest_voiceeval.agents.pipecat.agent import PipecatAgent as PipecatAgent
    from pytest_voiceeval.agents.pipecat.speech import PipecatEars as PipecatEars
    from pytest_voiceeval.agents.pipecat.speech import PipecatVoice as PipecatVoice
    from pytest_voiceeval.agents.pipecat.tools import use_trial_tools as use_trial_tools
    from pytest_voiceeval.call.phone import Phone as Phone
    from pytest_voiceeval.callers.base import Caller as Caller
    from pytest_voiceeval.callers.base import SpeakingCaller as SpeakingCaller
    from pytest_voiceeval.conversation.converse import Reply as Reply
    from pytest_voiceeval.errors import ProviderError as ProviderError
    from pytest_voiceeval.judges.base import Judge as Judge
    from pytest_voiceeval.metrics.base import Missing as Missing
    from pytest_voiceeval.metrics.base import metric as metric
    from pytest_voiceeval.providers.speech import Ears as Ears
    from pytest_voiceeval.providers.speech import Speech as Speech
    from pytest_voiceeval.providers.speech import Transcript as Transcript
    from pytest_voiceeval.providers.speech import Voice as Voice
    from pytest_voiceeval.record.model import Record as Record
    from pytest_voiceeval.record.result import Score as Score
    from pytest_voiceeval.record.turns import turns as turns
    from pytest_voiceeval.registry import register as register
    from pytest_voiceeval.scenario.load import load_scenario as load_scenario
    from pytest_voiceeval.scenario.model import Scenario as Scenario
    from pytest_voiceeval.tooldb.db import ToolDB as ToolDB
    from pytest_voiceeval.tooldb.domain import Domain as Domain
    from pytest_voiceeval.tooldb.tool import ToolContext as ToolContext
    from pytest_voiceeval.tooldb.tool import ToolError as ToolError

_HOMES = {
    "Agent": "agents.base",
    "Caller": "callers.base",
    "Domain": "tooldb.domain",
    "Ears": "providers.speech",
    "Judge": "judges.base",
    "LiveKitAgent": "agents.livekit.agent",
    "LiveKitEars": "agents.livekit.speech",
    "LiveKitVoice": "agents.livekit.speech",
    "Missing": "metrics.base",
    "Phone": "call.phone",
    "PipecatAgent": "agents.pipecat.agent",
    "PipecatEars": "agents.pipecat.speech",
    "PipecatVoice": "agents.pipecat.speech",
    "ProviderError": "errors",
    "Record": "record.model",
    "Reply": "conversation.converse",
    "Scenario": "scenario.model",
    "Score": "record.result",
    "SpeakingCaller": "callers.base",
    "Speech": "providers.speech",
    "TextAgent": "agents.base",
    "ToolContext": "tooldb.tool",
    "ToolDB": "tooldb.db",
    "ToolError": "tooldb.tool",
    "Transcript": "providers.speech",
    "Voice": "providers.speech",
    "load_scenario": "scenario.load",
    "metric": "metrics.base",
    "register": "registry",
    "turns": "record.turns",
    "use_trial_tools": "agents.pipecat.tools",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
