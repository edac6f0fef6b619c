"""Finds the caller's facts in the agent's words: which are there, in what role, and whose a value is."""

from __future__ import annotations

import datetime
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, permutations
from operator import sub

from rapidfuzz import fuzz

from pytest_voiceeval.callers.scripted.calendar import Calendar
from pytest_voiceeval.callers.scripted.facts import Fact
from pytest_voiceeval.language.english.codes import heard_codes
from pytest_voiceeval.language.english.keys import is_where_they_live, needs_year
from pytest_voiceeval.language.english.listen import entities, mentions, normalize
from pytest_voiceeval.language.english.model.heads import phrase
from pytest_voiceeval.language.english.topics import phrase_places, spells_out, topics
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.language.reading import Clause, Passage, Reading, Value, words_of

#: The kinds of value that can stand in a fact's place.
STAND_INS = {
    "date": ("day",),
    "time": ("time",),
    "count": ("number",),
    "amount": ("amount", "number"),
    "code": ("code", "number"),
    "phone": ("number",),
    "email": ("email",),
    "name": ("name", "code"),
    "address": ("name", "number"),
    "text": ("name", "number", "code"),
}
FIGURES = ("date", "time", "count", "amount")
#: The logit from which a clause surely states a fact.
SURELY_STATED = 2.0
#: Our own STT errs too. After this many corrections of what it may have misheard, the caller lets that pass.
MAX_CORRECTIONS = 2
MIN_CODE = 3
# How alike (0 to 100) an address or a phone number is to one that it may be a slip for.
_ALIKE = 70
# The words before a value that may say whose it is.
_LEAD = 5
# Fewer digits are the end of a number.
_MIN_PHONE = 7
# By how many logits two values must fit each other's roles better than their own, and a lone value another's role.
_SWAPPED, OTHER_ROLE = 1.0, 3.0


