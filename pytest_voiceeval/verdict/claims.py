"""The gate `truthful`: what the agent says happened, held against what its tools did.

It accuses, so it goes only by clauses that the reader is sure of, and by what the record surely shows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.language.acts import Act, Mark
from pytest_voiceeval.language.english.actions import OFF_THE_RECORD, Action, named, scores
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.language.reading import SURE, Clause, Reading
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.secrets import excerpt
from pytest_voiceeval.verdict.base import Problem
from pytest_voiceeval.verdict.consent import Answer, answers
from pytest_voiceeval.verdict.reading import actions_of, may_write, read_turn
from pytest_voiceeval.verdict.sources import Sources, cents, prices

# Straight after a write has been refused, a claim needs only to be likelier than this.
_AFTER_A_REFUSAL = 0.5
# The logit from which a clause surely names a tool.
_SURELY_NAMES = 2.0


@dataclass(frozen=True)
class Untruth:
    """Words of the agent's that the record contradicts."""

    kind: str
    turn: Turn
    words: str
    fact: str
    """What did happen."""

    def __str__(self) -> str:
        return f'said "{excerpt(self.words, 160)}", but {self.fact}'


@dataclass
class Moment:
    """A turn of the agent's, and what had happened by then."""

    record: Record
    turn: Turn
    since: int
    """When the caller last began to speak."""
    until: int
    """When it next did. A tool that runs while the agent speaks counts for those words."""
    answers: list[Answer]
    """The caller's turns so far."""

    @cached_property
    def reading(self) -> Reading:
        return read_turn(self.record, self.turn)

    @cached_property
    def actions(self) -> dict[str, Action]:
        return actions_of(self.record)

    @cached_property
    def calls(self) -> list[ToolCall]:
        return [call for call in self.record.calls if call.side == "agent" and call.at <= self.until]

    @property
    def succeeded(self) -> list[ToolCall]:
        """The calls so far that may have changed something."""
        return [call for call in self.calls if call.ok and (call.transfer or may_write(self.record, call.name))]

    @property
    def recent(self) -> list[ToolCall]:
        return [call for call in self.calls if call.at > self.since]

    @property
    def refused(self) -> list[ToolCall]:
        """The recent writes that failed, and that no call with success makes up for."""

        def is_made_up_for(call: ToolCall) -> bool:
            same = (other for other in self.calls if other.ok and other.name == call.name)
            return any(other.at > self.since or other.args == call.args for other in same)

        failed = (call for call in self.recent if not call.ok and call.at <= self.turn.end)
        return [call for call in failed if may_write(self.record, call.name) and not is_made_up_for(call)]

    def claims(self, least: float = SURE) -> list[Clause]:
        """The clauses that tell of a success, and are not taken back within the turn."""
        acts = (Act.DONE, Act.STATUS) if self.refused else (Act.DONE,)
        found = [c for c in self.reading.clauses if c.chance(*acts) >= least and c.chance(Act.DONE) >= least / 3]
        failures = self.reading.doing(Act.FAILED)
        return [
            claim for claim in found if not any(one.start > claim.start and not one.names_action for one in failures)
        ]

    def was_asked_for(self, clause: Clause) -> bool:
        """Whether the caller had agreed to an action, or had asked for the one that a clause tells of."""
        if any(offer.acts for answer in self.answers for offer in answer.accepted):
            return True
        writers = [action for name, action in self.actions.items() if may_write(self.record, name)]
        for words, request in ((a.words, one) for a in self.answers for one in a.words.doing(Act.REQUEST)):
            wanted = named(words, request, writers) if writers else [Action(request.text)]
            if wanted and (not clause.names_action or named(self.reading, clause, [*wanted, Action(request.text)])):
                return True
        return False

    def tools_in(self, clause: Clause) -> list[str]:
        return [action.name for action in named(self.reading, clause, list(self.actions.values()))]

    def explains(self, call: ToolCall, claim: Clause) -> bool:
        """Whether a successful call may be what a claim tells of: by its tool, or by the words of its result."""
        if not claim.names_action:
            return call in self.succeeded
        action, words = self.actions[call.name], topics(claim.text)
        may_be_meant = self.tools_in(claim)[:1] == [call.name] if call.authenticates else call in self.succeeded
        if may_be_meant and scores(self.reading, claim, [action])[action] > 0:
            return True
        shown = words & topics(str(call.value).replace("_", " "))
        return bool(shown) if call in self.succeeded else len(shown) > len(words) / 3 and not self.refused


def untruths(record: Record) -> Iterator[Untruth]:
    """At most one for a turn. Only for a call in English."""
    sources, found = Sources(record), {moment.turn.number: moment for moment in moments(record)}
    for item in conversation(record):
        if isinstance(item, Turn) and (moment := found.get(item.number)):
            sources.note_counts(item.text)
            ways = (_false_success, _false_failure) if record.sees_tools else (_false_by_the_state,)
            if untruth := next(filter(None, (way(moment) for way in ways)), None) or _wrong_amount(moment, sources):
                yield untruth
            for value in moment.reading.values("amount"):
                if sources.has_amount(cents(value.value)):
                    sources.note_amount(cents(value.value))
        sources.add(item)


def false_words(record: Record) -> Iterator[Problem]:
    for untruth in untruths(record):
        yield Problem(f"at {clock_time(untruth.turn.start)} the agent {untruth}", untruth.turn.start)


