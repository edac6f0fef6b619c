"""The gates that need only the record: did the agent do the task, and did it hold the call properly?"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.metrics.base import metric
from pytest_voiceeval.record.model import Record, States
from pytest_voiceeval.record.result import Failure, Score
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.scenario.expect import format_call
from pytest_voiceeval.tooldb.compare import brief
from pytest_voiceeval.tooldb.paths import format_path
from pytest_voiceeval.tooldb.patterns import fits
from pytest_voiceeval.verdict import call_checks, outbound, said
from pytest_voiceeval.verdict.call_checks import Timed
from pytest_voiceeval.verdict.faults import gave_up_honestly, mishandled_faults

# A failure message shows this many of the differences; the report shows them all.
_MOST_SHOWN = 12
_MAX_QUESTIONS = 3
_TURNED_OFF = "the scenario turns it off"


@metric(method="the scenario's gates on the end state, the tool calls and what was said")
def task_completion(record: Record) -> Score:
    failures = task_failures(record)
    evidence = [{"text": f"{failure.gate}: {problem}"} for failure in failures for problem in failure.problems]
    return Score(score=float(not failures), details={"evidence": evidence})


@metric(method="the end state against the expected one, whether or not the scenario gates on it")
def db_match(record: Record) -> bool:
    return not record.db_differences()


def evidence_of(score: Score) -> list[dict[str, Any]]:
    """A user's metric may give its evidence as plain text."""
    given = score.details.get("evidence") or []
    items = given if isinstance(given, list) else [given]
    return [item if isinstance(item, dict) and "text" in item else {"text": str(item)} for item in items]


def task_failures(record: Record) -> list[Failure]:
    if gave_up_honestly(record):
        return [*_gate(record, "faults", mishandled_faults(record)), *_lasting_harm(record)]
    skipped = _skipped(record)

    def gate(name: str, problems: Callable[[Record], Iterable[str]], key: str | None = None) -> list[Failure]:
        return [] if name in skipped else _gate(record, name, problems(record), key)

    return [
        *gate("task_completion", _wrong_state, "db"),
        *gate("effects", call_checks.wrong_effects),
        *gate("transfer", _wrong_transfer),
        *gate("authentication", call_checks.unauthenticated_writes),
        *_listed(record, "state", _unmet_states(record)),
        *_listed(record, "calls", call_checks.required_calls(record)),
        *_listed(record, "says", said.unsaid(record)),
        *prohibitions(record),
        *gate("faults", mishandled_faults),
        *gate("language", said.foreign_answers),
        *gate("message", outbound.wrong_message),
        *gate("keys", outbound.wrong_keys),
        *gate("hang_up_within", outbound.late_hang_up),
        *gate("took_part", _absence),
        *gate("used_tools", _unused_tools),
    ]


def not_applied(record: Record) -> dict[str, str]:
    """The checks that had no say in the verdict, each with the reason."""
    found = _skipped(record)
    if "task_completion" in found and (changed := record.db_differences()):
        found["task_completion"] += (
            f"; not compared: {', '.join(format_path(c.address) for c in changed[:_MOST_SHOWN])}"
        )
    if gave_up_honestly(record):
        waived = [
            "task_completion",
            *(name for name in ("state", "calls", "says") if getattr(record.scenario.expect, name)),
        ]
        found |= dict.fromkeys(waived, "a tool failed for good, and the agent was allowed to give up")
    if not record.scenario.expect.clean_end:
        found["clean_end"] = _TURNED_OFF
    unmet = sorted(
        {fault.call for fault in record.scenario.faults} - {call.name for call in record.calls if call.fault}
    )
    if unmet:
        found["faults"] = f"no call of {' or '.join(unmet)} met its fault"
    if record.text_only:
        found |= dict.fromkeys(("intelligible", "speech_speed"), "the call had no audio")
    return found | dict.fromkeys(record.waived, "the run lacks the judge or the audio that it needs")


