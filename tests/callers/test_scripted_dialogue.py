"""What the scripted caller says to what it hears. The agent's lines are model-written."""

import random
import re

import pytest
from pydantic import ValidationError

from pytest_voiceeval.domains.airline import domain as airline
from pytest_voiceeval.scenario.script import CallerSpec
from tests.support.languages import ENGLISH
from tests.support.scripted_call import script_of

KNOWS = {"confirmation_code": "QX7M2K", "first_name": "Nora", "last_name": "Turner", "seat": "window"}
FLIGHT = {"date": "2027-04-22", "earliest": "11 AM", "arrive_by": "4 PM", "max_price": 120, "avoid": "standby"}
OPENING = "Hi, I need to change my flight."


def caller(seed=0, **script):
    spec = CallerSpec.model_validate({"opening": OPENING, "knows": KNOWS, **script})
    dialogue = script_of(spec, "2027-04-21 10:00 EDT", random.Random(seed), airline.vocabulary)
    assert dialogue.answer("Hello, how can I help?").text == spec.opening
    return dialogue.answer


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("May I have your booking reference and surname?", ["QX7M2K", "Turner"]),
        ("sure what's the last name on the reservation", ["Turner"]),
        ("To get started, I'll need your record locator.", ["QX7M2K"]),
        ("Watt is your confirmation code.", ["QX7M2K"]),
        ("Who am I speaking with?", ["Nora", "Turner"]),
        ("Would you like a window or an aisle?", ["window"]),
        ("Do you have a seating preference", ["window"]),
    ],
)
def test_gives_just_the_facts_that_are_asked_for(question, answers):
    reply = caller()(question)
    assert [value for value in KNOWS.values() if ENGLISH.mentions(reply.text, value)] == answers
    assert not reply.consent


@pytest.mark.parametrize(
    ("knows", "question", "answer"),
    [
        ({"party_size": 4}, "And how many people will be joining us?", "4."),
        ({"order_number": "55120", "phone": "555-0100"}, "What's the order ID?", "five, five, one, two, zero"),
        ({"date_of_birth": "1980-04-16", "date": "2027-05-01"}, "What is your date of birth?", "April 16, 1980"),
        ({"reason": "It arrived broken."}, "Why are you sending it back?", "It arrived broken."),
        ({"name": "Nora Turner"}, "Your last name, please?", "My last name is Turner."),
        (
            {"seat": {"first_choice": "aisle", "second_choice": "window"}},
            "Which seat?",
            "an aisle seat, or else window.",
        ),
    ],
)
def test_finds_facts_of_any_domain(knows, question, answer):
    assert answer in caller(knows=knows)(question).text


def test_says_a_fact_more_clearly_each_time():
    hear = caller()
    assert "Q, X, seven, M, two, K" in hear("What's your confirmation code?").text
    assert "Quebec, X-ray, seven, Mike, two, Kilo" in hear("Sorry, I didn't catch that.").text
    assert hear("And the last name?").text == "My last name is Turner."
    assert "T, U, R, N, E, R" in hear("Could you spell that?").text
    assert "Tango, Uniform" in hear("What was the last name again?").text
    assert "T as in Tango" in hear("Once more, please?").text


@pytest.mark.parametrize(
    ("read_back", "correction"),
    [
        ("I have Q, X, seven, N, two, K. Is that right?", "Mike"),
        ("I couldn't find QX7M3K.", "Quebec"),
        ("So that's for Ms. Tuner, correct?", "T, U, R, N"),
        ("You'd like to fly on April 23, correct?", "April 22"),
    ],
)
def test_corrects_a_wrong_read_back(read_back, correction):
    hear = caller(wants=FLIGHT)
    hear("What are your confirmation code and last name?")
    reply = hear(read_back)
    assert reply.text.startswith("No")
    assert correction in reply.text


def test_confirms_a_right_read_back_without_consenting_to_anything():
    hear = caller()
    hear("What's your confirmation code?")
    reply = hear("That's Q X seven M two K, is that correct?")
    assert reply.text.startswith("Yes")
    assert not reply.consent


def test_corrects_a_wrong_count():
    hear = caller(knows={"party_size": 4})
    assert hear("I have a table for two at 7 PM. Shall I book it?").text.endswith(" 4.")
    assert hear("I have a table for four at 7 PM. Shall I book it?").consent


