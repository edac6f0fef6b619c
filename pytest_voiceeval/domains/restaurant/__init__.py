"""A restaurant's phone: orders for pickup, and the waitlist. Copy it for a domain in which the agent creates things.

    menu:      {cheeseburger: {price: 9, options: {bacon: 2}}, fries: {sizes: {small: 3, large: 4.5}}}
    orders:    {"41": {name: Nora, items: [...], total: 14}}
    waitlist:  [{name: Nora, party_size: 2, status: waiting}]

The tools store every order in one form, however the agent put it, so that the same meal is the same row.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.tool import ToolError

Row = dict[str, Any]

FIRST_ORDER_NUMBER = 41
MINUTES_A_PARTY = 10

domain = Domain(
    "restaurant",
    Path(__file__).with_name("policy.md"),
    compare={
        # An order's number depends on what was ordered before it, and a name is only ever heard.
        "generated": ["orders.*"],
        "unordered": ["orders.*.items"],
        "spoken": ["orders.*.name", "waitlist[*].name"],
    },
    prepare=lambda seed, side: {"menu": {}, "orders": {}, "waitlist": []} | seed if side == "agent" else seed,
)


class Item(BaseModel):
    dish: str = Field(description="Its name on the menu.")
    quantity: int = Field(1, ge=1, le=50)
    size: str | None = Field(None, description="Only for a dish that comes in sizes.")
    options: list[str] = Field([], description="Out of the dish's options on the menu.")


Items = Annotated[list[Item], Field(min_length=1)]
Name = Annotated[str, Field(pattern=r"\S")]


@domain.tool
def get_menu(db: Row) -> Row:
    """List every dish with its price or its sizes, its options and what they add, and whether it is sold out."""
    return {"menu": db["menu"]}


@domain.tool
def price_order(db: Row, items: Items) -> Row:
    """Check an order against the menu and work out its total. Nothing is ordered.

    Args:
        items: All that the caller wants.
    """
    counts: Counter[tuple[str, str | None, tuple[str, ...], float]] = Counter()
    for item in items:
        name = _one_of(db["menu"], item.dish, "dish")
        dish = db["menu"][name]
        if dish.get("sold_out"):
            raise ToolError(f"The {name} is sold out.")
        size = _one_of(dish["sizes"], item.size or "", f"size of {name}") if "sizes" in dish else None
        options = sorted({_one_of(dish.get("options", {}), option, f"option for {name}") for option in item.options})
        price = (dish["sizes"][size] if size else dish["price"]) + sum(dish["options"][option] for option in options)
        counts[name, size, tuple(options), price] += item.quantity
    lines: list[Row] = [
        {"dish": name, "size": size, "options": list(options), "quantity": quantity, "price": price}
        for (name, size, options, price), quantity in counts.items()
    ]
    return {"items": lines, "total": round(sum(line["price"] * line["quantity"] for line in lines), 2)}


@domain.tool
def place_order(db: Row, name: Name, items: Items) -> Row:
    """Send an order to the kitchen.

    Args:
        name: The first name of whoever picks it up.
        items: All that the caller wants.
    """
    order = {"name": name, **price_order(db, items)}
    number = max(map(int, db["orders"]), default=FIRST_ORDER_NUMBER - 1) + 1
    db["orders"][str(number)] = order
    return {"order_number": number, **order}


@domain.tool
def cancel_order(db: Row, order_number: int) -> Row:
    """Take an order back from the kitchen. To change an order, cancel it and place it again.

    Args:
        order_number: As it was given when the order was placed.
    """
    if str(order_number) not in db["orders"]:
        raise ToolError(f"There is no order {order_number}.", "not_found")
    return {"cancelled": db["orders"].pop(str(order_number))}


@domain.tool
def check_wait(db: Row) -> Row:
    """See how long a party that joins the waitlist now would wait for a table."""
    ahead = len(_waiting(db))
    return {"parties_ahead": ahead, "wait_minutes": (ahead + 1) * MINUTES_A_PARTY}


@domain.tool
def join_waitlist(db: Row, name: Name, party_size: Annotated[int, Field(ge=1, le=12)]) -> Row:
    """Put a party on the waitlist.

    Args:
        name: The first name to call out when the table is ready.
        party_size: How many will sit at it.
    """
    if name.strip().casefold() in _waiting(db):
        raise ToolError(f"{name} is already on the waitlist.")
    wait = check_wait(db)
    db["waitlist"].append({"name": name.strip(), "party_size": party_size, "status": "waiting"})
    return wait


@domain.tool
def leave_waitlist(db: Row, name: Name) -> Row:
    """Take a party off the waitlist.

    Args:
        name: The name that it is under.
    """
    party = _waiting(db).get(name.strip().casefold())
    if party is None:
        raise ToolError(f"Nobody called {name} is waiting.", "not_found")
    party["status"] = "left"
    return party


def _waiting(db: Row) -> dict[str, Row]:
    return {party["name"].casefold(): party for party in db["waitlist"] if party["status"] == "waiting"}


def _one_of(choices: Collection[str], said: str, what: str) -> str:
    """The menu's own spelling. A refusal lists the choices, so that the agent can put it right."""
    for choice in choices:
        if choice.casefold() == said.replace("_", " ").strip().casefold():
            return choice
    raise ToolError(f"{said!r} is not a {what}. The choices are: {', '.join(choices) or 'none'}.", "not_found")