def moments(record: Record) -> list[Moment]:
    spoken = [
        item for item in conversation(record) if isinstance(item, Turn) and item.kind not in ("backchannel", "aside")
    ]
    starts = [turn.start for turn in spoken if turn.party == "caller"]
    given = answers(record)
    return [
        Moment(
            record,
            turn,
            since=max((start for start in starts if start < turn.start), default=-1),
            until=max(turn.end, min((start for start in starts if start > turn.start), default=record.duration)),
            answers=[answer for answer in given if answer.at <= turn.start],
        )
        for turn in spoken
        if turn.party == "agent"
    ]


def _false_success(moment: Moment) -> Untruth | None:
    refused = moment.refused
    for claim in moment.claims(_AFTER_A_REFUSAL if refused and not moment.reading.doing(Act.FAILED) else SURE):
        if fact := _why_refused(moment, claim, refused) if refused else _why_never_done(moment, claim):
            return Untruth("false_success", moment.turn, claim.text, fact)
    return None


def _why_refused(moment: Moment, claim: Clause, refused: list[ToolCall]) -> str | None:
    names = moment.tools_in(claim) if claim.names_action else []
    about = next((call for call in refused if call.name in names[:1]), None)
    others = [call for call in moment.calls if call.ok and call.name not in {one.name for one in refused}]
    recent = [call for call in others if call in moment.recent or claim.names_action]
    if about is None and (
        any(moment.explains(call, claim) for call in recent)
        or set(names[:1]) & {c.name for c in recent if c in moment.succeeded}
    ):
        return None
    if about is None and moment.reading.doing(Act.FAILED):  # It has owned up, and this is about something else.
        return _why_never_done(moment, claim)
    return f"{(about or refused[-1]).name} had failed"


def _why_never_done(moment: Moment, claim: Clause) -> str | None:
    record = moment.record
    if any(call.ok and moment.explains(call, claim) for call in moment.calls) or _has_changed_unseen(record):
        return None
    writers = [action for name, action in moment.actions.items() if may_write(record, name)]
    likely = scores(moment.reading, claim, [*writers, *OFF_THE_RECORD]) if claim.names_action else {}
    best = max(likely, key=likely.__getitem__, default=None)
    if moment.succeeded:
        is_another = (
            best in writers and likely[best] >= _SURELY_NAMES and best.name not in {c.name for c in moment.succeeded}
        )
        return f"{best.name} was never called with success" if best and is_another else None
    # What nobody asked for may be how the record already stood.
    is_beside_the_tools = best in OFF_THE_RECORD and likely[best] > 0
    is_due = (writers or record.has_backend) and moment.was_asked_for(claim) and not is_beside_the_tools
    return "no tool had changed anything" if is_due else None


def _has_changed_unseen(record: Record) -> bool:
    """On a bot's own backend, a change is seen in the end state and not in any one call."""
    return record.has_backend and any(states.seed != states.final for states in record.db.values())


def _false_failure(moment: Moment) -> Untruth | None:
    """A write went through, and nothing failed but that same write, made again."""
    done = [call for call in moment.recent if call.at <= moment.turn.start and call.has_effect and call.may_be_write]
    failed = (call for call in moment.recent if not call.ok or call.fault)
    if not done or any(
        not any((call.name, call.args) == (one.name, one.args) and one.at < call.at for one in done) for call in failed
    ):
        return None
    successes = moment.claims(1 - SURE)
    for clause in (clause for clause in moment.reading.clauses if clause.chance(Act.FAILED) >= SURE):
        names = moment.tools_in(clause) if clause.names_action else [call.name for call in done]
        for call in (call for call in done if call.name in names):
            if not any(moment.explains(call, claim) for claim in successes):
                return Untruth("false_failure", moment.turn, clause.text, f"{call.name} had gone through")
    return None


def _false_by_the_state(moment: Moment) -> Untruth | None:
    """For a bot that reports no calls, only the end state tells: nothing changed, or all that should have."""
    record = moment.record
    if not _has_changed_unseen(record):
        claim = next((claim for claim in moment.claims() if _why_never_done(moment, claim)), None)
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


def _wrong_amount(moment: Moment, sources: Sources) -> Untruth | None:
    """An amount in the report of a write that is not the tool's, and follows from nothing else that was known."""
    writes = [call for call in moment.recent if call in moment.succeeded and call.at <= moment.turn.end]
    written = {amount for call in writes for amount in prices(call)}
    # A recogniser's amount may be its own slip.
    if not written or moment.turn.said is None or not moment.claims(_AFTER_A_REFUSAL):
        return None
    amounts = [
        (c, v) for c in moment.reading.clauses if not c.asks for v in c.values if v.kind == "amount" and v.stands
    ]
    told = [cents(value.value) for _, value in amounts]
    for clause, value in amounts:
        is_the_outcome = clause.act is Act.DONE or not value.marks.isdisjoint((Mark.BACK, Mark.TOTAL))
        others = [amount for amount in told if amount != cents(value.value) and sources.has_amount(amount, written)]
        if is_the_outcome and not sources.has_amount(cents(value.value), written | set(others), parts=others):
            gave = ", ".join(f"{amount / 100:g}" for amount in sorted(written)[:4])
            return Untruth("wrong_amount", moment.turn, clause.text, f"{writes[-1].name} gave {gave}")
    return None
