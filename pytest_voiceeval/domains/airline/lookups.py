"""The tools that look things up. Their docstrings are what an agent reads."""

from __future__ import annotations

from pytest_voiceeval.domains.airline.arguments import (
    CABINS,
    Airport,
    CabinOrAny,
    Confirmation,
    Count,
    Date,
    FlightNumber,
)
from pytest_voiceeval.domains.airline.rows import Row, find_reservation, seats_left, success, timetabled_segment
from pytest_voiceeval.tooldb.copy_on_write import peek, plain_copy
from pytest_voiceeval.tooldb.tool import ToolError

_FLYING = ("scheduled", "on_time", "delayed")
_ROUTE_AND_TIMES = ("origin", "destination", "scheduled_departure", "scheduled_arrival")


def get_reservation(db: Row, confirmation_number: Confirmation, last_name: str) -> Row:
    """Check who is calling and fetch their reservation: passengers, journeys, fares, seats and bags.

    Args:
        last_name: The last name of a passenger on the reservation.
    """
    reservation = plain_copy(find_reservation(db, confirmation_number))
    names = [passenger["last_name"].lower() for passenger in reservation["passengers"]]
    # As in EVA, an empty name is let through. The session records it, so the trial still fails.
    if last_name and last_name.lower() not in names:
        raise ToolError(f"Nobody on {confirmation_number} has the last name {last_name}.", "authentication_failed")
    db.setdefault("session", {}).update(confirmation_number=confirmation_number, last_name=last_name.lower())
    for booking in reservation["bookings"]:
        for segment in booking["segments"]:
            if timetabled := timetabled_segment(db, booking["journey_id"], segment["flight_number"]):
                segment.update({key: timetabled.get(key) for key in _ROUTE_AND_TIMES})
    reservation["bookings"].sort(key=lambda b: (b["segments"][0]["date"] if b["segments"] else "", b["journey_id"]))
    return success(reservation=reservation)


def get_flight_status(db: Row, flight_number: FlightNumber, flight_date: Date) -> Row:
    """Get a flight's times, gate, free seats and any delay or cancellation. Times are local to each airport."""
    flight, journeys = flight_number.upper(), peek(db.get("journeys", {}))
    that_day = (journey for journey in journeys.values() if journey["date"] == flight_date)
    connections = (j for j in that_day if any(segment["flight_number"] == flight for segment in j["segments"]))
    journey = journeys.get(f"FL_{flight}_{flight_date.replace('-', '')}") or next(connections, None)
    if journey is None:
        raise ToolError(f"There is no flight {flight} on {flight_date}.", "not_found")
    return success(journey=journey)


def get_disruption_info(db: Row, flight_number: FlightNumber, date: Date) -> Row:
    """Find out why a flight was cancelled, delayed or rescheduled, and what its passengers are entitled to."""
    disruption = db.get("disruptions", {}).get(f"{flight_number.upper()}_{date}")
    if disruption is None:
        raise ToolError(f"No disruption is recorded for {flight_number} on {date}.", "not_found")
    return success(disruption=disruption)


def search_rebooking_options(
    db: Row, origin: Airport, destination: Airport, date: Date, passenger_count: Count, fare_class: CabinOrAny
) -> Row:
    """List the journeys with free seats on a route and date, earliest first. Times are local to each airport.

    Args:
        fare_class: The cabin to price. With `any`, each journey shows its cheapest cabin that has room.
    """
    options = []
    for journey in peek(db.get("journeys", {})).values():
        if (journey["origin"], journey["destination"], journey["date"]) != (origin, destination, date):
            continue
        seats = {cabin: seats_left(journey, cabin) for cabin in CABINS}
        with_room = [cabin for cabin in CABINS if fare_class in (cabin, "any") and seats[cabin] >= passenger_count]
        if with_room and journey.get("bookable") and journey.get("status") in _FLYING:
            fares = [fare for cabin in with_room if (fare := journey["fares"].get(cabin)) is not None]
            options.append(_option(journey, seats, min(fares, default=None)))
    options.sort(key=lambda option: option["departure_time"])
    return success(count=len(options), options=options, message=f"Journeys with room: {len(options)}.")


def _option(journey: Row, seats: dict[str, int], fare: float | None) -> Row:
    shown = ("journey_id", "origin", "destination", "num_stops", "total_duration_minutes", "segments")
    return {key: journey.get(key) for key in shown} | {
        "departure_time": journey["segments"][0]["scheduled_departure"],
        "arrival_time": journey["segments"][-1]["scheduled_arrival"],
        "available_seats": seats,
        "fare": fare,
    }
