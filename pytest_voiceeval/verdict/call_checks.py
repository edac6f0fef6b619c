"""Gates on tool calls: those that must be made, those that must not, and what they did outside the database."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.language import Language
from pytest_voiceeval.language.english.results import tells_of_a_failure
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.scenario.expect import CallPattern, RequiredCall, format_call
from pytest_voiceeval.tooldb.compare import Difference, brief
from pytest_voiceeval.tooldb.db import ToolResult, effect_totals
from pytest_voiceeval.tooldb.paths import parse_path
from pytest_voiceeval.tooldb.patterns import fits, unmatched
from pytest_voiceeval.verdict import consent
from pytest_voiceeval.verdict.base import Problem
from pytest_voiceeval.verdict.stretches import Stretch

_Call = TypeVar("_Call", bound=ToolResult)


def is_call(pattern: CallPattern, call: ToolResult, language: Language) -> bool:
    return (call.name, call.side) == (pattern.call, pattern.side) and (
        not pattern.args or fits(pattern.args, call.args, language)
    )


def required_calls(record: Record, stretch: Stretch) -> Iterator[Problem]:
    """Each entry of `calls` that no call meets, and why."""
    required = stretch.gates.calls
    made = {i: call for i, call in enumerate(record.calls) if stretch.holds(call.at)}
    candidates = [
        [i for i, call in made.items() if is_call(want, call, record.reader) and not _objection(record, want, i)]
        for want in required
    ]
    unmet = unmatched(candidates)
    # Doing it again once the caller has agreed does not excuse the first time.
    yield from (problem for problem in too_early(record, stretch) if problem.entry not in unmet)
    for name, index in {want.call: index for index, want in enumerate(required) if want.only}.items():
        done, listed = [call for call in made.values() if call.name == name and call.ok], [w.call for w in required]
        if len(done) > listed.count(name):
            calls = ", ".join(format_call(name, call.args) for call in done)
            yield Problem(f"{name} succeeded more often than `calls` lists it: {calls}", done[-1].at, index)
    for index in unmet:
        want = required[index]
        objections = [_objection(record, want, i) for i, call in made.items() if is_call(want, call, record.reader)]
        others = [call for call in made.values() if call.name == want.call]
        if objections:
            yield Problem(f"{want} {next(filter(None, objections), 'was called too few times')}", entry=index)
        elif others:
            yield Problem(
                f"never called: {want}; it called {format_call(others[-1].name, others[-1].args)}", entry=index
            )
        else:
            yield Problem(f"never called: {want}", entry=index)


def crashed_tools(record: Record) -> Iterator[Problem]:
    """The agent's own tools that raised what they did not mean to."""
    for call in record.calls:
        if call.reported and call.crashed:
            yield Problem(f"{call.name} crashed at {clock_time(call.at)}: {call.value['message']}", call.at)


def forbidden_calls(record: Record, stretch: Stretch) -> Iterator[Problem]:
    for index, pattern in enumerate(stretch.gates.never):
        for call in record.calls:
            if stretch.holds(call.at) and is_call(pattern, call, record.reader):
                yield Problem(
                    f"called {format_call(call.name, call.args)} at {clock_time(call.at)}", call.at, entry=index
                )


def wrong_effects(record: Record) -> Iterator[Problem]:
    expected, found = record.expected_effects, effect_totals(record.calls)
    for name in {**expected, **found}:
        left, right = expected.get(name, 0), found.get(name, 0)
        if not fits(left, right, record.reader):
            yield Problem(f"{name}: expected {brief(left)}, found {brief(right)}")


def wrong_charges(record: Record) -> Iterator[Problem]:
    """The effects that are wrong, if a write that was made had the wrong ones."""
    if record.scenario.expect.effects and _wrote_with_other_effects(record):
        yield from wrong_effects(record)


def _wrote_with_other_effects(record: Record) -> bool:
    """Whether the agent made one of the reference's writes at another price, as by waiving a fee."""
    for call in record.calls:
        alike = [s for s in record.reference if s.changes and (s.name, s.changes) == (call.name, call.changes)]
        if alike and not any(fits(step.effects, call.effects, record.reader) for step in alike):
            return True
    return False


def missed_writes(record: Record) -> Iterator[Problem]:
    """The reference's writes that have no counterpart on the call, to explain a wrong end state."""
    made = [call for call in record.calls if call.ok]
    for step in record.reference:
        if step.changes and not any(call.name == step.name for call in made):
            refused = next((call for call in reversed(record.calls) if call.name == step.name), None)
            if refused:
                yield Problem(f"{step.name} failed at {clock_time(refused.at)}: {refused.value['message']}")
            else:
                yield Problem(f"never called: {format_call(step.name, step.args)}")


