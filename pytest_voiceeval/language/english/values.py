"""The typed values of a turn. Parsers find them, and the model's marks say what each is doing there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from pytest_voiceeval.language.acts import Mark
from pytest_voiceeval.language.english.days import days_in
from pytest_voiceeval.language.english.listen import entities, read
from pytest_voiceeval.language.english.roles import RANGE_WORDS, may_be_price
from pytest_voiceeval.language.entity import Entity
from pytest_voiceeval.language.reading import Passage, Value

_PART_OF_DAY = re.compile(r"(?<!good )\b(?:(morning)|(afternoon)|(evening|tonight|dinner))s?\b", re.IGNORECASE)
#: Each part of the day, with the first and the last time in it.
PARTS_OF_DAY = {"morning": ("05:00", "11:59"), "afternoon": ("12:00", "16:59"), "evening": ("17:00", "23:59")}
_EMAIL = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}(?:@|,? at )[\w-]{1,63}(?:(?:\.| dot )[a-z][\w-]{1,62}){1,5}", re.IGNORECASE
)
_CLOCK = re.compile(r"\d\d:\d\d")
# An amount with no currency. A longer number is likelier to be a code.
_SUM = re.compile(r"\d{1,4}(?:\.\d\d?)?")
Marks = Callable[[int, int], frozenset[Mark]]


def values_in(text: str, marks: Marks, names: list[Passage]) -> list[Value]:
    """In order. A name may hold other values, as an address holds its number."""
    emails = [Value(found[0], *found.span(), "email") for found in _EMAIL.finditer(text)]
    days = [Value(text[start:end], start, end, "day", (), marks(start, end), day) for start, end, day in days_in(text)]
    parts = list(_parts_of_day(text, marks))
    taken = {index for value in (*emails, *days) for index in range(value.start, value.end)}
    figures = [
        _figure(text, found, marks(found.start, found.end), parts)
        for found in entities(text)
        if found.start not in taken
    ]
    named = [
        Value(n.text, n.start, n.end, "name", (n.text,), marks(n.start, n.end)) for n in names if n.start not in taken
    ]
    # A part of the day that only says which half a time is in is no value of its own.
    timed = [figure for figure in figures if figure.kind == "time"]
    alone = [part for part in parts if not any(_is_beside(part, time) for time in timed)]
    return sorted((*emails, *days, *alone, *figures, *named), key=lambda value: value.start)


def _parts_of_day(text: str, marks: Marks) -> Iterator[Value]:
    for found in _PART_OF_DAY.finditer(text):
        name = list(PARTS_OF_DAY)[(found.lastindex or 1) - 1]
        yield Value(found[0], *found.span(), "part_of_day", (name,), marks(*found.span()))


def _is_beside(part: Value, time: Passage | Entity) -> bool:
    return time.start <= part.start < time.end or 0 <= time.start - part.end <= len(" at ")


def _sums(number: Entity) -> tuple[str, ...]:
    """What a bare amount can be. "One ninety" is likeliest 190, and "nineteen ninety" 19.90."""
    sums = [
        reading
        for reading in number.readings
        if reading.replace(".", "").rstrip("0") == number.value.replace(".", "").rstrip("0")
    ]
    return tuple(sorted(sums, key=lambda one: float(one) >= 1000))


def _stands_alone(number: Entity, text: str) -> bool:
    """Whether a number counts and labels nothing, and is in no range."""
    tokens = read(text)[0]
    own = [index for index, token in enumerate(tokens) if number.start <= token.start < number.end]
    before, after = tokens.at(own[0] - 1), own[-1] + 1
    beside = ((before, tokens.at(own[0] - 2)), (tokens.at(after), tokens.at(after + 1)))
    is_listed = any(
        link.kind == "number" or (link.text in RANGE_WORDS and other.kind == "number") for link, other in beside
    )
    return not is_listed and may_be_price(tokens, own[0], after)


def _figure(text: str, entity: Entity, marks: frozenset[Mark], parts: list[Value]) -> Value:
    is_money, marks = Mark.MONEY in marks and Mark.TIME not in marks, marks - {Mark.MONEY}
    if is_money and entity.kind == "number" and _SUM.fullmatch(entity.value) and _stands_alone(entity, text):
        return Value(entity.text, entity.start, entity.end, "amount", _sums(entity), marks)
    times = [reading for reading in entity.readings if _CLOCK.fullmatch(reading)]
    beside = next((part for part in parts if _is_beside(part, entity)), None)
    is_a_time = entity.kind == "time" or (entity.kind == "number" and (Mark.TIME in marks or beside is not None))
    if is_a_time and not times and entity.value.isdecimal() and 1 <= (hour := int(entity.value[:4])) <= 12:
        times = [f"{hour % 12:02}:00", f"{hour % 12 + 12}:00"]
    if not (is_a_time and times):
        return Value(
            entity.text,
            entity.start,
            entity.end,
            "number" if entity.kind == "date" else entity.kind,
            entity.readings,
            marks,
        )
    if beside and len(times) > 1:
        times = [min(times) if beside.value == "morning" else max(times)]
    # With no other clue it is in working hours.
    return Value(
        entity.text,
        entity.start,
        entity.end,
        "time",
        tuple(sorted(times, key=lambda at: not "07:00" <= at < "19:00")),
        marks,
    )
