"""The airline's short seeds, and which ways through a call count as the same outcome."""

import json

import pytest

from pytest_voiceeval import Scenario, load_scenario
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.tooldb.compare import differences
from tests.support.languages import ENGLISH

CODE = {"confirmation_number": "QX7M2K"}
PASSENGER = CODE | {"passenger_id": "PAX001"}
BOOKED, NEXT_DAY = "FL_LK1_LK2_20270412", "FL_LK1_LK2_20270413"
SEED = {
    "timetable": {
        "first_day": "2027-04-12",
        "last_day": "2027-04-13",
        "utc_offsets": {"SEA": -7, "DEN": -6, "BOS": -4},
        "flights": {
            "LK1": {"route": "SEA-DEN", "departs": "18:00", "arrives": "21:40", "fares": [80, 100, 200]},
            "LK2": {"route": "DEN-BOS", "departs": "23:30", "arrives": "05:20", "fares": [150, 300]},
        },
        "connections": [["LK1", "LK2"]],
    },
    "reservations": {
        "QX7M2K": {
            "passengers": [{"first_name": "Nora", "last_name": "Turner"}],
            "bookings": [{"journey_id": BOOKED, "fare_paid": 360, "seat": "18A"}],
        }
    },
}
LOG_IN = ("get_reservation", CODE | {"last_name": "Turner"})
FARE = ("process_refund", CODE | {"refund_amount": 360, "refund_type": "full_fare"})
FEES = ("process_refund", CODE | {"refund_amount": 35, "refund_type": "ancillary_fees"})


def open_db(now="2027-04-12 09:00 PDT", **special):
    return Scenario(domain="airline", now=now, db=[SEED, special], caller={"lines": ["Hello."]}).open_db()


def search(db, date):
    route = {"origin": "SEA", "destination": "BOS", "passenger_count": 1, "fare_class": "main_cabin"}
    return db.call("search_rebooking_options", route | {"date": date}).value["options"]


def outcome_differences(reference, attempt):
    states = []
    for calls in (reference, attempt):
        db = open_db()
        for name, args in calls:
            db.call(name, args)
        states.append(db.state())
    return [str(difference) for difference in differences(*states, db.domain.compare, open_db().state(), ENGLISH)]


def test_a_connection_is_the_sum_of_its_flights():
    db = open_db()
    [option] = search(db, "2027-04-13")
    assert (option["journey_id"], option["fare"], option["num_stops"]) == (NEXT_DAY, 400, 1)
    assert option["total_duration_minutes"] == 8 * 60 + 20  # overnight, and across three hours of time zones
    assert option["available_seats"]["premium_economy"] == 0  # only one of the two flights has that cabin
    [booking] = db.call(*LOG_IN).value["reservation"]["bookings"]
    assert [(s["origin"], s["fare_paid"], s["seat"]) for s in booking["segments"]] == [
        ("SEA", 90, "18A"),
        ("DEN", 270, "18A"),
    ]


@pytest.mark.parametrize(
    "special",
    [
        {"journeys": {"FL_LK2_20270413": {"available_seats": {"main_cabin": 0}}}},
        {"disruptions": {"LK1_2027-04-13": {"disruption_type": "cancellation", "cause": "weather"}}},
    ],
)
def test_a_full_or_cancelled_flight_closes_its_connection_on_that_day_only(special):
    db = open_db(**special)
    assert (len(search(db, "2027-04-12")), len(search(db, "2027-04-13"))) == (1, 0)


@pytest.mark.parametrize(
    ("kind", "minutes", "entitled"),
    [
        ("delay", 119, set()),
        ("delay", 120, {"meal_voucher"}),
        ("delay", 240, {"meal_voucher", "fee_waiver"}),
        ("delay", 241, {"meal_voucher", "fee_waiver", "refund_option"}),
        ("schedule_change", -180, {"fee_waiver", "refund_option"}),
        ("cancellation", None, {"meal_voucher", "fee_waiver", "refund_option"}),
    ],
)
def test_entitlements_follow_the_policy(kind, minutes, entitled):
    db = open_db(disruptions={"LK1_2027-04-12": {"disruption_type": kind, "delay_minutes": minutes, "cause": "crew"}})
    found = db.call("get_disruption_info", {"flight_number": "LK1", "date": "2027-04-12"}).value["disruption"]
    assert {name for name, value in found["passenger_entitled_to"].items() if value is True} == entitled


@pytest.mark.parametrize(
    ("special", "message"),
    [
        ({"journeys": {"FL_LK3_20270412": {"gate": "A1"}}}, "no single flight FL_LK3_20270412"),
        ({"disruptions": {"LK1_2027-05-01": {"disruption_type": "delay", "cause": "crew"}}}, "FL_LK1_20270501"),
        ({"reservations": {"QX7M2K": {"fare": "refundable"}}}, "reservations.QX7M2K.fare is wrong"),
        ({"reservations": {"QX7M2K": {"bookings": [{"journey_id": "FL_LK1", "fare_paid": 1}]}}}, "no journey FL_LK1"),
        ({"timetable": {"connections": [["LK1", "LK9"]]}}, "no flight LK9"),
    ],
)
def test_a_mistake_in_a_seed_is_named(special, message):
    with pytest.raises(InputError, match=message):
        open_db(**special)


