"""A short way to write a seed: a daily timetable, and only what is special about a day or a reservation.

    timetable:
      first_day: 2027-04-12
      last_day: 2027-04-30
      utc_offsets: {BOS: -4, DEN: -6}
      flights:
        LK210: {route: BOS-DEN, departs: "07:00", arrives: "09:40", fares: [170, 240, 390, 720]}
    journeys:
      FL_LK210_20270421: {available_seats: {main_cabin: 0}}
    disruptions:
      LK210_2027-04-20: {disruption_type: delay, delay_minutes: 150, cause: crew}
    reservations:
      QX7M2K:
        passengers: [{first_name: Nora, last_name: Turner}]
        bookings: [{journey_id: FL_LK210_20270420, fare_paid: 240, seat: 18A}]

`expand` turns that into the full rows that the tools read. A seed with no `timetable` is taken to be full already.
"""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pytest_voiceeval.domains.airline.arguments import CABINS, SEAT_TYPES, Cabin, MealType
from pytest_voiceeval.domains.airline.rows import Row
from pytest_voiceeval.errors import did_you_mean
from pytest_voiceeval.tooldb.copy_on_write import State, merge
from pytest_voiceeval.tooldb.domain import SeedError
from pytest_voiceeval.tooldb.paths import Address, format_path
from pytest_voiceeval.tooldb.tool import Side

# Enough that no call sells a cabin out, unless the seed says that it is nearly full.
_FREE_SEATS = 9
# Long enough ago that the 24-hour rule does not apply.
_BOOKED_AHEAD = datetime.timedelta(days=45)
# From the policy: past these, a delay is a disruption, and then earns a refund.
_IRROPS_MINUTES, _REFUND_MINUTES = 120, 240
_REBOOKING_DAYS = 7

_Clock = Annotated[str, Field(pattern=r"^([01]\d|2[0-3]):[0-5]\d$")]