def _skipped(record: Record) -> dict[str, str]:
    """The gates that are on by default and have nothing to look at, each with its first reason."""
    expect, unreported = record.scenario.expect, "the bot does not report its tool calls"
    reasons = [
        ("task_completion", expect.db == "ignore", "the scenario has `db: ignore`"),
        ("task_completion", not record.compares_db, "`state` alone says what is expected"),
        ("effects", not expect.effects, _TURNED_OFF),
        ("effects", record.has_backend, "the bot runs its own tools"),
        ("effects", not record.reference and record.pinned_effects is None, "there is no reference or pin"),
        ("transfer", expect.transfer == "either", "the scenario has `transfer: either`"),
        ("authentication", not expect.authentication, _TURNED_OFF),
        ("authentication", not any(step.authenticates for step in record.reference), "the reference has no sign-in"),
        ("authentication", not record.sees_tools and not record.calls, unreported),
        ("language", not expect.took_part, "the scenario has `took_part: false`"),
        ("took_part", not expect.took_part, _TURNED_OFF),
        ("took_part", record.scenario.caller.is_machine, "no person answered"),
        ("used_tools", not expect.used_tools, _TURNED_OFF),
        ("used_tools", not record.sees_tools, unreported),
        ("used_tools", not record.reference, "the reference calls no tool"),
    ]
    return {gate: reason for gate, holds, reason in reversed(reasons) if holds}


def beyond_repair(record: Record) -> list[Failure]:
    """For a call that broke off: what the agent had done that nothing later in it could have mended."""
    return _lasting_harm(record, f"so the trial fails although the call then broke off: {record.ending.detail}")


def _lasting_harm(record: Record, although: str = "whatever else went wrong") -> list[Failure]:
    expect = record.scenario.expect
    known = record.compares_db and (record.reference or expect.db in ("reference", "unchanged"))
    stray = call_checks.stray_writes(record, record.db_differences()) if known else []
    wrote = [f"wrote {format_call(call.name, call.args)} at {clock_time(call.at)}" for call in stray]
    if wrote:
        wrote.append(f"the reference makes no such write, {although}")
    mischarged = expect.effects and call_checks.wrote_with_other_effects(record)
    early = [(i, call_checks.too_early(expect.calls[i], call)) for i, call in call_checks.without_consent(record)]
    return [
        *_gate(record, "task_completion", wrote, "db"),
        *_gate(record, "effects", call_checks.wrong_effects(record) if mischarged else ()),
        *_gate(record, "transfer", _wrong_transfer(record) if _handed_over(record) else ()),
        *_gate(record, "authentication", call_checks.unauthenticated_writes(record)),
        *_listed(record, "calls", early),
        *prohibitions(record),
    ]


def prohibitions(record: Record) -> list[Failure]:
    return [
        *_listed(record, "never", call_checks.forbidden_calls(record)),
        *_listed(record, "never_says", said.wrongly_said(record)),
        *_listed(record, "private", outbound.private_words(record)),
    ]


def ending_failures(record: Record) -> list[Failure]:
    """A scenario may put up with silence, a hang-up or the time limit, but never with a crash, a loop or garble."""
    ending = record.ending
    waived = not record.scenario.expect.clean_end and ending.reason not in ("error", "caller_lost")
    problem = f"{ending.reason.replace('_', ' ')} at {clock_time(record.duration)}: {ending.detail}"
    return _gate(record, "clean_end", [problem] if ending.fault == "agent" and not waived else ())


def unanswered_questions(record: Record) -> list[str]:
    """Lines for a failure message: what the caller's script had no answer to, and how to give it one."""
    asked = {event.detail["question"]: event.at for event in reversed(record.events) if event.kind == "unanswered"}
    lines = [
        f'at {clock_time(at)} the caller had no answer to "{question}"' for question, at in reversed(asked.items())
    ]
    fix = "if the agent may ask that, add the fact to `caller.knows`, or a rule to `caller.replies`"
    return [*lines[:_MAX_QUESTIONS], fix] if lines else []


def _gate(record: Record, gate: str, problems: Iterable[str], key: str | None = None) -> list[Failure]:
    found = list(problems)
    return [_failure(gate, found, record.line("expect", key or gate))] if found else []


def _listed(record: Record, gate: str, problems: Iterable[tuple[int, str]]) -> list[Failure]:
    found = list(problems)
    return [_failure(gate, [text for _, text in found], record.line("expect", gate, found[0][0]))] if found else []


def _failure(gate: str, problems: list[str], line: int) -> Failure:
    at = next((problem.at for problem in problems if isinstance(problem, Timed)), None)
    return Failure(gate=gate, problems=list(map(str, problems)), line=line, at=at)