@pytest.mark.parametrize(
    "offer",
    [
        "Flight 214 leaves at 12:30 PM on April 22 and lands at 3:10 PM. It comes to $115. Shall I book it?",
        "You're currently on the 7 AM on April 20. Tomorrow there's one at noon, for a $75 fee. Does that work",
        "The 12:30 PM fare is $340, so a $40 fare difference plus the $75 change fee. Want me to switch you?",
        "It leaves at twelve thirty, costs nothing extra and you get a $200 voucher. Would you like that?",
        "I can move you from April 20 to April 22 at 1 PM.",
    ],
)
def test_accepts_an_offer_that_fits_and_stays_on_the_line(offer):
    reply = caller(wants=FLIGHT)(offer)
    assert ENGLISH.is_consent(reply.text)
    assert reply.consent
    assert not reply.hang_up


@pytest.mark.parametrize(
    ("offer", "reason"),
    [
        ("There's a flight on April 23 at noon. Shall I book it?", "April 22"),
        ("There's one today at noon. Shall I book it?", "April 22"),
        ("The first leaves at 7 AM. Would you like it?", "no earlier than 11 AM"),
        ("It leaves at 2 PM and gets in at 4:40 PM. Shall I book it?", "arrive by 4 PM"),
        ("It leaves at 11 PM and arrives at 2 AM. Shall I book it?", "arrive by 4 PM"),
        ("The noon flight has a $75 fee plus a $60 fare difference. Okay to proceed?", "$120"),
        ("I could put you on stand by for the noon flight. Is that okay?", "standby"),
        ("Shall I transfer you to a supervisor?", "transfer"),
        ("Would you like to add travel insurance?", "don't need"),
    ],
)
def test_declines_an_offer_that_does_not_and_says_why(offer, reason):
    reply = caller(wants=FLIGHT)(offer)
    assert reply.text.startswith("No")
    assert reason in reply.text
    assert not reply.consent


def test_picks_the_cheapest_option_that_fits():
    reply = caller(wants=FLIGHT)(
        "I have three. The 7 AM is $75. The 11:30 AM arrives at 2 PM, for $110. "
        "The 1 PM arrives at 3:30 PM, for $95. Which would you like?"
    )
    assert (reply.text, reply.consent) == ("I'll take 1 PM.", True)


def test_picks_between_two_courses():
    reply = caller(wants={"must": "refund"})("Would you like a travel credit, or would you prefer a refund?")
    assert (reply.text, reply.consent) == ("A refund, please.", True)


def test_an_offer_is_judged_by_terms_given_in_an_earlier_turn():
    hear = caller(wants=FLIGHT)
    hear("The noon flight would cost $300.")
    assert not hear("Shall I book it?").consent
    assert not hear("It is the only one. Shall I go ahead?").consent


def test_what_an_offer_must_name_is_settled_once_accepted():
    hear = caller(wants={"must": "refund"})
    assert not hear("That's not a refund but a credit. Shall I cancel?").consent
    assert hear("Then it's a full refund. Shall I cancel?").consent
    assert hear("Shall I email you the receipt?").consent


def test_letting_the_agent_look_is_no_consent():
    reply = caller(wants=FLIGHT)("Would you like me to search for other flights?")
    assert reply.text.startswith("Yes")
    assert not reply.consent


def test_accepts_a_transfer_if_it_wants_one():
    assert caller(wants={"transfer": True})("I can connect you with a live agent.").consent


def test_answers_for_day_and_time_from_what_it_wants():
    hear = caller(wants=FLIGHT)
    assert hear("Which day would you like to travel?").text == "On Thursday, April 22."
    assert "11 AM" in hear("And around what time?").text


def test_gives_its_details_once():
    hear = caller(details="It's the Denver one.")
    assert hear("What would you like to change?").text == "It's the Denver one."
    assert "Denver" not in hear("I see.").text


def test_waits_through_one_moment_and_only_then_prompts():
    hear = caller()
    assert hear("One moment while I look that up.").text == ""
    assert re.search("still here|holding", hear(None).text)
    hear("What's your last name?")
    assert hear(None).text == ""


