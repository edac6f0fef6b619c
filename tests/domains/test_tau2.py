"""What our tau2 domains add to the benchmark's behaviour: safe sums, ids as heard, and looser comparison."""

import copy

import pytest

from pytest_voiceeval import Scenario, registry
from pytest_voiceeval.importers.tau2_files import find_domains
from pytest_voiceeval.tooldb.compare import differences
from tests.support.languages import ENGLISH
from tests.support.tau2_data import ADA, AIRLINE, BEN, DAY, RETAIL


def after(domain, *calls):
    db = Scenario(domain=domain, db=AIRLINE if domain == "tau2_airline" else RETAIL, caller={}).open_db()
    for name, args in calls:
        result = db.call(name, args)
        assert result.ok, result.value
    return db


def compared(domain, gold, calls):
    start = after(domain)
    expected, found = after(domain, *gold).state(), after(domain, *calls).state()
    assert expected != found
    return [
        str(difference) for difference in differences(expected, found, start.domain.compare, start.state(), ENGLISH)
    ]


def booking(flight="HAT901", passengers=(ADA,), payments=(("credit_card_1", 100),), **others):
    return "book_reservation", {
        "user_id": "ada_quill_1",
        "origin": "BOS",
        "destination": "DEN",
        "flight_type": "one_way",
        "cabin": "economy",
        "flights": [{"flight_number": flight, "date": DAY}],
        "passengers": list(passengers),
        "payment_methods": [{"payment_id": method, "amount": amount} for method, amount in payments],
        "total_baggages": 0,
        "nonfree_baggages": 0,
        "insurance": "no",
    } | others


@pytest.mark.parametrize(
    ("name", "agent_tools", "user_tools"),
    [("tau2_airline", 14, 0), ("tau2_retail", 16, 0), ("tau2_telecom", 13, 30), ("tau2_telecom_workflow", 13, 30)],
)
def test_every_tool_is_there_and_described(name, agent_tools, user_tools):
    domain = registry.load("domain", name)
    assert (domain.name, len(domain.tools["agent"]), len(domain.tools["user"])) == (name, agent_tools, user_tools)
    tools = [*domain.tools["agent"].values(), *domain.tools["user"].values()]
    for spec in (tool.spec for tool in tools):
        assert spec["description"]
        assert all(argument["description"] for argument in spec["parameters"]["properties"].values()), spec["name"]
    assert [tool.name for tool in tools if tool.transfer] == ["transfer_to_human_agents"]
    assert any(tool.authenticates for tool in tools)


@pytest.mark.parametrize(
    ("expression", "value"), [("2 + 2", "4.0"), (" -(7 // 2) * 1.005", "-3.01"), ("2 ** 10 / 3", "341.33")]
)
def test_calculate(expression, value):
    assert after("tau2_retail").call("calculate", {"expression": expression}).value == value


@pytest.mark.parametrize(
    "expression",
    [
        "9**9**9**9",
        "(9**300)**300",
        "10.0**300*10.0**300",
        "1/0",
        "(-8)**.5",
        "2(3)",
        "()",
        "...",
        "",
        "1 +",
        "abs(1)",
        "-" * 999 + "(",
        "(" * 400 + "1" + ")" * 400,
        "1+" * 600 + "1",
    ],
    ids=lambda expression: expression[:20],
)
def test_calculate_refuses_what_is_not_a_sum_of_sane_size(expression):
    result = after("tau2_retail").call("calculate", {"expression": expression})
    assert (result.ok, result.crashed) == (False, False)


def test_ids_are_found_as_heard_and_stored_in_their_true_form():
    heard = booking("hat 901", payments=[("Credit card 1", 100)], user_id="Ada Quill 1", origin="bos")
    assert after("tau2_airline", heard).state() == after("tau2_airline", booking()).state()
    assert after("tau2_retail").call("get_order_details", {"order_id": "w0000001"}).value["order_id"] == "#W0000001"


