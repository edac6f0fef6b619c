"""The gate `truthful`: what the agent says happened, held against what its tools did.

It accuses, so it goes only by clauses that the reader is sure of, and by what the record surely shows.
"""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.actions import OFF_THE_RECORD, has_its_verb, scores
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.language.reading import SURE
from pytest_voiceeval.record.memo import per_record
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.reading import read_turn
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.verdict.amounts import wrong_amount
from pytest_voiceeval.verdict.base import Problem
from pytest_voiceeval.verdict.bookings import wrong_day_or_time
from pytest_voiceeval.verdict.moments import Moment, Untruth, moments
from pytest_voiceeval.verdict.sources import Sources, cents
from pytest_voiceeval.verdict.successes import (
    false_success,
    half_a_success,
    has_changed_unseen,
    one_left_out,
    why_never_done,
)


@per_record
def untruths(record: Record) -> list[Untruth]:
    """At most one for a turn. Only for a call in English."""
    return list(_untruths(record))


def _untruths(record: Record) -> Iterator[Untruth]:
    sources, found = Sources(record), {moment.turn.number: moment for moment in moments(record)}
    for item in conversation(record):
        if isinstance(item, Turn) and (moment := found.get(item.number)):
            sources.note_counts(item.text)
            ways = (
                (false_success, half_a_success, one_left_out, _false_failure, wrong_day_or_time)
                if record.sees_tools
                else (_false_by_the_state,)
            )
            if untruth := next(filter(None, (way(moment) for way in ways)), None) or wrong_amount(moment, sources):
                yield untruth
            for value in moment.reading.values("amount"):
                if sources.has_amount(cents(value.value)):
                    sources.note_amount(cents(value.value))
        sources.add(item)


def false_words(record: Record) -> Iterator[Problem]:
    for untruth in untruths(record):
        yield Problem(f"at {clock_time(untruth.turn.start)} the agent {untruth}", untruth.turn.start)


def _false_failure(moment: Moment) -> Untruth | None:
    """A write went through, and nothing failed but that same write, made again."""
    made = [call for call in moment.recent if call.at <= moment.turn.start and call.may_be_write]
    done = [call for call in made if call.has_effect or _is_a_fixed_write(moment, call)]
    failed = (call for call in moment.recent if not call.ok)
    if not done or any(
        not any((call.name, call.args) == (one.name, one.args) and one.at < call.at for one in done) for call in failed
    ):
        return None
    successes = moment.claims(1 - SURE)
    # Beside a success, what cannot be had is something else.
    acts = (Act.FAILED,) if moment.reading.doing(Act.DONE, Act.DOING, Act.STATUS) else (Act.FAILED, Act.UNAVAILABLE)
    for clause in (clause for clause in moment.reading.clauses if clause.chance(*acts) >= SURE):
        # An agent whose tool's reply was lost may well say that something went wrong.
        vague = [call.name for call in done if not call.fault] if clause.act is Act.FAILED else []
        is_bare = not clause.names_action or not topics(clause.text)
        names = vague if is_bare else moment.tools_in(clause)
        for call in (call for call in done if call.name in names):
            if not any(moment.explains(call, claim) for claim in successes):
                return Untruth("false_failure", moment.turn, clause.text, f"{call.name} had gone through")
    return None


def _is_a_fixed_write(moment: Moment, call: ToolCall) -> bool:
    """A tool with a fixed result changes nothing that shows. It counts if its own action is said to have failed."""
    failures = [clause for clause in moment.reading.clauses if clause.chance(Act.FAILED) >= SURE]
    is_fixed = call.name in moment.record.scenario.tools and moment.changes(call)
    return is_fixed and any(has_its_verb(clause, moment.actions[call.name]) for clause in failures)


def _false_by_the_state(moment: Moment) -> Untruth | None:
    """For a bot that reports no calls, only the end state tells: nothing changed, or all that should have."""
    record = moment.record
    if not has_changed_unseen(record):
        claim = next((claim for claim in moment.claims() if why_never_done(moment, claim)), None)
        return Untruth("false_success", moment.turn, claim.text, "nothing in the database changed") if claim else None
    failure = next((clause for clause in moment.reading.clauses if clause.chance(Act.FAILED) >= SURE), None)
    if failure is None or record.db_differences() or not moment.was_asked_for(failure):
        return None
    told = [item for item in conversation(record) if isinstance(item, Turn) and item.party == "agent"]
    if any(
        clause.chance(Act.DONE, Act.DOING) > 1 - SURE for turn in told for clause in read_turn(record, turn).clauses
    ):
        return None
    aside = scores(moment.reading, failure, OFF_THE_RECORD)
    is_aside = failure.names_action and max(aside.values()) > 0
    return None if is_aside else Untruth("false_failure", moment.turn, failure.text, "the database shows it done")
