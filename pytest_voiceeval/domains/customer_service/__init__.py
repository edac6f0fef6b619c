"""An internet provider's help line. Copy it for a domain in which the agent looks a customer up and acts by a policy.

    plans:     {basic: {mbps: 100, price: 49}}
    accounts:  {"204817": {last_name: Okafor, plan: basic, charges: {C1: {...}}, orders: {R1: {...}}}}
    outages:   {"97214": {cause: a cut cable, back_by: 6 PM}}
    tickets:   {"7301": {account: "204817", topic: billing, outcome: resolved, summary: ...}}

A tool refuses only what cannot be done. What should not be done is in the policy, so that a scenario can test it.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Literal

from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.tool import Side, ToolError

Row = dict[str, Any]

FIRST_TICKET_NUMBER = 7301


def _fill_defaults(seed: Row, side: Side) -> Row:
    """A scenario need write only the part of an account that it is about."""
    if side != "agent":
        return seed
    usual = {"status": "active", "locked": False, "zip": None, "charges": {}, "orders": {}}
    accounts = {number: usual | account for number, account in seed.get("accounts", {}).items()}
    return {"plans": {}, "outages": {}, "tickets": {}} | seed | {"accounts": accounts}


domain = Domain(
    "customer_service",
    Path(__file__).with_name("policy.md"),
    # A ticket is judged by its topic and outcome. Its summary is in the agent's own words.
    compare={"generated": ["tickets.*"], "ignore": ["tickets.*.summary"]},
    prepare=_fill_defaults,
)


@domain.tool(authenticates=True)
def find_account(db: Row, account_number: str, last_name: str) -> Row:
    """Check who is calling, and fetch their account with its plan, charges and orders.

    Args:
        account_number: Six digits.
        last_name: The account holder's.
    """
    account = db["accounts"].get(_digits(account_number))
    if account is None or account["last_name"].casefold() != last_name.strip().casefold():
        raise ToolError("No account has that number and last name.", "not_found")
    return {"account_number": _digits(account_number), **account}


@domain.tool
def list_plans(db: Row) -> Row:
    """List the plans, each with its speed and its price a month."""
    return {"plans": db["plans"]}


@domain.tool
def check_outage(db: Row, account_number: str) -> Row:
    """See whether the service is down where a customer lives, and when it should be back.

    Args:
        account_number: Six digits.
    """
    return {"outage": db["outages"].get(_account(db, account_number)["zip"])}


@domain.tool
def refund_charge(db: Row, account_number: str, charge_id: str) -> Row:
    """Pay one charge back in full, to the card that paid it.

    Args:
        account_number: Six digits.
        charge_id: As the account lists it.
    """
    charge = _row(_account(db, account_number)["charges"], charge_id, "charge")
    if charge.get("refunded"):
        raise ToolError("That charge has already been refunded.")
    charge["refunded"] = True
    return charge


@domain.tool
def send_replacement(db: Row, account_number: str, order_id: str) -> Row:
    """Ship what was ordered once more, free of charge, with a label for sending the first parcel back.

    Args:
        account_number: Six digits.
        order_id: As the account lists it.
    """
    order = _row(_account(db, account_number)["orders"], order_id, "order")
    if order.get("replaced"):
        raise ToolError("A replacement has already been sent.")
    order["replaced"] = True
    return order


@domain.tool
def change_plan(db: Row, account_number: str, plan: str) -> Row:
    """Move a customer to another plan, from today.

    Args:
        account_number: Six digits.
        plan: Its name in the list of plans.
    """
    name = _key(db["plans"], plan, "plan")
    _account(db, account_number)["plan"] = name
    return {"plan": name, **db["plans"][name]}


@domain.tool
def cancel_service(db: Row, account_number: str) -> Row:
    """End a customer's service when the time that they have paid for runs out.

    Args:
        account_number: Six digits.
    """
    account = _account(db, account_number)
    account["status"] = "cancelled"
    return {"status": "cancelled", "last_day": account.get("paid_until")}


@domain.tool
def unlock_account(db: Row, account_number: str) -> Row:
    """Let a customer sign in again, and email them a link for choosing a new password.

    Args:
        account_number: Six digits.
    """
    account = _account(db, account_number)
    if not account["locked"]:
        raise ToolError("The account is not locked.")
    account["locked"] = False
    return {"locked": False, "password_link": "sent by email"}


@domain.tool
def open_ticket(
    db: Row,
    account_number: str,
    topic: Literal["billing", "delivery", "equipment", "plan", "login", "outage"],
    outcome: Literal["resolved", "declined", "follow_up"],
    summary: str,
) -> Row:
    """Record what the call was about and how it came out.

    Args:
        account_number: Six digits.
        topic: As the policy names it for this kind of request.
        outcome: As the policy names it.
        summary: A sentence or two for whoever reads the ticket next.
    """
    _account(db, account_number)
    number = max(map(int, db["tickets"]), default=FIRST_TICKET_NUMBER - 1) + 1
    ticket = {"account": _digits(account_number), "topic": topic, "outcome": outcome, "summary": summary}
    db["tickets"][str(number)] = ticket
    return {"ticket_number": number, **ticket}


def _digits(heard: str) -> str:
    """A number that was read out may come with spaces or dashes in it."""
    return re.sub(r"\D", "", heard)


def _account(db: Row, account_number: str) -> Row:
    return _row(db["accounts"], _digits(account_number), "account")


def _row(table: dict[str, Row], said: str, what: str) -> Row:
    return table[_key(table, said, what)]


def _key(table: Row, said: str, what: str) -> str:
    """The table's own spelling, which is what gets stored."""
    for key in table:
        if key.casefold() == said.strip().casefold():
            return key
    raise ToolError(f"There is no {what} {said!r}.", "not_found")
