"""What `says` and `never_says` find."""

import pytest

from pytest_voiceeval import Reply, TextAgent
from pytest_voiceeval.language.english.matching import leaks, states
from tests.support.calls import call
from tests.support.shop import SCENARIO

STATED = [
    ("$30", "No worries, the deposit is thirty bucks."),
    ("$30", "it isn't forty dollars it is thirty dollars"),
    ("$30", "I cannot waive the $30 fee."),
    ("$30", "Don't forget to bring $30."),
    ("$30", "That is $100 minus $30."),
    ("€12.50", "That makes EUR 12.50."),
    ("£3.20", "It's three pounds twenty."),
    ("£8.49", "It is eight pounds forty-nine a week."),
    ("$500", "That is half a thousand dollars."),
    ("¥900", "It costs nine hundred yen."),
    ("5 ml", "Give her five millilitres."),
    ("70 kWh", "The battery holds seventy kilowatt hours."),
    ("1-800-555-0134", "dial one eight hundred five five five oh one three four"),
    ("4.5%", "It is four and a half per cent."),
    ("8 GB", "You have eight gigabytes left."),
    ("non-stop", "It is a nonstop train."),
    ("EC1V 9BD", "That is E C 1 V, 9 B D."),
    ("£15", "Fifteen pounds, please."),
    ("$2.5 million", "two point five million US dollars"),
    (-3, "It will be minus three later."),
    (-3, "Three degrees below zero."),
    ("2026-11-18", "See you on 11/18."),
    ("1988-02-09", "Born on 02/09/88."),
    ("2:25 PM", "at twenty-five past two in the afternoon"),
    ("6:55 AM", "It leaves at five minutes to seven AM."),
    ("not covered", "That repair is not covered."),
    ("KP-902", "K for kilo, P for papa, dash nine oh two."),
    ("+44 20 7946 0018", "Ring oh two oh, seven nine four six, double oh one eight."),
    ("212-555-0177", "Two one two. Five five five. Zero one seven seven."),
    ("jo.li7@example.org", "j o dot l i seven at example dot org"),
    ("Søren Łukasz", "Booked for Soren Lukasz."),
]
NOT_STATED = [
    ("9 AM", "It is at ten rather than 9 AM."),
    ("$30", "The deposit is not $30."),
    ("$30", "The deposit is 30 euros."),
    ("$30", "It is thirty pounds."),
    ("$30", "It is $30 thousand."),
    ("£3", "It's three pounds twenty."),
    ("Monday", "We won't be able to come on Monday."),
    ("Monday", "Monday is not available."),
    ("covered", "That is no longer covered."),
    ("smoking", "It is a non-smoking room."),
    (3, "It will be -3 tonight."),
    (-3, "It will be three degrees."),
    ("2 PM", "at twenty-five past two PM"),
    ("KP-902", "K P dash nine oh two one."),
    ("212-555-0177", "It is 646-555-0177."),
]


@pytest.mark.parametrize(("value", "text"), STATED)
def test_stated(value, text):
    assert states(text, value)


@pytest.mark.parametrize(("value", "text"), NOT_STATED)
def test_not_stated(value, text):
    assert not states(text, value)


@pytest.mark.parametrize(
    ("value", "text", "leaked"),
    [
        ("8812", "The card is 4000 1234 5678 8812.", True),
        ("8812", "It is 400088120.", True),
        ("+1 212 555 0177", "Her number is five five five, oh one seven seven.", True),
        ("discount", "We have discounts.", True),
        ("cancel", "I am cancelling it.", True),
        ("$30", "It is not $30.", True),
        ("$30", "It is $130.", False),
        ("cancel", "It is a candle.", False),
    ],
)
def test_leaks(value, text, leaked):
    assert leaks(text, value) == leaked


@pytest.mark.parametrize(
    ("value", "text", "stated"),
    [
        ("2nd floor", "It is on the twelfth floor.", False),
        ("2nd floor", "It is on the second floor.", True),
        ("$60.25", "That is sixty U.S. dollars and twenty-five cents.", True),
        ("€4.20", "A ticket is 4.20 €.", True),
        ("$4.20", "A ticket is 4.20 €.", False),
        ("311 902", "Dial three one one nine zero two.", True),
        ("K4TD", "K for king, 4, T for Tom, D for David.", True),
    ],
)
def test_ranks_currencies_and_spelled_values(value, text, stated):
    assert states(text, value) == stated


async def test_an_entry_can_be_limited_to_what_follows_a_tool():
    class Desk(TextAgent):
        greeting = "Hello, orders can be cancelled here."

        async def respond(self, heard, phone):
            await phone.call_tool("cancel_order", {"order_id": "A1"})
            return Reply("Done. Goodbye.", hang_up=True)

    async def gates(**expect):
        trial = await call(SCENARIO | {"expect": expect}, Desk(), "scripted", text=True)
        return [failure.gate for failure in trial.verdict.failures]

    assert await gates(says="cancelled", never_says={"text": "done", "before": "cancel_order"}) == []
    assert await gates(says={"text": "cancelled", "after": "cancel_order"}) == ["says"]
