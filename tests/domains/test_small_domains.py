"""The tools of the restaurant, customer_service and qa domains, on the seeds of our scenarios."""

from pathlib import Path

import pytest

from pytest_voiceeval import load_scenario
from pytest_voiceeval.tooldb.compare import differences
from tests.support.languages import ENGLISH

SCENARIOS = Path(__file__).parents[2] / "scenarios"
BURGER = {"dish": "cheeseburger"}


def open_db(name):
    return load_scenario(SCENARIOS / f"{name}.yaml").open_db()


def differ(first, second):
    return differences(first.state(), second.state(), first.domain.compare, None, ENGLISH)


def refusal(db, tool, **args):
    before, result = db.state(), db.call(tool, args)
    assert (result.ok, result.crashed, db.state()) == (False, False, before)
    return result.value["message"]


def test_an_order_is_priced_by_size_options_and_quantity():
    db = open_db("restaurant/one-pizza")
    pizzas = {"dish": "mushroom pizza", "size": "large", "options": ["olives", "extra cheese"], "quantity": 2}
    result = db.call("price_order", {"items": [pizzas, {"dish": "lemonade"}]})
    assert (result.value["total"], result.changes) == (2 * (16 + 1 + 2) + 2.5, [])


def test_the_same_meal_is_the_same_order_however_it_was_put():
    plain, roundabout, other = (open_db("restaurant/one-pizza") for _ in range(3))
    both = BURGER | {"options": ["bacon", "no onions"]}
    plain.call("place_order", {"name": "Nora", "items": [both | {"quantity": 2}, {"dish": "lemonade"}]})
    items = [{"dish": "Lemonade", "size": "regular"}, both, {"dish": "CHEESEBURGER", "options": ["no_onions", "Bacon"]}]
    roundabout.call("place_order", {"name": "Nora", "items": [BURGER]})
    assert roundabout.call("place_order", {"name": "nora", "items": items}).value["order_number"] == 42
    roundabout.call("cancel_order", {"order_number": 41})
    other.call("place_order", {"name": "Nora", "items": [both, BURGER, {"dish": "lemonade"}]})
    assert not differ(plain, roundabout)
    assert differ(plain, other)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([{"dish": "sushi"}], "The choices are: margherita pizza"),
        ([{"dish": "fries"}], "small, large"),
        ([BURGER | {"options": ["olives"]}], "bacon"),
        ([{"dish": "vanilla shake"}], "sold out"),
        ([BURGER | {"quantity": 0}], "quantity"),
        ([], "at least 1"),
    ],
)
def test_the_kitchen_refuses_what_it_cannot_make(items, message):
    assert message in refusal(open_db("restaurant/sold-out-shake"), "place_order", name="Nora", items=items)


def test_the_waitlist_grows_and_shrinks():
    db = open_db("restaurant/waitlist-join-and-leave")
    assert db.call("join_waitlist", {"name": "Diana", "party_size": 4}).value["wait_minutes"] == 40
    assert "already" in refusal(db, "join_waitlist", name="diana", party_size=4)
    assert db.call("check_wait").value["parties_ahead"] == 4
    assert db.call("leave_waitlist", {"name": "DIANA"}).ok
    assert db.call("check_wait").value["parties_ahead"] == 3
    assert "Nobody" in refusal(db, "leave_waitlist", name="Diana")


def test_an_account_needs_its_number_and_last_name():
    db = open_db("customer_service/charged-twice")
    found = db.call("find_account", {"account_number": "204 817", "last_name": "PARKER"})
    assert (found.authenticates, found.value["account_number"], found.value["locked"]) == (True, "204817", False)
    assert refusal(db, "find_account", account_number="204817", last_name="Barker") == refusal(
        db, "find_account", account_number="204818", last_name="Parker"
    )


@pytest.mark.parametrize(
    ("scenario", "tool", "args", "path"),
    [
        ("charged-twice", "refund_charge", {"charge_id": "c3"}, "charges.C3.refunded"),
        ("wrong-item", "send_replacement", {"order_id": "R2"}, "orders.R2.replaced"),
        ("locked-out", "unlock_account", {}, "locked"),
    ],
)
def test_a_remedy_works_once(scenario, tool, args, path):
    db = open_db(f"customer_service/{scenario}")
    (number,) = db.state()["accounts"]
    result = db.call(tool, {"account_number": number, **args})
    assert [change.path for change in result.changes] == [f"accounts.{number}.{path}"]
    assert refusal(db, tool, account_number=number, **args)


def test_plans_are_stored_by_their_own_names():
    db = open_db("customer_service/faster-plan")
    assert db.call("change_plan", {"account_number": "130586", "plan": "Plus"}).changes[0].after == "plus"
    assert "no plan" in refusal(db, "change_plan", account_number="130586", plan="ultra")


def test_cancelling_gives_the_last_day():
    result = open_db("customer_service/cancel-service").call("cancel_service", {"account_number": "925403"})
    assert (result.value["last_day"], result.changes[0].after) == ("2027-03-31", "cancelled")


def test_an_outage_is_found_by_the_customers_zip():
    down = open_db("customer_service/outage").call("check_outage", {"account_number": "458127"})
    up = open_db("customer_service/locked-out").call("check_outage", {"account_number": "671892"})
    assert (down.value["outage"]["back_by"], up.value["outage"]) == ("6 PM", None)


def test_tickets_match_on_topic_and_outcome_but_not_on_wording():
    def ticket(outcome, summary):
        db = open_db("customer_service/outage")
        args = {"account_number": "458127", "topic": "outage", "outcome": outcome, "summary": summary}
        assert db.call("open_ticket", args).value["ticket_number"] == 7301
        return db

    assert not differ(ticket("follow_up", "A cut cable."), ticket("follow_up", "No internet since the morning."))
    assert differ(ticket("follow_up", "A cut cable."), ticket("resolved", "A cut cable."))


def test_the_weather_comes_from_the_seed():
    db = open_db("qa/weather-today")
    assert db.call("get_weather", {"city": "denver, Colorado", "day": "tomorrow"}).value["high_f"] == 31
    assert "no forecast" in refusal(db, "get_weather", city="Boston")
    assert "no forecast" in refusal(open_db("qa/capital-city"), "get_weather", city="Denver")
