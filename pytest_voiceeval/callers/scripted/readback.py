"""Holds what the agent reads back against what the caller knows.

A fact is misread if its value is not there, a stray value of its kind is, and the reader takes that clause to state it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from rapidfuzz import fuzz

from pytest_voiceeval.callers.scripted.calendar import Calendar
from pytest_voiceeval.callers.scripted.echoes import (
    FIGURES,
    MAX_CORRECTIONS,
    MIN_CODE,
    OTHER_ROLE,
    STAND_INS,
    SURELY_STATED,
    Echoes,
    is_in_a_name,
)
from pytest_voiceeval.callers.scripted.facts import Fact
from pytest_voiceeval.language.acts import Act, Mark
from pytest_voiceeval.language.english.keys import is_a_bound, says_none
from pytest_voiceeval.language.english.listen import entities, mentions, normalize
from pytest_voiceeval.language.english.model.heads import phrase
from pytest_voiceeval.language.english.personal import is_the_callers
from pytest_voiceeval.language.english.topics import SMALL_WORDS, TITLES, topics
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.language.reading import SURE, Clause, Passage, Reading, Value, words_of

# The logit from which a clause counts as stating a fact. A stray day or time is seldom anything else.
_STATED = {"date": -5.0, "time": -5.0, "count": -6.0, "email": -4.0}
_JUST_GIVEN = 2.0
# How alike (0 to 100) a code or a word must be to the caller's to be a wrong read-back of it, and not another one.
_LIKENESS = 60
# The agent cannot have misheard what it was not told.
_LIKENESS_UNTOLD = 75
_LAST_DIGITS, _LONG_NUMBER = 4, 9
# The logit from which a value in an offer stands for the caller's own.
_IN_AN_OFFER = -3.0
_WITH_A_FEE = 1.1
_MEASURES = ("size", "duration", "days", "room type")
_MAY_READ_BACK = 0.15
_ABOUT_SOMETHING_ELSE = (Act.DONE, Act.FAILED, Act.UNAVAILABLE)


def read_back(turn: Reading) -> list[Clause]:
    """The clauses that give the caller's facts back. A question such as "Is that right?" takes in all before it."""
    own = [c for c in turn.clauses if c.act is Act.NOT_FOUND or c.chance(Act.RECAP, Act.CHECK) > _MAY_READ_BACK]
    own = [clause for clause in own if clause.chance(Act.PROPOSE) < SURE]
    if turn.doing(Act.DONE) and not turn.doing(Act.CHECK):
        return []
    asked = [other for check in turn.doing(Act.CHECK)[-1:] for other in turn.before(check) if not other.asks]
    goes_on = [c for c in turn.doing(Act.INFORM) if own and c.start > own[0].start and not turn.doing(Act.OFFER)]
    return [c for c in turn.clauses if c in (*own, *asked, *goes_on) and c.act not in _ABOUT_SOMETHING_ELSE]


def _near_names(clause: Clause, facts: list[Fact]) -> Iterator[Value]:
    """The words with a capital that are nearly one of the caller's names, whether or not the reader marked them."""
    own = {word for fact in facts if fact.kind == "name" for word in _words(fact.value)}
    for word in re.finditer(r"(?<=\w )[A-Z][a-z]{2,}", clause.text):
        start, end = clause.start + word.start(), clause.start + word.end()
        is_near = any(fuzz.ratio(fold(word[0]), name) >= _LIKENESS for name in own)
        if is_near and not any(value.start <= start < value.end for value in clause.values):
            yield Value(word[0], start, end, "name", (word[0],))


