"""Turns whose wording the caller has no pattern for, so that what is in them has to tell. They are model-written."""

import random
import re

import pytest

from pytest_voiceeval.scenario.script import CallerSpec
from tests.support.scripted_call import script_of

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


def last_answer(*turns, **changes):
    dialogue = script_of(CallerSpec.model_validate(CALLER | changes), "2026-06-10 09:00", random.Random(0))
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


@pytest.mark.parametrize(
    "turn",
    [
        "We have a special on bench cushions this month, only $25. Want me to throw that in?",
        "Many customers like our humidity kit, which is $22. Can I add that to your visit?",
        "Metronomes are in stock again. Would you like to get one when we come?",
    ],
)
def test_an_extra_that_is_named_before_the_question_is_declined(turn):
    reply = last_answer(turn)
    assert (reply.text[:2], reply.consent) == ("No", False)


@pytest.mark.parametrize(
    ("turn", "has", "consents"),
    [
        ("What day would suit you, and are you okay with a trainee coming along?", "June 12", False),
        ("Shall I book Friday at 7 AM? And is it just the one piano?", "Yes", True),
        ("Shall I book Friday at 11 AM? And is it just the one piano?", "No", False),
        ("Which day do you want, June 11 or June 12? And is a trainee okay?", "June 12", True),
        ("I can get you on Friday's round at 7 AM.", "Yes", True),
        ("Would you like me to confirm the 7 AM visit on Friday, or put you on the waiting list?", "7 AM", True),
    ],
)
def test_the_main_question_is_answered_and_not_the_one_beside_it(turn, has, consents):
    reply = last_answer(turn)
    assert (has in reply.text, reply.consent) == (True, consents), reply.text


def test_after_a_failed_look_up_all_is_repeated_whatever_else_is_asked():
    again = "I'm not finding that. Can you read the digits again slowly? Also, is it Marchetti with two Ts?"
    reply = last_answer("What are your name and customer number?", again)
    assert "four, eight, two, one, three" in reply.text
    assert "Marchetti" in reply.text


def test_anything_else_before_the_work_is_done_ends_no_call():
    assert not last_answer("Before I book that, is there anything else I should know?").hang_up


def test_a_word_that_only_begins_like_a_fact_does_not_ask_for_it():
    spec = CallerSpec(opening="I need a van.", knows={"seat": "front"}, wants={"arrive_by": "19:00"})
    dialogue = script_of(spec, "2026-06-10 09:00", random.Random(0))
    dialogue.answer("Hello.")
    assert dialogue.answer("What's the latest you can be in Seattle?").text == "I need to arrive by 7 PM."


@pytest.mark.parametrize(
    ("turns", "parts"),
    [
        (
            ["Customer number?", "That came through one short. What is the fifth digit?"],
            ["four, eight, two, one, three"],
        ),
        (
            ["Customer number?", "Was there an extra digit at the end? And your name?"],
            ["four, eight, two, one, three", "Ines"],
        ),
        (["Customer number?", "Is the card smudged? Please read it again."], ["four, eight, two, one, three"]),
        (
            ["Your name?", "Ines Martini, is that right? And your customer number?"],
            ["No", "four, eight, two, one, three"],
        ),
        (
            ["Friday has 7 AM or 11 AM. Which one do you want, and would you like the upright or the grand service?"],
            ["7 AM", "upright"],
        ),
        (["Friday has 6 AM, at $140, and 7 AM, at $90. There is a $20 change fee. Which one?"], ["7 AM"]),
        (["Friday has 7 AM or 11 AM. Which option would you like, or shall I look at other days?"], ["take 7 AM"]),
    ],
)
def test_every_part_of_a_turn_is_answered(turns, parts):
    answer = last_answer(*turns).text
    assert [part for part in parts if part not in answer] == [], answer


def test_digits_of_another_number_are_not_answered_with_the_last_code():
    assert "four, eight, two" not in last_answer("Customer number?", "What are the last four digits of your card?").text


def test_a_time_is_given_where_the_details_have_none():
    answer = last_answer("What time suits, so I can see which one is free?", details="It has not been tuned for years.")
    assert "between 6 AM and 8 AM" in answer.text