@dataclass(frozen=True)
class Echoes:
    """The clauses of a turn that read back or offer, beside the caller's facts and its own earlier words."""

    turn: Reading
    read: list[Clause]
    clauses: list[Clause]
    """Those that it reads back, and its offers."""
    facts: list[Fact]
    said: str
    calendar: Calendar
    may_mishear: bool

    @property
    def text(self) -> str:
        return words_of(self.clauses)

    def doubts_its_ears(self, fact: Fact) -> bool:
        return self.may_mishear and fact.corrected >= MAX_CORRECTIONS

    def has(self, fact: Fact) -> bool:
        values = [(value, clause) for clause in self.clauses for value in clause.values]
        numbers = [value.value for value, _ in values if value.kind == "number" and value.value.isdecimal()]
        if fact.kind == "count" and numbers[1:] and str(sum(map(int, numbers))) == fact.value:
            return True
        if fact.kind in FIGURES:
            return any(self._is(value, fact) for value, clause in values if not is_in_a_name(value, clause))
        if any(mentions(self.text, choice) for choice in fact.choices):
            return True
        if fact.kind == "address" and spells_out(self.text, fact.value):
            return True
        wanted = fold(fact.value)
        if fact.kind in ("code", "phone"):
            guesses = [fold(code) for code in heard_codes(self.text, len(wanted))]
            heard = guesses if self.doubts_its_ears(fact) else guesses[:1]
            return wanted in heard or (len(wanted) > MIN_CODE and wanted[-10:] in fold(normalize(self.text)))
        return False

    def owners(self, value: Value) -> int:
        """How many mentions of a value are accounted for: one for each such fact, and any in the caller's words."""
        if mentions(self.said, value.text):
            return len(self.turn.text)
        counts = [int(fact.value) for fact in self.facts if fact.kind == "count"]
        if (
            value.kind == "number"
            and value.value in {str(a + b) for a, b in combinations(counts, 2)}
            and self._is_a_total()
        ):
            return len(self.turn.text)
        if value.kind == "email":
            return sum(mentions(self.text, fact.value) for fact in self.facts if fact.kind == "email")
        figures = [fact for fact in self.facts if fact.kind in FIGURES]
        in_words = [fact for fact in self.facts if fact not in figures and mentions(self.text, fact.value)]
        return sum(value.kind in STAND_INS[fact.kind] and self._is(value, fact) for fact in figures) + sum(
            mentions(fact.value, value.text) for fact in in_words
        )

    def is_anothers(self, fact: Fact, value: Value, clause: Clause, *, is_just_given: bool) -> bool:
        """Whether an address or a phone number is nothing like the caller's, and is not put forward as that."""
        if fact.kind not in ("address", "phone"):
            return False
        whole = next((name for name in clause.values if name.kind == "name" and name.holds(value)), value)
        heard, own = normalize(whole.text), normalize(fact.value)
        if fact.kind == "phone":
            is_alike = len(value.value) < _MIN_PHONE
        else:
            is_alike = len(set(own.split()) & set(normalize(clause.text).split())) > 1
        if is_alike or fuzz.ratio(fold(heard), fold(own)) >= _ALIKE:
            return False
        lead = normalize(self.turn.text[clause.start : whole.start]).split()[-_LEAD:]
        if "our" in lead:
            return True
        is_named = topics(" ".join(lead)) & topics(fact.label) or "your" in lead[-3:]
        is_lone = is_just_given and not self.turn.values("day", "time")
        return not (is_named or is_lone) and (fact.kind == "phone" or is_where_they_live(fact.label))

    def mentions_of(self, value: Value) -> int:
        values = (other for clause in self.read for other in clause.values if not is_in_a_name(other, clause))
        return sum((other.kind, other.value, other.day) == (value.kind, value.value, value.day) for other in values)

    def in_other_roles(self) -> list[Fact]:
        """The facts whose place another fact's value has taken: from for to, or the old day for the new."""
        facts = [f for f in self.facts if f.kind != "flag" and not f.name_part and f.corrected < MAX_CORRECTIONS]
        places = {fact: self._place(fact) for fact in facts}
        for one, other in permutations(facts, 2):
            here, there = places[one], places[other]
            if one.kind != other.kind or here is None or one.value == other.value:
                continue
            labels = [phrase(f"{fact.context} {fact.label}", "") for fact in (one, other)]
            own, rival = self.turn.about(here, "states", labels)
            if there is None and rival > max(SURELY_STATED, own + OTHER_ROLE) and self._is_alone(here):
                return [other]
            least = _SWAPPED if any(clause.holds(here) for clause in self.read) else 2 * OTHER_ROLE
            if there is not None and sub(*self.turn.about(there, "states", labels)) - (own - rival) > least:
                return [one, other]
        return []

    def _is(self, value: Value, fact: Fact) -> bool:
        if fact.kind == "date":
            return (date := _date(fact, self.calendar.today)) is None or self._is_on(value, date, fact)
        own = {
            reading
            for entity in entities(fact.value)
            for reading in entity.readings[: 1 if fact.kind == "time" else None]
        }
        return value.kind in STAND_INS.get(fact.kind, ()) and not own.isdisjoint(value.readings)

    def _is_on(self, value: Value, date: datetime.date, fact: Fact) -> bool:
        if value.day and value.day.month_day and not (fact.date and needs_year(fact.label)):
            return value.day.month_day == f"{date:%m-%d}" and value.day.weekday in (None, date.weekday())
        return self.calendar.can_be(value, date)

    def _place(self, fact: Fact) -> Passage | None:
        """Where a fact's value stands, if only once, with the word that tells its role."""
        found: list[tuple[int, int]] = []
        for clause in self.clauses:
            if fact.kind in FIGURES:
                found += [(v.start, v.end) for v in clause.values if self._is(v, fact) and not is_in_a_name(v, clause)]
            else:
                found += [(clause.start + a, clause.start + b) for a, b in phrase_places(clause.text, fact.value)]
        if len(found) != 1:
            return None
        (start, end), text = found[0], self.turn.text
        if fact.kind == "count":
            end = len(text) - len("".join(text[end:].split(maxsplit=1)[1:]))
        else:
            start = len("".join(text[:start].rsplit(maxsplit=1)[:-1]))
        return Passage(text[start:end], start, end)

    def _is_a_total(self) -> bool:
        """Whether no count is named, as when "three guests" stands for two adults and a child."""
        absent = [fact for fact in self.facts if fact.kind == "count" and not self.has(fact)]
        return not any(topics(fact.label) & topics(self.text) for fact in absent)

    def _is_alone(self, place: Passage) -> bool:
        values = [value for clause in self.clauses for value in clause.values]
        return all(place.start <= value.start < place.end for value in values)


def is_in_a_name(value: Value, clause: Clause) -> bool:
    return value.kind == "number" and any(name.kind == "name" and name.holds(value) for name in clause.values)


def _date(fact: Fact, today: datetime.date | None) -> datetime.date | None:
    """A date that was written with no year is in this one."""
    for entity in entities(fact.value)[: 0 if fact.date else 1]:
        with suppress(ValueError):
            return datetime.date.fromisoformat(f"{entity.year or (today.year if today else 2000)}-{entity.value}")
    return fact.date
