"""The tools' argument types: what each accepts, how it is described to an agent, and the error for a bad one."""

from __future__ import annotations

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from pytest_voiceeval.tooldb.tool import ErrorType

_FLIGHT = "[A-Za-z]{2,3}[0-9]{1,4}"
_UPPER = AfterValidator(str.upper)
_Flight = Annotated[str, Field(pattern=f"^{_FLIGHT}$")]
_Passenger = Annotated[str, Field(pattern="^PAX[0-9]+$")]
Cabin = Literal["basic_economy", "main_cabin", "premium_economy", "business", "first"]

CABINS: tuple[str, ...] = get_args(Cabin)
SEAT_TYPES = ("window", "aisle", "middle")

Confirmation = Annotated[
    str,
    Field(pattern="^[A-Za-z0-9]{6}$", description="The reservation's code: six letters and digits."),
    _UPPER,
    ErrorType("invalid_confirmation_number_format"),
]
FlightNumber = Annotated[
    _Flight, Field(description="Letters, then digits, with no space."), ErrorType("invalid_flight_number_format")
]
Leg = Annotated[
    _Flight | None,
    Field(description="One flight of a journey with a connection."),
    ErrorType("invalid_flight_number_format"),
]
Date = Annotated[
    str, Field(pattern="^[0-9]{4}-[0-9]{2}-[0-9]{2}$", description="YYYY-MM-DD."), ErrorType("invalid_date_format")
]
JourneyId = Annotated[
    str,
    Field(pattern=f"^FL_({_FLIGHT}_)+[0-9]{{8}}$", description="A journey's id, from the reservation or a search."),
    ErrorType("invalid_journey_id_format"),
]
PassengerId = Annotated[
    _Passenger, Field(description="From the reservation, such as PAX001."), ErrorType("invalid_passenger_id_format")
]
PassengerIds = Annotated[
    list[_Passenger], Field(description="From the reservation."), ErrorType("invalid_passenger_id_format")
]
Airport = Annotated[
    str,
    Field(pattern="^[A-Za-z]{3}$", description="The airport's three-letter code."),
    _UPPER,
    ErrorType("invalid_airport_code_format"),
]
BagCount = Annotated[int, Field(ge=0, le=5), ErrorType("invalid_bag_count")]
Count = Annotated[int, Field(ge=1)]
Dollars = Annotated[float, Field(gt=0, description="In US dollars.")]

NewCabin = Annotated[Cabin | None, ErrorType("invalid_fare_class")]
CabinOrAny = Annotated[Literal[Cabin, "any"], ErrorType("invalid_fare_class")]
RebookingType = Annotated[
    Literal[
        "voluntary",
        "same_day",
        "irrops_cancellation",
        "irrops_delay",
        "irrops_schedule_change",
        "missed_flight_passenger_fault",
        "missed_connection_airline_fault",
    ],
    ErrorType("invalid_rebooking_type"),
]
SeatPreference = Annotated[Literal["window", "aisle", "middle", "no_preference"], ErrorType("invalid_seat_preference")]
MealType = Annotated[
    Literal[
        "vegetarian",
        "vegan",
        "kosher",
        "halal",
        "gluten_free",
        "diabetic",
        "low_sodium",
        "child",
        "hindu",
        "none",
        "standard",
    ],
    ErrorType("invalid_meal_type"),
]
CreditReason = Annotated[
    Literal[
        "cancellation_non_refundable",
        "fare_difference_negative",
        "service_recovery",
        "goodwill",
        "downgrade_compensation",
    ],
    ErrorType("invalid_credit_reason"),
]
VoucherReason = Annotated[
    Literal["delay_over_2_hours", "delay_over_4_hours", "cancellation_wait_same_day", "irrops_overnight"],
    ErrorType("invalid_voucher_reason"),
]
RefundType = Annotated[
    Literal["full_fare", "partial_fare", "taxes_only", "ancillary_fees"], ErrorType("invalid_refund_type")
]
CancellationReason = Annotated[
    Literal["voluntary", "irrops_refund", "24_hour_rule", "schedule_unacceptable", "medical", "bereavement"],
    ErrorType("invalid_cancellation_reason"),
]
