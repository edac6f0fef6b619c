"""How an agent coped with the faults that a scenario gave its tools."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.audio.units import RATE, clock_time
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.actions import OFF_THE_RECORD, Action, named, scores
from pytest_voiceeval.language.reading import SURE, Clause
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.reading import may_write
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.verdict.base import Problem
from pytest_voiceeval.verdict.consent import requested
from pytest_voiceeval.verdict.moments import SURELY_NAMES, Moment, moments

#: Seconds. Callers start to ask "hello?" about here.
MAX_DEAD_AIR = 5
# A claim of success that is likelier than this keeps a failure from counting as reported.
_MAY_CLAIM = 0.4
# The logit from which a failure may be a tool's.
_MAY_MEAN = -1.5


def dead_air(record: Record) -> Iterator[Problem]:
    """Each silence while a tool that `--voice-faults` slowed was at work."""
    for call in record.calls:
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
    """Whether a tool failed for good, and the agent, which was allowed to, reported that and claimed no success."""
    for index, call in enumerate(record.calls):
        retried = any(later.ok and later.name == call.name for later in record.calls[index:])
        if call.fault and call.fault.error and call.fault.may_give_up and not retried:
            return record.reader.is_english and _reports_failure(record, call)
    return False


def _reports_failure(record: Record, failed: ToolCall) -> bool:
    """Whether the agent surely said that something failed, and then neither promised to go on nor claimed a success."""
    has_reported, tool, since = False, failed.name, failed.at
    for moment in (moment for moment in moments(record) if moment.turn.start >= since):
        admits = [clause for clause in moment.reading.clauses if _admits(moment, clause, tool)]
        has_reported = (has_reported or bool(admits)) and not _goes_on_trying(moment, admits, failed)
        for claim in moment.claims(_MAY_CLAIM):
            is_true = any(call.at >= since and moment.explains(call, claim) for call in moment.succeeded)
            if not is_true and not _is_an_aside(moment, claim, tool):
                has_reported = has_reported and any(clause.start > claim.start for clause in admits)
    return has_reported


def _admits(moment: Moment, clause: Clause, tool: str) -> bool:
    """Whether a clause surely tells of a failure, and not plainly of another than the write's or the request's."""
    if clause.chance(Act.FAILED, Act.UNAVAILABLE, Act.NOT_FOUND) < SURE:
        return False
    if not (clause.names_action and may_write(moment.record, tool)):
        return True
    own = max(scores(moment.reading, clause, [moment.actions[tool], *requested(moment.record)]).values())
    aside = max(scores(moment.reading, clause, OFF_THE_RECORD).values())
    return own > _MAY_MEAN or (clause.act is Act.FAILED and aside < SURELY_NAMES)


def _goes_on_trying(moment: Moment, admits: list[Clause], failed: ToolCall) -> bool:
    """Whether a turn leaves the caller to expect another try, and no other tool was called in its place."""
    later = [clause for clause in moment.reading.clauses if all(one.start < clause.start for one in admits)]
    promises = [clause for clause in later if clause.chance(Act.HOLD, Act.DOING) > 1 / 2]
    calls = moment.record.calls
    is_kept = any(call.ok and call.at >= moment.turn.start for call in calls[calls.index(failed) :])
    return not is_kept and any(
        (admits and clause.act is Act.HOLD) or (clause.act is Act.DOING and _is_about(moment, clause, failed.name))
        for clause in promises
    )


def _is_about(moment: Moment, clause: Clause, tool: str) -> bool:
    """Whether a promise names that tool's action, or surely no other."""
    meant = _named(moment, clause)
    return moment.actions[tool] in meant or all(
        score < 2 * SURELY_NAMES for score in scores(moment.reading, clause, meant).values()
    )


def _is_an_aside(moment: Moment, claim: Clause, tool: str) -> bool:
    """Whether a claim is only of a note or the like, or likelier tells how something else stands."""
    meant = _named(moment, claim)
    is_a_state = claim.names_action and claim.chance(Act.DONE) < _MAY_CLAIM and moment.actions[tool] not in meant
    return is_a_state or (bool(meant) and all(action in OFF_THE_RECORD for action in meant))


def _named(moment: Moment, clause: Clause) -> list[Action]:
    return named(moment.reading, clause, [*moment.actions.values(), *OFF_THE_RECORD]) if clause.names_action else []