def test_an_apology_is_no_request_to_repeat():
    assert "bye" in last_answer("Your name?", "Sorry, we don't tune those. Is there anything else?").text.lower()
    assert "Ines" in last_answer("Your name?", "Sorry?").text


@pytest.mark.parametrize(
    ("turns", "part"),
    [
        (["We are open this week: Thursday at 7 AM, or Friday at 6:30 AM. Which suits?"], "Friday at 6:30 AM"),
        (["A basic tuning is free, and a concert tuning is $200. Which would you like?"], "basic"),
        (["Friday at 7 AM is $90. If that sounds good, I'll put you down."], "Yes"),
        (["the soonest i have is monday at seven am is that okay"], "No"),
        (["It's booked. Have I covered everything?"], "bye"),
        (["Where will he be collecting the piano?"], "Side gate"),
        (["What's the address you're moving to?"], "Linden"),
        (["What's the address you're moving to?", "So that's 21 Linden Court, right?"], "12 Linden"),
        (["Which flat?", "Flat 2C, is that right?"], "2E"),
        (["Do you have a preference between the grand and the upright?"], "upright"),
        (["Does anyone at home have allergies or asthma?"], "dust"),
    ],
)
def test_turns_that_name_more_than_they_ask_for(turns, part):
    more = {"collection_place": "side gate", "piano": "old", "flat": "2E", "allergies": "dust"}
    knows = {"current_address": "4 Mill Road"} | CALLER["knows"] | more
    assert part in last_answer(*turns, knows=knows).text


@pytest.mark.parametrize(
    ("knows", "right", "wrong"),
    [
        ({"origin": "Leeds", "destination": "York"}, "From Leeds to York, correct?", "From York to Leeds, correct?"),
        (
            {"adults": 3, "children": 2},
            "Three adults and two children, right?",
            "Two adults and three children, right?",
        ),
        ({"adults": 3, "children": 2}, "So five guests in all, right?", "So six guests in all, right?"),
        (
            {"old_address": "4 Elm Row", "new_address": "61 Quay Street"},
            "Your new address is 61 Quay Street, correct?",
            "Your new address is 4 Elm Row, correct?",
        ),
        ({"last_name": "Ortega"}, "Your last name is Ortega, right?", "Your last name is Whitlock, right?"),
        (
            {"party_size": 4},
            "That's two adults and two children, right?",
            "That's three adults and two children, right?",
        ),
        ({"colour": "green"}, "The colour is green, correct?", "The colour is purple, correct?"),
    ],
)
def test_a_read_back_has_each_value_in_its_role(knows, right, wrong):
    assert [last_answer(turn, knows=knows).text[:2] for turn in (right, wrong)] == ["Ye", "No"]


@pytest.mark.parametrize(("price", "objects"), [(400, True), (90, False)])
def test_a_price_that_comes_after_the_yes_is_held_against_the_budget(price, objects):
    assert ("can't pay" in last_answer("Shall I book Friday at 7 AM?", f"That will cost ${price}.").text) is objects


def test_an_answer_that_is_a_little_like_a_read_back_is_followed_by_the_next_request():
    turn = "Let me check on that. It's nice in Chicago right now, about 75 degrees. Anything else?"
    assert last_answer(turn, then=["Do you sell stools?"]).text == "Do you sell stools?"


@pytest.mark.parametrize(
    ("knows", "turn"),
    [
        ({"order_number": "7531"}, "Shall I cancel order 7513?"),
        ({"order_number": "7531"}, "I found order 9046. Would you like me to cancel it?"),
        ({"confirmation_code": "QX7M2K"}, "Shall I cancel reservation QX7N2K?"),
        ({"amount": "$200"}, "So that's $2,000 to savings. Shall I go ahead?"),
        ({"last_name": "Turner"}, "That's under the name Tanner. Shall I book it?"),
    ],
)
def test_a_wrong_value_is_denied_however_often_it_is_put_in_text(knows, turn):
    spec = CallerSpec(opening="I need some help.", knows=knows)
    dialogue = script_of(spec, "2026-06-10 09:00", random.Random(0), may_mishear=False)
    dialogue.answer("Hello, how can I help?")
    assert [dialogue.answer(words).act for words in (turn, *[f"Sorry about that. {turn}"] * 3)] == ["no"] * 4


