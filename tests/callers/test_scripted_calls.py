"""The scripted caller on the line: whose fault an ending is, and agents whose wording it has never met."""

import itertools
import random

import pytest

from pytest_voiceeval import Scenario, load_scenario
from pytest_voiceeval.agents.base import TextAgent
from pytest_voiceeval.errors import CannotRun
from pytest_voiceeval.importers.eva import convert
from tests.support.calls import call as place
from tests.support.scripted_call import call, script_of


class Parrot(TextAgent):
    """Says its lines in a ring, whatever it hears."""

    def __init__(self, *lines):
        self._lines = itertools.cycle(lines)

    async def respond(self, heard, phone):
        return next(self._lines)


def scenario(**caller):
    return Scenario.model_validate({"caller": caller})


BOOKING = scenario(opening="I'd like a table.", knows={"name": "Nora Turner", "party_size": 2})


async def test_consent_is_in_the_record_and_the_call_goes_on_after_it():
    agent = Parrot("For how many?", "I have 7 PM. Shall I book it?", "Booked. Anything else?", "Goodbye.")
    trial = await call(BOOKING, agent)
    assert [said.consent for said in trial.record.utterances if said.party == "caller"] == [False, False, True, False]
    assert trial.passed, trial


@pytest.mark.parametrize(
    ("line", "outcome", "fault"),
    [
        ("What is your loyalty tier?", "failed", "agent"),
        ("Mrf glb snorp wuggle.", "failed", "agent"),
        ("What is your name?", "failed", "agent"),
        ("One moment, please.", "failed", "agent"),
        (None, "failed", "agent"),
    ],
)
async def test_whose_fault_a_call_that_gets_nowhere_is(line, outcome, fault):
    trial = await call(BOOKING, Parrot(line))
    assert (trial.verdict.outcome, trial.record.ending.fault) == (outcome, fault)


async def test_plain_lines_are_said_in_order():
    trial = await call(scenario(lines=["One.", "Two."]), Parrot("What?"))
    assert [said.text for said in trial.record.utterances if said.party == "caller"] == ["One.", "Two."]
    assert trial.record.ending.reason == "goodbye"


async def test_a_goal_alone_is_no_script():
    with pytest.raises(CannotRun, match="`opening` or `lines`"):
        await call(scenario(goal="Book a table."), Parrot("Hello."))


def test_it_follows_the_agents_of_evas_references(reference_data, tmp_path):
    """Those agents are a language model. The caller must understand each turn, and agree to the booking changes."""
    puzzled, changes, unagreed = [], 0, []
    for imported in map(load_scenario, convert(reference_data / "eva" / "2.x", tmp_path)):
        dialogue = script_of(imported.caller, imported.now, random.Random(0))
        dialogue.answer("Hello, how can I help you?")
        agreed = False
        for step in imported.reference:
            if step.agent:
                reply = dialogue.answer(step.agent)
                agreed = agreed or reply.consent
                puzzled += [imported.source.id] if reply.text.startswith("Sorry") else []
            elif step.call in ("rebook_flight", "cancel_reservation"):
                changes += 1
                unagreed += [] if agreed else [imported.source.id]
    assert puzzled == []
    assert len(unagreed) <= 1, unagreed  # One offer is of a transfer or a change, and asks only how to proceed.
    assert changes > 30


@pytest.mark.parametrize(
    ("line", "passes"),
    [
        ("Thank you. Please hold the line.", True),
        ("Alright, hang on while I get them.", True),
        ("Okay, connecting you now.", True),
        ("What is it about?", False),
        ("Can you transfer me to a person?", False),
    ],
)
async def test_an_agent_that_is_told_to_hold_may_be_silent(line, passes):
    class Holds(TextAgent):
        async def respond(self, heard, phone):
            return None if heard == line else "This is the garage. Your car is ready."

    lines = ["Say who is calling.", line, {"text": "Hello, this is Dana.", "wait": 18}, "Thank you. Goodbye."]
    trial = await place({"direction": "outbound", "caller": {"lines": lines}}, Holds(), text=True)
    assert trial.passed is passes, trial
