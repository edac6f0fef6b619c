"""A day or a time that an agent confirms, held against the one that its write was for."""

from __future__ import annotations

import datetime
from contextlib import suppress

from pytest_voiceeval.language.acts import Act, Mark
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.language.english.zones import offset_of_now
from pytest_voiceeval.language.entity import Entity
from pytest_voiceeval.language.reading import SURE, Clause, Day, Value
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.tooldb.paths import leaves
from pytest_voiceeval.verdict.moments import Moment, Untruth

# Straight after a write, a clause needs only this chance of being its report.
_REPORTS = 0.2
_RESTATES = (Act.DONE, Act.STATUS, Act.RECAP)
_MAX_VALUE = 40
_DAY = 24 * 60


def wrong_day_or_time(moment: Moment) -> Untruth | None:
    """The turn's only day or time is in no write."""
    writes = moment.just_written
    if len(writes) != 1 or moment.turn.said is None:  # A recogniser's may be its own slip.
        return None
    [write], record = writes, moment.record
    sent = _sent(record, write)
    known = [str(value) for call in moment.succeeded for _, value in leaves([call.args, call.value])]
    days = {f"{one.year}-{one.value}" for one in sent if one.kind == "date" and one.year}
    times = {one.value for one in sent if one.kind == "time"}
    claims = (one for one in moment.claims(_REPORTS) if moment.explains(write, one) or len(topics(one.text)) < 2)
    for claim in (*claims, *moment.states_a_write):
        for own, told in ((days, moment.reading.told("day")), (times, moment.reading.told("time"))):
            if len(told) != 1 or len(own) != 1 or (value := told[0]).marks - {Mark.TIME}:
                continue
            if _is_when_it_was_done(value, moment):
                continue
            if not _is_of(claim, value, moment, known) or any(_may_be(value, text, record) for text in known):
                continue
            if value.day or not _may_be_another_zone(value, min(own), write, record):
                return Untruth("wrong_time", moment.turn, claim.text, f"{write.name} was for {min(own)}")
    return None


def _is_when_it_was_done(value: Value, moment: Moment) -> bool:
    """As "today" is in "I've booked that for you today", with no time beside it."""
    is_today = value.day is not None and value.day.days_ahead == 0
    return is_today and not moment.reading.told("time") and not moment.reading.text[: value.start].endswith("for ")


def _sent(record: Record, write: ToolCall) -> list[Entity]:
    """The dates and times that are whole arguments. One with a zone is left out: the agent may tell it in another."""
    sent = []
    for text in (value for _, value in leaves(write.args) if isinstance(value, str) and len(value) <= _MAX_VALUE):
        found = [one for one in record.reader.entities(text) if one.kind in ("date", "time")]
        is_whole = sum(len(one.text) for one in found) >= len(text) - len(" at ")
        sent += found if is_whole and not any(one.zone or one.offset is not None for one in found) else []
    return sent


def _is_of(claim: Clause, value: Value, moment: Moment, known: list[str]) -> bool:
    """Whether a value is in a report, or in a clause after it that restates the booking or has its other half."""
    clause = next(clause for clause in moment.reading.clauses if clause.holds(value))
    if clause is claim or (clause.start > claim.start and clause.chance(*_RESTATES) >= SURE):
        return True
    halves = (one for one in clause.values if one.kind in ("day", "time") and one is not value)
    has_half = any(_may_be(half, text, moment.record) for half in halves for text in known)
    return clause.start > claim.start and has_half and clause.chance(*_RESTATES, Act.FAREWELL) >= 1 - SURE


def _may_be_another_zone(told: Value, written: str, write: ToolCall, record: Record) -> bool:
    """Whether a time that never came up may be the one that was told, in UTC or on another clock."""
    if any(turn.start < write.at and record.reader.mentions(turn.text, written) for turn in turns(record)):
        return False
    shifts = [_minutes(reading) - _minutes(written) for reading in told.readings]
    offset = offset_of_now(record.scenario.now or "")
    if offset is None or any(one.zone or one.offset is not None for one in record.reader.entities(told.text)):
        return any(shift % 60 == 0 for shift in shifts)
    return any((shift - offset - season) % _DAY == 0 for shift in shifts for season in ((-60, 0, 60) if offset else ()))


def _minutes(time: str) -> int:
    return int(time[:2]) * 60 + int(time[3:5])


def _may_be(value: Value, text: str, record: Record) -> bool:
    if value.day is None:
        return any(reading in text or record.reader.mentions(text, reading) for reading in value.readings)
    dates = [f"{one.year}-{one.value}" for one in record.reader.entities(text) if one.kind == "date" and one.year]
    if dates:
        return any(_may_be_on(value.day, date, record) for date in dates)
    return record.reader.mentions(text, value.text)


def _may_be_on(day: Day, date: str, record: Record) -> bool:
    """Only "today", "tomorrow" and their like go by `now`, and only if the agent was told it."""
    now = record.scenario.now if day.days_ahead is not None and not record.has_own_tools else None
    with suppress(ValueError):
        return day.can_be(datetime.date.fromisoformat(date), datetime.date.fromisoformat(now[:10]) if now else None)
    return True