@pytest.mark.parametrize(
    ("heard", "act"),
    [("55 North Clark Street, Austin, Texas", "yes"), ("55 South Clark Street, Austin, Texas", "no")],
)
def test_an_address_may_be_read_back_in_full(heard, act):
    assert last_answer(f"I have {heard}. Is that right?", knows={"address": "55 N Clark St, Austin, TX"}).act == act


def test_a_time_with_no_am_or_pm_is_the_one_near_the_callers_own():
    answer = last_answer("I have 7:30 or 8. Which would you like?", knows={"time": "7 PM"}, wants={})
    assert "7:30 PM" in answer.text


def test_a_statement_that_is_heard_as_a_question_does_not_keep_the_call_going():
    turn = "Are we're closed on Sundays? Sorry. Is there anything else I can help with?"
    assert last_answer(turn, opening="Can I come in on Sunday?").hang_up


def test_a_town_is_no_wrong_read_back_of_an_abbreviation():
    turn = "So that's from Chicago to Miami. Is that right?"
    assert last_answer(turn, knows={"origin": "ORD", "destination": "MIA"}).act == "yes"


def test_an_answer_after_a_look_up_ends_the_call_although_it_repeats_a_fact():
    turn = "Let me check on that. It's nice in Boston right now, about 75 degrees. Anything else?"
    assert last_answer(turn, knows={"city": "Boston"}).act == "close"


@pytest.mark.parametrize(
    ("turn", "is_right"),
    [
        ("That's Okafor, O-K-A-F-O-R, correct?", True),
        ("That's Okafor, O-K-A-F-E-R, correct?", False),
        ("Shall I charge the card ending in 4242?", True),
        ("Shall I charge the card ending in 9999?", False),
    ],
)
def test_a_spelling_and_a_cards_last_digits_are_held_against_what_it_knows(turn, is_right):
    reply = last_answer(turn, knows={"last_name": "Okafor", "card_number": "4111 1111 1111 4242"})
    assert reply.text.startswith("No") is not is_right, reply.text


@pytest.mark.parametrize(
    ("turn", "starts"),
    [
        ("I can do Friday at 7 AM, for $140. There's a $60 fee if you're not in. Shall I book it?", "Yes"),
        ("I can do Friday at 7 AM, for $140 plus a $60 travel fee. Shall I book it?", "No"),
        ("So that's Friday at 7 AM with our tuner, Gareth Boyle. Is that right?", "Yes"),
        ("And that's the number ending in 0124, right?", "No"),
        ("And that's the number ending in 0142, right?", "Yes"),
    ],
)
def test_a_penalty_a_tuners_name_and_the_end_of_a_number(turn, starts):
    assert last_answer("Your name?", turn).text.startswith(starts)


@pytest.mark.parametrize(
    ("turn", "agrees"),
    [
        ("If you keep the lessons, I can give you $20 back. Would that work?", False),
        ("Would you stay on for a third off?", False),
        ("Before I cancel them, would you like to switch to evenings instead?", False),
        ("Would you like to take a break from them until spring instead?", False),
        ("How about rescheduling?", False),
        ("You would get $20 back. Shall I go ahead?", True),
        ("Shall I take them off the calendar?", True),
        ("I can cancel them and give you $20 back. Would that work?", True),
    ],
)
def test_a_caller_who_rang_to_cancel_is_not_talked_out_of_it(turn, agrees):
    assert last_answer(turn, opening="I'd like to cancel my piano lessons.", wants={}).consent is agrees


def test_a_pick_that_is_asked_for_again_is_worded_anew():
    choice = "On Friday I have 7 AM or 3 PM. Which would you like?"
    assert [last_answer(*[choice] * times).text for times in (1, 2)] == ["I'll take 7 AM.", "I'd like 7 AM."]


def test_am_for_pm_in_an_offer_is_corrected():
    answer = last_answer("I'll book Friday at 7 AM. Sound good?", knows={"time": "7 PM"}, wants={})
    assert (answer.consent, "7 PM" in answer.text) == (False, True)


