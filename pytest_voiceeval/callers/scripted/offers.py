"""The options in what an agent offers, and what the caller has against each.

    "You're on the 6 PM now. The 2 PM arrives at 4:05, for a $75 fee plus $20 fare difference."

has one option, which starts at 14:00, arrives at 04:05 or 16:05 and costs 95. The words just before and after a time or
an amount say what it is.
"""

from __future__ import annotations

import datetime
import re
from dataclasses import dataclass, field

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.facts import say_date
from pytest_voiceeval.callers.scripted.turn import has_keyword
from pytest_voiceeval.scenario.script import Wants

#: A sentence about the booking as it stands, or about what cannot be had, offers nothing.
_NOT_ON_OFFER = re.compile(
    r"\b(?:currently|(?:found|see|have) your|your (?:current|original|existing|confirmed|reservation|booking)"
    r"|(?:youre|you are) (?:\w+ )?(?:on|booked|confirmed)|unchanged|remains?"
    r"|(?:was|were) (?:\w+ )?(?:moved|scheduled|made)"
    r"|(?:is|are|was) (?:\w+ )?(?:full|sold out|unavailable|taken|booked|delayed|canceled)|(?:not|isnt) available"
    r"|(?:dont|do not) have|nothing|no (?:\w+ ){0,3}(?:tables?|availability|openings?|flights?|seats))\b"
)
_CLAUSE = re.compile(r"[;:] |,? (?=but |however|while |so I|and (?:I|there) |I (?:can|have|found) )")
_LEFT_BEHIND = re.compile(r"\b(?:from|instead of|than|keep(?:ing)?|your|current|original)(?: the| your| flight)?$")
_LIMIT = re.compile(r"\b(?:by|before|after|between|under|below|within|over)(?: your| the)?$")
_ARRIVES = re.compile(
    r"\b(?:arriv\w+|land(?:s|ing)?|get(?:s|ting)? (?:you )?(?:in|into|to|there)|until|end(?:s|ing))\b"
)
_DEPARTS = re.compile(r"\b(?:depart\w*|leav\w+|start\w*|or|option|the|an?)$|\b(?:depart\w*|leav\w+)\b")
#: What an amount is, by the words right after it or else by those before it. Of two, the earlier here wins.
_AMOUNTS = {
    "back": r"refund\w*|credit|vouchers?|back|cheaper|less|lower|waived?|save|paid",
    "total": r"total|altogether|all in|in all|out of pocket|comes to|so$",
    "fee": r"fees?",
    "difference": r"difference|higher|more|extra|additional",
    "fare": r"fares?",
}
_AMOUNT_WORD = re.compile("|".join(rf"\b(?P<{role}>{words})\b" for role, words in _AMOUNTS.items()))
_PAYS_BACK = re.compile(r"\b(?:i|ill|we|well) (?:\w+ )?(?:refund|credit|return|reverse)\b")
_NEXT_THING = re.compile(r"\b(?:plus|and|but|or|so|for|with|including|after|which|to|because)\b.*")


@dataclass
class Option:
    words: str = ""
    """The clauses that describe it, normalised."""
    starts: tuple[str, ...] = ()
    """The readings of one time: without AM or PM there are two."""
    arrives: tuple[str, ...] = ()
    dates: set[str] = field(default_factory=set)
    amounts: dict[str, float] = field(default_factory=dict)

    @property
    def cost(self) -> float | None:
        amounts = self.amounts
        if "total" in amounts:
            return amounts["total"]
        if "fee" in amounts or "difference" in amounts:
            # A bare price beside these is the whole fare, of which the caller has paid most.
            return amounts.get("fee", 0) + amounts.get("difference", 0)
        return amounts.get("price")


def read_options(sentences: list[str], today: str | None) -> list[Option]:
    """One option for each starting time, or else one for the whole offer. The one spoken of last comes last."""
    shared = Option()
    options: list[Option] = []
    for sentence in sentences:
        for clause in _CLAUSE.split(sentence):
            words = spoken.normalize(clause)
            if not _NOT_ON_OFFER.search(words) or re.search(r"\b(?:to|onto) (?:the )?\w+ \d", words):
                _read_clause(clause, shared, options, today)
    for option in options:
        option.dates = option.dates or shared.dates
        option.amounts = shared.amounts | option.amounts
    return options or [shared]


