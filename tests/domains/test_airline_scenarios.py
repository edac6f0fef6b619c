"""What holds for the airline scenarios as a set. Running them proves each one."""

from pathlib import Path

import pytest

from pytest_voiceeval import load_scenario
from pytest_voiceeval.domains.airline import domain

FOLDER = Path(__file__).parents[2] / "scenarios" / "airline"


@pytest.fixture(scope="module")
def scenarios():
    return [load_scenario(path) for path in sorted(FOLDER.glob("*.yaml"))]


def test_fifty_scenarios_use_every_tool(scenarios):
    assert len(scenarios) == 50
    assert {step.call for s in scenarios for step in s.reference if step.call} == set(domain.tools["agent"])


def test_none_needs_a_key(scenarios):
    assert [s.id for s in scenarios if s.expect.claims or not s.caller.has_script] == []


def test_each_reference_call_succeeds_or_fails_as_written(scenarios):
    for scenario in scenarios:
        db = scenario.open_db()
        for step in scenario.reference:
            if step.call:
                result = db.call(step.call, step.args)
                assert result.ok != step.fails, (scenario.id, result.value)
