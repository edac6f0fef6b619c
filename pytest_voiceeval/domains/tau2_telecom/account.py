"""The agent's tools, on the carrier's records. Every public function here is one."""

from __future__ import annotations

import itertools
from typing import Annotated

from pydantic import WithJsonSchema

from pytest_voiceeval.domains.tau2_telecom import records
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.tool import ToolError

_KINDS = {"L": "line", "D": "device", "B": "bill", "C": "customer", "P": "plan"}
_MOMENTS = ("created_at", "activation_date", "last_esim_transfer_date")
_CYCLE_END, _NEXT_MONTH = "2025-02-28", "2025-03"
# A whole number stays one, because the bill prints it as it was given.
_Number = Annotated[int | float, WithJsonSchema({"type": "number"})]


def get_customer_by_phone(db: State, phone_number: str) -> State:
    """Identify a customer by their contact number, or by the number of one of their lines.

    Args:
        phone_number: Ten digits, such as 555-010-4477.
    """
    return _shown(records.customer_with_number(db, phone_number))


def get_customer_by_id(db: State, customer_id: str) -> State:
    """Identify a customer by their id.

    Args:
        customer_id: C and digits.
    """
    return _shown(records.row(db, "customer", customer_id))


def get_customer_by_name(db: State, full_name: str, dob: str) -> list[State]:
    """List the customers who have a name and a date of birth. The list may be empty.

    Args:
        full_name: First and last name.
        dob: The date of birth, as YYYY-MM-DD.
    """
    sought = (full_name.lower(), dob)
    return [_shown(row) for row in db["customers"] if (row["full_name"].lower(), row["date_of_birth"]) == sought]


def get_details_by_id(db: State, id: str) -> State:
    """Fetch a line, a device, a bill, a customer or a plan.

    Args:
        id: It starts with L, D, B, C or P, which says what it is.
    """
    kind = _KINDS.get(id.strip()[:1].upper())
    if kind is None:
        raise ToolError(f"An id starts with one of {', '.join(_KINDS)}, and {id!r} does not.", "not_found")
    return _shown(records.row(db, kind, id))


def get_bills_for_customer(db: State, customer_id: str, limit: int = 12) -> list[State]:
    """List a customer's bills, the newest first.

    Args:
        customer_id: C and digits.
        limit: The most bills to list.
    """
    bills = records.bills_of(db, records.row(db, "customer", customer_id))
    return sorted(bills, key=lambda bill: bill["issue_date"], reverse=True)[:limit]


def get_data_usage(db: State, customer_id: str, line_id: str) -> dict[str, str]:
    """See how much data a line has used in this billing cycle, its plan's limit, and how much was added.

    Args:
        customer_id: The line's owner.
        line_id: L and digits.
    """
    line = records.owned(db, customer_id, "line", line_id)
    return {
        "line_id": line["line_id"],
        "data_used_gb": str(line["data_used_gb"]),
        "data_limit_gb": str(records.row(db, "plan", line["plan_id"])["data_limit_gb"]),
        "data_refueling_gb": str(line["data_refueling_gb"]),
        "cycle_end_date": _CYCLE_END,
    }


def suspend_line(db: State, customer_id: str, line_id: str, reason: str) -> State:
    """Suspend an active line.

    Args:
        customer_id: The line's owner.
        line_id: L and digits.
        reason: Why.
    """
    line = _line_that_is(db, customer_id, line_id, "Active")
    line.update(status="Suspended", suspension_start_date=records.TODAY)
    return {"message": "The line is suspended. Keeping it costs $5 a month.", "line": line}


def resume_line(db: State, customer_id: str, line_id: str) -> State:
    """Make a line active that is suspended or waiting to be activated.

    Args:
        customer_id: The line's owner.
        line_id: L and digits.
    """
    line = _line_that_is(db, customer_id, line_id, "Suspended", "Pending Activation")
    line.update(status="Active", suspension_start_date=None)
    return {"message": "The line is active.", "line": line}


def enable_roaming(db: State, customer_id: str, line_id: str) -> str:
    """Allow a line to roam abroad. The phone has a roaming switch of its own.

    Args:
        customer_id: The line's owner.
        line_id: L and digits.
    """
    return _set_roaming(records.owned(db, customer_id, "line", line_id), allowed=True)


def disable_roaming(db: State, customer_id: str, line_id: str) -> str:
    """Stop a line from roaming abroad.

    Args:
        customer_id: The line's owner.
        line_id: L and digits.
    """
    return _set_roaming(records.owned(db, customer_id, "line", line_id), allowed=False)


def send_payment_request(db: State, customer_id: str, bill_id: str) -> str:
    """Ask a customer, on their phone, to pay a bill. Only one request can be open at a time.

    This does not look at whether the bill is due, so check that first.

    Args:
        customer_id: The bill's owner.
        bill_id: B and digits.
    """
    if waiting := records.bills_of(db, records.row(db, "customer", customer_id), "Awaiting Payment"):
        raise ToolError(f"The request for bill {waiting[0]['bill_id']} is still open.")
    bill = records.owned(db, customer_id, "bill", bill_id)
    bill["status"] = "Awaiting Payment"
    return f"The customer's phone now shows a request to pay bill {bill['bill_id']}."


def refuel_data(db: State, customer_id: str, line_id: str, gb_amount: _Number) -> dict[str, str]:
    """Add data to a line for this cycle, and put it on the next bill at the plan's price for each gigabyte.

    Args:
        customer_id: The line's owner.
        line_id: L and digits.
        gb_amount: Gigabytes to add.
    """
    line = records.owned(db, customer_id, "line", line_id)
    if gb_amount <= 0:
        raise ToolError("The amount must be more than zero.", "invalid_parameter")
    price = float(records.row(db, "plan", line["plan_id"])["data_refueling_price_per_gb"])
    charge = gb_amount * price
    line["data_refueling_gb"] += gb_amount
    bill = _draft_bill(db, records.row(db, "customer", customer_id))
    records.add_charge(bill, f"Data refueling: {gb_amount} GB at ${price}/GB", charge)
    return {
        "message": f"Line {line['line_id']} has {gb_amount} GB more, and ${charge:.2f} goes on the next bill.",
        "new_data_refueling_gb": str(line["data_refueling_gb"]),
        "charge": str(charge),
    }


def _shown(row: State) -> State:
    """The benchmark stores a moment with a T between date and time, and shows it with a space."""
    return row | {field: row[field].replace("T", " ") for field in _MOMENTS if row.get(field)}


def _line_that_is(db: State, customer_id: str, line_id: str, *statuses: str) -> State:
    line = records.owned(db, customer_id, "line", line_id)
    if line["status"] not in statuses:
        raise ToolError(f"That needs a line that is {' or '.join(statuses)}, and this one is {line['status']}.")
    return line


def _set_roaming(line: State, *, allowed: bool) -> str:
    when = "was already" if line["roaming_enabled"] == allowed else "is now"
    line["roaming_enabled"] = allowed
    return f"Roaming on line {line['line_id']} {when} {'enabled' if allowed else 'disabled'}."


def _draft_bill(db: State, customer: State) -> State:
    if drafts := records.bills_of(db, customer, "Draft"):
        return drafts[0]
    # The benchmark draws these eight digits at random. Counting gives ids of the same form, and trials that repeat.
    taken = {bill["bill_id"] for bill in db["bills"]}
    bill_id = next(name for number in itertools.count() if (name := f"B{number:08x}") not in taken)
    return records.add_bill(db, customer, bill_id, _NEXT_MONTH, "Draft")
