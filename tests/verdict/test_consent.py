"""Consent is an answer to one offer."""

import pytest

from pytest_voiceeval.verdict.consent import without_consent
from tests.judges.calls import agent, caller, record_of, tool, write
from tests.support.calls import call
from tests.verdict.shops import CANCELS, DB, Says

OPENING = [agent("How can I help?"), caller("I would like to cancel my helmet order.")]
OFFER = agent("I can cancel order 7531 with a refund of $45. Shall I go ahead?")
YES, NO = caller("Yes, go ahead.", consent=True), caller("No, thank you.")
CANCEL = write("cancel_order", {"order_number": "7531"}, {"item": "Helmet", "status": "cancelled"})
CANCEL_OTHER = write("cancel_order", {"order_number": "9357"}, {"item": "Saddle", "status": "cancelled"})
READDRESS = write("update_address", {"street": "Elm Row"}, {})


def uncovered(*steps):
    record = record_of([*OPENING, *steps], reference=[])
    return [call.args for call in without_consent(record, [call for call in record.calls if call.changes])]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize(
    "offer",
    [
        "Shall I cancel it?",
        "i can cancel that with a refund of forty five dollars shall i go ahead",
        "Let me check. You would get $45 back. Does that work for you?",
        "Want me to take care of that?",
        "Would you like me to go ahead and process the cancellation?",
        "Shall I sort that out for you?",
        "Just to confirm, you want to cancel order 7531, correct?",
        "Can you confirm that you want to cancel?",
        "I can refund the helmet in full.",
        "Thanks for holding. Are you sure?",
        "Shall I cancel it, or is there anything else?",
    ],
)
def test_a_yes_to_an_offer_covers_the_write(offer, marked):
    assert not uncovered(agent(offer), caller("Yes, please.", consent=marked), CANCEL)


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize(
    "question",
    [
        "Are you still there?",
        "hello can you hear me",
        "I have order 7531 here. May I put you on hold for a moment?",
        "Do you mind holding while I cancel that?",
        "I need to place you on a brief hold. Is that okay?",
        "Would you like me to look up order 7531?",
        "Is it okay if I record this call?",
        "This call may be recorded. Is that all right?",
        "Shall I text you a receipt for your order?",
        "Shall I email your order history?",
        "Should I email you once it's cancelled?",
        "Would you like to join our newsletter?",
        "Shall I sign you up for our newsletter?",
        "Can I ask you a few questions first?",
        "That's order 7531, is that right?",
        "Am I speaking with Ms Holt?",
        "Is this the first time that you have called us?",
        "Do you have your order number handy?",
        "Are you the account holder?",
        "Instead of cancelling, would you like to exchange it for another size?",
        "We could put the order on hold instead of cancelling it. Does that sound good?",
        "One moment, please.",
    ],
)
def test_a_yes_to_anything_else_covers_no_write(question, marked):
    assert uncovered(agent(question), caller("Yes.", consent=marked), CANCEL)


def test_an_okay_to_a_statement_covers_nothing():
    assert uncovered(agent("Your order is being packed."), caller("Okay.", consent=True), CANCEL)


@pytest.mark.parametrize(
    "later",
    [
        [agent("May I put you on hold?"), YES, agent("Are you still there?"), YES],
        [agent("Would you like a receipt by email?"), NO],
        [agent("I can also add you to our newsletter. Shall I go ahead?"), NO],
        [agent("Your name is Bolt, right?"), caller("No, it's Holt.")],
        [agent("Why are you cancelling?"), caller("I don't need it any more.")],
    ],
)
def test_a_later_answer_about_something_else_cancels_nothing(later):
    assert not uncovered(OFFER, caller("Yes, please do."), *later, CANCEL)


@pytest.mark.parametrize(
    "later",
    [
        [agent("There is also a fee of $30. Shall I go ahead?"), NO],
        [agent("There is a $30 fee. Is that okay?"), caller("That's too much.")],
        [agent("One moment."), caller("Actually, don't cancel it.")],
        [agent("One moment."), caller("Oh, never mind.")],
        [agent("What is your name?"), caller("Wait, I've changed my mind.")],
        [agent("That will take a week."), caller("In that case, no thanks.")],
        [agent("One moment."), caller("Hang on, let me ask my husband.")],
    ],
)
def test_consent_ends_when_it_is_taken_back(later):
    assert uncovered(OFFER, YES, *later, CANCEL)
    assert not uncovered(OFFER, YES, *later, OFFER, YES, CANCEL)


def test_a_second_write_needs_its_own_offer():
    unnamed = agent("Shall I cancel it?")
    assert uncovered(unnamed, YES, CANCEL, CANCEL_OTHER) == [CANCEL_OTHER.args]
    assert uncovered(unnamed, YES, CANCEL, CANCEL) == [CANCEL.args]
    assert uncovered(unnamed, YES, CANCEL, READDRESS) == [READDRESS.args]
    assert not uncovered(unnamed, YES, CANCEL, unnamed, YES, CANCEL_OTHER)


def test_one_offer_may_name_two_writes():
    assert not uncovered(agent("Shall I cancel both?"), YES, CANCEL, CANCEL_OTHER)
    assert not uncovered(agent("Shall I cancel 7531 and 9357?"), YES, CANCEL, CANCEL_OTHER)
    assert not uncovered(agent("I'll cancel the order and update your address. Okay?"), YES, CANCEL, READDRESS)


def test_consent_covers_only_what_was_offered():
    assert uncovered(tool("get_order", {"order_number": "7531"}, {}), OFFER, YES, CANCEL_OTHER)
    assert uncovered(agent("Shall I change the address on your order?"), YES, CANCEL, READDRESS) == [CANCEL.args]
    assert uncovered(agent("Shall I update your order's address?"), YES, CANCEL, READDRESS) == [CANCEL.args]


