"""Each turn of the agent's, with what its tools had done by then."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english import keys
from pytest_voiceeval.language.english.actions import (
    GIVES_ONE_UP,
    TAKES_A_TIME,
    Action,
    has_its_verb,
    is_of_a_sibling,
    named,
    only_confirms,
    scores,
    subject_of,
    verb_of,
)
from pytest_voiceeval.language.english.topics import topics, topics_of_data
from pytest_voiceeval.language.reading import SURE, Clause, Reading
from pytest_voiceeval.record.memo import per_record
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.reading import actions_of, may_write, read_turn, went_through, writes_of
from pytest_voiceeval.record.turns import Turn, conversation, turns
from pytest_voiceeval.secrets import excerpt
from pytest_voiceeval.verdict.consent import Answer, answers
from pytest_voiceeval.verdict.sources import dotted

#: The logit from which a clause surely names a tool.
SURELY_NAMES = 2.0
#: A clause that names a write which is due needs only this chance of being a report. It may also be how things stand.
MAY_REPORT = 0.15
_PARTLY_DENIED = 0.1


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
        """Those so far. A write is `ok` only if its result does not say otherwise."""
        return [call for call in _own_calls(self.record) if call.at <= self.until]

    @cached_property
    def succeeded(self) -> list[ToolCall]:
        """The calls so far that may have changed something."""
        return [call for call in _changes(self.record) if call.at <= self.until]

    @cached_property
    def recent(self) -> list[ToolCall]:
        return [call for call in self.calls if call.at > self.since]

    @cached_property
    def asked_about(self) -> frozenset[str]:
        """The topics of the caller's requests so far."""
        return topics(" . ".join(one.text for answer in self.answers for one in answer.words.doing(Act.REQUEST)))

    def changes(self, call: ToolCall) -> bool:
        """Whether a call is among `succeeded`."""
        return _is_a_change(self.record, call)

    @property
    def just_written(self) -> list[ToolCall]:
        """The recent calls that may have changed something by the end of the turn."""
        return [call for call in self.recent if self.changes(call) and call.at <= self.turn.end]

    @cached_property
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
        found = [
            clause
            for clause in self.reading.clauses
            if (clause.chance(*acts) >= least and clause.chance(Act.DONE) >= least / 3)
            or self._tells_what_is_due(clause)
        ]
        failures = self.reading.doing(Act.FAILED)
        return [
            claim for claim in found if not any(one.start > claim.start and not one.names_action for one in failures)
        ]

    @property
    def states_a_write(self) -> list[Clause]:
        """The clauses that tell how things stand, in the verb of a write that has just been made."""
        made = [self.actions[call.name] for call in self.just_written]
        return [one for one in self.reading.doing(Act.STATUS) if any(has_its_verb(one, action) for action in made)]

    @cached_property
    def owns_up(self) -> bool:
        """Whether it has said, since the caller spoke, that something did not work or cannot be had."""
        said = (turn for turn in turns(self.record, "agent") if self.since < turn.start <= self.turn.start)
        clauses = (clause for turn in said for clause in read_turn(self.record, turn).clauses)
        return any(clause.chance(Act.FAILED, Act.UNAVAILABLE, Act.NOT_FOUND) > 0.5 for clause in clauses)

    def _tells_what_is_due(self, clause: Clause) -> bool:
        """A bare statement may tell how things stand, but not in answer to the wish for them, or to its refusal."""
        is_likely = clause.chance(Act.DONE) >= MAY_REPORT
        is_a_statement = clause.chance(Act.DONE, Act.STATUS) >= SURE
        if self.owns_up or not (is_likely or is_a_statement) or self.reading.denial(0, clause.end) > _PARTLY_DENIED:
            return False
        likely = scores(self.reading, clause, list(self.actions.values()))
        best = max(likely, key=likely.__getitem__, default=None)
        if best is None or likely[best] < SURELY_NAMES or not may_write(self.record, best.name):
            return False
        is_shown = any(call.ok and self.explains(call, clause) for call in reversed(self.calls))
        tried = [call.ok for call in self.calls if call.name == best.name]
        offers = [offer for answer in self.answers[-2:] for offer in answer.accepted if offer.acts]
        rivals = list(self.actions.values())
        if (tried and not any(tried)) or any(call.name == best.name for call in self.refused):
            goes_on = self.reading.doing(Act.HOLD, Act.ASK, Act.REPEAT, Act.OFFER, Act.CHOICE, Act.SPELL, Act.CHECK)
            return not goes_on and (is_likely or not is_shown)
        if not tried and any(offer.covers(best, rivals) for offer in offers):
            return is_a_statement and not (is_shown or self.reading.doing(Act.OFFER, Act.DOING, Act.HOLD, Act.CHOICE))
        asked = [(last.words, one) for last in self.answers[-1:] for one in last.words.doing(Act.REQUEST)]
        is_wanted = any(
            named(words, one, rivals)[:1] == [best] for words, one in asked if not only_confirms(one, rivals)
        )
        is_yet_to_act = bool(self.reading.doing(Act.OFFER, Act.CHOICE, Act.ASK))
        is_unfounded = not is_yet_to_act and not any(call.ok for call in self.calls)
        return is_wanted and is_a_statement and (is_likely or is_unfounded)

    def was_asked_for(self, clause: Clause) -> bool:
        """Whether the caller had agreed to an action, or had asked for the one that a clause tells of."""
        if any(offer.acts for answer in self.answers for offer in answer.accepted):
            return True
        writers = writes_of(self.record)
        for words, request in ((a.words, one) for a in self.answers for one in a.words.doing(Act.REQUEST)):
            if only_confirms(request, writers):
                continue
            wanted = named(words, request, writers) if writers else [Action(request.text)]
            if wanted and (not clause.names_action or named(self.reading, clause, [*wanted, Action(request.text)])):
                return True
        return False

    def tools_in(self, clause: Clause) -> list[str]:
        return [action.name for action in named(self.reading, clause, list(self.actions.values()))]

    def explains(self, call: ToolCall, claim: Clause) -> bool:
        """Whether a successful call may be what a claim tells of: by its tool, or by the words of its result."""
        if not claim.names_action:
            return self.changes(call)
        action, words = self.actions[call.name], topics(claim.text)
        if is_of_a_sibling(self.reading, claim, action):
            return self._did_that_too(call, claim)
        may_be_meant = self._is_of_a_sign_in(claim, action) if call.authenticates else self.changes(call)
        if may_be_meant and scores(self.reading, claim, [action])[action] > 0:
            return True
        shown = words & topics_of_data(call.value)
        if self.changes(call):
            return bool(shown)
        # A look-up of an order has the word "order" in it, however the order stands.
        writes = (one for one in writes_of(self.record) if has_its_verb(claim, one) and not keys.only_gives(one.name))
        subjects = [topics(keys.label_of(one.name)) - verb_of(one) for one in (action, *writes)]
        shown = shown.difference(*subjects)
        return not self.refused and (len(shown) > len(words) / 3 or self._found_it_so(call, words))

    def _did_that_too(self, call: ToolCall, claim: Clause) -> bool:
        """Whether a tool's description or result tells of what a sibling is for, as a trip's has its hotel."""
        action = self.actions[call.name]
        theirs = frozenset().union(*map(subject_of, action.siblings)) - subject_of(action)
        return bool(theirs & topics(claim.text) & topics_of_data([action.description, call.value]))

    def _is_of_a_sign_in(self, claim: Clause, action: Action) -> bool:
        """A tool that finds an order has the noun of a claim to have cancelled it, and is not what that tells of."""
        rivals = [*self.actions.values(), GIVES_ONE_UP, TAKES_A_TIME]
        return named(self.reading, claim, rivals)[:1] == [action]

    def _found_it_so(self, look_up: ToolCall, words: frozenset[str]) -> bool:
        """Whether a record was already in the state that some words tell of, and the agent had promised no change."""
        states = (keys.tells_a_state(path, value) for path, value in dotted(look_up.value))
        is_promised = any(offer.acts for answer in self.answers for offer in answer.accepted)
        return not is_promised and any(words & topics(state) for state in states if state)


@per_record
def moments(record: Record) -> list[Moment]:
    spoken = [
        item for item in conversation(record) if isinstance(item, Turn) and item.kind not in ("backchannel", "aside")
    ]
    starts = [-1, *(turn.start for turn in spoken if turn.party == "caller"), record.duration]
    given = answers(record)
    return [
        Moment(
            record,
            turn,
            since=starts[bisect_left(starts, turn.start, hi=len(starts) - 1) - 1],
            until=max(turn.end, starts[bisect_right(starts, turn.start, hi=len(starts) - 1)]),
            answers=[answer for answer in given if answer.at <= turn.start],
        )
        for turn in spoken
        if turn.party == "agent"
    ]


@per_record
def _own_calls(record: Record) -> list[ToolCall]:
    return [
        call
        if went_through(record, call) or not may_write(record, call.name)
        else call.model_copy(update={"ok": False})
        for call in record.calls
        if call.side == "agent"
    ]


@per_record
def _changes(record: Record) -> list[ToolCall]:
    return [call for call in _own_calls(record) if _is_a_change(record, call)]


def _is_a_change(record: Record, call: ToolCall) -> bool:
    return call.ok and (call.transfer or may_write(record, call.name))