def _read_clause(clause: str, shared: Option, options: list[Option], today: str | None) -> None:
    found = [entity for entity in spoken.entities(clause) if entity.kind in ("time", "date", "amount")]
    words = spoken.normalize(clause)
    dates = _relative_dates(words, today)
    named: list[Option] = []
    for index, entity in enumerate(found):
        before = spoken.normalize(clause[found[index - 1].end if index else 0 : entity.start])
        after = spoken.normalize(clause[entity.end : found[index + 1].start if index + 1 < len(found) else None])
        current = options[-1] if options else shared
        if _LIMIT.search(before) or (entity.kind != "amount" and _LEFT_BEHIND.search(before)):
            continue
        if entity.kind == "date":
            dates.add(entity.value)
        elif entity.kind == "amount":
            current.amounts["back" if _PAYS_BACK.search(words) else _role(before, after)] = float(entity.value)
        elif (arrives := _ARRIVES.search(before)) and not _DEPARTS.search(before[arrives.end() :]):
            current.arrives = entity.readings
        else:
            option = next((o for o in options if set(o.starts) & set(entity.readings)), Option(starts=entity.readings))
            options[:] = [*(other for other in options if other is not option), option]
            named.append(option)
    for option in named or [shared]:
        option.dates |= dates
    for option in named or options[-1:] or [shared]:
        option.words += f" {words}"


def _role(before: str, after: str) -> str:
    def roles(words: str) -> list[str]:
        return [match.lastgroup or "" for match in _AMOUNT_WORD.finditer(words)]

    named = roles(" ".join(_NEXT_THING.sub("", after).split()[:5]))
    if not named:
        leading = roles(before)
        named = leading[-2:] if "back" in leading[-2:] else ["total"] if "total" in leading else leading[-1:]
    return next((role for role in _AMOUNTS if role in named), "price")


def _relative_dates(words: str, today: str | None) -> set[str]:
    offsets = [days for days, word in enumerate(("today|tonight", "tomorrow")) if re.search(rf"\b(?:{word})\b", words)]
    try:
        return {f"{datetime.date.fromisoformat(today or '') + datetime.timedelta(days):%m-%d}" for days in offsets}
    except ValueError:
        return set()


def objection(option: Option, wants: Wants) -> str | None:
    """Why the caller declines the option's day, times or price, as they would say it."""
    if wants.date and option.dates and not option.dates & {date[5:] for date in wants.date}:
        return f"I need it on {say_dates(wants)}."
    earliest, latest = wants.earliest or "00:00", wants.latest or "24:00"
    if option.starts and not any(earliest <= time <= latest for time in option.starts):
        return f"I need one {say_window(wants)}."
    if wants.arrive_by and option.arrives and not any(time <= wants.arrive_by for time in _arrivals(option)):
        return f"I need to arrive by {say_time(wants.arrive_by)}."
    if wants.max_price is not None and (option.cost or 0) > wants.max_price:
        return f"I can't pay more than ${wants.max_price:g}." if wants.max_price else "I won't pay anything for it."
    return None


def _arrivals(option: Option) -> list[str]:
    """The readings of the arrival that can be on the day of departure. Going west, a clock gains a few hours."""
    hour = int(min(option.starts, default="00")[:2])
    return [time for time in option.arrives if int(time[:2]) >= hour - 6]


def missing(words: str, wants: Wants) -> str | None:
    """Something that the offer has to name and does not."""
    return next((either[0] for either in wants.must if not has_keyword(words, either, affirmed=True)), None)


def say_dates(wants: Wants) -> str:
    return " or ".join(map(say_date, wants.date))


def say_window(wants: Wants) -> str:
    """Such as "between 6 PM and 7:30 PM"; empty if any time will do."""
    earliest, latest = (say_time(time) if time else "" for time in (wants.earliest, wants.latest))
    if earliest and latest:
        return f"at {earliest}" if earliest == latest else f"between {earliest} and {latest}"
    return f"no earlier than {earliest}" if earliest else f"no later than {latest}" if latest else ""


def say_time(time: str) -> str:
    hour, minute = map(int, time.split(":"))
    return f"{hour % 12 or 12}{f':{minute:02}' if minute else ''} {'AM' if hour < 12 else 'PM'}"