class ReadBack:
    """One turn, beside the caller's facts and its own earlier words."""

    def __init__(
        self,
        turn: Reading,
        facts: list[Fact],
        just_given: list[Fact],
        said: str,
        calendar: Calendar,
        *,
        may_mishear: bool,
    ) -> None:
        self.strays: defaultdict[Fact, set[str]] = defaultdict(set)
        """The values that `misread` took for each fact's."""
        self._turn, self._facts, self._just_given = turn, facts, just_given
        self._read = read_back(turn)
        self._offers = [] if turn.doing(Act.DONE) else turn.doing(Act.OFFER, Act.PROPOSE, Act.DOING)
        # What an offer is for may stand before it: "I found order 9357. Shall I cancel it?"
        lead_in = turn.doing(Act.LOOKED, Act.STATUS, Act.INFORM) if turn.doing(Act.OFFER) and self._offers else []
        self._lead_in = [clause for clause in lead_in if clause not in self._read]
        self._clauses = self._read + [clause for clause in self._offers if clause not in self._read]
        self._echoes = Echoes(turn, self._read, self._clauses, facts, said, calendar, may_mishear)
        self._text = self._echoes.text
        self._known = " . ".join([said, *(choice for fact in facts for choice in fact.choices)])

    def misread(self) -> list[Fact]:
        """The facts that it gets wrong, the likeliest first. Each stray value is held against one fact."""
        absent = [fact for fact in self._facts if fact.kind != "flag" and self._clauses and not self._echoes.has(fact)]
        absent = [fact for fact in absent if not is_a_bound(fact.label)]
        worst: dict[Fact, float] = {}
        for clause in self._clauses if absent else ():
            scores = dict(zip(absent, self._turn.about(clause, "states", [f.phrase for f in absent]), strict=True))
            # A value that is nothing like the fact's own lowers its score, so the key alone is tried too.
            for fact in (fact for fact in absent if fact.kind == ("name" if clause in self._read else "count")):
                scores[fact] = max(scores[fact], *self._turn.about(clause, "states", [phrase(fact.label, "")]))
            scores = {fact: score + (_JUST_GIVEN if fact in self._just_given else 0) for fact, score in scores.items()}
            for value in (value for value in (*clause.values, *_near_names(clause, absent)) if value.stands):
                margins = {fact: scores[fact] - self._needs(fact, value, clause) for fact in absent}
                if margins[owner := max(margins, key=margins.__getitem__)] > 0:
                    worst[owner] = max(worst.get(owner, 0), margins[owner])
                    self.strays[owner] |= {value.value} if margins[owner] > SURELY_STATED else set()
            worst |= {fact: 0 for fact in absent if fact not in worst and self._is_replaced(fact, clause, scores[fact])}
        for clause in self._lead_in:
            worst |= {fact: 0 for fact in absent if fact not in worst and self._leads_astray(fact, clause)}
        worst |= {fact: 0 for fact in self._facts if self._is_misspelt(fact) or self._has_another_end(fact)}
        return sorted(worst, key=worst.__getitem__, reverse=True) or self._echoes.in_other_roles()

    def _is_misspelt(self, fact: Fact) -> bool:
        """Whether a name is spelled out nearly, and not quite, as it is, even beside the right name."""
        if fact.kind != "name" or self._echoes.doubts_its_ears(fact):
            return False
        own = {word for other in self._facts if other.kind == "name" for word in _words(other.value)}
        codes = (value for clause in self._read for value in clause.values if value.kind == "code")
        spelled = [fold(code.value) for code in codes if code.value.isalpha() and not self._echoes.owners(code)]
        return any(
            fuzz.ratio(one, word) >= _LIKENESS for one in spelled if one not in own for word in _words(fact.value)
        )

    def _has_another_end(self, fact: Fact) -> bool:
        """Whether four digits are given for a long number, as for a card, that does not end in them."""
        digits, subject = fold(fact.value), topics(fact.label.rpartition(" ")[0] or fact.label)
        is_long = fact.kind in ("code", "phone") and digits.isdecimal() and len(digits) >= _LONG_NUMBER
        if not is_long or self._echoes.doubts_its_ears(fact):
            return False
        return any(
            len(value.value) == _LAST_DIGITS
            and value.value not in digits
            and not self._echoes.owners(value)
            and (
                subject & topics(" ".join(self._turn.text[clause.start : value.start].split()[-5:]))
                or fuzz.ratio(value.value, digits[-_LAST_DIGITS:]) > _LIKENESS
            )
            for clause in (*self._lead_in, *self._clauses)
            for value in clause.values
            if value.kind == "number" and value.stands
        )

    def _leads_astray(self, fact: Fact, clause: Clause) -> bool:
        """Whether the words before an offer have a wrong code, or a value that the caller has denied."""
        if mentions(self._turn.text, fact.value):
            return False
        values = [value for value in clause.values if value.stands and value.kind in STAND_INS[fact.kind]]
        strays = {v.value for v in values if self._was_denied(fact, v) or self._is_another_code(fact, v, clause)}
        self.strays[fact] |= strays
        return bool(strays)

    def _was_denied(self, fact: Fact, value: Value) -> bool:
        """A day or a time may be put again as the only one to be had."""
        is_sure = fact.kind in FIGURES or not self._echoes.doubts_its_ears(fact)
        return fact.kind not in ("date", "time") and value.value in fact.denied and is_sure

    def _is_another_code(self, fact: Fact, value: Value, clause: Clause) -> bool:
        """Whether a value has the shape of the caller's code, and either resembles it or is called by its name."""
        heard, wanted = fold(value.value), fold(fact.value)
        if fact.kind != "code" or len(heard) != len(wanted) or len(wanted) <= MIN_CODE or self._echoes.owners(value):
            return False
        if heard.isdecimal() != wanted.isdecimal() or self._echoes.doubts_its_ears(fact):
            return False
        is_named = topics(fact.label.rpartition(" ")[0]) & topics(clause.text[: value.start - clause.start])
        return fuzz.ratio(heard, wanted) > _LIKENESS or (bool(is_named) and not (fact.corrected or fact.stands))

    def _needs(self, fact: Fact, value: Value, clause: Clause) -> float:
        """The logit over which a value is a wrong read-back of an absent fact."""
        never, is_heard_badly = float("inf"), fact.kind in ("name", "address", "email", "text")
        if self._echoes.is_anothers(fact, value, clause, is_just_given=fact in self._just_given):
            return never
        if value.kind in STAND_INS[fact.kind] and self._was_denied(fact, value):
            return -never
        if value.kind not in STAND_INS[fact.kind] or (is_heard_badly and fact.corrected >= MAX_CORRECTIONS):
            return never
        if fact.date and value.day and value.day.year and value.day.month_day == f"{fact.date:%m-%d}":
            return -never  # Only its year is wrong.
        if (
            fact.kind == "time"
            and _is_half_a_day_off(value, fact)
            and not (fact.corrected or self._echoes.owners(value))
        ):
            return -never
        if fact.kind == "count" and len(value.value) > len(fact.value) + 1:  # It labels something.
            return never
        if fact.kind == "count" and self._measures(value, fact):
            return never
        if clause not in self._read:
            return -never if self._is_another_code(fact, value, clause) else self._needs_in_an_offer(fact, value)
        if fact.kind in ("code", "phone"):
            return self._needs_as_code(fact, value, clause)
        if is_heard_badly and value.kind != "email":
            return self._needs_as_words(fact, value, clause)
        if is_in_a_name(value, clause) or (owners := self._echoes.owners(value)) >= self._echoes.mentions_of(value):
            return never
        is_of_a_record = clause.act in (Act.STATUS, Act.LOOKED, Act.NOT_FOUND)
        if owners or fact.stands or is_of_a_record or (fact.kind == "amount" and value.marks):
            return SURELY_STATED
        return _STATED.get(fact.kind, 0)

    def _measures(self, value: Value, fact: Fact) -> bool:
        """Whether a number, with the words on either side, is likelier to be a size or a span of time than a count."""
        text = self._turn.text
        start = len("".join(text[: value.start].rsplit(maxsplit=1)[:-1]))
        end = len(text) - len("".join(text[value.end :].split(maxsplit=1)[1:]))
        labels = [phrase(label, "") for label in (fact.label, *_MEASURES)]
        own, *others = self._turn.about(Passage(text[start:end], start, end), "states", labels)
        return max(others) > max(0, own + OTHER_ROLE)

    def _needs_in_an_offer(self, fact: Fact, value: Value) -> float:
        """An offer may be of something else on purpose, so the caller objects once, and only to a lone value."""
        never = float("inf")
        if fact.stands or self._echoes.owners(value) or any(is_in_a_name(value, offer) for offer in self._offers):
            return never
        if fact.kind == "count":
            return _IN_AN_OFFER
        is_instead = self._turn.doing(Act.UNAVAILABLE, Act.FAILED, Act.CHOICE) or self._turn.values(value.kind)[1:]
        if is_instead or fact.corrected:
            return never
        if fact.kind in ("date", "time"):
            return 0
        if not (fact.given or mentions(self._echoes.said, fact.value)) or not value.marks <= {Mark.TOTAL, Mark.NAME}:
            return never
        if fact.kind == "amount":
            return never if _may_include_a_fee(value, fact) else _IN_AN_OFFER
        if value.kind == "email":
            return -never if fuzz.ratio(fold(value.text), fold(fact.value)) >= _LIKENESS_UNTOLD else never
        heard = _words(value.text)
        is_changed = fact.kind in ("name", "address") and 2 * len(heard & _words(fact.value)) >= len(heard)
        return _IN_AN_OFFER if is_changed and heard - _words(self._known) else never

    def _needs_as_code(self, fact: Fact, value: Value, clause: Clause) -> float:
        wanted = fold(fact.value)
        others = [fold(other.value) for other in self._facts if other is not fact]
        strays = [v for v in clause.values if v.kind in ("code", "number") and not is_in_a_name(v, clause)]
        strays = [
            v
            for v in strays
            if not any(fold(v.value) in other for other in others if len(v.value) >= MIN_CODE or other == v.value)
        ]
        heard = fold("".join(stray.value for stray in strays))
        if (
            value not in strays
            or any(len(stray.value) >= _LAST_DIGITS and wanted.endswith(fold(stray.value)) for stray in strays[-1:])
            or len(heard) < min(MIN_CODE, len(wanted))
            or wanted.lstrip("0").endswith(heard.lstrip("0"))
        ):
            return float("inf")
        if fuzz.ratio(heard, wanted) >= _LIKENESS and (fact.given or clause.asks):
            return -float("inf")
        return SURELY_STATED + _JUST_GIVEN if 3 * len(heard) < len(wanted) else 0

    def _needs_as_words(self, fact: Fact, value: Value, clause: Clause) -> float:
        mine, known, heard = (_words(text) for text in (fact.value, self._known, value.value))
        stray, lost = heard - known - {fold(fact.value)}, mine - _words(self._text)
        if value.kind == "number" and not any(map(str.isdecimal, lost)):
            return float("inf")
        if _is_an_abbreviation(fact) and not (value.kind == "code" and len(value.value) == len(fact.value)):
            return float("inf")
        if not stray or not lost or (value.kind == "code" and value.value.isalpha() != fold(fact.value).isalpha()):
            return float("inf")
        least = _LIKENESS if fact.given else _LIKENESS_UNTOLD
        is_near = any(fuzz.ratio(word, own) >= least for word in stray for own in lost if word.isalpha())
        is_changed = bool(mine & _words(clause.text if value.kind == "number" else value.text))
        if (fact.given or fact.name_part) and (is_near or is_changed):
            return -float("inf")
        if Mark.OTHER in value.marks and not is_changed and is_the_callers(fact.label):
            return float("inf")
        may_be_the_rest = fact.name_part and sum(bool(other.name_part) for other in self._facts) == 1
        if may_be_the_rest and not (is_near or is_changed or topics(fact.label) & topics(clause.text)):
            return float("inf")  # The caller knows only its last name, and the agent has its first.
        if fact.name_part and not (is_near or is_changed) and clause.chance(Act.RECAP, Act.CHECK) < SURE:
            return float("inf")
        is_expected = fact.kind == "name" and (fact.given or not is_the_callers(fact.label))
        return 0 if is_near or is_changed or fact in self._just_given or is_expected else SURELY_STATED

    def _is_replaced(self, fact: Fact, clause: Clause, score: float) -> bool:
        """Whether a clause surely states a fact of a word or two, in other words altogether."""
        is_short = fact.kind in ("text", "name") and not fact.name_part and len(fact.value.split()) <= 2
        is_short = is_short and not _is_an_abbreviation(fact)
        if not is_short or clause not in self._read or fact.corrected >= MAX_CORRECTIONS or says_none(fact.value):
            return False
        staff = [value for value in clause.values if Mark.OTHER in value.marks and is_the_callers(fact.label)]
        heard, label = topics(clause.text) - topics(words_of(staff)), topics(fact.label)
        if staff and not label <= heard:
            return False
        if any(
            fuzz.ratio(word, own) > _LIKENESS for word in topics(self._text) for own in topics(" ".join(fact.choices))
        ):
            return False
        if not heard - label - topics(self._known):
            return False
        score = max(score, *self._turn.about(clause, "states", [phrase(fact.label, "")]))
        return score > (0 if label <= heard else SURELY_STATED if label & heard else 2 * SURELY_STATED)


def _is_half_a_day_off(value: Value, fact: Fact) -> bool:
    """Whether AM stands for PM, or the reverse."""
    own = (entity.value for entity in entities(fact.value) if entity.kind == "time" and len(entity.readings) == 1)
    return any(value.readings == (f"{(int(time[:2]) + 12) % 24:02}{time[2:]}",) for time in own)


def _may_include_a_fee(value: Value, fact: Fact) -> bool:
    own = [float(entity.value) for entity in entities(fact.value) if entity.kind in ("amount", "number")]
    return any(amount < float(value.value) <= amount * _WITH_A_FEE for amount in own)


def _is_an_abbreviation(fact: Fact) -> bool:
    """Words cannot be held against one: the caller does not know that DCA is not Washington."""
    words = [word for word in fact.value.split() if word not in SMALL_WORDS]
    return bool(words) and all(word.isalpha() and word.isupper() and len(word) <= MIN_CODE for word in words)


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in normalize(text).split() if word not in SMALL_WORDS | TITLES}
