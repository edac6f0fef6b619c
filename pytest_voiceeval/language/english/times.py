"""Times of day that are listed together, and what they share: AM or PM, a zone, and being times at all.

In "5, 6 or 9 PM Eastern" only the last is a time by itself. It makes times of the others, and lends them the rest.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from pytest_voiceeval.language.english.clock import DAY, HALF_DAY, Clock, clock_at, readings
from pytest_voiceeval.language.english.quantities import Term, quantity_at
from pytest_voiceeval.language.english.roles import CONJUNCTIONS, RANGE_WORDS, follows_time_word, is_label
from pytest_voiceeval.language.english.tokens import Tokens
from pytest_voiceeval.language.english.zones import Zone, zone_after

#: The most times in one list; it keeps the work linear.
MAX_LISTED = 16
#: Times this many minutes apart, or fewer, are neighbours in a list.
_NEAR = 120
#: A list may run past midnight up to this time.
_SMALL_HOURS = 5 * 60

Link = Literal["or", "and", "range", "pause", ""]


class _Item(NamedTuple):
    clock: Clock
    zone: Zone | None
    link: Link
    """What joins it to the next."""
    is_doubtful: bool = False
    """Its half of the day is a guess."""


def times_at(tokens: Tokens, first: int) -> list[Term]:
    """The time that starts at this token, and those that are listed after it. The words between them are left out."""
    if not (items := _chain(tokens, first)):
        return []
    items = _times_among(tokens, items)
    for index in reversed(range(len(items) - 1)):
        items[index] = _before(items[index], items[index + 1])
    for index in range(1, len(items)):
        items[index] = _after(items[index], items[index - 1])
    return [_term(tokens, item) for item in items]


def _chain(tokens: Tokens, index: int) -> list[_Item]:
    items: list[_Item] = []
    while len(items) < MAX_LISTED and (clock := clock_at(tokens, index)) and not quantity_at(tokens, index):
        zone, after = zone_after(tokens, clock.after)
        link, index = _link(tokens, after)
        is_sure = clock.is_sure or (zone is not None and _is_hour_of_zone(tokens, clock))
        items.append(_Item(clock._replace(is_sure=is_sure), zone, link))
        if not link:
            break
    return items


def _is_hour_of_zone(tokens: Tokens, clock: Clock) -> bool:
    """Whether the zone after a number makes it a time, as in "at 3 Eastern" and "it is 930 UTC"."""
    has_minutes = clock.minutes % 60 > 0 and not is_label(tokens, clock.first)
    return tokens.at(clock.after).close and (has_minutes or follows_time_word(tokens, clock.first))


def _link(tokens: Tokens, index: int) -> tuple[Link, int]:
    """What joins two times here, and the index of the second."""
    token = tokens.at(index)
    if token.gap == "stop":
        return "", index
    if token.text in CONJUNCTIONS | RANGE_WORDS:
        is_repeated = token.text in CONJUNCTIONS and tokens.at(index + 1).text in ("at", "maybe", "even")
        link: Link = "range" if token.text in RANGE_WORDS else "or" if token.text == "or" else "and"
        return link if tokens.at(index + 1).gap != "stop" else "", index + 1 + is_repeated
    return "range" if token.dashed else "pause", index


def _times_among(tokens: Tokens, items: list[_Item]) -> list[_Item]:
    """The items from the first on that are times, and not counts or labels that stand beside one."""
    are_times = [item.clock.is_sure for item in items]
    if not any(are_times) or not (are_times[0] or _can_open(tokens, items)):
        return []
    if items[1:] and items[-2].link in ("or", "range") and not tokens.at(items[-1].clock.after).close:
        are_times[-1] = True  # "from 9 AM to 5."
    for index in reversed(range(len(items) - 1)):
        are_times[index] = are_times[index] or (are_times[index + 1] and _leads_on(items, index))
    return items[: [*are_times, False].index(False)]


def _can_open(tokens: Tokens, items: list[_Item]) -> bool:
    """Whether a number can open a list: not in "which one, 5 or 6 PM", "room 230 or 4 PM" or "for 2, 6 or 7 PM"."""
    clock, token = items[0].clock, tokens[items[0].clock.first]
    before = tokens.at(clock.first - 1).text if token.close else ""
    if token.raw.lower() == "one" and clock.after == clock.first + 1 and before:
        is_pronoun = before in ("which", "that", "this", "the", "am", "pm")
        if is_pronoun or is_label(tokens, clock.first):
            return False
    if token.whole >= 100:
        return not is_label(tokens, clock.first)
    may_be_other = before in ("for", "of") or is_label(tokens, clock.first)
    return not (may_be_other and items[0].link == "pause" and _step(clock, items[1].clock) > _NEAR)


def _leads_on(items: list[_Item], index: int) -> bool:
    """Whether a number is listed with the time after it. A mere pause is not enough in "option 2: 4 PM"."""
    item, following = items[index], items[index + 1].clock
    if item.link != "pause":
        return True
    is_near = 0 < _step(item.clock, following) <= _NEAR
    if not following.is_sure:
        return is_near or any(later.link != "pause" for later in items[index:-1])
    if following.has_half:
        return is_near and index > 0 and not items[index - 1].clock.has_half
    return is_near and len(items) > 2


def _step(earlier: Clock, later: Clock) -> int:
    """The minutes from one to the other on a clock's face."""
    return (later.minutes - earlier.minutes) % HALF_DAY


