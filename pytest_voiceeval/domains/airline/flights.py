"""The tools that change which flights a passenger is on: rebooking, standby and cancelling."""

from __future__ import annotations

from pytest_voiceeval.domains.airline.arguments import (
    CancellationReason,
    Confirmation,
    JourneyId,
    Leg,
    NewCabin,
    PassengerIds,
    RebookingType,
)
from pytest_voiceeval.domains.airline.rows import (
    Row,
    add_seats,
    booked_segments,
    fare_paid,
    find_booking,
    find_journey,
    find_reservation,
    journey_or_empty,
    seats_left,
    success,
)
from pytest_voiceeval.tooldb.tool import ToolError

# In dollars, as the policy states them.
_CHANGE_FEE = 75
_BASIC_SAME_DAY_FEE = 199
_CANCELLATION_FEE = 100


def rebook_flight(
    db: Row,
    confirmation_number: Confirmation,
    journey_id: JourneyId,
    new_journey_id: JourneyId,
    rebooking_type: RebookingType,
    waive_change_fee: bool,
    new_fare_class: NewCabin = None,
    flight_number: Leg = None,
) -> Row:
    """Move a booking to another journey and charge the fee and any higher fare. Seat, bags and meal do not move.

    Args:
        journey_id: The journey that the passenger gives up.
        new_journey_id: The journey to take instead, from a search.
        rebooking_type: Why the booking moves. Only the `irrops_` types lift the fare difference.
        waive_change_fee: True only where the policy waives the fee.
        new_fare_class: Give this only to change cabin.
        flight_number: To replace one flight of a connection and keep the rest, the flight to replace.
    """
    reservation = find_reservation(db, confirmation_number)
    old = find_booking(reservation, journey_id)
    journey = find_journey(db, new_journey_id)
    if not journey.get("bookable"):
        raise ToolError(f"{new_journey_id} cannot be booked.", "not_bookable")
    replaced = booked_segments(old, flight_number)
    old_cabin = old["fare_class"]
    cabin = new_fare_class or old_cabin
    new_fare = _fare_on_sale(journey, cabin)

    irrops = rebooking_type.startswith("irrops_")
    fee = 0 if irrops or waive_change_fee else _change_fee(rebooking_type, old_cabin)
    old_fare = replaced[0].get("fare_paid", 0) if flight_number else fare_paid(old)
    difference = new_fare - old_fare
    keeps_old_fares = irrops and (not flight_number or len(journey["segments"]) == 1)
    segments = _new_segments(journey, cabin, replaced if keeps_old_fares else [])
    kept = [dict(segment) for segment in old["segments"] if segment not in replaced]

    bookings = reservation["bookings"]
    # As in EVA, this is the first booking on the journey even if that one was cancelled before.
    next(booking for booking in bookings if booking["journey_id"] == journey_id)["status"] = "cancelled"
    bookings.append(_booking(new_journey_id, cabin, old_fare if irrops else new_fare, segments))
    if kept:
        bookings.append(_booking(journey_id, old_cabin, fare_paid({"segments": kept}), kept))
    reservation["status"] = "changed"
    add_seats(journey, cabin, -1)
    add_seats(journey_or_empty(db, journey_id), old_cabin, 1)

    return success(
        confirmation_number=confirmation_number,
        new_journey=_summary(journey),
        cost_summary={
            "original_fare_class": old_cabin,
            "new_fare_class": cabin,
            "cabin_changed": cabin != old_cabin,
            "change_fee": fee,
            "fare_difference": difference,
            "credit_due": max(0, -difference),
            "total_collected": 0 if irrops else fee + max(0, difference),
            "fee_waived": irrops or waive_change_fee,
        },
        **(_partial_summary(replaced[0], kept) if flight_number else {}),
        message=f"The booking is now on {new_journey_id}.",
    )


def _fare_on_sale(journey: Row, cabin: str) -> float:
    fare: float | None = journey["fares"].get(cabin)
    if fare is None:
        raise ToolError(f"{journey['journey_id']} does not sell {cabin}.", "fare_class_not_available")
    if seats_left(journey, cabin) < 1:
        raise ToolError(f"{journey['journey_id']} is full in {cabin}.", "no_seats_available")
    return fare


def _change_fee(rebooking_type: str, cabin: str) -> int:
    if rebooking_type == "same_day":
        return _BASIC_SAME_DAY_FEE if cabin == "basic_economy" else _CHANGE_FEE
    return 0 if cabin in ("business", "first") else _CHANGE_FEE


