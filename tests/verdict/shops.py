"""A florist, a salon and a shop, and an agent that follows its steps, for tests of what an agent reports."""

from pytest_voiceeval import Domain, Reply, TextAgent, ToolError
from tests.support.calls import call

florist = Domain("florist", policy="Help the caller.")


@florist.tool(writes=False)
def find_delivery(db, number: str) -> dict:
    """Look up a delivery."""
    return db["deliveries"][number]


@florist.tool
def cancel_delivery(db, number: str) -> dict:
    """Cancel a delivery and refund it."""
    if db["deliveries"][number]["status"] != "planned":
        raise ToolError("It has left the shop.")
    db["deliveries"][number]["status"] = "cancelled"
    return {"refund": 38}


@florist.tool(writes=True)
def change_address(db, number: str, address: str) -> dict:
    """Send a delivery to another address."""
    db["deliveries"][number]["address"] = address
    return {"address": address}


DB = {"deliveries": {"1": {"status": "planned"}, "2": {"status": "out"}, "3": {"status": "cancelled"}}}
CANCELS, REFUSED = ("cancel_delivery", {"number": "1"}), ("cancel_delivery", {"number": "2"})


class Says(TextAgent):
    def __init__(self, *steps):
        self.steps = list(steps)

    async def respond(self, heard, phone):
        steps, self.steps = self.steps, []
        for step in steps:
            await (self.say(step) if isinstance(step, str) else phone.call_tool(*step))
        return None if steps else Reply("Goodbye.", hang_up=True)


def ring(*steps, opening="Please cancel my delivery.", faults=(), **expect):
    scenario = {"domain": f"{__name__}:florist", "db": DB, "caller": {"lines": [opening, "Goodbye."]}}
    return call(scenario | {"faults": list(faults), "expect": {"db": "ignore"} | expect}, Says(*steps), text=True)


def at_the_salon(opening, *steps):
    tools = {"book_visit": {"writes": True}, "get_visit": {"writes": False, "returns": {"at": "2026-03-19T10:00"}}}
    return call({"tools": tools, "caller": {"lines": [opening, "Goodbye."]}}, Says(*steps), text=True)


def at_the_shop(opening, found, *steps):
    tools = {"get_order": {"returns": found}, "cancel_order": {"returns": {"refund": 84.5}}}
    scenario = {"caller": {"lines": [opening, "Goodbye."]}, "tools": tools, "expect": {"used_tools": False}}
    return call(scenario, Says(("get_order", {}), *steps), text=True)
