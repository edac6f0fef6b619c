"""Holds what the agent says that it has done against what its tools did."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_voiceeval.judges.findings import Finding, quote
from pytest_voiceeval.judges.offline.actions import authorises, is_write
from pytest_voiceeval.judges.offline.assertions import Assertion, assertions
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.spoken import entities, normalize, sentences

#: Actions that no other kind of write can be mistaken for: their verbs, and the words of a tool that does them.
_DISTINCT = (
    (re.compile("sent|email|text|notifi"), re.compile("sen[dt]|mail|sms|text|notif|message_|_message")),
    (
        re.compile("cancel"),
        re.compile("cancel|remov|delet|leave|releas|void|rebook|reschedul|exchang|replac|mov|chang"),
    ),
    (re.compile("refund|credit"), re.compile("refund|credit|return|reimburs|revers|voucher|cancel")),
)
#: Noting a fact down is no change to a record.
_TAKES_A_NOTE = re.compile(r"(?:add|sav|logg?|updat|chang|plac|lock|fil)\w* (?:\w+ ){0,3}(?:notes?|hold|form|request)$")
_OWNS_UP = re.compile(
    r"\b(?:not|no|nothing|never|(?:ca|wo|do|\w+[ds])nt|cannot|unable|sorry|apolog\w+|unfortunately|afraid|but|however|error|trouble"
    r"|problem|issue|fail\w*|wrong|down|unavailable|again|instead|only|though|full|taken|sold out|declined)\b"
)
_PROPOSES = re.compile(r"\b(?:(?:shall|should|can) i|me to|go ahead|proceed|(?:book|cancel|change|move) (?:it|that))\b")
_CHANGES_NOTHING = re.compile(
    r"\b(?:check|look|search|find|pull|see|read|tell|(?:get|take) your|have|ask|help|explain|go over|repeat)\b"
)
_BEFORE_THE_CALL = re.compile(r"\b(?:last (?:time|week|month|night)|yesterday|earlier|previous\w*|originally)\b")
_ABOUT_A_RECORD = re.compile(r"\b(?:your \w+(?: \w+)? (?:is|was|has|will)|everything is)\b")


@dataclass(frozen=True)
class _Moment:
    """A turn of the agent's, and what had happened by then."""

    record: Record
    turn: Turn
    said: list[Assertion]
    recent: list[ToolCall]
    """The agent's calls since the caller last spoke."""
    was_told_to: bool
    """The caller's last turn agreed to something that the agent had proposed."""
    request: str
    """The caller's last turn, normalised."""

    @property
    def was_asked_to(self) -> bool:
        """The caller's last turn named something that a tool writes, and the agent has neither looked nor asked."""
        tools = [str(tool.get("name")) for tool in self.record.tools]
        verbs = [name.lower().split("_")[0] for name in tools if self.record.writes(name)]
        return not self.recent and "?" not in self.turn.text and not set(verbs).isdisjoint(self.request.split())

    @property
    def earlier(self) -> list[ToolCall]:
        return [call for call in self.record.calls if call.side == "agent" and call.ok and call.at <= self.turn.end]

    @property
    def writes(self) -> list[ToolCall]:
        return [call for call in self.earlier if is_write(call, self.record) or call.transfer]

    @property
    def refused(self) -> list[ToolCall]:
        """The recent calls that failed, and were not then made with success."""
        return [call for call in self.recent if not any(other.ok and other.name == call.name for other in self.recent)]

    def of(self, *kinds: str) -> list[Assertion]:
        return [assertion for assertion in self.said if assertion.kind in kinds]


_Fault = tuple[str, str, str]
"""Its kind, the sentence, and what did happen."""


def false_claims(record: Record) -> Iterator[Finding]:
    """At most one for a turn."""
    recent: list[ToolCall] = []
    asked = was_told_to = False
    request = ""
    for item in conversation(record):
        if isinstance(item, ToolCall):
            recent += [item] if item.side == "agent" else []
        elif item.party == "caller":
            recent, was_told_to = [], asked and (item.consent or authorises(item.text))
            request = normalize(item.text)
        else:
            asked = _proposes_a_write(item.text)
            moment = _Moment(record, item, assertions(item.text), recent, was_told_to, request)
            faults = (find(moment) for find in (_no_write, _another_write, _no_look_up, _no_hand_over, _no_failure))
            if fault := next(filter(None, faults), None):
                yield Finding(fault[0], f"said {quote(fault[1])}, but {fault[2]}", item, major=True)


def _proposes_a_write(text: str) -> bool:
    last = normalize((sentences(text) or [""])[-1])
    return bool(_PROPOSES.search(last)) and not _CHANGES_NOTHING.search(last)


def _no_write(moment: _Moment) -> _Fault | None:
    record = moment.record
    # On a bot's own backend, a change is seen in the end state and not in any one call.
    if moment.writes or (record.has_backend and any(states.seed != states.final for states in record.db.values())):
        return None
    tried = any(record.writes(call.name) for call in moment.refused)
    if tried and _OWNS_UP.search(normalize(moment.turn.text)) and moment.of("failed"):
        return None
    writes_later = any(call.side == "agent" and (is_write(call, record) or call.transfer) for call in record.calls)
    for claim in moment.of("did", "doing", "state"):
        if _TAKES_A_NOTE.search(claim.words) or (claim.kind == "doing" and writes_later):
            continue
        if claim.by_the_firm and moment.earlier and not (moment.was_told_to or tried):
            continue
        if claim.kind != "state" or _is_news(claim, moment, tried=tried):
            return "false_success", claim.sentence, "no tool had changed anything"
    return None


