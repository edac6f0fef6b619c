"""The fixtures. A `conftest.py` can override any of them; each attempt at a trial gets new ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_voiceeval.agents.base import Agent
    from pytest_voiceeval.callers.base import Caller
    from pytest_voiceeval.judges.base import Judge
    from pytest_voiceeval.plugin.calls import Attempt, VoiceCall
    from pytest_voiceeval.scenario.model import Scenario
    from pytest_voiceeval.tooldb.db import ToolDB


def _attempt(request: pytest.FixtureRequest) -> Attempt:
    from pytest_voiceeval.plugin.calls import attempt_of

    return attempt_of(request.node)


@pytest.fixture
def _voice_trial() -> None:
    """What trials and presets are parametrised on."""


@pytest.fixture
def scenario(request: pytest.FixtureRequest) -> Scenario:
    """The test's scenario: its YAML file, or in a Python test the one that `@pytest.mark.scenario(path)` names."""
    return _attempt(request).default_scenario()


@pytest.fixture
def tool_db(scenario: Scenario) -> Iterator[ToolDB]:
    """A fresh database with the scenario's seed."""
    db = scenario.open_db()
    yield db
    db.close()


@pytest.fixture
def voice_agent(request: pytest.FixtureRequest) -> Agent:
    """The agent under test. An override may give an `Agent`, an `async def agent(phone)`, or a name as for --agent."""
    from pytest_voiceeval.plugin.run import unchosen_agent

    return unchosen_agent(request.config, request.path) or _attempt(request).default_agent()


@pytest.fixture
def voice_caller(request: pytest.FixtureRequest, scenario: Scenario, voice_agent: Agent) -> Caller:
    """The simulated caller. An override may return a name as for --voice-caller."""
    return _attempt(request).default_caller(scenario, voice_agent)


@pytest.fixture
def voice_judge(request: pytest.FixtureRequest, voice_agent: Agent) -> Judge:
    """What gives the judged scores. An override may return a name as for --voice-judge."""
    return _attempt(request).default_judge(voice_agent)


@pytest.fixture
def voice_call(
    request: pytest.FixtureRequest,
    _voice_trial: None,
    scenario: Scenario,
    tool_db: ToolDB,
    voice_agent: Agent,
    voice_caller: Caller,
    voice_judge: Judge,
) -> VoiceCall:
    """Place a call from an async test: `trial = await voice_call()`, then assert on `trial.passed` or its record."""
    from pytest_voiceeval.plugin.calls import VoiceCall

    return VoiceCall(_attempt(request), scenario, tool_db, voice_agent, voice_caller, voice_judge)
