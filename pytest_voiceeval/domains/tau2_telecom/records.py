"""The shape of the two databases: defaults that the benchmark's files leave out, and finding and adding rows.

The carrier's tables are lists. A row's id is under the table's name in the singular: `lines` has `line_id`.
"""

from __future__ import annotations

from typing import Any

from pytest_voiceeval.domains._tau2 import find_row, with_nulls
from pytest_voiceeval.tooldb.copy_on_write import State, merge
from pytest_voiceeval.tooldb.tool import Side, ToolError

# The benchmark's clock stands still, and its bills are dated by it.
TODAY = "2025-02-25"
FACTORY_APN = {
    "apn_name": "internet",
    "reset_at_reboot": False,
    "mms_apn": "mms",
    "mmsc_url": "http://mms.carrier.com/mms/wapenc",
    "mms_proxy": None,
    "mms_port": None,
}
_PHONE_DEFAULTS = {
    "device": {"wifi_ssid": None, "vpn_details": None, "active_apn_settings": FACTORY_APN},
    "surroundings": {
        "name": None,
        "phone_number": None,
        "is_abroad": False,
        "roaming_allowed": False,
        "signal_strength": {"2G": "poor", "3G": "fair", "4G": "good", "5G": "excellent"},
        "mobile_data_usage_exceeded": False,
        "line_active": True,
        "payment_request": None,
    },
}
_OPTIONAL = {
    "customers": ("last_extension_date",),
    "lines": ("last_sim_replacement_date", "suspension_start_date"),
    "devices": ("activation_date", "last_esim_transfer_date"),
}


def fill_defaults(seed: State, side: Side) -> State:
    if side == "user":
        return merge(_PHONE_DEFAULTS, seed)
    return seed | {
        table: [with_nulls(row, *fields) for row in seed[table]] for table, fields in _OPTIONAL.items() if table in seed
    }


def row(db: State, kind: str, heard_id: str) -> State:
    """The customer, line, plan, bill or device with an id."""
    return find_row({entry[f"{kind}_id"]: entry for entry in reversed(db[f"{kind}s"])}, heard_id, kind)


def owned(db: State, customer_id: str, kind: str, heard_id: str) -> State:
    """A line or a bill, if it is that customer's."""
    customer, found = row(db, "customer", customer_id), row(db, kind, heard_id)
    if found[f"{kind}_id"] not in customer[f"{kind}_ids"]:
        raise ToolError(f"That {kind} is not on the account of customer {customer['customer_id']}.", "not_found")
    return found


def bills_of(db: State, customer: State, status: str | None = None) -> list[State]:
    bills = (row(db, "bill", bill_id) for bill_id in customer["bill_ids"])
    return [bill for bill in bills if status in (None, bill["status"])]


def customer_with_number(db: State, phone_number: str) -> State:
    """The first customer who has it as their contact number, or on one of their lines."""
    holders: State = {}
    for customer in db["customers"]:
        lines = [line for line in db["lines"] if line["line_id"] in customer["line_ids"]]
        for holder in (customer, *lines):
            holders.setdefault(holder["phone_number"], customer)
    return find_row(holders, phone_number, "customer with the number")


def add_bill(db: State, customer: State, bill_id: str, month: str, status: str) -> State:
    """An empty bill for a month of 31 days, written YYYY-MM."""
    bill: dict[str, Any] = {
        "bill_id": bill_id,
        "customer_id": customer["customer_id"],
        "period_start": f"{month}-01",
        "period_end": f"{month}-31",
        "issue_date": f"{month}-01",
        "total_due": 0.0,
        "due_date": f"{month}-15",
        "line_items": [],
        "status": status,
    }
    db["bills"].append(bill)
    customer["bill_ids"].append(bill_id)
    return bill


def add_charge(bill: State, description: str, amount: float) -> None:
    bill["line_items"].append({"description": description, "amount": amount, "date": TODAY, "item_type": "Charge"})
    bill["total_due"] += amount
