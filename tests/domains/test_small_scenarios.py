"""The scenarios of the restaurant, customer_service and qa domains, placed as calls."""

import pytest

from pytest_voiceeval.agents.base import TextAgent
from pytest_voiceeval.cli import main
from tests.support.calls import ROOT, call

COUNTS = {"restaurant": 11, "customer_service": 10, "qa": 10}
FILES = [path for domain in COUNTS for path in sorted((ROOT / "scenarios" / domain).glob("*.yaml"))]


class OnlyChats(TextAgent):
    async def respond(self, heard, phone):
        return "Certainly, that is all done. Is there anything else?"


def test_counts():
    assert {domain: sum(path.parent.name == domain for path in FILES) for domain in COUNTS} == COUNTS


def test_check_passes_without_a_warning():
    assert main(["check", "--strict", *map(str, FILES)]) == 0


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
async def test_the_script_gets_through_the_reference_and_chat_alone_fails(path):
    trial = await call(path, "oracle", "scripted", text=True)
    assert trial.passed, trial
    assert (await call(path, OnlyChats(), "scripted", text=True)).verdict.outcome == "failed"


@pytest.mark.speech
@pytest.mark.parametrize("name", ["restaurant/one-pizza", "customer_service/locked-out", "qa/weather-today"])
async def test_a_spoken_call(name):
    trial = await call(ROOT / "scenarios" / f"{name}.yaml")
    assert trial.passed, trial
    assert trial.audio.any()
