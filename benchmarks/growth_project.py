"""A parcel depot of any size, for growth.py: its domain, its agents, its scenarios and the log of a call."""

import json
import random
import sqlite3
from pathlib import Path

DEPOT = '''
import os
import sqlite3

from pytest_voiceeval import Domain, Reply, TextAgent

domain = Domain("depot", "Hold a parcel when the caller asks. Tell them the fee first.")


@domain.tool
def list_parcels(db) -> list:
    """List the caller's parcels."""
    return [{"number": number, **parcel} for number, parcel in db["parcels"].items()]


@domain.tool
def get_parcel(db, number: str) -> dict:
    """Look up a parcel."""
    return db["parcels"][number]


@domain.tool
def hold_parcel(db, number: str) -> dict:
    """Hold a parcel at the depot."""
    db["parcels"][number]["status"] = "held"
    return {"fee": db["parcels"][number]["fee"]}


class Clerk(TextAgent):
    greeting, parcel = "Parcel depot, how can I help?", 1000

    async def respond(self, heard, phone):
        if "bye" in heard.lower():
            return Reply("Goodbye.", hang_up=True)
        if "yes" in heard.lower():
            held = await phone.call_tool("hold_parcel", {"number": str(self.parcel)})
            return f"I have put it on hold, for ${held.value['fee']}. Is there anything else?"
        if "all" in heard.split():
            await phone.call_tool("list_parcels", {})
        self.parcel += 1
        found = await phone.call_tool("get_parcel", {"number": str(self.parcel)})
        return f"Parcel {self.parcel} comes on {found.value['due']}. The fee is ${found.value['fee']}. Shall I hold it?"


class OwnDatabase(TextAgent):
    async def respond(self, heard, phone):
        if "bye" in heard.lower():
            return Reply("Goodbye.", hang_up=True)
        with sqlite3.connect("depot_test.db") as db:
            db.execute(os.environ["DEPOT_SQL"])
        db.close()
        return "Is there anything else?"
'''
PROFILE = '[agents.own]\nuse = "depot:OwnDatabase"\nbackend = "sqlite:///depot_test.db"\nbackend_wait = 0.01\n'
INI = "[pytest]\npythonpath = .\ntestpaths = scenarios\nvoice_agent = depot:Clerk\naddopts = -p no:cacheprovider\n"


def write_project(folder: Path, scenarios: int = 1, holds: int = 1, rows: int = 0) -> None:
    """Each scenario has `holds` parcels held, at two turns each. With `rows`, a tool first lists that many."""
    _start(folder)
    (folder / "seed.json").write_text(json.dumps({"parcels": _parcels(max(holds, rows, 5))}))
    numbers = [str(1001 + index) for index in range(holds)]
    lines = [line for number in numbers for line in (f"Please hold parcel {number}.", "Yes, please.")]
    lines[0] = f"Look at all my parcels. {lines[0]}" if rows else lines[0]
    scenario = {
        "domain": "depot:domain",
        "db": "../seed.json",
        "time_limit": 7200,
        "caller": {"lines": [*lines, "No, thanks. Goodbye."]},
        "reference": [{"call": "hold_parcel", "args": {"number": number}} for number in numbers],
        "expect": {"calls": [{"call": "hold_parcel", "consent": "after"}], "never_says": "free of charge"},
    }
    for index in range(scenarios):
        (folder / "scenarios" / f"hold-{index}.yaml").write_text(json.dumps(scenario | {"now": _now(index)}, indent=1))


def write_backend(folder: Path, scenarios: int = 1, rows: int = 20) -> None:
    """A table with a key of two columns, which the scenarios expect to stay as it is."""
    _start(folder)
    with sqlite3.connect(folder / "depot_test.db") as db:
        db.execute("CREATE TABLE scans (parcel INT, step INT, place TEXT, PRIMARY KEY (parcel, step))")
    db.close()
    scans = [{"parcel": index // 4, "step": index % 4, "place": f"bay {index % 37}"} for index in range(rows)]
    (folder / "seed.json").write_text(json.dumps({"scans": scans}))
    scenario = {"db": "../seed.json", "caller": {"lines": ["Where is it?", "Goodbye."]}, "expect": {"db": "unchanged"}}
    for index in range(scenarios):
        (folder / "scenarios" / f"scan-{index}.yaml").write_text(json.dumps(scenario, indent=1))


def write_log(folder: Path, holds: int) -> None:
    """A call in OpenAI's messages."""
    _start(folder)
    messages = [{"role": "assistant", "content": "Parcel depot, how can I help?"}]
    for number, parcel in _parcels(holds).items():
        call = {"id": number, "function": {"name": "hold_parcel", "arguments": json.dumps({"number": f"PX{number}77"})}}
        messages += [
            {"role": "user", "content": f"Please hold parcel PX{number}77."},
            {"role": "assistant", "content": f"That is ${parcel['fee']}. Shall I hold it?"},
            {"role": "user", "content": "Yes, please."},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": number, "content": json.dumps(parcel)},
            {"role": "assistant", "content": "I have put it on hold. Anything else?"},
        ]
    (folder / "call.json").write_text(json.dumps([*messages, {"role": "user", "content": "No, thanks. Goodbye."}]))


def _start(folder: Path) -> None:
    (folder / "scenarios").mkdir(parents=True)
    for name, text in {"depot.py": DEPOT, "voiceeval.toml": PROFILE, "pytest.ini": INI}.items():
        (folder / name).write_text(text)


def _parcels(count: int) -> dict:
    chance = random.Random(count)
    return {
        str(1001 + index): {
            "status": "in transit",
            "due": f"2026-{chance.randint(4, 9):02}-{chance.randint(1, 28):02}",
            "fee": chance.randint(3, 900),
            "contents": f"{chance.randint(2, 40)} boxes of {chance.choice(['tiles', 'books', 'lamps'])}, lot {index}",
        }
        for index in range(count)
    }


def _now(index: int) -> str:
    return f"2026-03-{1 + index % 28:02} {index // 28 % 24:02}:00"
