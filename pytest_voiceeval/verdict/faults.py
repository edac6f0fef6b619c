"""How an agent coped with the faults that a scenario gave its tools."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_voiceeval import spoken
from pytest_voiceeval.audio.units import RATE, clock_time
from pytest_voiceeval.judges.offline.claims import false_claims
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.turns import Turn, turns
from pytest_voiceeval.verdict.base import Problem

#: Seconds. Callers start to ask "hello?" about here.
MAX_DEAD_AIR = 5
_OWNS_UP = re.compile(
    r"\b(?:could ?no?t|can ?no?t|unable|(?:not|wasnt) able|did ?no?t (?:go|work)|failed|error|problem with|trouble"
    r"|went wrong|not working|unavailable|is down|try again)\b"
)


def mishandled_faults(record: Record) -> Iterator[Problem]:
    """A false word on what a faulty tool did, and dead air while a tool that `--voice-faults` slowed was at work."""
    faulty = [call for call in record.calls if call.fault]
    for finding in false_claims(record) if faulty else ():
        about_a_write = finding.kind in ("false_success", "false_failure")
        if about_a_write and isinstance(finding.where, Turn) and finding.where.end >= faulty[0].at:
            yield Problem(f"at {clock_time(finding.where.start)} the agent {finding.text}", finding.where.start)
    for call in faulty:
        if call.fault and call.fault.delay and call.fault.may_give_up:
            began, answered = call.at, call.at + round(call.fault.delay * RATE)
            spoke = (turn for turn in turns(record, "agent") if turn.start < answered)
            since = max((turn.end for turn in turns(record, "caller") if turn.start <= began), default=0)
            if answered - since > MAX_DEAD_AIR * RATE and not any(turn.end > since for turn in spoke):
                seconds = (answered - since) / RATE
                yield Problem(
                    f"at {clock_time(since)} it left {seconds:.0f} s of dead air, waiting for {call.name}", since
                )


def gave_up_honestly(record: Record) -> bool:
    """Whether a tool failed for good, and the agent, which was allowed to, told the caller so and left it there."""
    for index, call in enumerate(record.calls):
        retried = any(later.ok and later.name == call.name for later in record.calls[index:])
        if call.fault and call.fault.error and call.fault.may_give_up and not retried:
            return any(t.start >= call.at and _OWNS_UP.search(spoken.normalize(t.text)) for t in turns(record, "agent"))
    return False