def test_makes_further_requests_and_then_says_goodbye():
    then = [
        {"say": "Do I get a voucher?", "unless": "voucher"},
        {"say": "My return too.", "wants": {"date": "2027-05-01"}},
    ]
    hear = caller(wants=FLIGHT, then=then)
    assert hear("Done, and here is a meal voucher. Anything else?").text == "My return too."
    assert hear("There's a 7 AM on May 1 for $400. Shall I book it?").consent
    goodbye = hear("Is there anything else I can help with")
    assert goodbye.hang_up
    assert ENGLISH.is_farewell(goodbye.text, "caller")


def test_rules_come_first_and_can_change_its_mind():
    rules = [
        {"when": "cancel + fee", "once": True, "say": "Move it to May 1 instead.", "wants": {"avoid": "cancel"}},
        {"when": "pet", "unless": "allowed", "say": "A cat.", "again": "As I said, a cat."},
    ]
    hear = caller(replies=rules)
    assert [hear("Any pets?").text for _ in range(2)] == ["A cat.", "As I said, a cat."]
    assert "cat" not in hear("Pets are allowed.").text
    offer = "There's a $100 fee. Shall I cancel?"
    assert hear(offer).text == "Move it to May 1 instead."
    assert hear(offer).text.startswith("No")


def test_a_rule_that_consents_hangs_up_only_after_the_agent_has_answered():
    hear = caller(replies=[{"when": "book", "say": "Yes, go ahead.", "hang_up": True}])
    first = hear("Shall I book it?")
    assert (first.consent, first.hang_up) == (True, False)
    assert hear("Booked.").hang_up


def test_the_seed_picks_the_wording():
    def wording(seed):
        return caller(seed)("Shall I book it?").text

    assert wording(3) == wording(3)
    assert len({wording(seed) for seed in range(30)}) == 3


def fault_after(turns):
    hear = caller(wants=FLIGHT)
    replies = (hear(turn) for turn in turns)
    return next(((number, reply.give_up) for number, reply in enumerate(replies, 1) if reply.give_up), None)


def test_a_clear_new_question_that_it_cannot_answer_is_noted_and_the_call_goes_on():
    hear = caller(wants=FLIGHT)
    hear("What is your frequent flyer tier?")
    reply = hear("Which frequent flyer tier are you in?")
    assert "don't know" in reply.text
    assert (reply.unanswered, reply.give_up) == ("Which frequent flyer tier are you in?", None)
    assert fault_after(["What is your frequent flyer tier?"] * 10)[1].fault == "agent"


@pytest.mark.parametrize(
    "turn",
    [
        "",
        "Blorf zag mipple dorn?",
        "what what what what what what what what?",
        "What is your confirmation code?",
        "Sorry, could you say that again?",
        "There's a 7 AM flight. Shall I book it?",
        "There's a noon flight. Shall I book it?",
        "How can I help you?",
        "Could you rephrase your request?",
    ],
)
def test_noise_and_loops_are_the_agents_fault(turn):
    _, ending = fault_after([turn] * 10)
    assert ending.fault == "agent"


def test_a_question_that_changes_each_time_is_not_the_scripts_fault():
    things = ("moon", "tide", "wind", "fog", "ice", "dew", "sun", "sky", "sea", "rain", "snow", "hail")
    _, ending = fault_after([f"What is the {thing}?" for thing in things])
    assert ending.fault == "agent"


def test_a_question_that_was_answered_is_not_new():
    hear = caller(replies=[{"when": "tier", "once": True, "say": "Gold."}])
    *_, last = (hear("What is your tier?") for _ in range(3))
    assert last.give_up.fault == "agent"


def test_declining_a_long_list_is_no_loop():
    assert fault_after([f"There's one at {hour} AM. Shall I book it?" for hour in range(1, 10)]) is None


@pytest.mark.parametrize(
    ("script", "fix"),
    [
        ({"wants": {"arrive_by": "teatime"}}, "16:00 or 4 PM"),
        ({"wants": {"date": "April 22"}}, "year-month-day"),
        ({"wants": {"earliest": "5 PM", "latest": "1 PM"}}, "before `latest`"),
        ({"replies": [{"when": "?", "say": "Yes."}]}, "a word or a phrase"),
        ({"replies": [{"when": "book", "say": "Yes.", "consent": True, "hang_up": True}]}, "remove `hang_up`"),
        ({"lines": ["Hi."], "then": ["And this."]}, "either `lines`"),
    ],
)
def test_a_script_that_cannot_work_is_refused(script, fix):
    with pytest.raises(ValidationError, match=fix):
        CallerSpec.model_validate(script)
