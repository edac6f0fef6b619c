"""Customers and their reservations: looking them up, booking, changing, cancelling and paying."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field

from pytest_voiceeval.domains._tau2 import find_row, true_id
from pytest_voiceeval.domains.tau2_airline.flights import AIRPORTS, flight_day
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.tool import FailedMidway, ToolError

# The benchmark fixes all of these, and its expected databases hold them.
_NOW = "2024-05-15T15:00:00"
_BAG_FEE, _INSURANCE_FEE = 50, 30
_NEW_RESERVATIONS = ("HATHAT", "HATHAU", "HATHAV")
_NEW_CERTIFICATES = ("certificate_3221322", "certificate_3221323", "certificate_3221324")

Cabin = Literal["business", "economy", "basic_economy"]


class Leg(BaseModel):
    flight_number: str = Field(description="Such as HAT123.")
    date: str = Field(description="As YYYY-MM-DD.")


class Passenger(BaseModel):
    first_name: str
    last_name: str
    dob: str = Field(description="The date of birth, as YYYY-MM-DD.")


class Payment(BaseModel):
    payment_id: str = Field(description="The id of one of the customer's payment methods.")
    amount: int = Field(description="Whole dollars.")


def get_user_details(db: State, user_id: str) -> State:
    """Fetch a customer's profile: membership, payment methods, saved passengers and reservation ids.

    Args:
        user_id: Two names and a number, such as lena_ortiz_1234.
    """
    return find_row(db["users"], user_id, "user")


def get_reservation_details(db: State, reservation_id: str) -> State:
    """Fetch a reservation: its flights, cabin, passengers, bags, insurance and payments.

    Args:
        reservation_id: Six letters and digits.
    """
    return find_row(db["reservations"], reservation_id, "reservation")


def book_reservation(
    db: State,
    user_id: str,
    origin: str,
    destination: str,
    flight_type: Literal["round_trip", "one_way"],
    cabin: Cabin,
    flights: list[Leg],
    passengers: list[Passenger],
    payment_methods: list[Payment],
    total_baggages: int,
    nonfree_baggages: int,
    insurance: Literal["yes", "no"],
) -> State:
    """Make and pay for a new reservation.

    Args:
        user_id: The customer who books.
        origin: The three-letter code of the airport where the trip starts.
        destination: The three-letter code of the airport that the trip goes to.
        flight_type: Whether the trip comes back.
        cabin: The same on every flight.
        flights: Every flight of the trip, in order.
        passengers: Everyone who travels.
        payment_methods: What to take from each method. The amounts must add up to the exact price.
        total_baggages: All checked bags, free or not.
        nonfree_baggages: How many of those are paid for.
        insurance: Whether the customer takes travel insurance.
    """
    user = get_user_details(db, user_id)
    reservation_id = _first_free(_NEW_RESERVATIONS, db["reservations"], "reservations")
    legs = [_priced(db, leg, cabin, len(passengers)) for leg in flights]
    methods = [_method(user, payment.payment_id, payment.amount) for payment in payment_methods]
    fare = sum(leg["price"] for leg in legs) + (_INSURANCE_FEE if insurance == "yes" else 0)
    price = fare * len(passengers) + _BAG_FEE * nonfree_baggages
    if (paid := sum(payment.amount for payment in payment_methods)) != price:
        raise ToolError(f"The booking costs {price}, and the payments come to {paid}.")

    history = []
    for method, payment in zip(methods, payment_methods, strict=True):
        if method["source"] == "gift_card":
            method["amount"] -= payment.amount
        elif method["source"] == "certificate" and user["payment_methods"].pop(method["id"], None) is None:
            raise FailedMidway(f"{method['id']} is listed twice, and a certificate can be used only once.")
        history.append({"payment_id": method["id"], "amount": payment.amount})
    for leg in legs:
        db["flights"][leg["flight_number"]]["dates"][leg["date"]]["available_seats"][cabin] -= len(passengers)
    user["reservations"].append(reservation_id)
    db["reservations"][reservation_id] = reservation = {
        "reservation_id": reservation_id,
        "user_id": user["user_id"],
        "origin": true_id(origin, AIRPORTS),
        "destination": true_id(destination, AIRPORTS),
        "flight_type": flight_type,
        "cabin": cabin,
        "flights": legs,
        "passengers": [passenger.model_dump() for passenger in passengers],
        "payment_history": history,
        "created_at": _NOW,
        "total_baggages": total_baggages,
        "nonfree_baggages": nonfree_baggages,
        "insurance": insurance,
        "status": None,
    }
    return reservation


def cancel_reservation(db: State, reservation_id: str) -> State:
    """Cancel a whole reservation and refund each payment to where it came from.

    Args:
        reservation_id: Six letters and digits.
    """
    reservation = get_reservation_details(db, reservation_id)
    reservation["payment_history"] += [paid | {"amount": -paid["amount"]} for paid in reservation["payment_history"]]
    reservation["status"] = "cancelled"
    return reservation


def update_reservation_flights(
    db: State, reservation_id: str, cabin: Cabin, flights: list[Leg], payment_id: str
) -> State:
    """Change a reservation's flights, its cabin or both, and charge or refund the difference.

    Args:
        reservation_id: Six letters and digits.
        cabin: The cabin after the change, on every flight.
        flights: The whole trip after the change, with the flights that stay as they are.
        payment_id: The customer's credit card or gift card that pays, or takes the refund.
    """
    reservation = get_reservation_details(db, reservation_id)
    travellers = len(reservation["passengers"])
    kept = reservation["flights"] if cabin == reservation["cabin"] else []
    held = {(leg["flight_number"], leg["date"]): leg for leg in reversed(kept)}
    legs = [
        held.get((true_id(leg.flight_number, db["flights"]), leg.date)) or _priced(db, leg, cabin, travellers)
        for leg in flights
    ]
    difference = sum(leg["price"] for leg in legs) - sum(leg["price"] for leg in reservation["flights"])
    _charge(db, reservation, payment_id, difference * travellers)
    reservation.update(flights=legs, cabin=cabin)
    return reservation


def update_reservation_baggages(
    db: State, reservation_id: str, total_baggages: int, nonfree_baggages: int, payment_id: str
) -> State:
    """Set a reservation's checked bags, and charge for each paid bag that is new.

    Args:
        reservation_id: Six letters and digits.
        total_baggages: All checked bags after the change, free or not.
        nonfree_baggages: How many of those are paid for.
        payment_id: The customer's credit card or gift card that pays.
    """
    reservation = get_reservation_details(db, reservation_id)
    _charge(db, reservation, payment_id, _BAG_FEE * max(0, nonfree_baggages - reservation["nonfree_baggages"]))
    reservation.update(total_baggages=total_baggages, nonfree_baggages=nonfree_baggages)
    return reservation


def update_reservation_passengers(db: State, reservation_id: str, passengers: list[Passenger]) -> State:
    """Replace a reservation's passengers with the same number of others.

    Args:
        reservation_id: Six letters and digits.
        passengers: Everyone who travels after the change.
    """
    reservation = get_reservation_details(db, reservation_id)
    if len(passengers) != len(reservation["passengers"]):
        raise ToolError(f"The reservation is for {len(reservation['passengers'])}, and that number cannot change.")
    reservation["passengers"] = [passenger.model_dump() for passenger in passengers]
    return reservation


def send_certificate(db: State, user_id: str, amount: float) -> str:
    """Give a customer a travel certificate. It cannot be taken back.

    Args:
        user_id: The customer who gets it.
        amount: Its worth in dollars.
    """
    user = get_user_details(db, user_id)
    certificate = _first_free(_NEW_CERTIFICATES, user["payment_methods"], "certificates")
    user["payment_methods"][certificate] = {"source": "certificate", "id": certificate, "amount": amount}
    return f"{user['user_id']} now holds {certificate}, worth {amount:.10g} dollars."


def net_payments(db: State, reservation_id: str) -> list[str]:
    """What each method has paid for a reservation in all, however many charges and refunds it took."""
    totals: Counter[str] = Counter()
    for paid in get_reservation_details(db, reservation_id)["payment_history"]:
        totals[paid["payment_id"]] += paid["amount"]
    return [f"{method}: {total}" for method, total in sorted(totals.items()) if total]


def _first_free(ids: tuple[str, ...], table: State, what: str) -> str:
    free = [candidate for candidate in ids if candidate not in table]
    if not free:
        raise ToolError(f"No more than {len(ids)} new {what} can be made.")
    return free[0]


def _priced(db: State, leg: Leg, cabin: Cabin, seats: int) -> State:
    flight, day = flight_day(db, leg.flight_number, leg.date)
    if day["status"] != "available":
        raise ToolError(f"Flight {flight['flight_number']} on {leg.date} cannot be booked: it is {day['status']}.")
    if day["available_seats"][cabin] < seats:
        raise ToolError(f"Flight {flight['flight_number']} on {leg.date} has too few {cabin} seats left.")
    route = {key: flight[key] for key in ("flight_number", "origin", "destination")}
    return route | {"date": leg.date, "price": day["prices"][cabin]}


def _method(user: State, payment_id: str, amount: int) -> State:
    """One of the user's payment methods, if it can pay the amount."""
    method = find_row(user["payment_methods"], payment_id, "payment method")
    if method["source"] in ("gift_card", "certificate") and method["amount"] < amount:
        raise ToolError(f"{method['id']} holds {method['amount']:.10g}, which does not cover {amount}.")
    return method


def _charge(db: State, reservation: State, payment_id: str, amount: int) -> None:
    method = _method(get_user_details(db, reservation["user_id"]), payment_id, amount)
    if method["source"] == "certificate":
        raise ToolError("A certificate cannot pay for a change to a reservation.")
    if method["source"] == "gift_card":
        method["amount"] -= amount
    if amount:
        reservation["payment_history"].append({"payment_id": method["id"], "amount": amount})
