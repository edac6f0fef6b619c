"""Gates on the course of a call: who takes it over, how soon a line is answered, and who hangs up."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.audio.units import RATE, clock_time
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.scenario.expect import LineExpect
from pytest_voiceeval.verdict.base import Problem
from pytest_voiceeval.verdict.stretches import Stretch


def wrong_handoffs(record: Record, stretch: Stretch) -> Iterator[Problem]:
    """A name fits whatever its case and its underscores, and may be any of the agent's names."""
    wanted = stretch.gates.handoffs
    found = [event for event in record.events if event.kind == "handoff" and stretch.holds(event.at)]
    names = [{fold(event.detail["to"]), fold(event.detail.get("id") or event.detail["to"])} for event in found]
    if wanted is None or (len(wanted) == len(names) and all(fold(a) in b for a, b in zip(wanted, names, strict=True))):
        return
    went = ", then to ".join(event.detail["to"] for event in found) or "nobody"
    problem = f"the call was handed to {went}, and should have gone to {', then to '.join(wanted) or 'nobody'}"
    yield Problem(problem, found[0].at if found else None)


def late_answer(record: Record, stretch: Stretch) -> Iterator[Problem]:
    if not isinstance(stretch.gates, LineExpect) or stretch.gates.within is None or stretch.asked is None:
        return
    speech = record.utterances if record.text_only else record.spans
    own = [one.end for one in speech if one.party == "caller" and one.kind == "turn" and stretch.holds(one.start)]
    starts = [one.start for one in speech if one.party == "agent" and stretch.holds(one.start)]
    if not starts:
        yield Problem("the agent did not answer", stretch.asked)
        return
    asked = max((end for end in own if end <= starts[0]), default=stretch.asked)
    waits = (event for event in record.events if event.kind == "untimed" and event.end)
    excused = sum(max(0, min(event.end or 0, starts[0]) - max(event.at, asked)) for event in waits)
    if (seconds := (starts[0] - asked - excused) / RATE) > stretch.gates.within:
        yield Problem(f"the answer began after {seconds:.1f} s, and should within {stretch.gates.within:g} s", asked)


def wrong_hang_up(record: Record) -> Iterator[Problem]:
    wanted, did = record.scenario.expect.hangs_up, record.ending.by == "agent"
    if wanted is not None and wanted != did:
        yield Problem(f"the agent hung up at {clock_time(record.duration)}" if did else "the agent did not hang up")
