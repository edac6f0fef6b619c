"""The timetable: airports, a flight's status, and searches."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pytest_voiceeval.domains._tau2 import find_row, true_id
from pytest_voiceeval.tooldb.copy_on_write import State, peek
from pytest_voiceeval.tooldb.tool import ToolError

AIRPORTS = {
    "SFO": "San Francisco",
    "JFK": "New York",
    "LAX": "Los Angeles",
    "ORD": "Chicago",
    "DFW": "Dallas",
    "DEN": "Denver",
    "SEA": "Seattle",
    "ATL": "Atlanta",
    "MIA": "Miami",
    "BOS": "Boston",
    "PHX": "Phoenix",
    "IAH": "Houston",
    "LAS": "Las Vegas",
    "MCO": "Orlando",
    "EWR": "Newark",
    "CLT": "Charlotte",
    "MSP": "Minneapolis",
    "DTW": "Detroit",
    "PHL": "Philadelphia",
    "LGA": "LaGuardia",
}
_DEPARTS, _ARRIVES = "scheduled_departure_time_est", "scheduled_arrival_time_est"


def flight_day(db: State, flight_number: str, date: str) -> tuple[State, State]:
    """A flight, and its entry for one date. Both are only for reading."""
    flight = find_row(peek(db["flights"]), flight_number, "flight")
    if date not in flight["dates"]:
        raise ToolError(f"Flight {flight['flight_number']} has no departure on {date!r}.", "not_found")
    return flight, flight["dates"][date]


def get_flight_status(db: State, flight_number: str, date: str) -> str:
    """Say whether a flight is available, on time, delayed, flying, landed or cancelled on a date.

    Args:
        flight_number: Such as HAT123.
        date: As YYYY-MM-DD.
    """
    return str(flight_day(db, flight_number, date)[1]["status"])


def list_all_airports() -> list[dict[str, str]]:
    """List the airports that the airline serves, each with its code and city."""
    return [{"iata": code, "city": city} for code, city in AIRPORTS.items()]


def search_direct_flight(db: State, origin: str, destination: str, date: str) -> list[State]:
    """Find the nonstop flights of a day, with seats left and prices for each cabin.

    Args:
        origin: The three-letter code of the airport to leave from.
        destination: The three-letter code of the airport to reach.
        date: As YYYY-MM-DD.
    """
    return [offer | {"date": None} for offer in _offers(db, date, origin, destination)]


def search_onestop_flight(db: State, origin: str, destination: str, date: str) -> list[list[State]]:
    """Find pairs of flights that make a trip with one connection, with seats left and prices for each cabin.

    Args:
        origin: The three-letter code of the airport to leave from.
        destination: The three-letter code of the airport to reach.
        date: The day of the first flight, as YYYY-MM-DD.
    """
    pairs = []
    for first in _offers(db, date, origin):
        # As in the benchmark, the next day is not padded with a zero, and times are compared as text.
        day = f"2024-05-{int(date[-2:]) + 1}" if "+1" in first[_ARRIVES] else date
        onward = _offers(db, day, first["destination"], destination)
        pairs += [[first, second] for second in onward if second[_DEPARTS] >= first[_ARRIVES]]
    return pairs


def _offers(db: State, date: str, origin: str, destination: str | None = None) -> Iterator[dict[str, Any]]:
    origin = true_id(origin, AIRPORTS)
    destination = destination and true_id(destination, AIRPORTS)
    for flight in peek(db["flights"]).values():
        if flight["origin"] == origin and destination in (None, flight["destination"]):
            day = flight["dates"].get(date)
            if day and day["status"] == "available":
                route = {key: flight[key] for key in ("flight_number", "origin", "destination", _DEPARTS, _ARRIVES)}
                yield route | {"date": date} | {key: day[key] for key in ("status", "available_seats", "prices")}