def _before(item: _Item, following: _Item) -> _Item:
    """Gives a time the zone of the next, and the half of the day that puts it before that one."""
    item = item._replace(zone=item.zone or following.zone)
    if item.clock.has_half or not following.clock.has_half:
        return item
    step = _step(item.clock, following.clock) or HALF_DAY
    minutes, is_just_after = following.clock.minutes - step, step >= HALF_DAY - _NEAR
    if item.link != "range" and (is_just_after or (minutes < 0 and following.clock.minutes > _SMALL_HOURS)):
        minutes += HALF_DAY  # A choice need not be in order: "7 or 6 PM".
    # "From 7 to 6 PM" may be opening hours, or a booking that is moved.
    is_doubtful = following.is_doubtful or (item.link == "range" and is_just_after)
    return item._replace(clock=item.clock._replace(minutes=minutes % DAY, has_half=True), is_doubtful=is_doubtful)


def _after(item: _Item, previous: _Item) -> _Item:
    """Guesses that a time with no AM or PM is the next of its kind after the one before."""
    if item.clock.has_half or not previous.clock.has_half:
        return item
    minutes = (previous.clock.minutes + _step(previous.clock, item.clock)) % DAY
    return item._replace(clock=item.clock._replace(minutes=minutes, has_half=True), is_doubtful=True)


def _term(tokens: Tokens, item: _Item) -> Term:
    clock = item.clock._replace(has_half=item.clock.has_half and not item.is_doubtful)
    value, *others = readings(clock)
    hour, minute = divmod(clock.minutes, 60)
    meridiem = ("am" if hour < 12 else "pm") if clock.has_half else ""
    words = [str(hour % 12 or 12), f"{minute:02}" if minute else "" if meridiem else "oclock", meridiem]
    token, last = tokens[clock.first], tokens[clock.after - 1]
    if token.kind == "mixed":
        others.append(token.text.upper())  # It may be a code.
    elif token.whole > 0 and tokens.at(clock.first - 1).text in ("for", "of") and last.text not in ("am", "pm", "m"):
        others += [token.text] if not minute and last.text != "oclock" else []  # "for six tonight" may be a count.
    offset, zone = item.zone or Zone()
    normal = " ".join(filter(None, words))
    return Term("time", value, normal, clock.first, clock.after, tuple(others), offset=offset, zone=zone)