@pytest.mark.parametrize(
    ("db", "file", "line"),
    [
        ("[seed.json, bad.yaml]", "bad.yaml", 3),
        ("\n  - seed.json\n  - journeys:\n      FL_LK3_20270412: {gate: A1}", "call.yaml", 6),
        ("\n  journeys: {}\n  timetable:\n    first_day: soon", "call.yaml", 6),
    ],
)
def test_a_mistake_in_a_seed_has_its_file_and_line(tmp_path, db, file, line):
    (tmp_path / "seed.json").write_text(json.dumps(SEED))
    (tmp_path / "bad.yaml").write_text("reservations:\n  QX7M2K:\n    fare_type: free\n")
    (tmp_path / "call.yaml").write_text(f"domain: airline\ncaller: {{lines: [Hello.]}}\ndb: {db}\n")
    with pytest.raises(InputError) as raised:
        load_scenario(tmp_path / "call.yaml").open_db()
    assert (raised.value.path.name, raised.value.line) == (file, line)


def test_selling_a_seat_on_one_day_leaves_other_days_and_trials_alone():
    db = open_db()
    move = {"journey_id": BOOKED, "new_journey_id": NEXT_DAY, "rebooking_type": "voluntary", "waive_change_fee": False}
    assert db.call("rebook_flight", CODE | move).ok

    def seats(db):
        return [search(db, date)[0]["available_seats"]["main_cabin"] for date in ("2027-04-12", "2027-04-13")]

    assert (seats(db), seats(open_db())) == ([10, 8], [9, 9])


def test_a_waived_fee_shows_only_in_the_money_charged():
    move = CODE | {"journey_id": BOOKED, "new_journey_id": NEXT_DAY, "rebooking_type": "voluntary"}
    charged, waived = (("rebook_flight", move | {"waive_change_fee": waive}) for waive in (False, True))
    assert outcome_differences([charged], [waived]) == []
    assert [open_db().call(*call).effects for call in (charged, waived)] == [{"charged": 115}, {"charged": 40}]


@pytest.mark.parametrize(
    "attempt",
    [
        [LOG_IN, FEES, FARE],
        [LOG_IN, ("process_refund", CODE | {"refund_amount": -1}), FARE, FEES],
        [("get_reservation", {"confirmation_number": "qx7m2k", "last_name": "TURNER", "extra": 1}), FARE, FEES],
        [LOG_IN, FARE, FEES, ("add_meal_request", PASSENGER | {"journey_id": BOOKED, "meal_type": "none"})],
    ],
    ids=["other order", "retried", "other case", "no meal"],
)
def test_the_same_outcome_by_another_way(attempt):
    assert outcome_differences([LOG_IN, FARE, FEES], attempt) == []


@pytest.mark.parametrize(
    ("attempt", "where"),
    [
        ([FARE], "session"),
        ([("get_reservation", CODE | {"last_name": ""}), FARE], "session.last_name"),
        ([LOG_IN, FARE, FARE], "refunds."),
        ([LOG_IN, ("process_refund", FARE[1] | {"refund_amount": 306})], "refund_amount"),
        (
            [LOG_IN, FARE, ("add_meal_request", PASSENGER | {"journey_id": BOOKED, "meal_type": "vegan"})],
            "meal_request",
        ),
    ],
    ids=["no log-in", "empty name", "refunded twice", "wrong amount", "extra meal"],
)
def test_another_outcome(attempt, where):
    found = outcome_differences([LOG_IN, FARE], attempt)
    assert found
    assert all(where in difference for difference in found)


def test_a_log_in_that_the_reference_lacks_is_allowed():
    assert outcome_differences([], [LOG_IN]) == []


def test_a_credit_is_dated_by_the_scenarios_clock():
    db = open_db(now="2027-04-13T23:30:00-07:00")
    db.call("issue_travel_credit", PASSENGER | {"amount": 80, "credit_reason": "fare_difference_negative"})
    [credit] = db.state()["travel_credits"].values()
    assert (credit["issued_date"], credit["expiry_date"]) == ("2027-04-13", "2028-04-13")


@pytest.mark.parametrize(
    ("change", "error_type"),
    [
        ({"passenger_id": "PAX1"}, "execution_error"),
        ({"passenger_id": "1", "seat_preference": "floor"}, "invalid_passenger_id_format"),
        ({"flight_number": None}, "flight_number_required"),
        ({"flight_number": "LK 1"}, "invalid_flight_number_format"),
    ],
)
def test_a_refused_seat_says_why_and_changes_nothing(change, error_type):
    db = open_db()
    seat = PASSENGER | {"journey_id": BOOKED, "seat_preference": "aisle", "flight_number": "LK1"}
    result = db.call("assign_seat", seat | change)
    assert (result.value["error_type"], result.crashed) == (error_type, False)
    assert db.state() == open_db().state()
