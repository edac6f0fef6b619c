"""The gates on where a call left things: the end state, and whether the caller was handed to a person."""

from __future__ import annotations

import json
from collections.abc import Iterator

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.record.model import Record, States
from pytest_voiceeval.scenario.expect import format_call
from pytest_voiceeval.tooldb.compare import brief
from pytest_voiceeval.tooldb.patterns import fits
from pytest_voiceeval.verdict import call_checks
from pytest_voiceeval.verdict.base import Problem

#: A failure message shows this many of the differences; the report shows them all.
MAX_SHOWN = 12


def wrong_state(record: Record) -> Iterator[Problem]:
    found = record.db_differences()
    yield from (Problem(str(difference)) for difference in found[:MAX_SHOWN])
    if len(found) > MAX_SHOWN:
        yield Problem(f"and {len(found) - MAX_SHOWN} more differences")
    states, wrong = record.db.get("agent", States()), {difference.address[0] for difference in found}
    unforeseen = (name for name in record.unseeded_tables if states.expected.get(name) == states.seed.get(name))
    if tables := [name for name in unforeseen if name in wrong]:
        listed = json.dumps(tables, ensure_ascii=False)
        yield Problem(
            f"the seed does not name {', '.join(tables)}; to ignore changes there, add `compare: {{ignore: {listed}}}` "
            f"under `expect`, or `backend_ignore = {listed}` to the profile"
        )
    if record.has_backend and any(one.expected is None and not isinstance(one.found, dict) for one in found):
        yield Problem("if the bot may set a field to the present time or a new id, expect it to be `<now>` or `<id>`")
    if found and record.sees_tools:
        yield from call_checks.missed_writes(record)
        crashes = (call for call in record.calls if call.crashed)
        yield from (Problem(f"the tool {call.name} raised {call.value['message']}") for call in crashes)
    if found and record.pinned_effects is not None:
        yield Problem(
            "the expected state is pinned; if this change is intended, run `voiceeval pin` on the scenario again"
        )


def needless_writes(record: Record, although: str) -> Iterator[Problem]:
    """The lasting writes that the reference does not make. `although` says why they count."""
    known = record.compares_db and (record.reference or record.scenario.expect.db in ("reference", "unchanged"))
    stray = call_checks.stray_writes(record, record.db_differences()) if known else []
    for call in stray:
        yield Problem(f"wrote {format_call(call.name, call.args)} at {clock_time(call.at)}")
    if stray:
        yield Problem(f"the reference makes no such write, {although}")


def _is_as_wanted(wanted: object, found: object, record: Record) -> bool:
    """An empty mapping or list can only mean that nothing is there."""
    return found in ({}, [], None) if wanted in ({}, []) else fits(wanted, found, record.reader)


def unmet_states(record: Record) -> Iterator[Problem]:
    for index, (check, seen) in enumerate(zip(record.scenario.expect.state, record.observations, strict=True)):
        values = seen.values or [None]
        if seen.error:
            yield Problem(f"{check} raised {seen.error}", entry=index)
        elif not any(_is_as_wanted(check.equals, value, record) for value in values):
            yield Problem(
                f"{check}: expected {brief(check.equals)}, found {brief(values if values[1:] else values[0])}",
                entry=index,
            )
