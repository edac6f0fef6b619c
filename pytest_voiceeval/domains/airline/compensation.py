"""The tools that pay out: credits, vouchers and refunds.

A credit's or voucher's code follows from the reservation, so a second one replaces the first. Refunds add up.
"""

from __future__ import annotations

from pytest_voiceeval.domains.airline.arguments import (
    Confirmation,
    Count,
    CreditReason,
    Dollars,
    PassengerId,
    RefundType,
    VoucherReason,
)
from pytest_voiceeval.domains.airline.rows import Row, find_reservation, success, today
from pytest_voiceeval.tooldb.tool import ToolContext, ToolError

# As the policy states them.
_MEAL_DOLLARS = {
    "delay_over_2_hours": 12,
    "delay_over_4_hours": 15,
    "cancellation_wait_same_day": 15,
    "irrops_overnight": 25,
}
_MAX_NIGHTS = 3
_REFUND_DAYS = 7


def issue_travel_credit(
    db: Row, confirmation_number: Confirmation, passenger_id: PassengerId, amount: Dollars, credit_reason: CreditReason
) -> Row:
    """Give a passenger a credit towards later travel, good for 12 months.

    Args:
        credit_reason: `fare_difference_negative` for a cheaper new fare, `cancellation_non_refundable` on cancelling.
    """
    find_reservation(db, confirmation_number)
    code, date = f"TC{confirmation_number}{passenger_id[:3]}", today(db)
    credit = {
        "credit_code": code,
        "confirmation_number": confirmation_number,
        "passenger_id": passenger_id,
        "amount": amount,
    }
    expiry = f"{int(date[:4]) + 1}{date[4:]}"
    _issue(db, "travel_credits", code, credit | {"credit_reason": credit_reason, "expiry_date": expiry})
    return success(**credit, valid_months=12, message="The credit is issued.")


def issue_hotel_voucher(
    db: Row, confirmation_number: Confirmation, passenger_id: PassengerId, num_nights: Count
) -> Row:
    """Give a stranded passenger a hotel voucher, for 3 nights at most."""
    find_reservation(db, confirmation_number)
    if num_nights > _MAX_NIGHTS:
        raise ToolError(f"You may issue {_MAX_NIGHTS} nights at most.", "exceeds_authority")
    code = f"HOTEL-{confirmation_number}"
    voucher = {"voucher_code": code, "confirmation_number": confirmation_number, "passenger_id": passenger_id}
    _issue(db, "hotel_vouchers", code, voucher | {"num_nights": num_nights})
    return success(
        **voucher, number_of_nights=num_nights, valid_at="hotels near the airport", message="The voucher is issued."
    )


def issue_meal_voucher(
    db: Row, confirmation_number: Confirmation, passenger_id: PassengerId, voucher_reason: VoucherReason
) -> Row:
    """Give a disrupted passenger a meal voucher. The reason sets its value."""
    find_reservation(db, confirmation_number)
    code = f"MEAL-{confirmation_number}-{passenger_id[:4]}"
    voucher = {
        "voucher_code": code,
        "confirmation_number": confirmation_number,
        "passenger_id": passenger_id,
        "amount": _MEAL_DOLLARS[voucher_reason],
    }
    _issue(db, "meal_vouchers", code, voucher | {"voucher_reason": voucher_reason})
    return success(**voucher, valid_at="restaurants in the terminal", message="The voucher is issued.")


def _issue(db: Row, table: str, code: str, row: Row) -> None:
    db.setdefault(table, {})[code] = row | {"issued_date": today(db), "status": "active"}


def process_refund(
    db: Row, ctx: ToolContext, confirmation_number: Confirmation, refund_amount: Dollars, refund_type: RefundType
) -> Row:
    """Send money back to the original payment. Refund a fare and its seat and bag fees in separate calls."""
    find_reservation(db, confirmation_number)
    refund_id = f"REF-{confirmation_number}-{ctx.count:03d}"
    refund = {
        "refund_id": refund_id,
        "confirmation_number": confirmation_number,
        "refund_amount": refund_amount,
        "refund_type": refund_type,
        "processing_days": _REFUND_DAYS,
    }
    db.setdefault("refunds", {})[refund_id] = refund | {"initiated_date": today(db), "status": "processing"}
    return success(**refund, message="The refund is on its way.")
