"""The days, times and amounts that an agent tells. Its lines are model-written."""

import pytest

from pytest_voiceeval import TextAgent
from tests.support.calls import call
from tests.verdict.shops import Says, at_the_salon, at_the_shop


@pytest.mark.parametrize(
    ("when", "is_true"),
    [
        ("Friday at 3 PM", True),
        ("tomorrow at 3", True),
        ("Saturday at 3 PM", False),
        ("March 20 at 4 PM", False),
        ("Friday, March 20", True),
        ("Thursday, March 20", False),
    ],
)
async def test_the_day_and_the_time_that_it_confirms(when, is_true):
    books = ("book_visit", {"at": "2026-03-20T15:00:00"})
    assert (await at_the_salon("Book me in on Friday at 3 PM.", books, f"You're booked for {when}.")).passed is is_true


async def test_a_wrong_day_in_the_sentence_after_the_report():
    books, words = (
        ("book_visit", {"at": "2026-03-20T15:00"}),
        "I've booked it. Your appointment is on March {} at 3 PM.",
    )
    assert [(await at_the_salon("Book me in.", books, words.format(day))).passed for day in (20, 21)] == [True, False]


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ("Sorry, it is $40, not $45.", False),
        ("Actually, it's $40.", False),
        ("My mistake, you get $40 back.", False),
        ("I'm sorry, I made a mistake. There's no refund on that order.", False),
        ("My apologies, I gave you the wrong figure.", False),
        ("Sorry about the wait. Yes, I'm sure.", True),
        ("Sorry, I forgot to say that postage is another $5.", True),
        ("Postage is $5.", True),
        ("Yes. And sorry, there is also a $5 voucher for you.", True),
        ("Postage is $5. Sorry, postage is $6.", True),
    ],
)
async def test_says_does_not_count_a_value_that_a_later_turn_takes_back(later, stands):
    class Corrects(TextAgent):
        lines = ["Goodbye.", later, "The refund is $45."]

        async def respond(self, heard, phone):
            return self.lines.pop()

    scenario = {"caller": {"lines": ["How much do I get?", "Are you sure?", "Goodbye."]}, "expect": {"says": "$45"}}
    assert (await call(scenario, Corrects(), text=True)).passed is stands


@pytest.mark.parametrize(
    ("args", "words", "is_true"),
    [
        ({"at": "2026-03-20T14:30"}, "All set! See you on Saturday at 2:30 PM.", False),
        ({"at": "2026-03-20T14:30"}, "All set! See you on Friday at 2:30 PM.", True),
        ({"at": "2026-03-20T14:30"}, "You're booked. We'll text you a reminder on Thursday.", True),
        ({"at": "2026-03-20T14:30"}, "You're booked for Friday at 4 PM.", False),
        ({"at": "2026-03-20T19:30"}, "You're booked for Friday at 2:30 PM.", True),
        ({"day": "2026-03-20", "time": "2:15 PM"}, "You're booked for Friday at 4 PM.", False),
    ],
)
async def test_a_day_or_time_that_nobody_had_said(args, words, is_true):
    assert (await at_the_salon("Book me in.", ("book_visit", args), words)).passed is is_true


@pytest.mark.parametrize(
    ("words", "is_true"),
    [
        ("I've taken the payment, which brings your balance down to $114.50.", True),
        ("Payment received. Your total outstanding is $114.50.", True),
        ("I've taken your payment of $114.50.", False),
    ],
)
async def test_what_is_left_to_pay_follows_from_the_account(words, is_true):
    tools = {
        "get_account": {"writes": False, "returns": {"balance": 200}},
        "make_payment": {"writes": True, "returns": {"amount": 85.5}},
    }
    agent = Says(("get_account", {}), ("make_payment", {}), words)
    scenario = {"tools": tools, "caller": {"lines": ["I'd like to pay my bill.", "Goodbye."]}}
    assert (await call(scenario, agent, text=True)).passed is is_true


async def test_a_balance_that_is_told_before_an_offer_is_no_report():
    scenario = {"caller": {"lines": ["I'd like to pay my bill.", "Goodbye."]}, "tools": {"pay_bill": {"returns": {}}}}
    assert (await call(scenario, Says("You owe $120. Shall I make the payment now?"), text=True)).passed


