"""The tools for a seat, bags and a meal, and for handing the caller to a person."""

from __future__ import annotations

from pytest_voiceeval.domains.airline.arguments import (
    SEAT_TYPES,
    BagCount,
    Confirmation,
    JourneyId,
    Leg,
    MealType,
    PassengerId,
    SeatPreference,
)
from pytest_voiceeval.domains.airline.rows import (
    Row,
    booked_segments,
    find_booking,
    find_reservation,
    success,
    timetabled_segment,
)
from pytest_voiceeval.tooldb.tool import ToolContext, ToolError

# A seat follows from the cabin, the passenger and the preference, so every right call ends in the same state.
_ROW_BEFORE_CABIN = {"basic_economy": 25, "main_cabin": 20, "premium_economy": 10, "business": 5, "first": 1}
_LETTERS = {"window": "A", "middle": "B", "aisle": "C", "no_preference": "C"}


def assign_seat(
    db: Row,
    confirmation_number: Confirmation,
    passenger_id: PassengerId,
    journey_id: JourneyId,
    seat_preference: SeatPreference,
    flight_number: Leg = None,
) -> Row:
    """Give a passenger a seat of the kind that they want. On a connection, call this once for each flight."""
    booking = find_booking(find_reservation(db, confirmation_number), journey_id)
    segments = booked_segments(booking, flight_number)
    if len(segments) > 1 and not flight_number:
        flights = " or ".join(segment["flight_number"] for segment in segments)
        raise ToolError(f"Say which flight the seat is for: {flights}.", "flight_number_required")
    segment, cabin = segments[0], booking["fare_class"]
    if flight := timetabled_segment(db, journey_id, segment["flight_number"]):
        _check_seat_is_free(flight, cabin, seat_preference)
    if not passenger_id[-3:].isdigit():
        raise ToolError(f"{passenger_id} must end in three digits, as PAX001 does.", "execution_error")
    segment["seat"] = f"{_ROW_BEFORE_CABIN[cabin] + int(passenger_id[-3:])}{_LETTERS[seat_preference]}"
    return success(
        confirmation_number=confirmation_number,
        passenger_id=passenger_id,
        journey_id=journey_id,
        flight_number=segment["flight_number"],
        seat_assigned=segment["seat"],
        fare_class=cabin,
        preference=seat_preference,
        message=f"The seat is {segment['seat']}.",
    )


def _check_seat_is_free(flight: Row, cabin: str, preference: str) -> None:
    # As in EVA, this refuses even the passenger who has just bought the last seat.
    if flight["available_seats"].get(cabin, 0) < 1:
        raise ToolError(f"No seat is left to assign in {cabin}.", "no_seats_available")
    free = flight.get("available_seat_types", {}).get(cabin, SEAT_TYPES)
    if preference != "no_preference" and preference not in free:
        raise ToolError(f"No {preference} seat is left. Free: {', '.join(free) or 'none'}.", "seat_type_unavailable")


def add_baggage_allowance(
    db: Row, confirmation_number: Confirmation, journey_id: JourneyId, num_bags: BagCount, flight_number: Leg = None
) -> Row:
    """Set the number of checked bags on a journey, or on one of its flights.

    Args:
        num_bags: The new total, not the number to add.
    """
    booking = find_booking(find_reservation(db, confirmation_number), journey_id)
    for segment in booked_segments(booking, flight_number):
        segment["bags_checked"] = num_bags
    return success(
        confirmation_number=confirmation_number,
        journey_id=journey_id,
        bags_checked=num_bags,
        message=f"Checked bags: {num_bags}.",
    )


def add_meal_request(
    db: Row,
    confirmation_number: Confirmation,
    passenger_id: PassengerId,
    journey_id: JourneyId,
    meal_type: MealType,
    flight_number: Leg = None,
) -> Row:
    """Order a special meal on a journey, or on one of its flights."""
    booking = find_booking(find_reservation(db, confirmation_number), journey_id)
    for segment in booked_segments(booking, flight_number):
        segment["meal_request"] = meal_type
    return success(
        confirmation_number=confirmation_number,
        passenger_id=passenger_id,
        journey_id=journey_id,
        meal_type=meal_type,
        message="The meal is ordered.",
    )


def transfer_to_agent(
    db: Row, ctx: ToolContext, confirmation_number: Confirmation, transfer_reason: str, issue_summary: str
) -> Row:
    """Hand the caller to a live agent. This ends your part of the call.

    Args:
        transfer_reason: In a few words, why a person is needed.
        issue_summary: What the live agent should know, so that the caller need not say it again.
    """
    find_reservation(db, confirmation_number)
    return success(
        transfer_id=f"TRF-{confirmation_number}-{ctx.count:03d}",
        confirmation_number=confirmation_number,
        transfer_reason=transfer_reason,
        issue_summary=issue_summary,
        estimated_wait="a few minutes",
        message="A live agent is taking the call.",
    )
