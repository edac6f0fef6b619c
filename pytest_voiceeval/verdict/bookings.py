"""A day or a time that an agent confirms, held against the one that its write was for."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress

from pytest_voiceeval.language.acts import Act, Mark
from pytest_voiceeval.language.reading import SURE, Clause, Day, Value
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.tooldb.paths import leaves
from pytest_voiceeval.verdict.moments import Moment, Untruth

# One with a zone is left out: the agent may tell it in another.
_WRITTEN = re.compile(r"(?P<date>\d{4}-\d\d-\d\d)?(?:(?:[T ]|^)(?P<time>\d\d:\d\d)(?::00)?)?")
# Straight after a write, a clause needs only this chance of being its report.
_REPORTS = 0.2


def wrong_day_or_time(moment: Moment) -> Untruth | None:
    """The turn's only day or time is in no write. The write's time must have come up, to rule out another zone."""
    writes = moment.just_written
    if len(writes) != 1 or moment.turn.said is None:  # A recogniser's may be its own slip.
        return None
    [write] = writes
    sent = [found for _, value in leaves(write.args) if (found := _WRITTEN.fullmatch(str(value)))]
    known = [str(value) for call in moment.succeeded for _, value in leaves([call.args, call.value])]
    earlier = [turn.text for turn in turns(moment.record) if turn.start < write.at]
    for claim in (claim for claim in moment.claims(_REPORTS) if moment.explains(write, claim)):
        for part, told in (("date", moment.reading.values("day")), ("time", moment.reading.values("time"))):
            own = {one[part] for one in sent if one[part]}
            if (
                len(told) != 1
                or len(own) != 1
                or not _is_of(claim, value := told[0], moment)
                or value.marks - {Mark.TIME}
            ):
                continue
            came_up = any(moment.record.reader.mentions(text, *own) for text in earlier) or part == "date"
            if came_up and not any(_may_be(value, text, moment) for text in known):
                return Untruth("wrong_time", moment.turn, claim.text, f"{write.name} was for {min(own)}")
    return None


def _is_of(claim: Clause, value: Value, moment: Moment) -> bool:
    """Whether a value is in a report, or in a statement after it of how the booking stands."""
    clause = next(clause for clause in moment.reading.clauses if clause.holds(value))
    return clause is claim or (clause.start > claim.start and clause.chance(Act.DONE, Act.STATUS, Act.RECAP) >= SURE)


def _may_be(value: Value, text: str, moment: Moment) -> bool:
    if value.day is None:
        return any(reading in text or moment.record.reader.mentions(text, reading) for reading in value.readings)
    dates = re.findall(r"\d{4}-\d\d-\d\d", text)
    return any(_may_be_on(value.day, date) for date in dates) or moment.record.reader.mentions(text, value.text)


def _may_be_on(day: Day, date: str) -> bool:
    """Without today's date, so "tomorrow" may be any day."""
    with suppress(ValueError):
        return day.can_be(datetime.date.fromisoformat(date), None)
    return True
