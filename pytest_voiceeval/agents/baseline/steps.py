"""A conversation written top to bottom, as a generator.

name = yield "What is your last name?"         # says it, and gets what was heard
found = yield use("get_reservation", ...)      # calls a tool, and gets its result
"""

from __future__ import annotations

import re
from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

from pytest_voiceeval.agents.baseline import hearing

_T = TypeVar("_T")
Row = dict[str, Any]

_MAX_TRIES = 4
#: A misheard character or two is worth a second look-up. More would be guessing at other people's bookings.
_MAX_GUESSES = 3
_REFUSES = re.compile(r"\b(?:no|nope|not|dont|doesnt|cant|wont|wait|need)\b")


class ToolUse(NamedTuple):
    """A step that calls a tool."""

    name: str
    args: Row


Steps = Generator[str | ToolUse, Any, _T]


def use(name: str, **args: Any) -> ToolUse:
    return ToolUse(name, args)


def failed(result: Row) -> bool:
    return result.get("status") == "error"


def propose(offer: str) -> Steps[tuple[bool, str]]:
    """Whether the caller clearly agrees, and their words."""
    heard = yield offer
    if not (hearing.ENGLISH.is_consent(heard) or _REFUSES.search(hearing.ENGLISH.normalize(heard))):
        heard = yield "Sorry, could you say that again?"
    return hearing.ENGLISH.is_consent(heard), heard


def authenticate(opening: str) -> Steps[Row | None]:
    """The caller's reservation. Whichever of the code and the name fails is asked for again, spelled."""
    codes, names = hearing.codes(opening), hearing.last_names(opening)
    if not (codes and names):
        heard = yield "I can help. What are your confirmation code and last name?"
        codes, names = hearing.codes(heard), hearing.last_names(heard)
    for attempt in range(_MAX_TRIES + 1):
        code_is_known = False
        for code in codes[:_MAX_GUESSES] if names else ():
            for name in names[:_MAX_GUESSES]:
                result = yield use("get_reservation", confirmation_number=code, last_name=name)
                if not failed(result):
                    return dict(result["reservation"])
                if not (code_is_known := result["error_type"] == "authentication_failed"):
                    break
            if code_is_known:
                codes = [code]
                break
        if attempt == _MAX_TRIES:
            break
        if code_is_known or (codes and not names):
            names = hearing.last_names((yield "Could you spell your last name, please?"), asked=True)
        else:
            codes = hearing.codes((yield "I couldn't find that. Could you spell your confirmation code again?"))
    return None