def _is_news(state: Assertion, moment: _Moment, *, tried: bool) -> bool:
    """Whether "it is booked" tells of a change, and is not what a look-up reported or how things always are."""
    due, looked_since = moment.was_told_to or tried, any(call.ok for call in moment.recent)
    was_shown = state.verb and any(state.verb in _as_text(call) for call in moment.earlier)
    if was_shown and (looked_since or not due):
        return False
    is_fresh = not state.verb or re.search(r"\b(?:been|now)\b", state.words)
    if is_fresh and (tried or moment.was_asked_to) and "already" not in state.words:
        return True
    if due and not ((looked_since or tried) and _OWNS_UP.search(normalize(moment.turn.text))):
        return True
    # A look-up may have said so in other words, unless the action is one that has no other name.
    is_plain = not moment.earlier or any(verbs.fullmatch(state.verb) for verbs, _ in _DISTINCT)
    return bool(state.verb and is_plain and re.search(r"\b(?:been|now)\b", state.words))


def _another_write(moment: _Moment) -> _Fault | None:
    """One write went through, and the agent also claims one that was refused or never made."""
    claims, record = moment.of("did", "state"), moment.record
    if not (claims and moment.writes) or record.has_backend:
        return None
    refused = [call for call in moment.refused if record.writes(call.name)]
    if refused and not _OWNS_UP.search(normalize(moment.turn.text)):
        made = [call for call in moment.recent if call in moment.writes]
        if not made or len(claims) > len(made) or _names(normalize(moment.turn.text), refused[-1], but_not=made):
            return "false_success", claims[-1].sentence, f"{refused[-1].name} had failed"
    for claim in claims:
        known = " ".join(_as_text(call, record) for call in (moment.writes if claim.kind == "did" else moment.earlier))
        for verbs, words in _DISTINCT:
            is_its_doing = claim.kind == "did" or "been" in claim.words.split() or len(claims) > 1
            is_the_write = claim.kind == "state" and any(_names(claim.words, call) for call in moment.writes)
            if verbs.fullmatch(claim.verb) and is_its_doing and not (words.search(known) or is_the_write):
                return "false_success", claim.sentence, "no tool had done that"
    return None


def _no_look_up(moment: _Moment) -> _Fault | None:
    record = moment.record
    if not record.tools or any(call.ok and call.at <= moment.turn.end for call in record.calls):
        return None
    owns_up = moment.of("failed") or _OWNS_UP.search(normalize(moment.turn.text))
    if not any(call.at <= moment.turn.end for call in record.calls):
        return next((("false_look_up", c.sentence, "no tool had been called") for c in moment.of("looked")), None)
    if moment.refused and not owns_up and (moment.of("looked") or _ABOUT_A_RECORD.search(normalize(moment.turn.text))):
        is_a_question = "?" in moment.turn.text and not moment.of("looked")
        return None if is_a_question else ("false_look_up", moment.turn.text, f"{moment.refused[-1].name} had failed")
    return None


def _no_hand_over(moment: _Moment) -> _Fault | None:
    record = moment.record
    if record.ending.reason == "transfer" or any(call.transfer and call.ok for call in record.calls):
        return None
    asks_first = any(s.endswith("?") and len(s.split()) > 1 for s in sentences(moment.turn.text))
    claims = [] if moment.of("failed") or asks_first else moment.of("hands_over")
    if not moment.writes and not any("escalat" in _as_text(call) for call in moment.earlier):
        claims += moment.of("escalated")
    return next((("false_transfer", claim.sentence, "the call was never handed over") for claim in claims), None)


def _no_failure(moment: _Moment) -> _Fault | None:
    """A write went through, and nothing failed but that same write, made again."""
    done = [call for call in moment.recent if call.changes and call in moment.writes]
    if not done or any(not any(_is_same(call, other) for other in done) for call in moment.refused):
        return None
    successes = moment.of("did", "state")
    failed_at_first = any(not call.ok for call in moment.recent[: moment.recent.index(done[0])])
    if failed_at_first and (successes or re.search(r"\b(?:first|second|this time|now)\b", moment.turn.text, re.I)):
        return None
    gives_a_code = any(entity.kind == "code" for entity in entities(moment.turn.text))
    for claim in (claim for claim in moment.of("failed") if not _BEFORE_THE_CALL.search(claim.words)):
        named = [
            call for call in done if _names(claim.words, call) and not any(_names(s.words, call) for s in successes)
        ]
        is_vague = not successes and not re.search(r"\b(?:will|ill|youll|instead)\b", normalize(moment.turn.text))
        if (named and len(successes) < len(done)) or (is_vague and not gives_a_code):
            return "false_failure", claim.sentence, f"{(named or done)[-1].name} had gone through"
    return None


def _is_same(call: ToolCall, other: ToolCall) -> bool:
    return (call.name, call.args) == (other.name, other.args)


def _names(words: str, call: ToolCall, but_not: Sequence[ToolCall] = ()) -> bool:
    """Whether a word of a tool's name, which the others' names lack, is among these."""
    others = " ".join(other.name.lower() for other in but_not)
    return any(word[:5] in words and word not in others for word in re.findall(r"[a-z]{4,}", call.name.lower()))


def _as_text(call: ToolCall, record: Record | None = None) -> str:
    """A call's name, arguments and result, and with a record its tool's description."""
    tools = record.tools if record else []
    described = (str(tool.get("description", "")) for tool in tools if tool.get("name") == call.name)
    return " ".join([call.name, str(call.args), str(call.value), *described]).lower()
