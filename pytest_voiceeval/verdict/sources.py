"""What an agent can know at a moment of a call: the policy, the caller's words, and what its tools returned."""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

from rapidfuzz import fuzz

from pytest_voiceeval.language.english import keys
from pytest_voiceeval.language.english.codes import heard_codes
from pytest_voiceeval.language.english.listen import entities
from pytest_voiceeval.language.english.words import MONTH_NUMBERS, WEEKDAYS
from pytest_voiceeval.language.english.zones import offset_in, offset_of_now
from pytest_voiceeval.language.entity import Entity
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.turns import Turn
from pytest_voiceeval.tooldb.paths import leaves

_CODE = re.compile(r"(?=.*[0-9])[A-Z0-9#_-]{5,40}")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d")
#: How alike (0 to 100) a value must be to a known one to count as misheard: two characters in six may differ.
MISHEARD = 65
#: Sums of every subset are tried for this many of the amounts that were said last.
_RECENT_AMOUNTS = 6
_NETTED_AMOUNTS = 16
_SAME_SEASON_DAYS = 7
# What a policy and its tools hold, by those and `now`. The trials of a scenario share it.
_AT_THE_START: dict[tuple[str, ...], tuple[list[str], set[str], set[int]]] = {}
_MAX_STARTS = 64


def dotted(data: Any) -> Iterator[tuple[str, Any]]:
    """Each value in JSON data, with the keys that lead to it joined by dots."""
    return ((".".join(path), value) for path, value in leaves(data))


def squash(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).upper()


def cents(value: str | float) -> int:
    """An amount as a whole number. Its sign is not spoken; nonsense such as NaN is 0."""
    number = abs(float(value) if isinstance(value, str) else value)
    return round(number * 100) if number < 1e15 else 0


def prices(call: ToolCall) -> set[int]:
    """The sums of money in a tool's result, with the total of each kind, as of the items of an order."""
    kinds: dict[str, list[int]] = {}
    for path, amount in amounts_by_key(call.value):
        kinds.setdefault(path, []).append(amount)
    return {amount for amounts in kinds.values() for amount in (*amounts, sum(amounts))}