def _new_segments(journey: Row, cabin: str, priced_as: list[Row]) -> list[Row]:
    return [
        {
            "flight_number": segment["flight_number"],
            "date": journey["date"],
            "fare_paid": priced_as[i].get("fare_paid") if i < len(priced_as) else segment["fares"].get(cabin),
            "seat": None,
            "bags_checked": 0,
            "meal_request": None,
        }
        for i, segment in enumerate(journey["segments"])
    ]


def _booking(journey_id: str, cabin: str, fare: float, segments: list[Row]) -> Row:
    return {
        "journey_id": journey_id,
        "fare_class": cabin,
        "fare_paid": fare,
        "status": "confirmed",
        "segments": segments,
    }


def _summary(journey: Row) -> Row:
    return {key: journey.get(key) for key in ("journey_id", "num_stops", "segments", "origin", "destination")} | {
        "departure": journey["segments"][0]["scheduled_departure"],
        "arrival": journey["segments"][-1]["scheduled_arrival"],
    }


def _partial_summary(replaced: Row, kept: list[Row]) -> Row:
    shown = ("flight_number", "origin", "destination", "fare_paid")
    return {
        "partial_rebook": True,
        "replaced_segment": {key: replaced.get(key) for key in shown},
        "kept_segments": [{key: segment.get(key) for key in (*shown, "seat")} for segment in kept],
    }


def add_to_standby(
    db: Row, confirmation_number: Confirmation, journey_id: JourneyId, passenger_ids: PassengerIds
) -> Row:
    """Put passengers on a flight's standby list. They keep the booking that they have.

    Args:
        journey_id: The journey that they hope to get on.
    """
    journey = find_journey(db, journey_id)
    if journey.get("status") == "cancelled":
        raise ToolError(f"{journey_id} is cancelled.", "flight_cancelled")
    waiting = journey.setdefault("standby_list", [])
    position = len(waiting) + len(passenger_ids)
    # As in EVA, an unknown code still joins the flight's list.
    if reservation := db.get("reservations", {}).get(confirmation_number):
        if strangers := set(passenger_ids) - {passenger["passenger_id"] for passenger in reservation["passengers"]}:
            raise ToolError(f"Not on this reservation: {', '.join(sorted(strangers))}.", "invalid_passengers")
        reservation.setdefault("standby_list", []).append(
            {"journey_id": journey_id, "passenger_ids": passenger_ids, "position": position, "status": "pending"}
        )
    for passenger_id in passenger_ids:
        waiting.append(
            {"confirmation_number": confirmation_number, "passenger_id": passenger_id, "position": len(waiting) + 1}
        )
    return success(
        confirmation_number=confirmation_number,
        journey_id=journey_id,
        standby_list_position=position,
        message=f"On the standby list at number {position}.",
    )


def cancel_reservation(
    db: Row, confirmation_number: Confirmation, journey_id: JourneyId, cancellation_reason: CancellationReason
) -> Row:
    """Cancel one journey of a reservation, and learn what refund or credit is due. This pays nothing out.

    Args:
        cancellation_reason: Only `irrops_refund` and `24_hour_rule` make a non-refundable fare refundable.
    """
    reservation = find_reservation(db, confirmation_number)
    booking = find_booking(reservation, journey_id)
    if booking.get("status") == "cancelled":
        raise ToolError(f"The booking on {journey_id} was cancelled before.", "already_cancelled")
    refundable = cancellation_reason in ("irrops_refund", "24_hour_rule") or reservation["fare_type"] == "refundable"
    booking["status"] = "cancelled"
    add_seats(journey_or_empty(db, journey_id), booking["fare_class"], 1)
    nothing_left = all(other.get("status") == "cancelled" for other in reservation["bookings"])
    if nothing_left:
        reservation["status"] = "cancelled"
    return success(
        confirmation_number=confirmation_number,
        journey_id=journey_id,
        is_refundable=refundable,
        cancellation_fee=0 if refundable else _CANCELLATION_FEE,
        refund_amount_eligible=fare_paid(booking) if refundable else 0,
        credit_amount_eligible=0 if refundable else max(0, fare_paid(booking) - _CANCELLATION_FEE),
        reservation_status="cancelled" if nothing_left else "active",
        message=f"The booking on {journey_id} is cancelled.",
    )
