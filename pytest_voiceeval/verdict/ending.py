"""Whether the agent ended a call properly."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.verdict.base import Problem


def was_finished(record: Record, *, more_to_ask: bool) -> bool:
    """Whether the caller had said goodbye, or the agent had answered it and done so.

    `more_to_ask` is whether the caller is known to have had a request still to make.
    """
    said = [turn for turn in turns(record) if turn.kind in ("turn", "barge_in") and turn.text.strip()]
    asked = [turn for turn in said if turn.party == "caller"]
    if not asked:
        return False
    language, last = record.reader, said[-1]
    if language.is_farewell(asked[-1].text, "caller"):
        return True
    if more_to_ask or last.party != "agent":
        return False
    if not language.is_english:  # Its farewells are known only in part, and none that is unknown may blame.
        return not last.text.rstrip().endswith("?")
    return last.start >= asked[-1].end and language.is_farewell(last.text, "agent")


def bad_ending(record: Record) -> Iterator[Problem]:
    """An ending that is the agent's fault.

    A scenario may put up with silence, a hang-up or the time limit, but never with a crash, a loop or garble.
    """
    ending = record.ending
    waived = not record.scenario.expect.clean_end and ending.reason not in ("error", "caller_lost")
    if ending.fault == "agent" and not waived:
        yield Problem(f"{ending.reason.replace('_', ' ')} at {clock_time(record.duration)}: {ending.detail}")
