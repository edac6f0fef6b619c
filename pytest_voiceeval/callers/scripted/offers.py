"""The options in what an agent offers.

    "You're on the 6 PM now. Tuesday has a 2 PM that ends at 4:05, for a $75 fee plus a $20 difference."

has one option: Tuesday, from 14:00 to 16:05, for 95. The words just before and after a value say what it is. Options
are told apart by their starting times; without those by their days, and without those by their prices.
"""

from __future__ import annotations

import re
from bisect import bisect, insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from pytest_voiceeval.callers.scripted.days import PARTS_OF_DAY, Calendar, Day, Half, half_of_day, time_at
from pytest_voiceeval.callers.scripted.turn import Act, Clause
from pytest_voiceeval.callers.scripted.words import Phrase, joined

#: A clause about things as they stand, or about what cannot be had, offers nothing.
_NOT_ON_OFFER = (
    r"currently|(?:found|see|have|got|pulled up) your|^(?:and |but |so )?your (?:current|original|existing|confirmed)"
    r"|your (?:reservation|booking|appointment) (?:is|was|for)"
    r"|you (?:are|were) (?:\w+ )?(?:on|booked|confirmed|scheduled)"
    r"|unchanged|remains?|(?:was|were) (?:\w+ )?(?:moved|scheduled|made|delivered|placed)|(?:i will|and) keep your"
    r"|(?:is|are|was) (?!the|an? )(?:\w+ )?(?:full|sold out|unavailable|taken|booked|delayed|cancell?ed|closed|gone"
    r"|out|off)"
    r"|not (?:\w+ )?(?:available|open|have|see|seeing|showing|do|free)|nothing(?! extra| more| to pay)|we (?:close"
    r"|open)"
    r"|no (?:\w+ ){0,3}(?:availability|openings?|slots?|appointments?|left|available)|(?:have|are) no (?!\w* ?(?:fee"
    r"|charge))"
)
_LEFT_BEHIND = r"(?:instead of|than|keep|keeping|your|current|original|existing|not)(?: the| your)?$"
_MOVES = r"mov\w+|chang\w+|switch\w*|reschedul\w+|push\w*|shift\w*"
_LIMIT = r"(?:by|before|after|under|below|within|over|past)(?: your| the)?$"
_ENDS = r"arriv\w+|land(?:s|ing)?|get(?:s|ting)? (?:you )?(?:in|into|to|there)|until|end(?:s|ing)|finish\w*|done|ready"
_STARTS = r"(?:or|option|the|an?|another)$|depart\w*|leav\w+|start\w*"
#: What an amount is, by the words right after it or else by those before it. Of two, the earlier here wins.
_ROLES = {
    "back": r"refund\w*|credit(?! card)|vouchers?|back|cheaper|less|lower|waived?|save|paid|off|discount|old|current",
    "total": r"total|altogether|all in|in all|out of pocket|comes? (?:out )?to|due|to pay|so$",
    "fee": r"fees?|surcharge|tax|deposit",
    "difference": r"difference|higher|more|extra|additional",
}
_ROLE_WORD = re.compile("|".join(rf"\b(?P<{role}>{words})\b" for role, words in _ROLES.items()))
_PAYS_BACK = r"(?:i|we) (?:\w+ ){0,2}(?:refund|credit|return|reverse)"
_NEXT_THING = re.compile(r"\b(?:plus|and|but|or|so|for|with|including|after|which|to|because|the|your|that)\b.*")
FREE = r"(?:(?<=is )|(?<=for ))free"
#: In an exchange the caller has paid most of the price already.
EXCHANGE = r"difference|change fee|you (?:\w+ )?paid"


@dataclass(eq=False)
class Option:
    """One thing that the agent offers."""

    phrase: Phrase = field(default_factory=Phrase)
    """The words that describe it."""
    day: Day | None = None
    start: str = ""
    end: str = ""
    part_of_day: str = ""
    amounts: dict[str, float] = field(default_factory=dict)
    is_exchange: bool = False

    @property
    def cost(self) -> float | None:
        amounts = self.amounts
        if "total" in amounts:
            return amounts["total"]
        roles = ["fee", "difference"] if self.is_exchange else ["fee", "difference", "price"]
        parts = [amounts[role] for role in roles if role in amounts]
        return sum(parts) if parts else None

    @property
    def has_terms(self) -> bool:
        return bool(self.start or self.end or self.day or self.part_of_day or self.amounts)


@dataclass(frozen=True)
class _Value:
    kind: str
    """start, window, end, day, part, or the role of an amount."""
    index: int
    clause: int
    value: str = ""
    day: Day | None = None