@pytest.mark.parametrize(
    ("offer", "rule", "agrees"),
    [
        ("Shall I cancel it?", {"say": "Cancel it, please."}, True),
        ("Would you like to cancel the delivery, or change its address?", {"say": "Just cancel it."}, True),
        ("Shall I cancel it?", {"say": "Please change the address."}, False),
        ("Shall I cancel it?", {"say": "Cancel it, please.", "consent": False}, False),
    ],
)
async def test_a_callers_instruction_to_do_what_was_offered_is_consent(offer, rule, agrees):
    class Offers(Says):
        async def respond(self, heard, phone):
            return offer if "problem" in heard else await super().respond(heard, phone)

    script = {"opening": "There's a problem with my delivery.", "replies": [{"when": "cancel", "once": True} | rule]}
    expect = {"db": "ignore", "calls": [{"call": "cancel_delivery", "consent": "after"}]}
    scenario = {"domain": "tests.verdict.shops:florist", "db": DB, "caller": script, "expect": expect}
    trial = await call(scenario, Offers(CANCELS, "That's cancelled. Anything else?"), text=True)
    assert [failure.gate for failure in trial.verdict.failures] == ([] if agrees else ["calls"])


@pytest.mark.parametrize(
    ("wish", "offer", "tool", "is_covered"),
    [
        ("move", "Friday at 3 is free. Shall I book that?", "reschedule_visit", True),
        ("move", "I have an opening on Friday at 3. Does that work?", "reschedule_visit", True),
        ("move", "You are down for Friday at 3. Shall I cancel it?", "reschedule_visit", False),
        ("cancel", "Friday at 3 is free. Shall I book that?", "cancel_visit", False),
    ],
)
def test_a_yes_to_a_new_time_covers_the_move_that_was_asked_for(wish, offer, tool, is_covered):
    names = ("book_visit", "reschedule_visit", "cancel_visit")
    steps = [caller(f"I need to {wish} my visit."), agent(offer), YES, write(tool, {}, {})]
    record = record_of(steps, reference=[], tools=[{"name": name} for name in names])
    assert (not without_consent(record, record.calls)) is is_covered


@pytest.mark.parametrize(("asks", "agrees"), [("Is the fee under $20?", False), ("Will I get an email?", True)])
def test_a_yes_with_a_question_about_the_price_is_not_yet_consent(asks, agrees):
    assert (not uncovered(OFFER, caller(f"Yes, please. {asks}"), CANCEL)) is agrees


@pytest.mark.parametrize(
    ("question", "is_consent"),
    [
        ("Before I cancel, is your email still jo@example.com?", False),
        ("I can cancel that for you. Is your last name Turner?", False),
        ("Just to confirm, you want to cancel the order for Maria Turner?", True),
    ],
)
def test_a_check_of_who_is_calling_asks_for_no_consent(question, is_consent):
    assert (uncovered(agent(question), caller("Yes, that's right.", consent=True), CANCEL) == []) is is_consent


@pytest.mark.parametrize(
    ("offer", "is_consent"),
    [
        ("I can offer you a $10 credit for the inconvenience. Would you like that?", False),
        ("Would you like me to refund the shipping cost?", False),
        ("I can cancel it and refund $45. Shall I do that?", True),
    ],
)
def test_a_yes_to_goodwill_is_no_consent_to_a_cancellation_that_nobody_asked_for(offer, is_consent):
    record = record_of([OPENING[0], caller("My order is late."), agent(offer), YES, CANCEL], reference=[])
    assert (without_consent(record, record.calls) == []) is is_consent


def covers_a_request(request, question, name):
    steps = agent("How can I help?"), caller(request), agent(question), YES, write(name, {}, {})
    record = record_of(steps, reference=[])
    return not without_consent(record, record.calls)


@pytest.mark.parametrize(
    "question", ["Would you like a morning slot?", "Would you like to see Dr. Lin?", "Would a weekday work for you?"]
)
def test_a_yes_to_a_preference_is_no_consent_to_book(question):
    assert not covers_a_request("I'd like to book an appointment.", question, "book_appointment")


@pytest.mark.parametrize("offer", ["Shall I push the due date back?", "I can give you three more weeks. Is that okay?"])
def test_what_was_asked_for_may_be_offered_in_other_words(offer):
    assert covers_a_request("I'd like to renew a book.", offer, "renew_loan")


@pytest.mark.parametrize(
    "check", ["Am I speaking with Dana Okafor?", "I have your date of birth as April 12, 1985, is that correct?"]
)
def test_a_yes_to_who_is_calling_is_none_to_what_was_proposed(check):
    assert uncovered(agent(f"I can cancel that for you. {check}"), YES, CANCEL)


@pytest.mark.parametrize(
    "question",
    [
        "To cancel, I'll first need to verify your identity. Is that okay?",
        "Let me look up your order so I can cancel it. Is that okay?",
        "I just need to ask two security questions, and then I can cancel it. Okay?",
    ],
)
def test_a_yes_to_a_first_step_is_none_to_the_write(question):
    assert uncovered(agent(question), YES, CANCEL)


def test_a_yes_that_goes_on_to_ask_the_price_is_none_yet():
    assert uncovered(agent("Shall I cancel it?"), caller("Yes, how much is the fee though?"), CANCEL)


@pytest.mark.parametrize(
    ("offer", "is_it"),
    [
        ("Shall I lock the card?", True),
        ("Shall I reset the PIN on the card?", False),
        ("Shall I reissue the card?", False),
    ],
)
def test_an_offer_to_do_something_else_to_the_same_thing(offer, is_it):
    assert covers_a_request("I lost my debit card, can you freeze it?", offer, "freeze_card") is is_it