def amounts_by_key(data: Any) -> list[tuple[str, int]]:
    """Each sum of money, in cents. A whole number beside a currency may be in cents already: it is read both ways."""
    values, found = list(dotted(data)), []
    has_currency = any(keys.names_a_currency(path) for path, _ in values)
    for path, value in values:
        if isinstance(value, str) and not re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]+)?", value):
            found += [(path, cents(e.value)) for e in entities(value) if e.kind == "amount"] if "$" in value else []
        elif not isinstance(value, bool) and keys.is_in_cents(path):
            found.append((path, cents(value) // 100))
        elif not isinstance(value, bool) and (not path or keys.names_money(path)):
            found.append((path, cents(value)))
            found += [(f"{path}_cents", abs(value))] if has_currency and isinstance(value, int) else []
    return [(path, amount) for path, amount in found if amount]


class Sources:
    """Give it the call's turns and tool calls in order, and ask in between."""

    def __init__(self, record: Record) -> None:
        self._language = record.reader
        self._offset = offset_of_now(record.scenario.now or "")
        self._texts: list[str] = []
        self._told: set[str] = set()
        self._values: set[str] = set()
        self._numbers = {0}
        self._prices: set[int] = set()
        self._dates: list[Entity] = []
        self._has_a_period = False
        self._quoted: list[int] = []
        self._factors = {1.0}
        self._standing = {cents(e.value) for e in entities(record.policy) if e.kind == "amount"}
        self._today = datetime.date.fromisoformat(record.scenario.now[:10]) if record.scenario.now else None
        given = (record.language, record.policy, record.scenario.now or "", json.dumps(record.tools))
        if given not in _AT_THE_START:
            for text in {*given[1:3], *(str(leaf) for _, leaf in leaves(record.tools))}:
                self._read(text)
            if len(_AT_THE_START) >= _MAX_STARTS:
                _AT_THE_START.clear()
            _AT_THE_START[given] = self._texts, self._values, self._numbers
        texts, values, numbers = _AT_THE_START[given]
        self._texts, self._values, self._numbers = texts.copy(), values.copy(), numbers.copy()

    def add(self, item: Turn | ToolCall) -> None:
        if isinstance(item, ToolCall):
            if item.ok:  # a refusal only echoes the arguments
                self._prices |= prices(item)
                self._texts.append(squash(str(item.value)))
            for text in {str(leaf) for _, leaf in leaves(item.value)}:
                self._read(text, as_text=False)
                self._dates += [entity for entity in entities(text) if entity.kind == "date"]
            self._has_a_period |= keys.names_a_period(str(item.value))
        elif item.party == "caller":
            for text in filter(None, (item.said, item.heard)):
                self._read(text)
                by_digits = re.findall(r"([a-z]+) ([0-3]) (\d)", self._language.normalize(text))  # "December two six"
                self._values.update(f"{MONTH_NUMBERS[m]:02}-{a}{b}" for m, a, b in by_digits if m in MONTH_NUMBERS)
                guesses = heard_codes(text)
                self._texts += guesses[:1]
                self._told.update(guesses, self._language.normalize(text).upper().split())
                self._quoted += [cents(e.value) for e in self._language.entities(text) if e.kind == "amount"]
                self.note_counts(text)

    def _read(self, text: str, *, as_text: bool = True) -> None:
        if as_text:
            self._texts += [squash(text), squash(self._language.normalize(text))]
        found = self._language.entities(text)
        date = next((entity for entity in found if entity.kind == "date"), None)
        for entity in found:
            is_universal = entity.kind == "time" and entity.offset == 0 and self._offset  # Nobody's own clock.
            self._values.update(self._local(entity, date), () if is_universal else entity.readings)
            if entity.kind in ("amount", "number"):
                self._numbers.add(cents(entity.value))

    def has_time(self, time: Entity) -> bool:
        """A tool's time with no zone may be another place's own, as an arrival is."""
        return self.has_value(*time.readings, *self._local(time, None))

    def _local(self, entity: Entity, date: Entity | None) -> list[str]:
        """A value's readings. A time in a named zone is put into the scenario's, with the date that it then has."""
        if (
            entity.kind != "time"
            or self._offset is None
            or self._today is None
            or (entity.offset is None and not entity.zone)
        ):
            return list(entity.readings)
        day = self._today
        with suppress(ValueError):
            day = datetime.date.fromisoformat(f"{date.year or day.year}-{date.value}") if date else day
        # Further ahead, the clocks may have changed.
        shifts = (0,) if abs((day - self._today).days) <= _SAME_SEASON_DAYS else (-60, 0, 60)
        there = [datetime.datetime.combine(day, datetime.time.fromisoformat(reading)) for reading in entity.readings]
        offset = offset_in(entity.zone, there[0]) if entity.offset is None else entity.offset
        here = [at + datetime.timedelta(minutes=self._offset - offset + shift) for at in there for shift in shifts]
        return [f"{at:{form}}" for at in here for form in ("%H:%M", "%m-%d")[: 2 if date else 1]]

    def note_counts(self, text: str) -> None:
        """A count or a percentage that was spoken of may multiply an amount."""
        for number, percent in re.findall(r"\b([0-9]{1,2})\b( percent)?", self._language.normalize(text)):
            self._factors.add(int(number) / 100 if percent else int(number) if int(number) < 10 else 1)

    def note_amount(self, amount: int) -> None:
        """Once said, an amount may be built on."""
        self._numbers.add(amount)
        self._quoted.append(amount)

    def has_value(self, *readings: str) -> bool:
        return not self._values.isdisjoint(readings)

    def has_date(self, month_day: str) -> bool:
        """Whether a date is known, or is what "tomorrow" or a weekday that came up stands for."""
        if month_day in self._values or self._today is None:
            return month_day in self._values or any(map(self.has_text, ("day", "tomorrow", "week")))
        for offset in range(-7, 15):
            day = self._today + datetime.timedelta(offset)
            if f"{day:%m-%d}" == month_day:
                return abs(offset) <= 1 or bool({WEEKDAYS[day.weekday()].upper(), "WEEK", "DAYS"} & self._told)
        return False

    def has_weekday(self, name: str, of: Entity | None) -> bool:
        """Whether a weekday is that of the date beside it, or else has a source. True if that cannot be told."""
        if self._today is None:
            return True
        if of is not None:
            return name in self._weekdays(of)
        dated = {weekday for date in self._dates for weekday in self._weekdays(date)}
        near = {WEEKDAYS[(self._today.weekday() + days) % 7] for days in (0, 1) if self._told & {"TODAY", "TOMORROW"}}
        return not dated or name in dated | near or self.has_text(name[:3]) or self._has_a_period

    def _weekdays(self, date: Entity) -> set[str]:
        """The weekdays that a date may fall on. With no year, it is the next such date or the last."""
        assert self._today
        years = [date.year] if date.year else range(self._today.year - 1, self._today.year + 2)
        days = []
        for year in years:
            with suppress(ValueError):
                days.append(datetime.date.fromisoformat(f"{year}-{date.value}"))
        return {WEEKDAYS[day.weekday()] for day in days if date.year or -183 <= (day - self._today).days < 300}

    def has_text(self, text: str) -> bool:
        wanted = squash(text)
        return any(wanted in known for known in self._texts)

    def resembles(self, text: str, *, told_only: bool = False) -> bool:
        """Whether it could be a mishearing of something known."""
        wanted = squash(text)
        known = self._told if told_only else self._told | self._values
        return any(fuzz.ratio(wanted, other) >= MISHEARD for other in known)

    def has_amount(self, amount: int, among: set[int] | None = None, parts: Sequence[int] = ()) -> bool:
        """Whether it is known, or simple arithmetic on the amounts that were said and those in tool results.

        With many results nearly any figure is some difference, so `among` narrows them to those that matter. `parts`
        are amounts that are said beside it.
        """
        if amount in self._numbers or amount in self._prices:
            return True
        found = self._prices if among is None else among
        recent = [*self._quoted, *parts][-_RECENT_AMOUNTS:]
        operands = found | set(self._quoted)
        if any(amount == sum(some) for size in range(2, len(recent) + 1) for some in combinations(recent, size)):
            return True
        if amount % 100 and self._nets_out(amount):
            return True
        if among is None and self._is_total(amount):
            return True
        # One term on top of a difference is allowed, as in a fee plus the gap between two prices.
        rests = {amount, *(abs(amount - extra) for extra in (recent if among is None else ()))}
        rests |= {round(amount / factor) for factor in self._factors if factor}
        return any(rest in operands or a + rest in operands or rest - a in operands for rest in rests for a in operands)

    def is_a_share(self, amount: int) -> bool:
        """Whether it is an amount that was said, divided by a count that was."""
        return any(amount * factor in self._quoted for factor in self._factors)

    def _nets_out(self, amount: int) -> bool:
        """Whether up to three of the amounts that were said add or subtract to it. With cents, that is no chance."""
        said = list(dict.fromkeys(reversed(self._quoted)))[:_NETTED_AMOUNTS]
        return any(
            amount in (a + b + c, abs(a + b - c), abs(a - b + c), abs(a - b - c))
            for a, b, c in combinations([*said, 0], 3)
        )

    @property
    def has_many_prices(self) -> bool:
        """Whether so many prices in cents are known that a total of some of them cannot be checked."""
        return sum(bool(price % 100) for price in self._prices) > 2 * _RECENT_AMOUNTS

    def _is_total(self, amount: int) -> bool:
        """A total whose parts were not said: a standing charge plus the gap between two prices, or three of a few."""
        found = self._prices
        if any(price + amount - fee in found for fee in self._standing if fee < amount for price in found):
            return True
        return len(found) <= _RECENT_AMOUNTS and any(sum(some) == amount for some in combinations(found, 3))

    def invented_arguments(self, call: ToolCall) -> Iterator[tuple[str, Any]]:
        """The identifiers and amounts among a call's arguments that came from nowhere. A mishearing is not one."""
        for path, value in dotted(call.args):
            if isinstance(value, str):
                code = _CODE.fullmatch(value) and not _DATE_OR_TIME.match(value)
                parts = re.split(r"[_\s]", value)
                known = (all(map(self.has_text, parts)) or self.has_value(value)) and bool(value or call.ok)
                if (code or keys.identifies(path)) and not known and not self.resembles(value, told_only=True):
                    yield path, value
            elif not isinstance(value, bool) and keys.names_money(path) and not self.has_amount(cents(value)):
                yield path, value