class _Short(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _Flight(_Short):
    route: str = Field(pattern="^[A-Z]{3}-[A-Z]{3}$")
    departs: _Clock
    arrives: _Clock
    fares: list[int | float] = Field(min_length=1, max_length=len(CABINS))
    gate: str | None = None


class _Timetable(_Short):
    first_day: datetime.date
    last_day: datetime.date
    utc_offsets: dict[str, int | float]
    flights: dict[str, _Flight]
    connections: list[Annotated[list[str], Field(min_length=2)]] = []


class _FlightThatDay(_Short):
    fares: dict[Cabin, int | float] = {}
    available_seats: dict[Cabin, int] = {}
    available_seat_types: dict[Cabin, list[Literal["window", "aisle", "middle"]]] = {}
    scheduled_departure: _Clock | None = None
    scheduled_arrival: _Clock | None = None
    gate: str | None = None
    standby_list: list[Row] = []


class _Disruption(_Short):
    disruption_type: Literal["cancellation", "delay", "schedule_change"]
    cause: str
    delay_minutes: int | None = None


class _Passenger(_Short):
    first_name: str
    last_name: str
    elite_status: Literal["silver", "gold", "platinum"] | None = None


class _Booking(_Short):
    journey_id: str
    fare_paid: int | float
    fare_class: Cabin = "main_cabin"
    seat: str | None = None
    bags_checked: int = 0
    meal_request: MealType | None = None


class _Fees(_Short):
    bags_fee: int | float = 0
    seat_selection_fee: int | float = 0


class _Reservation(_Short):
    passengers: list[_Passenger] = Field(min_length=1)
    bookings: list[_Booking] = Field(min_length=1)
    fare_type: Literal["refundable", "non_refundable"] = "non_refundable"
    booking_date: str | None = None
    ancillaries: _Fees = _Fees()


class _Seed(BaseModel):
    timetable: _Timetable
    journeys: dict[str, _FlightThatDay] = {}
    disruptions: dict[str, _Disruption] = {}
    reservations: dict[str, _Reservation] = {}


def expand(seed: State, side: Side) -> State:
    if side != "agent" or "timetable" not in seed:
        return seed
    try:
        short = _Seed.model_validate(seed)
    except ValidationError as error:
        problem = error.errors()[0]
        raise SeedError(problem["loc"], f"{format_path(problem['loc'])} is wrong", problem["msg"].lower()) from None
    journeys = {journey["journey_id"]: journey for journey in _journeys(short)}
    flights = [key for key, journey in journeys.items() if not journey["num_stops"]]
    named = {("journeys", key): key for key in short.journeys}
    named |= {("disruptions", key): _journey_id(*_flight_and_date(key)) for key in short.disruptions}
    for address, key in named.items():
        if key not in flights:
            raise SeedError(address, f"the timetable has no single flight {key}", did_you_mean(key, flights))
    others = {name: table for name, table in seed.items() if name != "timetable"}
    return {"travel_credits": {}, "meal_vouchers": {}, "refunds": {}, **others} | {
        "journeys": journeys,
        "disruptions": {key: _disruption(key, row) for key, row in short.disruptions.items()},
        "reservations": {code: _reservation(code, row, journeys) for code, row in short.reservations.items()},
    }


def _look_up(table: dict[str, Any], key: str, what: str, address: Address) -> Any:
    if key not in table:
        raise SeedError(address, f"the timetable has no {what} {key}", did_you_mean(key, table))
    return table[key]


def _flight_and_date(disruption_key: str) -> tuple[str, str]:
    flight, _, date = disruption_key.partition("_")
    return flight, date


def _journey_id(flights: str, date: str) -> str:
    return f"FL_{flights}_{date.replace('-', '')}"


def _journeys(seed: _Seed) -> Iterator[Row]:
    timetable = seed.timetable
    usual = {number: _segment(number, flight, timetable.utc_offsets) for number, flight in timetable.flights.items()}
    for day in range((timetable.last_day - timetable.first_day).days + 1):
        date = (timetable.first_day + datetime.timedelta(days=day)).isoformat()
        segments = {}
        for number, segment in usual.items():
            special = seed.journeys.get(_journey_id(number, date))
            changes = special.model_dump(exclude_defaults=True) if special else {}
            standby = {"standby_list": changes.pop("standby_list")} if "standby_list" in changes else {}
            segments[number] = merge(segment, changes | _status(seed.disruptions.get(f"{number}_{date}")))
            yield _journey(date, [segments[number]]) | standby
        for index, numbers in enumerate(timetable.connections):
            address = ("timetable", "connections", index)
            yield _journey(date, [_look_up(segments, number, "flight", address) for number in numbers])


def _segment(number: str, flight: _Flight, utc_offsets: dict[str, float]) -> Row:
    origin, destination = flight.route.split("-")
    address = ("timetable", "flights", number, "route")
    fares = dict.fromkeys(CABINS) | dict(zip(CABINS, flight.fares, strict=False))
    return {
        "flight_number": number,
        "origin": origin,
        "destination": destination,
        "scheduled_departure": flight.departs,
        "origin_utc_offset": _look_up(utc_offsets, origin, "UTC offset for", address),
        "scheduled_arrival": flight.arrives,
        "destination_utc_offset": _look_up(utc_offsets, destination, "UTC offset for", address),
        "status": "scheduled",
        "delay_minutes": None,
        "gate": flight.gate,
        "fares": fares,
        "available_seats": {cabin: 0 if fare is None else _FREE_SEATS for cabin, fare in fares.items()},
        "available_seat_types": {cabin: [] if fare is None else list(SEAT_TYPES) for cabin, fare in fares.items()},
    }


def _status(disruption: _Disruption | None) -> Row:
    if disruption is None or disruption.disruption_type == "schedule_change":
        return {}
    if disruption.disruption_type == "cancellation":
        return {"status": "cancelled", "cancellation_reason": disruption.cause}
    return {"status": "delayed", "delay_minutes": disruption.delay_minutes, "delay_reason": disruption.cause}


def _journey(date: str, segments: list[Row]) -> Row:
    statuses = {segment["status"] for segment in segments}
    fares = {cabin: [segment["fares"][cabin] for segment in segments] for cabin in CABINS}
    return {
        "journey_id": _journey_id("_".join(segment["flight_number"] for segment in segments), date),
        "date": date,
        "origin": segments[0]["origin"],
        "destination": segments[-1]["destination"],
        "num_stops": len(segments) - 1,
        "total_duration_minutes": _minutes_between(segments[0], segments[-1]),
        "status": next(status for status in ("cancelled", "delayed", "scheduled") if status in statuses),
        "bookable": "cancelled" not in statuses,
        "fares": {cabin: None if None in legs else sum(legs) for cabin, legs in fares.items()},
        "segments": segments,
    }


def _minutes_between(first: Row, last: Row) -> int:
    def utc_minutes(clock: str, offset: float) -> int:
        return int(clock[:2]) * 60 + int(clock[3:]) - round(offset * 60)

    leaves = utc_minutes(first["scheduled_departure"], first["origin_utc_offset"])
    return (utc_minutes(last["scheduled_arrival"], last["destination_utc_offset"]) - leaves) % (24 * 60)


def _disruption(key: str, short: _Disruption) -> Row:
    flight, date = _flight_and_date(key)
    cancelled, minutes = short.disruption_type == "cancellation", abs(short.delay_minutes or 0)
    irrops = cancelled or minutes > _IRROPS_MINUTES
    rescheduled = short.disruption_type == "schedule_change"
    return {
        "flight_number": flight,
        "date": date,
        **short.model_dump(),
        "is_irrops": irrops,
        "passenger_entitled_to": {
            "fee_waiver": irrops,
            "refund_option": cancelled or minutes > (_IRROPS_MINUTES if rescheduled else _REFUND_MINUTES),
            "meal_voucher": cancelled or (minutes >= _IRROPS_MINUTES and not rescheduled),
            "rebooking_window_days": _REBOOKING_DAYS if irrops else 0,
        },
    }


def _reservation(code: str, short: _Reservation, journeys: dict[str, Row]) -> Row:
    bookings = [_booking(row, journeys, ("reservations", code, "bookings", n)) for n, row in enumerate(short.bookings)]
    first_flight = datetime.date.fromisoformat(bookings[0]["segments"][0]["date"])
    return short.model_dump() | {
        "confirmation_number": code,
        "status": "confirmed",
        "booking_date": short.booking_date or (first_flight - _BOOKED_AHEAD).isoformat(),
        "passengers": [{"passenger_id": f"PAX{n:03d}", **p.model_dump()} for n, p in enumerate(short.passengers, 1)],
        "bookings": bookings,
    }


def _booking(short: _Booking, journeys: dict[str, Row], address: Address) -> Row:
    """What was paid is shared among the flights as their fares are. Seat, bags and meal are the same on each."""
    cabin, journey = short.fare_class, _look_up(journeys, short.journey_id, "journey", (*address, "journey_id"))
    if not journey["fares"][cabin]:
        raise SeedError(address, f"{short.journey_id} has no {cabin} fare", "book another cabin, or add the fare")
    segments = [
        {
            "flight_number": segment["flight_number"],
            "date": journey["date"],
            "fare_paid": round(short.fare_paid * segment["fares"][cabin] / journey["fares"][cabin], 2),
            **short.model_dump(include={"seat", "bags_checked", "meal_request"}),
        }
        for segment in journey["segments"]
    ]
    ticket = short.model_dump(include={"journey_id", "fare_class", "fare_paid"})
    return ticket | {"status": "confirmed", "segments": segments}
