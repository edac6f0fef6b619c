"""What a call on a backend wrote, as `expect.db` has it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_voiceeval.backends.pairing import next_numbers
from pytest_voiceeval.backends.portable import loose_ids, settle_ids
from pytest_voiceeval.drafts.call import Refused
from pytest_voiceeval.drafts.seed import State
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.tooldb.paths import Address, parse_path
from pytest_voiceeval.trial.pins import Pin


def writes_of(record: Record) -> dict[Address, Any]:
    """Each value by its place, with placeholders for those that the bot made up."""
    if record.as_pin is None:
        raise Refused("its record does not say what the bot wrote: place the call again, and draft from that")
    pin = Pin.model_validate(settle_ids(record.as_pin, loose_ids([record.as_pin])))
    writes = {parse_path(path): value for path, value in pin.db.items()}
    if lists := {*pin.added, *pin.removed}:
        before = {name: record.db["agent"].seed.get(name, []) for name in lists}
        after = Pin(added=pin.added, removed=pin.removed).applied({"agent": before, "user": {}}, Path())["agent"]
        writes |= {(name,): after[name] for name in sorted(lists)}
    return writes


def unseeded_tables(seed: State, writes: dict[Address, Any], record: Record) -> State:
    """The written tables that the seed does not name, with the rows that were touched as they were before."""
    before = record.db["agent"].seed if "agent" in record.db else {}
    return {str(at[0]): before.get(str(at[0]), {}) for at in writes if at[0] not in seed}


def counted_keys(seed: State, writes: dict[Address, Any]) -> list[str]:
    """The keys of the tables whose new rows are numbered on from them. With others, those would get other numbers."""
    tables = {
        at[0]
        for at in writes
        if len(at) == 2 and isinstance(rows := seed.get(str(at[0])), dict) and next_numbers([str(at[1])], rows)
    }
    return [
        *(str(key) for table in tables for key in seed[str(table)]),
        *(str(at[1]) for at in writes if at[0] in tables and at[1:]),
    ]


def as_rows(writes: dict[Address, Any]) -> list[Any]:
    """Each write inside its keys, for what looks at data by its keys."""

    def nested(at: Address, value: Any) -> Any:
        return {str(at[0]): nested(at[1:], value)} if at else value

    return [nested(at, value) for at, value in writes.items()]


def changed(
    writes: dict[Address, Any], key: Callable[[str], str], data: Callable[[Any, tuple[str, ...]], Any]
) -> dict[Address, Any]:
    return {
        (at[0], *(key(part) if isinstance(part, str) else part for part in at[1:])): data(value, tuple(map(str, at)))
        for at, value in writes.items()
    }