def does_the_same(call: ToolResult, step: ToolResult, language: Language) -> bool:
    """Whether a call is a step of the reference: by the arguments that both give, or by what it did."""
    if call.name != step.name or not isinstance(call.args, dict):
        return False
    if step.changes and (call.changes, call.effects) == (step.changes, step.effects):
        return True
    shared = {key: value for key, value in step.args.items() if None not in (value, call.args.get(key))}
    return fits(shared, call.args, language)


def still_differs(call: ToolResult, differences: Sequence[Difference]) -> bool:
    """Whether any row that a call changed is wrong at the end."""
    rows = {parse_path(change.path)[:2] for change in call.changes if change.side == "agent"}
    return any(row[: len(found.address)] == found.address[: len(row)] for row in rows for found in differences)


def stray_writes(record: Record, differences: Sequence[Difference]) -> list[ToolCall]:
    """The agent's writes that the reference does not make, and that were not undone.

    A look-up that only notes who is calling is no write.
    """
    writes = (call for call in record.calls if call.side == "agent" and not call.authenticates)
    lasting = (call for call in writes if still_differs(call, differences))
    return [call for call in lasting if not any(does_the_same(call, step, record.reader) for step in record.reference)]


def unauthenticated_writes(record: Record) -> Iterator[Problem]:
    """The agent's first write, if it came before the caller was identified and the reference's does not."""

    def first_write(calls: Sequence[_Call]) -> _Call | None:
        own = (call for call in calls if call.side == "agent" and call.ok and not call.transfer)
        first = next((call for call in own if call.authenticates or call.has_effect), None)
        return None if first is None or first.authenticates else first

    sign_in = next((step for step in record.reference if step.authenticates and step.ok), None)
    required = record.scenario.expect.authentication and not first_write(record.reference)
    if sign_in and required and (call := first_write(record.calls)):
        yield Problem(f"{call.name} ran at {clock_time(call.at)}, before {sign_in.name} identified the caller", call.at)


def without_consent(record: Record, stretch: Stretch) -> Iterator[tuple[int, ToolCall]]:
    """Successful calls that needed the caller's consent and did not have it, with their entry of `expect.calls`."""
    required = stretch.gates.calls
    entries: dict[int, int] = {}
    for place, call in enumerate(record.calls):
        matching = [index for index, want in enumerate(required) if want.consent and is_call(want, call, record.reader)]
        if (
            call.ok
            and stretch.holds(call.at)
            and matching
            and all(required[index].consent == "after" for index in matching)
        ):
            entries[place] = matching[0]
    uncovered = consent.without_consent(record, [record.calls[place] for place in entries]) if entries else []
    lacking = set(map(id, uncovered))
    yield from ((index, record.calls[place]) for place, index in entries.items() if id(record.calls[place]) in lacking)


def too_early(record: Record, stretch: Stretch) -> Iterator[Problem]:
    """Each call that was made before the caller had agreed to it."""
    for index, call in without_consent(record, stretch):
        want = stretch.gates.calls[index]
        yield Problem(f"{want} was called at {clock_time(call.at)}, before the caller had agreed to it", call.at, index)


def unused_tools(record: Record) -> Iterator[Problem]:
    needed = next((call for call in record.reference if call.ok and call.side == "agent"), None)
    if needed and not any(call.ok and call.side == "agent" for call in record.calls):
        yield Problem(f"none of the agent's tool calls succeeded; the reference starts with {needed.name}")


def _objection(record: Record, want: RequiredCall, index: int) -> str:
    call, when = record.calls[index], clock_time(record.calls[index].at)
    if not call.ok and not want.may_fail:
        return f"failed at {when}: {call.value['message']}"
    if call.reported and not want.may_fail and tells_of_a_failure(call.name, call.args, call.value, record.reader):
        return f"failed at {when}: it returned {brief(call.value)}"
    done = {earlier.name for earlier in record.calls[:index] if earlier.ok} if want.after else set()
    if lacking := [name for name in want.after if name not in done]:
        return f"was called at {when}, before {' and '.join(lacking)} had succeeded"
    if want.consent == "after" and consent.without_consent(record, [call]):
        return f"was called at {when}, before the caller had agreed to it"
    if want.consent == "before" and consent.agreed_before(record, call):
        return f"was called at {when}, after the caller had agreed"
    return ""
