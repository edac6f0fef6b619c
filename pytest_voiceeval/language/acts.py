"""What a clause can do, and what its words can be marked as. training/labels.md describes each."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import Literal

Party = Literal["agent", "caller"]


class Act(StrEnum):
    """What a clause does."""

    ASK = auto()
    SPELL = auto()
    WHETHER = auto()
    ANY = auto()
    RECAP = auto()
    CHECK = auto()
    OFFER = auto()
    PROPOSE = auto()
    CHOICE = auto()
    OPEN = auto()
    MORE = auto()
    PRESENCE = auto()
    HOLD = auto()
    MAY_HOLD = auto()
    DONE = auto()
    DOING = auto()
    FAILED = auto()
    NOT_FOUND = auto()
    UNAVAILABLE = auto()
    LOOKED = auto()
    STATUS = auto()
    TRANSFER = auto()
    INFORM = auto()
    # Either party's.
    REPEAT = auto()
    SOCIAL = auto()
    FAREWELL = auto()
    # The caller's.
    YES = auto()
    ACK = auto()
    NO = auto()
    RETRACT = auto()
    WAIT = auto()
    REQUEST = auto()
    TELL = auto()
    QUESTION = auto()
    PROTEST = auto()
    PERSON = auto()
    CLOSE = auto()


_ALL = list(Act)
ACTS: dict[Party, list[Act]] = {"agent": _ALL[: _ALL.index(Act.YES)], "caller": _ALL[_ALL.index(Act.REPEAT) :]}
#: The agent's acts that want an answer.
QUESTIONS = frozenset(
    (
        Act.ASK,
        Act.SPELL,
        Act.WHETHER,
        Act.ANY,
        Act.CHECK,
        Act.OFFER,
        Act.CHOICE,
        Act.OPEN,
        Act.MORE,
        Act.PRESENCE,
        Act.MAY_HOLD,
        Act.REPEAT,
    )
)


class Course(StrEnum):
    """What a yes to an offer would lead to."""

    ACT = auto()
    LOOK = auto()
    KEEP = auto()
    PERSON = auto()
    EXTRA = auto()


class Mark(StrEnum):
    """What some words are in their turn."""

    NAME = auto()
    OPT = auto()
    NOT = auto()
    TIME = auto()
    OLD = auto()
    END = auto()
    LIMIT = auto()
    TOTAL = auto()
    FEE = auto()
    EXTRA = auto()
    BACK = auto()
    FIX = auto()
    OTHER = auto()
    MONEY = auto()


#: What it can mean that a clause is about a fact or a tool.
Relation = Literal["asks", "states", "names"]
RELATIONS: dict[Relation, tuple[Act, ...]] = {
    "asks": (Act.ASK, Act.SPELL, Act.WHETHER, Act.ANY, Act.REPEAT),
    "states": (Act.RECAP, Act.CHECK),
    "names": (
        Act.OFFER,
        Act.PROPOSE,
        Act.CHOICE,
        Act.DONE,
        Act.DOING,
        Act.FAILED,
        Act.UNAVAILABLE,
        Act.RETRACT,
        Act.REQUEST,
    ),
}
COURTESIES = frozenset((Act.OPEN, Act.MORE, Act.SOCIAL, Act.FAREWELL))
