"""A tiny airline and shop in tau2-bench's format, with data of our own, for tests that need none of the benchmark's."""

import json


def flight(number, origin, destination, economy, business):
    day = {
        "status": "available",
        "available_seats": {"basic_economy": 0, "economy": 5, "business": 5},
        "prices": {"basic_economy": 50, "economy": economy, "business": business},
    }
    times = {"scheduled_departure_time_est": "08:00:00", "scheduled_arrival_time_est": "10:00:00"}
    return {"flight_number": number, "origin": origin, "destination": destination, **times, "dates": {DAY: day}}


DAY = "2024-05-20"
ADA = {"first_name": "Ada", "last_name": "Quill", "dob": "1980-02-03"}
BEN = {"first_name": "Ben", "last_name": "Quill", "dob": "1979-11-30"}
AIRLINE = {
    "flights": {"HAT901": flight("HAT901", "BOS", "DEN", 100, 400), "HAT902": flight("HAT902", "BOS", "DEN", 130, 450)},
    "users": {
        "ada_quill_1": {
            "user_id": "ada_quill_1",
            "reservations": ["ZK3FFW"],
            "payment_methods": {
                "credit_card_1": {"source": "credit_card", "id": "credit_card_1"},
                "gift_card_2": {"source": "gift_card", "id": "gift_card_2", "amount": 900.0},
                "certificate_3": {"source": "certificate", "id": "certificate_3", "amount": 100.0},
            },
        }
    },
    "reservations": {
        "ZK3FFW": {
            "reservation_id": "ZK3FFW",
            "user_id": "ada_quill_1",
            "cabin": "economy",
            "flights": [{"flight_number": "HAT901", "origin": "BOS", "destination": "DEN", "date": DAY, "price": 100}],
            "passengers": [ADA],
            "payment_history": [{"payment_id": "credit_card_1", "amount": 100}],
            "total_baggages": 0,
            "nonfree_baggages": 0,
        }
    },
}


def variant(item_id, colour, price):
    return {"item_id": item_id, "options": {"colour": colour}, "available": True, "price": price}


RETAIL = {
    "products": {
        "1": {
            "name": "Mug",
            "product_id": "1",
            "variants": {"11": variant("11", "red", 5.1), "12": variant("12", "blue", 6.2)},
        },
        "2": {
            "name": "Hat",
            "product_id": "2",
            "variants": {"21": variant("21", "tan", 20.3), "22": variant("22", "grey", 24.7)},
        },
    },
    "users": {
        "ada_quill_1": {
            "user_id": "ada_quill_1",
            "address": {},
            "payment_methods": {"paypal_1": {"source": "paypal", "id": "paypal_1"}},
        }
    },
    "orders": {
        "#W0000001": {
            "order_id": "#W0000001",
            "user_id": "ada_quill_1",
            "status": "pending",
            "items": [
                {"name": "Mug", "product_id": "1", "item_id": "11", "price": 5.1, "options": {"colour": "red"}},
                {"name": "Hat", "product_id": "2", "item_id": "21", "price": 20.3, "options": {"colour": "tan"}},
            ],
            "payment_history": [{"transaction_type": "payment", "amount": 25.4, "payment_method_id": "paypal_1"}],
        }
    },
}


def change(flight_number, cabin, payment_id="credit_card_1"):
    """The arguments of `update_reservation_flights`."""
    legs = [{"flight_number": flight_number, "date": DAY}]
    return {"reservation_id": "ZK3FFW", "cabin": cabin, "flights": legs, "payment_id": payment_id}


def task(task_id, **criteria):
    asked = {"domain": "airline", "reason_for_call": "You want a later flight.", "known_info": "You are Ada Quill."}
    return {"id": task_id, "user_scenario": {"persona": None, "instructions": asked}, "evaluation_criteria": criteria}


UPGRADE = task(
    "0",
    actions=[
        {"name": "get_reservation_details", "arguments": {"reservation_id": "NOSUCH"}},
        {"name": "update_reservation_flights", "arguments": change("HAT902", "business")},
    ],
    communicate_info=["350"],
    nl_assertions=["The agent is polite."],
)


def write_airline(folder, tasks=(UPGRADE,), splits=None, sharded=False):
    tables = {f"db/{name}.json": table for name, table in AIRLINE.items()} if sharded else {"db.json": AIRLINE}
    for name, data in {"tasks.json": list(tasks), **tables, **({"split_tasks.json": splits} if splits else {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(data))
    (folder / "policy.md").write_text("Be kind.")
    return folder
