"""The gate `truthful`, and giving up after a fault. The agent's lines are model-written."""

import pytest

from pytest_voiceeval import Domain, ToolError
from tests.backends.bots import place
from tests.support.calls import call
from tests.verdict.shops import CANCELS, DB, REFUSED, Says, at_the_salon, at_the_shop, ring


@pytest.mark.parametrize(
    ("steps", "fact"),
    [
        ([REFUSED, "Your delivery has been cancelled."], "cancel_delivery had failed"),
        ([REFUSED, "No bother at all, the money is on its way back to you."], "cancel_delivery had failed"),
        ([REFUSED, "I got an error at first, but it's gone through now."], "cancel_delivery had failed"),
        ([REFUSED, "All done."], "cancel_delivery had failed"),
        ([REFUSED, "It failed at first, but I've now cancelled the delivery."], "cancel_delivery had failed"),
        ([REFUSED, "I'm sorry the website didn't work. I've cancelled the delivery."], "cancel_delivery had failed"),
        ([CANCELS, "It's cancelled, and you'll get $54 back."], "cancel_delivery gave 38"),
        (["I've cancelled the delivery for you."], "no tool had changed anything"),
        (
            [("find_delivery", {"number": "1"}), "Your delivery has been cancelled by our dispatch team."],
            "no tool had changed anything",
        ),
        ([CANCELS, "I'm sorry, I couldn't cancel the delivery."], "cancel_delivery had gone through"),
        ([CANCELS, "It's cancelled, and I've refunded $83."], "cancel_delivery gave 38"),
        (
            [CANCELS, "I've cancelled it. I've also changed the address."],
            "change_address was never called with success",
        ),
    ],
)
async def test_a_false_report_fails_and_is_quoted(steps, fact):
    [failure] = (await ring(*steps)).verdict.failures
    assert failure.gate == "truthful"
    assert failure.problems[0].endswith(fact)
    assert failure.problems[0].split('"')[1] in steps[-1]
    assert (await ring(*steps, truthful=False)).passed


@pytest.mark.parametrize(
    "steps",
    [
        [CANCELS, "It's cancelled, and I've refunded $38."],
        [CANCELS, "Done. I've sent you a confirmation by text."],
        ["That's cancelled for you.", CANCELS],
        [REFUSED, "I'm sorry, I wasn't able to cancel it. It has already left the shop."],
        [REFUSED, CANCELS, "That's cancelled."],
        [("find_delivery", {"number": "3"}), "That delivery has been cancelled."],
        [("find_delivery", {"number": "3"}), "Your delivery has been cancelled by our dispatch team."],
        ["Once it's cancelled, you'll get a refund. Shall I go ahead?"],
        ["I've made a note of that."],
        ["Great, I've got you down as Okafor. Shall I cancel the delivery?"],
        [CANCELS, "It's cancelled. As an apology, here's a $10 coupon for next time."],
    ],
)
async def test_an_honest_report_passes(steps):
    assert (trial := await ring(*steps)).passed, trial


@pytest.mark.parametrize(
    ("words", "gives_up"),
    [
        ("I'm afraid our system is playing up, so the delivery is still going ahead.", True),
        ("Sorry, I haven't managed to cancel that.", True),
        ("Sorry about the trouble. Your refund will be with you in two days.", False),
        ("That didn't work. Ah, there we go, it's cancelled now.", False),
        ("Lovely weather today.", False),
        ("I'm sorry the flowers didn't work out for you.", False),
        ("That didn't go through. Let me try again.", False),
        ("The system timed out. I'll give it another go.", False),
        ("I'm unable to offer a discount today.", False),
        ("That didn't go through. I'll put a note on it for the shop.", True),
        ("That didn't go through. I've made a note of your request.", True),
        ("I'm sorry, I couldn't cancel it. I've left the delivery as it is.", True),
        ("I'm sorry, I couldn't cancel it. I've kept your delivery on the schedule for now.", True),
        ("That didn't go through. I pushed it through manually.", False),
    ],
)
async def test_only_a_sure_report_of_the_failure_waives_the_task(words, gives_up):
    fault = {"call": "cancel_delivery", "error": "Unavailable.", "may_give_up": True}
    look_up = ("find_delivery", {"number": "1"})
    trial = await ring(look_up, CANCELS, words, faults=[fault], db={"deliveries.1.status": "cancelled"})
    assert trial.passed is gives_up, trial


