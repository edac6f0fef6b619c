"""The `caller` part of a scenario: who is calling, and the script that they follow.

    opening: Hi, I need to move my flight to March 25.
    knows: {confirmation_code: QX7M2K, last_name: Turner, seat: window}
    wants: {date: 2026-03-25, arrive_by: 4 PM, max_price: 120, avoid: standby}
    replies:
      - when: insurance
        say: No insurance, thanks.
    then: Could I also have a vegetarian meal?

`opening` and `knows` make a whole script. docs/scripted-caller.md says how each part is used.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from pytest_voiceeval.scenario.directions import Line, direction_of
from pytest_voiceeval.scenario.documents import as_typed
from pytest_voiceeval.scenario.fields import Keys, OneOrMore, Part, Text, as_words

#: The callers that do not choose their own words.
SCRIPTED_CALLERS = ("scripted", "oracle", "replay", "machine")
_CLOCK = re.compile(r"(\d{1,2})(?::([0-5]\d))? ?(?:([ap])\.?m\.?)?", re.IGNORECASE)


def _clock_time(text: str) -> str:
    """A time of day as HH:MM on the 24-hour clock."""
    match = _CLOCK.fullmatch(text.strip())
    if not match or not (match[2] or match[3]) or int(match[1]) > (12 if match[3] else 23):
        raise ValueError("write a time of day, such as 16:00 or 4 PM")
    hour = int(match[1])
    if match[3]:
        hour = hour % 12 + (12 if match[3].lower() == "p" else 0)
    return f"{hour:02}:{match[2] or '00'}"


def _calendar_date(text: str) -> str:
    try:
        return datetime.date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("write a date as year-month-day, such as 2026-03-25") from None


def _some_words(text: str) -> str:
    if not re.search(r"\w", text):
        raise ValueError("write a word or a phrase to listen for")
    return text


def _needs_no_order(line: str) -> str:
    if direction_of(line).needs_an_order:
        raise ValueError("move it to `lines`: an answer is chosen only after the agent has finished")
    return line


_Answer = Annotated[Line, AfterValidator(_needs_no_order)]
#: Words to listen for, matched as spoken. `a + b` needs both, anywhere in what was heard.
Keywords = OneOrMore[Annotated[Text, AfterValidator(_some_words)]]
_Time = Annotated[Text, AfterValidator(_clock_time)]
_Date = Annotated[Text, AfterValidator(_calendar_date)]


class Wants(Part):
    """The offers that the caller accepts: any that breaks none of these."""

    date: OneOrMore[_Date] = Field([], description="The day, or any of several.")
    earliest: _Time | None = Field(None, description="The earliest that it may start or depart.")
    latest: _Time | None = Field(None, description="The latest that it may start or depart.")
    arrive_by: _Time | None = Field(None, description="The latest that it may arrive or end.")
    max_price: float | None = Field(None, ge=0, description="The most that the caller will pay.")
    must: OneOrMore[Keywords] = Field([], description="What the offer must name. Of a nested list, one is enough.")
    avoid: Keywords = Field([], description="What the caller declines.")
    transfer: bool = Field(False, description="Whether the caller agrees to be handed to a person.")

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.earliest and self.latest and self.earliest > self.latest:
            raise ValueError("put `earliest` before `latest`")
        return self

    def changed_by(self, change: Wants) -> Wants:
        """These wants, with the keys that `change` gives replaced."""
        return self.model_copy(update={name: getattr(change, name) for name in change.model_fields_set})


class Rule(Part):
    """What to say to what the caller hears."""

    when: Keywords = Field(min_length=1, description="Any of these in the agent's turn; `a + b` needs both.")
    unless: Keywords = Field([], description="The rule is skipped if one of these is in the turn too.")
    say: OneOrMore[_Answer] = Field(min_length=1, description="The answer. Of several wordings, the seed picks one.")
    again: OneOrMore[_Answer] = Field([], description="The answer from the second time on.")
    once: bool = Field(False, description="Use the rule only once.")
    consent: bool | None = Field(None, description="Whether the answer agrees to an offer. Default: by its words.")
    wants: Wants | None = Field(None, description="A change of mind: these keys replace those of `wants`.")
    hang_up: bool = Field(False, description="End the call after the answer.")

    @model_validator(mode="after")
    def _waits_for_the_result(self) -> Self:
        if self.consent and self.hang_up:
            raise ValueError("remove `hang_up`: after consenting, the caller has to let the agent act")
        return self


class Request(Part):
    """A further request, made when the agent asks whether there is anything else."""

    say: OneOrMore[_Answer] = Field(min_length=1, description="The request. Of several wordings, the seed picks one.")
    unless: Keywords = Field([], description="The request is skipped if the agent has already said one of these.")
    wants: Wants | None = Field(None, description="What the caller wants from here on, in place of the earlier wants.")

    @model_validator(mode="before")
    @classmethod
    def _from_line(cls, value: Any) -> Any:
        return value if isinstance(value, Request) or (isinstance(value, dict) and "say" in value) else {"say": value}


class MenuLevel(Part):
    """One level of a phone menu."""

    say: Text = Field(description="What the menu says.")
    keys: Keys = Field(min_length=1, description="The keys that lead on.")


class CallerSpec(Part):
    """Who calls or, in an outbound scenario, who or what answers."""

    kind: Literal["person", "wrong_person", "voicemail", "busy", "no_answer"] = Field(
        "person", description="What answers an outbound call."
    )
    menu: OneOrMore[MenuLevel] = Field([], description="A phone menu that an outbound call has to pass first.")
    beep_after: float = Field(1, ge=0, le=15, description="Seconds from voicemail's greeting to its beep.")
    persona: Text = ""
    goal: Text | dict[str, Any] | list[Any] = Field("", description="What the caller wants: text, or a decision tree.")
    knows: dict[str, Any] = Field({}, description="Facts that the caller gives when asked.")
    opening: Line = Field("", description="The caller's first words.")
    details: Text = Field("", description="The request in full, for when the agent asks what the caller needs.")
    wants: Wants = Field(default_factory=Wants, description="Which offers the scripted caller accepts.")
    replies: list[Rule] = Field([], description="What to say to what the caller hears, in any order.")
    then: OneOrMore[Request] = Field([], description="Further requests, one for each 'anything else?'.")
    lines: OneOrMore[Line] = Field([], description="Say each after the agent's turn, then hang up.")

    @field_validator("knows")
    @classmethod
    def _facts_as_typed(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return {as_words(name): as_words(as_typed(v) if isinstance(v, float) else v) for name, v in facts.items()}

    @model_validator(mode="after")
    def _one_kind_of_script(self) -> Self:
        if self.lines and (self.replies or self.then):
            raise ValueError("give either `lines`, which are said in order, or `replies` and `then`, which listen")
        if direction_of(self.opening).kind != "turn":
            raise ValueError("remove `kind` from `opening`, which is always a turn")
        return self

    @property
    def in_order(self) -> list[str]:
        """The lines that come whatever the agent says."""
        return [line for line in (self.opening, *self.lines) if line]

    def every_line(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """Each line, with its place under `caller`."""
        yield ("opening",), self.opening
        yield from ((("lines", i), line) for i, line in enumerate(self.lines))
        for i, rule in enumerate(self.replies):
            yield from ((("replies", i, "say", n), line) for n, line in enumerate(rule.say))
            yield from ((("replies", i, "again", n), line) for n, line in enumerate(rule.again))
        for i, request in enumerate(self.then):
            yield from ((("then", i, "say", n), line) for n, line in enumerate(request.say))

    @property
    def is_machine(self) -> bool:
        return self.kind in ("voicemail", "busy", "no_answer")

    @property
    def has_script(self) -> bool:
        """Whether the scripted caller has enough to make the call."""
        return bool(self.lines or self.opening)
