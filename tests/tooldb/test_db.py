import asyncio
import copy
import datetime
import json
import threading
from typing import Literal

import pytest
from pydantic import BaseModel

from pytest_voiceeval import Domain, Scenario, ToolError, register
from pytest_voiceeval.tooldb import db as db_module

SEED = {"orders": {"A": {"status": "open", "items": ["x"]}, "B": {"status": "open", "items": []}}, "log": []}
domain = Domain("test-db", "Be kind.")
register("domain", "test-db", domain)
release = threading.Event()


class Item(BaseModel):
    name: str
    count: int = 1


@domain.tool
def add_items(db, order: str, items: list[Item], speed: Literal["slow", "fast"] = "slow"):
    """Add items to an order.

    Args:
        order: Its id.
    """
    db["orders"][order]["items"] += [item.name for item in items]
    return db["orders"][order]


@domain.tool
async def close_all(db, then: str = ""):
    for order in db["orders"].values():
        order["status"] = "closed"
    db["log"].append("closed")
    await asyncio.sleep(0)
    if then == "refuse":
        raise ToolError("Not today.")
    if then == "crash":
        raise KeyError("oops")


@domain.tool
def meddle(db, how: str):
    orders = db["orders"]
    ways = {
        "get": lambda: orders.get("A"),
        "items": lambda: dict(orders.items())["A"],
        "dict": lambda: dict(orders)["A"],
        "unpack": lambda: {**orders}["A"],
        "copy": lambda: orders.copy()["A"],
        "shallow": lambda: copy.copy(orders)["A"],
        "or": lambda: (orders | {})["A"],
        "pop": lambda: orders.pop("A"),
        "popitem": lambda: orders.popitem()[1],
        "setdefault": lambda: orders.setdefault("A", {}),
        "root": lambda: next(iter(db.values()))["A"],
    }
    ways[how]()["items"].append("stolen")
    raise ToolError("Undo it.")


@domain.tool
def stamp(db, ctx):
    db["orders"][7] = {"on": datetime.date(2026, 1, 2), "now": ctx.now, "count": ctx.count}


@domain.tool
def first_match():
    return next(iter([]))


@domain.tool
def hang(db):
    db["log"].append("late")
    release.wait(5)


@pytest.fixture
def scenario():
    return Scenario(domain="test-db", now="2026-03-17 10:45 CST", db=SEED, caller={})


def test_the_schema_comes_from_the_signature(scenario):
    spec = scenario.open_db().tools()[0]
    assert (spec["name"], spec["description"]) == ("add_items", "Add items to an order.")
    parameters = spec["parameters"]
    assert parameters["required"] == ["order", "items"]
    assert parameters["properties"]["order"] == {"type": "string", "description": "Its id."}
    assert parameters["properties"]["speed"]["enum"] == ["slow", "fast"]
    assert parameters["properties"]["items"]["items"]["required"] == ["name"]
    assert "$ref" not in json.dumps(spec)


def test_a_write_shows_in_its_own_trial_only(scenario):
    db = scenario.open_db()
    result = db.call("add_items", {"order": "A", "items": [{"name": "y"}]})
    assert result.ok
    assert [(change.path, change.after) for change in result.changes] == [("orders.A.items[1]", "y")]
    result.value["items"].clear()
    db.snapshot()["orders"].clear()
    assert db.snapshot()["orders"]["A"]["items"] == ["x", "y"]
    assert scenario.open_db().snapshot() == SEED


@pytest.mark.parametrize(
    ("name", "args", "error_type", "words"),
    [
        ("close_all", {"then": "refuse"}, "refused", "Not today."),
        ("close_all", {"then": "crash"}, "execution_error", "KeyError"),
        ("close_al", {}, "tool_not_found", "did you mean 'close_all'"),
        ("add_items", {"order": "A"}, "invalid_parameter", "items: Field required"),
        ("close_all", {"when": 1}, "invalid_parameter", "when"),
        ("close_all", ["x"], "invalid_parameter", "JSON object"),
        ("first_match", {}, "execution_error", "StopIteration"),
    ],
)
async def test_a_failed_call_changes_nothing_and_says_why(scenario, name, args, error_type, words):
    db = scenario.open_db()
    for result in (db.call(name, args), await db.acall(name, args)):
        assert not result.ok
        assert result.value["error_type"] == error_type
        assert words in result.value["message"]
    assert db.snapshot() == SEED


@pytest.mark.parametrize(
    "how", ["get", "items", "dict", "unpack", "copy", "shallow", "or", "pop", "popitem", "setdefault", "root"]
)
def test_no_way_of_reaching_a_row_changes_the_seed(scenario, how):
    db = scenario.open_db()
    assert db.call("meddle", {"how": how}).value["error_type"] == "refused"
    assert db.snapshot() == SEED


def test_untouched_rows_are_shared_and_not_copied(scenario):
    db = scenario.open_db()
    before = db.state()["orders"]["B"]
    db.call("add_items", {"order": "A", "items": [{"name": "y"}]})
    assert db.state()["orders"]["B"] is before


def test_what_a_tool_stores_becomes_json_data(scenario):
    db = scenario.open_db()
    db.call("stamp")
    db.call("stamp")
    assert db.snapshot()["orders"]["7"] == {"on": "2026-01-02", "now": "2026-03-17 10:45 CST", "count": 2}


async def test_concurrent_calls_lose_no_write(scenario):
    db = scenario.open_db()
    await asyncio.gather(*(db.acall("close_all") for _ in range(5)))
    assert db.snapshot()["log"] == ["closed"] * 5


async def test_a_hung_tool_is_given_up_on(scenario, monkeypatch):
    monkeypatch.setattr(db_module, "TOOL_TIMEOUT", 0.05)
    db = scenario.open_db()
    result = await db.acall("hang")
    release.set()
    assert (result.ok, result.hung) == (False, True)
    assert db.snapshot() == SEED