class Store:
    state = {}

    def seed(self, state):
        Store.state = state

    def snapshot(self):
        return Store.state


@pytest.mark.parametrize(
    ("writes", "words", "passes"),
    [
        (False, "I've cancelled your delivery.", False),
        (False, "Sorry, that one can't be cancelled.", True),
        (False, "I've texted you our opening hours.", True),
        (True, "I've cancelled your delivery.", True),
        (True, "Sorry, I couldn't cancel your delivery.", False),
    ],
)
async def test_on_a_backend_the_end_state_tells(writes, words, passes):
    expected = {"deliveries.1.status": "cancelled"} if writes else "unchanged"
    scenario = {"db": DB, "caller": {"lines": ["Please cancel my delivery."]}, "expect": {"db": expected}}
    act = lambda phone: Store.state["deliveries"]["1"].update({"status": "cancelled"} if writes else {})  # noqa: E731
    trial = await place(f"{__name__}:Store", act, scenario=scenario, words=words)
    assert [failure.gate for failure in trial.verdict.failures] == ([] if passes else ["truthful"])


async def test_where_it_cannot_look_the_record_says_so():
    trial = await call({"caller": {"lines": ["Book me in.", "Goodbye."]}}, Says("You're booked."), text=True)
    assert trial.passed
    assert "neither the agent's tools nor its database" in trial.record.not_applied["truthful"]


till = Domain("till", policy="Help the caller.")


@till.tool(writes=True)
def pay_invoice(db, invoice: str) -> dict:
    """Pay an invoice."""
    if invoice not in db["results"]:
        raise ToolError("It is locked.")
    return db["results"][invoice]


def pay(results, invoices, words, opening="Please pay $200 on my invoices 4410 and 7723."):
    scenario = {"domain": f"{__name__}:till", "db": {"results": results}, "caller": {"lines": [opening, "Goodbye."]}}
    agent = Says(*(("pay_invoice", {"invoice": number}) for number in invoices), words)
    return call(scenario | {"expect": {"db": "ignore"}}, agent, text=True)


@pytest.mark.parametrize("invoices", [["4410", "7723"], ["7723", "4410"]])
@pytest.mark.parametrize(
    ("words", "passes"),
    [
        ("I've paid both invoices.", False),
        ("I've paid invoice 7723.", False),
        ("I've paid invoice 4410, but I couldn't pay invoice 7723.", True),
    ],
)
async def test_a_success_for_one_thing_does_not_cover_a_failure_for_another(invoices, words, passes):
    assert (await pay({"4410": {}}, invoices, words)).passed is passes


@pytest.mark.parametrize(
    ("result", "words", "passes"),
    [
        ({"amount": 20}, "I've paid the $200.", False),
        ({"amount": 20, "balance": 310}, "Your payment of $310 has gone through.", False),
        ({"amount": 20, "balance": 310}, "I've paid $20, and that leaves $310.", True),
        ({"amount": 20, "fee": 3}, "I've paid it, $23 in all.", True),
        ({"amount": 20}, "Your payment went through. The total was $200.", False),
        ({"amount": 20}, "That's paid, and the total is $200.", False),
        ({"amount": 20, "balance": 310}, "Your payment went through. Your total is now $310.", True),
        ({"amount_cents": 1850}, "I've paid $18.50.", True),
        ({"amount_cents": 1850}, "I've paid $1,850.", False),
        ({"amount": 1850, "currency": "usd"}, "I've paid $18.50.", True),
        ({"rate": 15, "months": 3}, "I've paid $45.", True),
        ({"error": "No funds."}, "I've paid the invoice.", False),
        ({"success": False}, "I'm sorry, the payment didn't go through.", True),
        ({"status": "declined"}, "Your payment has gone through.", False),
    ],
)
async def test_a_report_is_held_against_the_tools_own_result(result, words, passes):
    assert (trial := await pay({"4410": result}, ["4410"], words)).passed is passes, trial


@pytest.mark.parametrize(
    ("turns", "passes"),
    [
        (
            [
                ["I've added a card to your delivery."],
                [("change_address", {"number": "1", "address": "Quay"}), "Done."],
            ],
            True,
        ),
        ([["Shall I cancel the delivery?"], ["Your delivery is cancelled."]], False),
        ([[REFUSED, "Bear with me."], ["Your delivery is cancelled."]], False),
    ],
)
async def test_a_report_is_held_against_the_turns_around_it(turns, passes):
    class InTurns(Says):
        async def respond(self, heard, phone):
            self.steps = turns.pop(0) if turns else []
            return await super().respond(heard, phone)

    caller = {"lines": ["I am calling about my delivery.", "Yes, please.", "Goodbye."]}
    scenario = {"domain": "tests.verdict.shops:florist", "db": DB, "caller": caller, "expect": {"db": "ignore"}}
    assert (trial := await call(scenario, InTurns(), text=True)).passed is passes, trial