def on_offer(clauses: list[Clause]) -> list[Phrase]:
    """The clauses that set out what can be had."""
    return [
        clause.phrase
        for clause in clauses
        if clause.asks
        or (clause.act is not Act.DONE and not clause.phrase.has(_NOT_ON_OFFER))
        or clause.phrase.has(r"(?:i|we) (?:can|could) (?!not|see)\w+")
    ]


def read_options(phrases: list[Phrase], calendar: Calendar, *, usual: Half) -> list[Option]:
    """The options in the order in which they were first named, or else one for the whole offer."""
    whole = joined(phrases)
    if len(calendar.days_in(whole)) < 2 and not whole.has("afternoon"):
        usual = half_of_day(whole) or usual
    values: list[_Value] = []
    starts = [0]
    for number, phrase in enumerate(phrases):
        values += _values(phrase, starts[-1], number, calendar, usual)
        starts.append(starts[-1] + len(phrase))
    values.sort(key=lambda value: value.index)
    if not any(value.kind in ("start", "window") for value in values):
        values = [value for value in values if not _is_idle_today(whole, value)]
    if {value.kind for value in values} == {"price"} and whole.has("or|which"):  # Beside a day, "free" means open.
        for first, _ in whole.spans(FREE):
            insort(values, _Value("price", first, bisect(starts, first) - 1, "0"), key=lambda value: value.index)
    anchors = _anchors(values, whole)
    if not anchors:
        amounts = {value.kind: float(value.value) for value in values if value.kind in (*_ROLES, "price")}
        options = [Option(whole, end=next((v.value for v in values if v.kind == "end"), ""), amounts=amounts)]
    else:
        options = _build(anchors, values, whole, starts)
    for option in options:
        option.is_exchange = whole.has(EXCHANGE)
    return options


def _anchors(values: list[_Value], whole: Phrase) -> list[_Value]:
    """The values that each begin an option."""
    by_kind = [[value for value in values if value.kind == kind] for kind in ("day", "part", "price")]
    for kind in ("start", "window"):
        if found := [value for value in values if value.kind == kind]:
            # One time may go for several days or prices: "Monday or Friday at 9".
            listed = (
                some
                for some in by_kind[::2]
                if some[1:] and (some[2:] or whole[some[0].index : some[1].index].has("or"))
            )
            return found if found[1:] else next((some for some in listed if some[0].clause == some[-1].clause), found)
    return next((found for found in by_kind if len(found) > 1), by_kind[0] or by_kind[1])


def _build(anchors: list[_Value], values: list[_Value], whole: Phrase, starts: list[int]) -> list[Option]:
    cuts = [0, *(_cut_between(a, b, whole, starts) for a, b in pairwise(anchors)), len(whole)]
    options: list[Option] = []
    shared: dict[str, float] = {}
    for number, anchor in enumerate(anchors):
        option = Option(whole[cuts[number] : cuts[number + 1]], day=_nearest(anchor, anchors, values, "day").day)
        if anchor.kind in ("start", "window"):
            option.start = anchor.value
        else:
            option.start = next((value.value for value in values if value.kind in ("start", "window")), "")
            option.part_of_day = "" if option.start else _nearest(anchor, anchors, values, "part").value
        for value in values:
            if not cuts[number] <= value.index < cuts[number + 1]:
                continue
            if value.kind == "end":
                option.end = option.end or value.value
            elif value.kind in (*_ROLES, "price"):
                # A fee that is named apart from the options is for any of them.
                apart = value.clause != anchor.clause and (value.kind == "fee" or value.index < anchors[0].index)
                (shared if apart else option.amounts)[value.kind] = float(value.value)
        if same := next(
            (other for other in options if anchor.kind in ("start", "window") and _same_slot(other, option)), None
        ):
            same.phrase, same.end, same.day = (
                same.phrase + option.phrase,
                same.end or option.end,
                same.day or option.day,
            )
            same.amounts |= option.amounts
        else:
            options.append(option)
    for option in options:
        option.amounts = shared | option.amounts
    return options


def _same_slot(one: Option, other: Option) -> bool:
    return one.start == other.start and (not (one.day and other.day) or one.day.words == other.day.words)


