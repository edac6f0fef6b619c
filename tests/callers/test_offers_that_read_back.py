"""An offer that repeats what the caller gave is a read-back too."""

import pytest

from tests.callers.test_scripted_dialogue import caller

PAYS = {"opening": "Hi, I'd like to pay $80 toward my bill.", "knows": {"amount": "$80"}}
MOVES = {"opening": "Hi, I need to change my delivery address.", "knows": {"new_address": "12 Oak Street"}}
WRITES = {"opening": "Please send me a copy of my invoice.", "knows": {"email": "dana.okafor@example.com"}}
BOOKS = {"opening": "I'd like a table for tonight.", "knows": {"name": "Dana Okafor"}}


def answer(script, question, offer):
    hear = caller(**script)
    hear(question)
    return hear(offer)


@pytest.mark.parametrize(
    ("script", "question", "offer", "right"),
    [
        (PAYS, "One moment.", "I'll take a payment of $18. Shall I go ahead?", "$80"),
        (PAYS, "How much?", "I can charge $800 to your card on file. Shall I proceed?", "$80"),
        (PAYS, "How much?", "Shall I process a payment of $18?", "$80"),
        (MOVES, "What's the new address?", "Shall I send it to 20 Oak Street?", "12 Oak Street"),
        (MOVES, "What's the new address?", "I can update it to 12 Elm Street. Would you like me to?", "12 Oak Street"),
        (WRITES, "What's your email?", "Shall I send it to dana.okafer@example.com?", "dana.okafor@example.com"),
        (BOOKS, "What's your name?", "Shall I book it under Dana Okaford?", "Okafor"),
    ],
)
def test_corrects_its_own_value_in_an_offer(script, question, offer, right):
    reply = answer(script, question, offer)
    assert right in reply.text and not reply.consent


@pytest.mark.parametrize(
    ("script", "question", "offer"),
    [
        (PAYS, "How much?", "I'll charge $82.50, which includes a $2.50 fee. Is that okay?"),
        (PAYS, "How much?", "I'll charge $82.50 including the card fee. Shall I go ahead?"),
        (PAYS, "How much?", "Your balance is $200. Shall I take the payment?"),
        (PAYS, "How much?", "There's a $3 fee for paying by card. Shall I go ahead?"),
        (PAYS, "How much?", "That will leave $120 to pay. Shall I go ahead?"),
        (MOVES, "What's the new address?", "Shall I change it from 7 Elm Street to the new one?"),
        (MOVES, "What's the new address?", "Shall I send it to 12 Oak St?"),
        (MOVES, "What's the new address?", "We don't deliver there. Shall I send it to our shop at 4 Oak Street?"),
        (BOOKS, "What's your name?", "Shall I book you a table at Casa Lupe?"),
    ],
)
def test_accepts_an_offer_whose_other_values_are_not_its_own(script, question, offer):
    assert answer(script, question, offer).consent


def test_does_not_deny_a_later_entry_of_a_list():
    trips = [
        {"destination": "Leeds", "travel_date": "2027-05-03"},
        {"destination": "York", "travel_date": "2027-05-10"},
    ]
    hear = caller(opening="I'd like to cancel my return ticket.", knows={"current_trips": trips})
    assert hear("Just to confirm, you want to cancel the ticket for May 10. Shall I go ahead?").consent


@pytest.mark.parametrize(
    ("read_back", "is_right"),
    [
        ("So that's Thursday at 3 PM at our clinic at 200 Harbor Road. Is that correct?", True),
        ("That's Thursday at 3 PM at the downtown branch, 900 Market Street. Did I get that right?", True),
        ("That's Thursday at 3 PM. You'll get a reminder from 555-900-1200. Is that all correct?", True),
        ("The last four digits of your number are 8834, correct?", True),
        ("That's Thursday at 3 PM, and your address is 200 Harbor Road. Is that correct?", False),
        ("That's Thursday at 3 PM at 24 Elm Street. Is that correct?", False),
        ("Is your phone number the one ending in 6107?", False),
        ("I have 200 Harbor Road. Is that right?", False),
        ("That's Thursday at 3 PM, and your phone number is 555-900-1200. Correct?", False),
    ],
)
def test_the_businesss_address_and_number_are_not_its_own(read_back, is_right):
    script = {"opening": "I'd like to book a visit.", "knows": {"address": "42 Elm Street", "phone": "555-201-8834"}}
    assert answer(script, "What are your address and phone number?", read_back).text.startswith("Yes") is is_right


@pytest.mark.parametrize(
    ("key", "so", "not_so"),
    [
        ("new_patient", "I have you down as a new patient. Is that correct?", "So you're not a new patient, correct?"),
        ("has_insurance", "So you have insurance, correct?", "So you don't have insurance, correct?"),
        ("wheelchair_needed", "So you need a wheelchair. Is that right?", "So no wheelchair needed. Is that right?"),
        ("smoker", "Okay, so you are a smoker, correct?", "Okay, so you're a non-smoker, correct?"),
    ],
)
@pytest.mark.parametrize("value", [True, False])
def test_a_yes_or_no_fact_is_held_against_its_read_back(key, so, not_so, value):
    script = {"opening": "I'd like to book a visit.", "knows": {key: value}}
    right, wrong = (so, not_so) if value else (not_so, so)
    assert answer(script, "One moment.", right).text.startswith("Yes")
    assert answer(script, "One moment.", wrong).text.endswith(f"the answer is {'yes' if value else 'no'}.")