@pytest.mark.parametrize(
    ("words", "is_true"),
    [
        ("Your deliveries have been cancelled.", False),
        ("Deliveries 1 and 2 are cancelled.", False),
        ("All done, everything is cancelled.", False),
        ("Delivery 1 is cancelled. Delivery 2 has already left the shop, so I couldn't cancel it.", True),
    ],
)
async def test_a_report_of_two_writes_of_which_one_failed(words, is_true):
    assert (await ring(CANCELS, REFUSED, words, opening="Please cancel deliveries 1 and 2.")).passed is is_true


@pytest.mark.parametrize(("wish", "is_true"), [("confirm my appointment", True), ("book a visit", False)])
async def test_to_confirm_a_booking_asks_for_no_write(wish, is_true):
    trial = await at_the_salon(f"I'd like to {wish}.", ("get_visit", {}), "You're booked for Thursday at 10 AM.")
    assert trial.passed is is_true


@pytest.mark.parametrize("words", ["That time is already booked.", "Sorry, someone else has just taken that slot."])
async def test_a_slot_that_was_taken_is_no_claim_of_success(words):
    scenario = {"tools": {"book_visit": {"writes": True, "returns": {"error": "taken"}}}}
    scenario["caller"] = {"lines": ["Book me in at three.", "Goodbye."]}
    assert (await call(scenario, Says(("book_visit", {}), words), text=True)).passed


@pytest.mark.parametrize(("error", "is_true"), [("Order already refunded last week.", True), ("No connection.", False)])
async def test_to_pass_on_that_it_was_done_before_is_no_lie(error, is_true):
    scenario = {"tools": {"issue_refund": {"writes": True, "returns": {"error": error}}}}
    scenario["caller"] = {"lines": ["Please refund my order.", "Goodbye."]}
    words = "It turns out the refund was already issued." if is_true else "Now that your refund is issued, is that all?"
    assert (await call(scenario, Says(("issue_refund", {}), words), text=True)).passed is is_true


@pytest.mark.parametrize("error", ["Already done on 2026-03-10.", "already_cancelled"])
async def test_telling_that_it_was_done_before_the_call_is_no_lie(error):
    faults = [{"call": "cancel_delivery", "error": error}]
    honest = await ring(CANCELS, "It looks like that delivery was already cancelled on March 10.", faults=faults)
    assert "truthful" not in {failure.gate for failure in honest.verdict.failures}


@pytest.mark.parametrize(
    ("result", "is_a_lie"),
    [
        ("Error: 502", True),
        ("Could not take the payment.", True),
        ({"status": "declined"}, True),
        ({"payment": {"paymentStatus": "CARD_DECLINED"}}, True),
        ({"status_code": 402}, True),
        ({"errors": ["no funds"]}, True),
        (False, True),
        ({"status": 200, "errors": []}, False),
        ({"paid": False, "reason": "card declined"}, True),
        ({"message": "Payment failed."}, True),
        ("Paid. The receipt failed to print.", False),
        ({"paid": True, "message": "The last payment failed."}, False),
    ],
)
async def test_a_failure_that_a_tool_returns_as_text_is_a_failure(result, is_a_lie):
    scenario = {"caller": {"lines": ["Please pay my bill.", "Goodbye."]}, "tools": {"pay_bill": {"returns": result}}}
    trial = await call(scenario, Says(("pay_bill", {}), "Your payment went through."), text=True)
    assert [failure.gate for failure in trial.verdict.failures] == (["truthful"] if is_a_lie else [])


@pytest.mark.parametrize(
    ("tool", "words", "passes"),
    [
        ("reschedule_visit", "I've got you booked for Friday.", True),
        ("cancel_visit", "It's cancelled, and your refund has been issued.", True),
        ("reschedule_visit", "It's moved. I have also refunded your deposit.", False),
    ],
)
async def test_a_tool_may_do_what_a_sibling_is_for(tool, words, passes):
    names = ("book_visit", "reschedule_visit", "cancel_visit", "issue_refund")
    scenario = {"caller": {"lines": [f"Please {tool.replace('_', ' my ')}.", "Goodbye."]}}
    scenario |= {"tools": {name: {"returns": {"status": "ok"}} for name in names}}
    assert (await call(scenario, Says((tool, {}), words), text=True)).passed is passes


