"""Turns whose wording the caller has no pattern for, so that what is in them has to tell. They are model-written."""

import random

import pytest

from pytest_voiceeval.callers.scripted.dialogue import Dialogue
from pytest_voiceeval.scenario.script import CallerSpec

CALLER = {
    "opening": "My piano is out of tune, and I'd like someone to come.",
    "knows": {
        "name": "Ines Marchetti",
        "phone": "303-555-0142",
        "customer_number": "48213",
        "address": "12 Linden Court",
        "piano_brand": "Yamaha",
        "piano_age": "9 years",
        "piano_type": "upright",
        "has_stairs": False,
    },
    "wants": {"date": "2026-06-12", "earliest": "06:00", "latest": "08:00", "max_price": 150},
}


def last_answer(*turns):
    dialogue = Dialogue(CallerSpec.model_validate(CALLER), "2026-06-10 09:00", random.Random(0))
    return [dialogue.answer(turn) for turn in ("Hello, how can I help?", *turns)][-1]


@pytest.mark.parametrize(
    ("turns", "starts"),
    [
        (["Customer number?", "4 8 2 1 3. Have I jotted that down faithfully?"], "Yes"),
        (["Customer number?", "4 8 2 3 1. If that's right, say yes."], "No"),
        (["How old is it?", "so it is fifteen years old isnt it"], "No"),
        (["Who makes it?", "A Steinway, right?"], "No"),
        (["Who makes it?", "A Yamaha, right?"], "Yes"),
        (["Will the tuner be needing to climb stairs?"], "No"),
        (["We tune grands, spinets and the upright kind. Which is yours?"], "I'd like an upright"),
        (["I can make a start once I have your customer number."], "My customer number"),
        (["Whose name is it under, and where is the piano?"], "My name is Ines Marchetti. My address"),
        (["We also sell benches, at $90. Shall I add one?"], "No"),
        (["I have a week from Friday at 7 AM. Shall I book it?"], "No"),
        (["Could you manage tomorrow at 7?"], "No"),
    ],
)
def test_an_answer_begins_rightly(turns, starts):
    assert last_answer(*turns).text.startswith(starts)


@pytest.mark.parametrize(
    ("turn", "names"),
    [
        ("friday at six thirty any good", "Yes"),
        ("The tuner is free on Friday at 7 AM. Tempted?", "Yes"),
        ("Thursday, Friday or Saturday, all at 7 AM. Which shall it be?", "Friday"),
        ("On Friday at 7 there is the full service at $210, or the plain tuning at $120. Which one?", "$120"),
    ],
)
def test_times_are_an_offer(turn, names):
    reply = last_answer(turn)
    assert reply.consent
    assert names in reply.text


@pytest.mark.parametrize(
    "turn",
    [
        "A reminder will go to your phone number.",
        "I have sent the details to your address.",
        "Let me put the phone down and ask.",
        "Let me look at who is free that day.",
        "We are open from 8 AM.",
    ],
)
def test_a_statement_gets_no_fact_and_no_consent(turn):
    reply = last_answer(turn)
    assert not reply.consent
    assert reply.text in ("", "Okay.", "All right.", "Great, thank you.", "Okay, thank you.")


def test_a_statement_that_ends_in_is_does_not_hide_the_question_after_it():
    assert last_answer("Then I'll leave your booking as it is. Is there anything else?").hang_up