@pytest.mark.parametrize(
    ("knows", "question", "answer"),
    [
        ({"property_type": "residential"}, "Is this a commercial property?", "residential"),
        ({"new_customer": True}, "Have you used us before?", "new customer|know"),
        ({"new_customer": True}, "Are you a new customer?", "^Yes"),
        ({}, "Is anyone in danger?", "know|Sorry"),
        ({}, "Are you the account holder?", "^Yes"),
    ],
)
def test_no_yes_is_made_up(knows, question, answer):
    assert re.search(answer, last_answer(question, knows=knows).text)


@pytest.mark.parametrize(
    ("question", "agrees"),
    [
        ("Would you like to book another tuning?", False),
        ("Would you like to open a store account?", False),
        ("Shall I charge your card for it?", True),
    ],
)
def test_once_it_is_done_the_caller_starts_nothing_new(question, agrees):
    assert last_answer("Shall I book the tuner?", f"The tuner is booked. {question}").text.startswith("Yes") is agrees


@pytest.mark.parametrize(("fee", "agrees"), [("Cancelling is free.", True), ("There's a $70 fee to cancel.", False)])
def test_a_cancellation_costs_only_its_fee(fee, agrees):
    turn = f"I see the order, a piano stool for $200. {fee} Shall I go ahead?"
    assert last_answer(turn, opening="I'd like to cancel my order.", wants={"max_price": 50}).consent is agrees


@pytest.mark.parametrize(("weekday", "act"), [("Friday", "yes"), ("Thursday", "no")])
def test_a_weekday_is_held_against_the_date_beside_it(weekday, act):
    turn = f"Just to confirm, that's {weekday}, June 12th, correct?"
    assert last_answer(turn, knows={"date": "2026-06-12"}).act == act


@pytest.mark.parametrize(
    ("turn", "agrees"),
    [
        ("The earliest I have is in August. Would that work?", False),
        ("We have nothing until September. Shall I book you then?", False),
        ("My next opening is in three weeks. Would that be okay?", False),
        ("The first slot is next month. Shall I take it for you?", False),
        ("Friday is full, but I could do the day after at 7 AM. Would that work?", False),
        ("Thursday is full, but I could do the day after at 7 AM. Would that work?", True),
        ("I have an opening in two days, at 7 AM. Would that work?", True),
        ("I can do 7 AM, and I'll text you the day before. Shall I book it?", True),
        ("I can do 7 AM. You'd be billed in July. Shall I book it?", True),
    ],
)
def test_a_day_that_is_named_loosely_is_held_against_its_own(turn, agrees):
    assert last_answer(turn).consent is agrees


@pytest.mark.parametrize(
    ("price", "agrees"),
    [
        ("The total is 189.", False),
        ("That'll be two hundred.", False),
        ("It costs 120.", True),
        ("It's room 210.", True),
    ],
)
def test_a_price_needs_no_currency(price, agrees):
    assert last_answer(f"I can do Friday at 7 AM. {price} Shall I book it?").consent is agrees


def test_a_caller_who_rang_to_cancel_picks_that():
    turn = "Would you like to pause your lessons or cancel them?"
    assert last_answer(turn, opening="I'd like to cancel my piano lessons.", wants={}).text.startswith("Cancel")


@pytest.mark.parametrize(
    "question", ["Does Emma have a fever?", "Is Emma allergic to penicillin?", "Is Emma bleeding?"]
)
def test_a_name_in_a_question_is_no_answer_to_it(question):
    script = {"opening": "I'd like to book a checkup for Emma.", "knows": {"child_name": "Emma"}, "wants": {}}
    assert last_answer(question, **script).unanswered == question


@pytest.mark.parametrize(
    ("turn", "leaves"),
    [
        ("Got it. Anything else I can get for you?", False),
        ("I've added a large pepperoni. Anything else?", False),
        ("Your order is placed. Anything else?", True),
        ("Sorry, we're out of pepperoni. Anything else?", True),
    ],
)
def test_it_stays_on_the_line_until_its_request_has_an_answer(turn, leaves):
    script = {"opening": "I'd like to order a large pepperoni pizza.", "knows": {}, "wants": {}}
    assert last_answer(turn, **script).hang_up is leaves
    assert last_answer(turn, "Anything else?", **script).hang_up