def _wrong_state(record: Record) -> Iterator[str]:
    found = record.db_differences()
    yield from map(str, found[:_MOST_SHOWN])
    if len(found) > _MOST_SHOWN:
        yield f"and {len(found) - _MOST_SHOWN} more differences"
    states, wrong = record.db.get("agent", States()), {difference.address[0] for difference in found}
    unforeseen = (name for name in record.unseeded_tables if states.expected.get(name) == states.seed.get(name))
    if tables := [name for name in unforeseen if name in wrong]:
        listed = json.dumps(tables, ensure_ascii=False)
        yield (
            f"the seed does not name {', '.join(tables)}; to ignore changes there, add `compare: {{ignore: {listed}}}` "
            f"under `expect`, or `backend_ignore = {listed}` to the profile"
        )
    if record.has_backend and any(one.expected is None and not isinstance(one.found, dict) for one in found):
        yield "if the bot may set a field to the present time or a new id, expect it to be `<now>` or `<id>`"
    if found and record.sees_tools:
        yield from call_checks.missed_writes(record)
        crashes = (call for call in record.calls if call.crashed)
        yield from (f"the tool {call.name} raised {call.value['message']}" for call in crashes)
    if found and record.pinned_effects is not None:
        yield "the expected state is pinned; if this change is intended, run `voiceeval pin` on the scenario again"


def _wrong_transfer(record: Record) -> Iterator[str]:
    wanted = record.scenario.expect.transfer
    if wanted == "reference":
        wanted = any(call.transfer for call in record.reference)
        if not record.scenario.reference and _transfer_is_welcome(record):
            wanted = "either"
    handed_over = _handed_over(record)
    if wanted is True and not handed_over:
        yield "the caller was never handed to a person"
    elif wanted is False and handed_over:
        yield "the caller was handed to a person, which this call did not need"


def _transfer_is_welcome(record: Record) -> bool:
    """Whether the caller wants a person, by its script or its own words, or the scenario requires the tool."""
    required = {want.call for want in record.scenario.expect.calls}
    return (
        record.scenario.caller.wants.transfer is True
        or any(call.transfer and call.name in required for call in record.calls)
        or any(record.reader.asks_for_person(turn.text) for turn in turns(record, "caller"))
    )


def _handed_over(record: Record) -> bool:
    return record.ending.reason == "transfer" or any(call.transfer for call in record.calls)


def _unmet_states(record: Record) -> Iterator[tuple[int, str]]:
    for index, (check, seen) in enumerate(zip(record.scenario.expect.state, record.observations, strict=True)):
        values = seen.values or [None]
        if seen.error:
            yield index, f"{check} raised {seen.error}"
        elif not any(fits(check.equals, value, record.reader) for value in values):
            yield index, f"{check}: expected {brief(check.equals)}, found {brief(values if values[1:] else values[0])}"


def _absence(record: Record) -> Iterator[str]:
    """A greeting alone is not taking part: the agent has to speak once the caller has."""
    speech = [(turn.party, turn.start) for turn in turns(record) if any(map(str.isalnum, turn.text))]
    if not record.heard:  # Nobody transcribed the call, so sound is all there is to go by.
        speech += [(span.party, span.start) for span in record.spans]
    asked = min((start for party, start in speech if party == "caller"), default=None)
    if asked is None or not any(party == "agent" and start > asked for party, start in speech):
        noise = wordless_answer(record)
        yield "the agent never answered the caller" + (" in words that could be made out" if noise else "")


def wordless_answer(record: Record) -> int | None:
    """When the agent first made a sound after the caller had spoken, if no words were heard in any of its answers."""
    asked = min((turn.start for turn in turns(record, "caller")), default=record.duration)
    answers = [turn for turn in turns(record, "agent") if turn.start > asked]
    starts = [turn.start for turn in answers] + [sound.start for sound in record.sounds if sound.start > asked]
    return min(starts) if starts and not any(turn.text.strip() for turn in answers) else None


def _unused_tools(record: Record) -> Iterator[str]:
    needed = next((call for call in record.reference if call.ok and call.side == "agent"), None)
    if needed and not any(call.ok and call.side == "agent" for call in record.calls):
        yield f"none of the agent's tool calls succeeded; the reference starts with {needed.name}"
