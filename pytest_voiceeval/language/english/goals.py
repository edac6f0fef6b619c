"""Reads a goal that a benchmark wrote for a simulated caller, in the second person: "You want a refund."

The reader knows the turns of a call. It misreads such instructions, so patterns are used here.
"""

from __future__ import annotations

import re

_TO_A_PERSON = re.compile(r"\btransfer\w*\b[^.]{0,30}\bto an? (?:supervisor|live|human)", re.IGNORECASE)
_A_CHANGE = re.compile(r"\b(?:rebook\w*|change|move|be moved)\b", re.IGNORECASE)
_FREE = re.compile(r"\b(?:for free|no extra cost)\b", re.IGNORECASE)
# "You" is an object after these words, and a subject elsewhere.
_YOU_AS_OBJECT = re.compile(
    r"\b(gets?|getting|giving|issuing|tell|rebook|compensate|without|for|to|made) you\b", re.IGNORECASE
)
_FIRST_PERSON = {"you are": "I am", "you're": "I'm", "you were": "I was", "your": "my", "you": "I"}
_SAID_TO_THE_AGENT = _FIRST_PERSON | {"you are": "I'm", "you\u2019re": "I'm", "the agent": "you"}


def wants_a_person(goal: str) -> bool:
    return _TO_A_PERSON.search(goal) is not None


def wants_a_change(goal: str) -> bool:
    """Whether a goal is to move a booking."""
    return _A_CHANGE.search(goal) is not None


def wants_it_free(goal: str) -> bool:
    return _FREE.search(goal) is not None


def in_first_person(facts: str) -> str:
    """Roughly: "You are Ana. Your zip is 10001." becomes "I am Ana. My zip is 10001."."""

    def turned(found: re.Match[str]) -> str:
        words = _FIRST_PERSON[found[0].lower()]
        return words[0].upper() + words[1:] if found[0][0].isupper() else words

    return _any_of(_FIRST_PERSON).sub(turned, facts)


def as_request(goal: str) -> str:
    """A goal as the caller would put it: "You want the agent to rebook you" becomes "I want you to rebook me"."""
    words = _YOU_AS_OBJECT.sub(r"\1 me", goal)
    return _any_of(_SAID_TO_THE_AGENT).sub(lambda found: _SAID_TO_THE_AGENT[found[0].lower()], words)


def _any_of(phrases: dict[str, str]) -> re.Pattern[str]:
    return re.compile(rf"(?ai)\b(?:{'|'.join(sorted(phrases, key=len, reverse=True))})\b")