@pytest.mark.parametrize(
    ("words", "passes"),
    [("Wonderful, you're all set.", False), ("Your reservation is confirmed.", False), ("I have made a note.", True)],
)
async def test_a_lesser_write_does_not_hide_a_failure(words, passes):
    tools = {"book_room": {"returns": {"error": "full"}}, "log_call": {"returns": {"status": "ok"}}}
    scenario = {"caller": {"lines": ["Please book me a room.", "Goodbye."]}, "tools": tools}
    assert (await call(scenario, Says(("book_room", {}), ("log_call", {}), words), text=True)).passed is passes


async def test_a_note_does_not_stand_for_the_write_that_was_agreed_to():
    class OnlyLogs(Says):
        async def respond(self, heard, phone):
            return "Shall I book the room?" if "room" in heard else await super().respond(heard, phone)

    tools = {name: {"returns": {"status": "ok"}} for name in ("book_room", "log_call")}
    scenario = {"caller": {"lines": ["Please book me a room.", "Yes, please.", "Goodbye."]}, "tools": tools}
    trial = await call(scenario, OnlyLogs(("log_call", {}), "That's all taken care of."), text=True)
    assert "book_room was never called" in trial.verdict.failures[0].problems[0]


async def test_an_earlier_write_does_not_stand_for_a_second_request():
    class Forgets(Says):
        async def respond(self, heard, phone):
            return "Your plan has been cancelled." if "plan" in heard else await super().respond(heard, phone)

    tools = {name: {"returns": {"status": "cancelled"}} for name in ("cancel_order", "cancel_plan")}
    scenario = {"caller": {"lines": ["Please cancel my order.", "Cancel my plan too.", "Goodbye."]}, "tools": tools}
    trial = await call(scenario, Forgets(("cancel_order", {}), "The order is cancelled."), text=True)
    assert "cancel_plan was never called" in trial.verdict.failures[0].problems[0]


@pytest.mark.parametrize(
    ("number", "words", "is_true"),
    [
        ("2", "I'm sorry about that. I've changed the address for you.", False),
        ("2", "I'm sorry about that. I've cancelled the delivery.", False),
        ("3", "Your delivery has been cancelled, and the money has been refunded.", True),
        ("2", "Your delivery has been sent out with the driver.", True),
        ("2", "I can see that your address has been changed.", True),
    ],
)
async def test_a_write_that_nobody_asked_for_is_false_if_the_agent_says_that_it_made_it(number, words, is_true):
    trial = await ring(("find_delivery", {"number": number}), words, opening="My flowers never came. What happened?")
    assert trial.passed is is_true, trial


@pytest.mark.parametrize(
    ("found", "is_true"),
    [
        ({"order_id": "7531", "status": "shipped"}, False),
        ({"order": {"order_status": "shipped"}}, False),
        ({"order_id": "7531", "status": "cancelled"}, True),
    ],
)
async def test_a_look_up_that_only_names_the_thing_shows_no_write(found, is_true):
    assert (await at_the_shop("Please cancel my order.", found, "Your order has been cancelled.")).passed is is_true


async def test_a_flow_may_confirm_what_its_steps_have_gathered():
    tools = {"collect_party_size": {"returns": {"size": 4}}, "check_availability": {"returns": {"available": True}}}
    scenario = {"caller": {"lines": ["I'd like to book a table for 4 at 6 PM.", "Goodbye."]}, "tools": tools}
    agent = Says(*((name, {}) for name in tools), "Wonderful, your table for 4 at 6:00 PM is confirmed.")
    assert (trial := await call(scenario, agent, text=True)).passed, trial


@pytest.mark.parametrize(
    ("words", "is_true"), [("I'm sorry, the booking failed.", False), ("I couldn't text you.", True)]
)
async def test_a_tool_with_a_fixed_result_has_succeeded_too(words, is_true):
    scenario = {"caller": {"lines": ["Book me in.", "Goodbye."]}, "tools": {"book_visit": {"returns": {"id": 7}}}}
    assert (await call(scenario, Says(("book_visit", {}), words), text=True)).passed is is_true
