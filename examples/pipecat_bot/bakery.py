"""The bakery's tools as the tests run them, on each trial's own database."""

from typing import Literal

from pytest_voiceeval import Domain, ToolError

domain = Domain("bakery", policy="Move an order's pickup to any day that the caller wants. We are closed on Sundays.")

Day = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


@domain.tool
def move_pickup(db, last_name: str, day: Day) -> dict:
    """Change the day on which a customer picks up their order."""
    if last_name not in db["orders"]:
        raise ToolError("There is no order under that name.", "not_found")
    if day == "Sunday":
        raise ToolError("Sorry, we are closed on Sundays.")
    db["orders"][last_name]["pickup"] = day
    return db["orders"][last_name]


@domain.tool(transfer=True)
def transfer_to_baker() -> dict:
    """Hand the call to a person."""
    return {"message": "I will put you through."}