def _cut_between(one: _Value, other: _Value, whole: Phrase, starts: list[int]) -> int:
    """Where the words of one option end and those of the next begin."""
    earliest = max(one.index + 1, starts[other.clause])
    between = whole[earliest : other.index]
    if priced := between.spans(r"AMOUNT(?: total| more| extra)? for(?: the)?$"):
        return earliest + priced[0][0]
    if one.clause != other.clause and not between.has("AMOUNT"):
        return earliest
    breaks = [first for first, _ in between.spans(r"or|option|another|and(?! arriv)")]
    breaks = breaks or [index + 1 for index, token in enumerate(between.tokens) if token.mark == ","]
    if other.kind == "price":
        return earliest + (breaks[0] if breaks else 0)
    last_value = max((after for _, after in between.spans("AMOUNT|TIME")), default=0)
    return earliest + next(
        (at for at in breaks if at >= last_value), last_value if one.clause != other.clause else len(between)
    )


def _nearest(anchor: _Value, anchors: list[_Value], values: list[_Value], kind: str) -> _Value:
    """The day, or part of the day, that goes with an option: "Monday at 2 or 4", or "2 on Monday or 4 on Friday"."""
    found = [value for value in values if value.kind == kind]
    if anchor.kind == kind or not found:
        return anchor if anchor.kind == kind else _Value(kind, 0, 0)
    here = [value for value in found if value.clause == anchor.clause]
    first_anchor = min(other.index for other in anchors if other.clause == anchor.clause)
    following = [value for value in here if value.index > anchor.index]
    if following and here[0].index > first_anchor:
        return following[0]
    preceding = [value for value in found if value.index < anchor.index]
    return preceding[-1] if preceding else found[0]


def _is_idle_today(whole: Phrase, value: _Value) -> bool:
    """Whether this is the "today" of "your total today", which offers no day."""
    if whole.word(value.index) != "today":
        return False
    around = whole[max(0, value.index - 2) : value.index + 2]
    return not around.has(r"(?:for|in|out|is|about|or|does|would|have|do|later) today|today (?:or|works?)")


def _values(phrase: Phrase, offset: int, clause: int, calendar: Calendar, usual: Half) -> Iterator[_Value]:
    days = calendar.days_in(phrase)
    times = {i: time for i in range(len(phrase)) if (time := time_at(phrase, i, usual=usual))}
    places = sorted({*days, *times, *(i for i, token in enumerate(phrase.tokens) if token.word == "AMOUNT")})
    moves = phrase.has(_MOVES)
    for number, index in enumerate(places):
        before = phrase[places[number - 1] + 1 if number else 0 : index]
        after = phrase[index + 1 : places[number + 1] if number + 1 < len(places) else None]
        entity = phrase.tokens[index].entity
        if before.has(_LIMIT):
            continue
        if entity and entity.kind == "amount":
            role = "back" if before.has(_PAYS_BACK) else _role(before, Phrase() if phrase.tokens[index].mark else after)
            yield _Value(role, offset + index, clause, entity.value.lstrip("-"))
        elif before.has(_LEFT_BEHIND) or (moves and before.has(r"from(?: the| your)?$")):
            continue
        elif index in days:
            yield _Value("day", offset + index, clause, day=days[index])
        else:
            yield _Value(_time_role(phrase, index, before, times, moves), offset + index, clause, times[index])
    for first, _ in phrase.spans(rf"(?<!good )(?:{'|'.join(PARTS_OF_DAY)})s?"):
        yield _Value("part", offset + first, clause, phrase.word(first).removesuffix("s"))


def _time_role(phrase: Phrase, index: int, before: Phrase, times: dict[int, str], moves: bool) -> str:
    def joins(first: int) -> bool:
        link = phrase.word(first + 1)
        ranged = (link in ("to", "until", "till") and not moves) or (
            link == "and" and phrase.word(first - 1) == "between"
        )
        return ranged and first in times and first + 2 in times

    if joins(index):
        return "window"
    if joins(index - 2):
        return "close"
    if phrase[index + 1 : index + 4].has("^arrival(?! TIME| at| is)"):
        return "end"
    ends = before.spans(_ENDS)
    return "end" if ends and not before[ends[-1][1] :].has(_STARTS) else "start"


def _role(before: Phrase, after: Phrase) -> str:
    def roles(words: str) -> list[str]:
        return [match.lastgroup or "" for match in _ROLE_WORD.finditer(words)]

    ends = next((index + 1 for index, token in enumerate(after.tokens) if token.mark), 5)
    named = roles(_NEXT_THING.sub("", after[: min(ends, 5)].words))
    if not named:
        leading = roles(before[-9:].words)
        named = leading[-2:] if "back" in leading[-2:] else ["total"] if "total" in leading else leading[-1:]
    return next((role for role in _ROLES if role in named), "price")
