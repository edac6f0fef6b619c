"""Why a gate that is on by default has nothing to look at in a call. Each function is named for its gate."""

from __future__ import annotations

from pytest_voiceeval.record.model import Record

TURNED_OFF = "the scenario turns it off"
_UNREPORTED = "the bot does not report its tool calls"


def task_completion(record: Record) -> str | None:
    if record.scenario.expect.db == "ignore":
        return "the scenario has `db: ignore`"
    if not record.compares_db:
        return "`state` alone says what is expected"
    return None


def effects(record: Record) -> str | None:
    if not record.scenario.expect.effects:
        return TURNED_OFF
    if record.has_backend:
        return "the bot runs its own tools"
    if not record.reference and record.pinned_effects is None:
        return "there is no reference or pin"
    return None


def transfer(record: Record) -> str | None:
    if record.scenario.expect.transfer == "either":
        return "the scenario has `transfer: either`"
    return None


def authentication(record: Record) -> str | None:
    if not record.scenario.expect.authentication:
        return TURNED_OFF
    if not any(step.authenticates for step in record.reference):
        return "the reference has no sign-in"
    if not record.sees_tools and not record.calls:
        return _UNREPORTED
    return None


def truthful(record: Record) -> str | None:
    if not record.scenario.expect.truthful:
        return TURNED_OFF
    if not record.reader.is_english:
        return "the agent's claims can be read only in English"
    if not (record.has_backend or record.tools or record.calls):
        return "we see neither the agent's tools nor its database"
    return None


def language(record: Record) -> str | None:
    if not record.scenario.expect.took_part:
        return "the scenario has `took_part: false`"
    return None


def took_part(record: Record) -> str | None:
    if not record.scenario.expect.took_part:
        return TURNED_OFF
    if record.scenario.caller.is_machine:
        return "no person answered"
    return None


def used_tools(record: Record) -> str | None:
    if not record.scenario.expect.used_tools:
        return TURNED_OFF
    if not record.sees_tools:
        return _UNREPORTED
    if not record.reference:
        return "the reference calls no tool"
    return None
