"""A record read as a conversation: who said what, in order, with the tool calls between."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.record.memo import per_record
from pytest_voiceeval.record.model import Heard, Party, Record, SpeechKind, ToolCall


@dataclass
class Turn:
    """One party's speech up to the other's next turn or a tool call."""

    number: int
    party: Party
    start: int
    end: int
    said: str | None
    """What the speaker meant to say, if that is known."""
    heard: str | None = None
    """What the other party made of it, if that is known."""
    kind: SpeechKind = "turn"
    cut_off: bool = False
    consent: bool = False
    act: Act | None = None
    accepted: str = ""

    @property
    def text(self) -> str:
        return self.said if self.said is not None else self.heard or ""


def other(party: Party) -> Party:
    return "agent" if party == "caller" else "caller"


def conversation(record: Record) -> list[Turn | ToolCall]:
    """Turns, numbered from 1, and tool calls, by time."""
    return list(_conversation(record))


@per_record
def _conversation(record: Record) -> list[Turn | ToolCall]:
    pieces = [
        Turn(0, u.party, u.start, u.end, u.text, None, u.kind, bool(u.unplayed), u.consent, u.act, u.accepted)
        for u in record.utterances
        if u.text
    ]
    with_words = {piece.party for piece in pieces}
    pieces += [
        Turn(0, other(h.listener), h.start, h.end, None, h.text)
        for h in record.heard
        if other(h.listener) not in with_words
    ]

    items: list[Turn | ToolCall] = []
    spoken: list[Turn] = []
    # Without audio several things share a moment, and a call comes before the words that report it.
    unsorted: list[Turn | ToolCall] = [*record.calls, *pieces]
    for item in sorted(unsorted, key=lambda i: i.start if isinstance(i, Turn) else i.at):
        # A remark in passing does not divide the agent's turn.
        by_agent = isinstance(item, Turn) and item.party == "agent"
        last = next((i for i in reversed(items) if not (by_agent and _in_passing(i))), None)
        if isinstance(item, Turn) and isinstance(last, Turn) and (last.party, last.kind) == (item.party, item.kind):
            last.end, last.cut_off, last.consent = max(last.end, item.end), item.cut_off, last.consent or item.consent
            if item.act and (last.act is not Act.YES or item.act in (Act.NO, Act.RETRACT, Act.WAIT)):
                last.act, last.accepted = item.act, item.accepted
            last.said, last.heard = _joined(last.said, item.said), _joined(last.heard, item.heard)
            continue
        items.append(item)
        if isinstance(item, Turn):
            spoken.append(item)
            item.number = len(spoken)
    for party in with_words:
        theirs = [turn for turn in spoken if turn.party == party]
        for heard in record.heard:
            if heard.listener != party:
                _attach(heard, theirs)
    return items


def turns(record: Record, party: Party | None = None) -> list[Turn]:
    return list(_turns(record, party))


@per_record
def _turns(record: Record, party: Party | None) -> list[Turn]:
    return [item for item in _conversation(record) if isinstance(item, Turn) and party in (None, item.party)]


def caller_turns(record: Record) -> list[Turn]:
    """The caller's turns that are meant for an answer."""
    return [turn for turn in turns(record, "caller") if turn.kind in ("turn", "barge_in")]


def shows_hearing(record: Record) -> bool:
    """Whether the agent shows what it heard."""
    return any(heard.listener == "agent" for heard in record.heard)


def _in_passing(item: Turn | ToolCall) -> bool:
    return isinstance(item, Turn) and item.kind in ("backchannel", "aside")


def _attach(heard: Heard, theirs: list[Turn]) -> None:
    """Give what was heard to the turn that it overlaps most, or failing that to the nearest."""
    first, last = (bisect_left(theirs, moment, key=lambda turn: turn.start) for moment in (heard.start, heard.end))
    turn = max(theirs[max(0, first - 1) : last + 1], key=lambda t: min(t.end, heard.end) - max(t.start, heard.start))
    turn.heard = _joined(turn.heard, heard.text)


def _joined(first: str | None, second: str | None) -> str | None:
    return second if first is None else first if second is None else f"{first} {second}".strip()