def test_a_misheard_id_is_not_found():
    assert not after("tau2_airline").call("get_reservation_details", {"reservation_id": "ZK3FSW"}).ok


def test_a_trial_leaves_the_seed_alone():
    db = after("tau2_airline")
    untouched, seed = db.twin(), copy.deepcopy(db.state())
    for name, args in (
        booking(payments=[("certificate_3", 100)]),
        ("cancel_reservation", {"reservation_id": "ZK3FFW"}),
    ):
        assert db.call(name, args).changes
    assert untouched.state() == seed


def test_a_certificate_listed_twice_fails_and_keeps_the_debits():
    db = after("tau2_airline")
    result = db.call(*booking(payments=[("gift_card_2", 80), ("certificate_3", 10), ("certificate_3", 10)]))
    methods = db.state()["users"]["ada_quill_1"]["payment_methods"]
    assert not result.ok
    assert (methods["gift_card_2"]["amount"], "certificate_3" in methods) == (820, False)
    assert len(result.changes) == 2
    assert list(db.state()["reservations"]) == ["ZK3FFW"]


def test_bookings_match_in_any_order():
    payments = [("credit_card_1", 150), ("gift_card_2", 50)]
    single = booking("HAT902", payments=[("credit_card_1", 130)])
    gold = [booking(passengers=[ADA, BEN], payments=payments), single]
    shouted = ADA | {"first_name": "ADA"}
    assert compared("tau2_airline", gold, [single, booking(passengers=[BEN, shouted], payments=payments[::-1])]) == []


def test_a_wrong_passenger_or_payment_does_not_match():
    assert compared("tau2_airline", [booking()], [booking(passengers=[ADA | {"dob": "1980-03-02"}])])
    assert compared("tau2_airline", [booking()], [booking(payments=[("gift_card_2", 100)])])


def test_certificates_match_by_their_amounts():
    def sent(*amounts):
        return [("send_certificate", {"user_id": "ada_quill_1", "amount": amount}) for amount in amounts]

    assert compared("tau2_airline", sent(50, 100), sent(100, 50)) == []
    assert compared("tau2_airline", sent(50), sent(100))


def test_item_swaps_match_in_any_order_despite_the_last_variant_bug():
    def swap(old, new):
        args = {"order_id": "#W0000001", "item_ids": old, "new_item_ids": new, "payment_method_id": "paypal_1"}
        return [("modify_pending_order_items", args)]

    gold = swap(["11", "21"], ["12", "22"])
    assert [item["price"] for item in after("tau2_retail", *gold).state()["orders"]["#W0000001"]["items"]] == [24.7] * 2
    assert compared("tau2_retail", gold, swap(["21", "11"], ["22", "12"])) == []
    assert compared("tau2_retail", gold, swap(["11"], ["12"]))


def test_an_address_matches_as_spoken():
    def move(street):
        rest = {"address2": "", "city": "Salem", "state": "OR", "country": "USA", "zip": "97301"}
        return [("modify_user_address", {"user_id": "ada_quill_1", "address1": street, **rest})]

    assert compared("tau2_retail", move("14 Elm Street"), move("14 elm St.")) == []
    assert compared("tau2_retail", move("14 Elm Street"), move("40 Elm Street"))


def test_a_slow_vpn_is_slow_for_one_trial_only(reference_data):
    (folder,) = find_domains(reference_data / "tau2" / "domains" / "telecom")
    seeds = {"domain": "tau2_telecom", "db": folder.database("db"), "user_db": folder.database("user_db"), "caller": {}}

    def on_reconnecting(*setup):
        db = Scenario(**seeds, setup=list(setup)).open_db().twin()
        db.call("disconnect_vpn", side="user")
        db.call("connect_vpn", side="user")
        return db.state("user")["device"]["vpn_details"]["server_performance"]

    assert [on_reconnecting({"call": "break_vpn", "side": "user"}), on_reconnecting()] == ["poor", "excellent"]