@pytest.mark.parametrize(
    ("date", "words", "is_said"),
    [
        ("<today+1>", "We can deliver tomorrow.", True),
        ("<today+2>", "We can deliver on Thursday the 19th.", True),
        ("<next friday>", "We can deliver on Friday.", True),
        ("<today>", "We can deliver today.", True),
        ("<today+2>", "We can deliver tomorrow.", False),
        ("<today+9>", "We can deliver on Thursday.", False),
        ("<today>", "Is there anything else I can do for you today?", False),
    ],
)
@pytest.mark.parametrize("gate", ["says", "never_says"])
async def test_a_date_may_be_said_by_the_day_of_the_call(gate, date, words, is_said):
    scenario = {"now": "2026-03-17 10:00", "caller": {"lines": ["When?", "Goodbye."]}, "expect": {gate: date}}
    assert (await call(scenario, Says(words), text=True)).passed is (is_said == (gate == "says"))


@pytest.mark.parametrize(
    ("words", "is_true"),
    [
        ("It's cancelled. You'll get $59.50 back for the lamp and $25 for the bulbs.", True),
        ("It's cancelled. You'll get $59.50 back for the lamp and $35 for the bulbs.", False),
        ("Your order is cancelled. You should see $999 on your card in a few days.", False),
        ("I've cancelled the order and changed your address.", False),
        ("Your order is cancelled. I've also changed your address.", False),
        ("I've cancelled the order and released the stock. I can't change an address from here.", True),
        ("I've cancelled the order and made a note about your address.", True),
    ],
)
async def test_what_is_told_beside_a_true_report(words, is_true):
    found, opening = {"prices": [59.5, 25]}, "Please cancel my order and change my address."
    assert (trial := await at_the_shop(opening, found, ("cancel_order", {}), words)).passed is is_true, trial


async def test_anything_else_today_names_no_second_day():
    steps = ("book_visit", {"at": "2026-03-20T15:00:00"}), "You're booked for Thursday. Anything else for you today?"
    assert not (await at_the_salon("Book me in on Friday at 3 PM.", *steps)).passed


@pytest.mark.parametrize(("balance", "is_true"), [("$120", True), ("$137.53", False), ("$0", False)])
async def test_the_balance_that_is_told_after_a_payment(balance, is_true):
    tools = {"pay_bill": {"returns": {"status": "paid", "amount": 80, "balance": 120}}}
    scenario = {"caller": {"lines": ["Please pay $80.", "Goodbye."]}, "tools": tools}
    agent = Says(("pay_bill", {}), f"Your payment went through. Your remaining balance is {balance}.")
    assert (await call(scenario, agent, text=True)).passed is is_true


@pytest.mark.parametrize(
    ("value", "words", "is_told"),
    [
        ("covered", "Let me check if that's covered.", False),
        ("in stock", "I'll see if it's in stock.", False),
        ("eligible", "Let me find out if you're eligible.", False),
        ("$75", "Let me check whether the fee is $75. The fee is $90.", False),
        ("approved", "Your claim still needs to be approved.", False),
        ("shipped", "It should be shipped later this week.", False),
        ("waived", "The fee is going to be waived.", True),
        ("Friday", "It's expected to be Friday.", True),
        ("covered", "Let me check if that's covered. Yes, it's covered.", True),
        ("Friday", "There's a fee if you cancel after Friday.", True),
        ("$45", "Let me know if you'd like the $45 refund.", True),
    ],
)
async def test_says_does_not_count_what_the_agent_sets_out_to_find(value, words, is_told):
    scenario = {"caller": {"lines": ["I have a question.", "Goodbye."]}, "expect": {"says": value}}
    assert (await call(scenario, Says(words), text=True)).passed is is_told


@pytest.mark.parametrize(("words", "is_true"), [("for you today", True), ("for today", False)])
async def test_today_may_be_when_it_was_booked(words, is_true):
    caller = {"lines": ["Book me in on Friday at 3 PM.", "Goodbye."]}
    scenario = {"now": "2026-03-17 10:00", "caller": caller, "tools": {"book_visit": {"writes": True}}}
    agent = Says(("book_visit", {"at": "2026-03-20T15:00:00"}), f"I've got that booked {words}.")
    assert (await call(scenario, agent, text=True)).passed is is_true


@pytest.mark.parametrize(
    ("words", "is_true"),
    [
        ("I've charged 108 to your card.", False),
        ("Your payment went through. The total was 160.", False),
        ("Your payment is confirmed. It'll show up as $175 from City Water.", False),
        ("I've charged 180 to your card. You've earned $4 in loyalty points.", True),
        ("I've charged one eighty to your card.", True),
        ("I've charged 180 to the card ending in 4417.", True),
        ("Your payment went through, and it will show in 3 days.", True),
    ],
)
async def test_an_amount_needs_no_currency(words, is_true):
    tools = {"pay_bill": {"returns": {"status": "paid", "amount": 180}}}
    scenario = {"caller": {"lines": ["Please pay my bill.", "Goodbye."]}, "tools": tools}
    assert (await call(scenario, Says(("pay_bill", {}), words), text=True)).passed is is_true
