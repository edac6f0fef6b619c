"""Finding rows, and the sums that several tools share.

A *journey* is something to buy: one flight or a connection, on one date, made of *segments*. A *reservation* holds
passengers and *bookings*. A booking is a ticket on one journey, and has segments of its own for seat, bags and meal.
"""

from __future__ import annotations

from typing import Any

from pytest_voiceeval.tooldb.tool import ToolError

Row = dict[str, Any]


def success(**fields: Any) -> Row:
    return {"status": "success", **fields}


def today(db: Row) -> str:
    if "_current_date" not in db:
        raise ValueError("the airline's tools need the date; give the scenario a `now`")
    return str(db["_current_date"])


def find_reservation(db: Row, code: str) -> Row:
    reservation: Row | None = db.get("reservations", {}).get(code)
    if reservation is None:
        raise ToolError(f"No reservation has the code {code}.", "not_found")
    return reservation


def journey_or_empty(db: Row, journey_id: str) -> Row:
    """A booking may name a journey that the timetable does not hold."""
    journey: Row = db.get("journeys", {}).get(journey_id, {})
    return journey


def find_journey(db: Row, journey_id: str) -> Row:
    if journey := journey_or_empty(db, journey_id):
        return journey
    raise ToolError(f"The timetable has no journey {journey_id}.", "flight_not_found")


def find_booking(reservation: Row, journey_id: str) -> Row:
    """The live booking on a journey, or failing that a cancelled one."""
    bookings: list[Row] = [booking for booking in reservation["bookings"] if booking["journey_id"] == journey_id]
    if not bookings:
        raise ToolError(f"This reservation has no booking on {journey_id}.", "journey_not_found")
    return next((booking for booking in bookings if booking.get("status") != "cancelled"), bookings[0])


def booked_segments(booking: Row, flight_number: str | None) -> list[Row]:
    """The segments on one flight, or all of them."""
    segments = [segment for segment in booking["segments"] if flight_number in (None, segment["flight_number"])]
    if flight_number and not segments:
        raise ToolError(f"Flight {flight_number} is not part of {booking['journey_id']}.", "flight_not_found")
    return segments


def timetabled_segment(db: Row, journey_id: str, flight_number: str) -> Row | None:
    segments = journey_or_empty(db, journey_id).get("segments", [])
    return next((segment for segment in segments if segment["flight_number"] == flight_number), None)


def fare_paid(booking: Row) -> float:
    fare: float | None = booking.get("fare_paid")
    return sum(segment.get("fare_paid", 0) for segment in booking["segments"]) if fare is None else fare


def seats_left(journey: Row, cabin: str) -> int:
    return min((segment["available_seats"].get(cabin, 0) for segment in journey["segments"]), default=0)


def add_seats(journey: Row, cabin: str, seats: int) -> None:
    for segment in journey.get("segments", []):
        segment["available_seats"][cabin] = segment["available_seats"].get(cabin, 0) + seats
