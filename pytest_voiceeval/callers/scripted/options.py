"""The options in what an agent offers.

    "You're on the 6 PM now. Tuesday has a 2 PM that ends at 4:05, for a $75 fee plus a $20 difference."

has one option: Tuesday, from 14:00 to 16:05, for 95. The reader's marks say what each value is. Options are told apart
by their starting times or their days; without those by the alternatives that the reader marks, or by their prices.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

from pytest_voiceeval.language.acts import Act, Course, Mark
from pytest_voiceeval.language.reading import SURE, Clause, Passage, Value

OFFERING = (Act.OFFER, Act.CHOICE, Act.PROPOSE)
_SETS_OUT_TERMS = (*OFFERING, Act.INFORM, Act.RECAP, Act.CHECK, Act.DOING, Act.ASK, Act.WHETHER)
# Of two marks on an amount, the earlier here wins.
_ROLES = (Mark.BACK, Mark.TOTAL, Mark.FEE, Mark.EXTRA)


@dataclass(eq=False)
class Option:
    """One thing that the agent offers."""

    clause: Clause
    places: list[Passage]
    """The words that describe it."""
    alternative: Passage | None = None
    """Its own words in a list of several."""
    day: Value | None = None
    start: Value | None = None
    end: Value | None = None
    part_of_day: str = ""
    amounts: dict[Mark | None, float] = field(default_factory=dict)
    """By role. A plain price has none."""
    is_exchange: bool = False
    """The caller has paid most of the price already."""

    @property
    def course(self) -> Course:
        return self.clause.course

    @property
    def cost(self) -> float | None:
        if Mark.TOTAL in self.amounts:
            return self.amounts[Mark.TOTAL]
        roles = (Mark.FEE, Mark.EXTRA) if self.is_exchange else (Mark.FEE, Mark.EXTRA, None)
        parts = [self.amounts[role] for role in roles if role in self.amounts]
        return sum(parts) if parts else None

    @property
    def is_timed(self) -> bool:
        return bool(self.start or self.day or self.part_of_day)

    @property
    def has_terms(self) -> bool:
        return self.is_timed or bool(self.end or self.amounts)


def read_options(clauses: list[Clause]) -> list[Option]:
    """The options that act, in the order in which they were first named; then the other courses that are offered."""
    is_exchange = any(
        value.kind == "amount" and value.marks & {Mark.OLD, Mark.EXTRA} and Mark.NOT not in value.marks
        for clause in clauses
        for value in clause.values
    )
    acting = [clause for clause in clauses if _sets_out_terms(clause, clauses) and clause.course is Course.ACT]
    if not any(value.kind in ("time", "day") for value in _values(acting)):  # "I found one at 3" may be all there is.
        acting = [clause for clause in clauses if clause in acting or clause.act is Act.LOOKED]
    others = [clause for clause in clauses if clause.course is not Course.ACT]
    offers_to_act = any(clause.act in OFFERING for clause in acting) or not others
    options = _Terms(acting).options() if acting and offers_to_act else []
    for clause in others:
        options += _Terms([clause]).options()
    for option in options:
        option.is_exchange = is_exchange
    return options


def _sets_out_terms(clause: Clause, clauses: list[Clause]) -> bool:
    """Once options are being listed, a statement is about the caller's record only if the reader is sure."""
    is_listing = any(other.act is Act.PROPOSE and other.start < clause.start for other in clauses)
    may_be_one = clause.act in (Act.STATUS, Act.LOOKED) and clause.chance(Act.STATUS, Act.LOOKED) < SURE
    return clause.act in _SETS_OUT_TERMS or (is_listing and may_be_one)


class _Terms:
    """Keeps some clauses, their values and alternatives, and the heads: the words at which each option is named."""

    def __init__(self, clauses: list[Clause]) -> None:
        self._clauses, self._values = clauses, _values(clauses)
        self._alternatives = [span for clause in clauses for span in clause.options]
        self._starts = [value for value in self._values if value.kind == "time" and Mark.END not in value.marks]
        self._days = [value for value in self._values if value.kind == "day"]
        self._parts = [value for value in self._values if value.kind == "part_of_day"]
        self._heads = self._find_heads()

    def options(self) -> list[Option]:
        if len(self._heads) < 2:
            clause = next((clause for clause in reversed(self._clauses) if clause.act in OFFERING), self._clauses[-1])
            option = Option(clause, list(self._clauses), next(iter(self._alternatives), None))
            return [self._filled(option, next(iter(self._heads), None), self._values)]
        edges = [
            self._opens(self._heads[0]),
            *(self._cut(*pair) for pair in pairwise(self._heads)),
            self._clauses[-1].end,
        ]
        shared = [value for value in self._values if self._is_shared(value, edges)]
        options: list[Option] = []
        for head, (start, end) in zip(self._heads, pairwise(edges), strict=True):
            own = [value for value in self._values if start <= value.start < end and value not in shared]
            places = [
                _part(clause, start, end) for clause in self._clauses if clause.start < end and start < clause.end
            ]
            alternative = self._alternative(head) or (None if isinstance(head, Value) else head)
            option = self._filled(Option(self._clause(head), places, alternative), head, shared + own)
            if same := next((other for other in options if _is_same(other, option)), None):
                same.places, same.amounts = same.places + option.places, same.amounts | option.amounts
                same.end, same.day = same.end or option.end, same.day or option.day
            else:
                options.append(option)
        return options

    def _find_heads(self) -> list[Passage]:
        kinds = (self._starts, self._days, self._parts)
        timed = next((found for found in kinds if len({(value.value, value.day) for value in found}) > 1), None)
        timed = timed or next(filter(None, kinds), [])[:1]
        listed = self._alternatives if self._alternatives[1:] or timed else []
        if timed[1:] or (timed and self._alternative(timed[0])):
            # Beside days and times, only a course of action is one more option.
            offered = (span for span in listed if self._clause(span).act in (Act.OFFER, Act.PROPOSE))
            unlisted = {self._clause(head) for head in timed if timed[1:] and not self._alternative(head)}
            listed = [span for span in offered if not any(map(span.holds, self._values))]
            listed = [span for span in listed if self._clause(span) not in unlisted or self._clause(span).options[1:]]
        elif timed and listed and self._clause(listed[-1]).end <= timed[0].start and self._clauses[-1].act is Act.OFFER:
            listed = []  # It has gone on from the courses to one time.
        elif listed[1:]:  # The one day or time goes for them all.
            timed = []
        prices = [value for value in self._values if value.kind == "amount" and value.marks.isdisjoint(_ROLES)]
        is_choice = any(clause.act is Act.CHOICE for clause in self._clauses)
        proposals = [clause for clause in self._clauses if clause.act is Act.PROPOSE]
        if is_choice and len(heads := [*timed, *listed]) < 2:
            return next((list[Passage](found) for found in (prices, proposals) if found[1:]), heads)
        return sorted([*timed, *listed], key=lambda head: head.start)

    def _filled(self, option: Option, head: Passage | None, values: list[Value]) -> Option:
        is_timed = head is None or (isinstance(head, Value) and head.kind != "amount")
        starts, days, parts = (
            found if is_timed else [value for value in found if value in values]
            for found in (self._starts, self._days, self._parts)
        )
        option.start, option.day = self._nearest(head, starts), self._nearest(head, days)
        part = self._nearest(head, parts)
        option.part_of_day = part.value if part else ""
        option.end = next(
            (value for value in reversed(values) if value.kind == "time" and value not in self._starts), None
        )
        for value in (value for value in values if value.kind == "amount"):
            option.amounts[next((role for role in _ROLES if role in value.marks), None)] = abs(float(value.value))
        return option

    def _nearest(self, head: Passage | None, values: list[Value]) -> Value | None:
        """The value that goes with a head: "Monday at 2 or 4", or "2 on Monday or 4 on Friday"."""
        if head is None or not values:
            return next(iter(values), None)
        within = self._alternative(head) or head
        if own := [value for value in values if value is head] or list(filter(within.holds, values)):
            return own[0]
        clause = self._clause(head)
        here, first_head = list(filter(clause.holds, values)), next(filter(clause.holds, self._heads))
        following = [value for value in here if value.start > head.start]
        if following and here[0].start > first_head.start:
            return following[0]
        return next((value for value in reversed(values) if value.start < head.start), values[0])

    def _is_shared(self, value: Value, edges: list[int]) -> bool:
        """Whether a value is for every option: it comes before them all, or is the only one of its kind after them."""
        if value.start < edges[0]:
            return True
        if self._alternative(value) or value in self._heads or value.kind != "amount":
            return False
        is_apart = not any(map(self._clause(value).holds, self._heads))
        is_alone = sum(other.kind == "amount" and other.marks == value.marks for other in self._values) == 1
        return is_alone and (value.start >= edges[-2] or (is_apart and Mark.FEE in value.marks))

    def _opens(self, head: Passage) -> int:
        return (self._alternative(head) or self._clause(head)).start

    def _cut(self, one: Passage, other: Passage) -> int:
        """Where the words of one option end and those of the next begin."""
        if (opens := self._opens(other)) > one.start:
            return opens
        return one.end if isinstance(other, Value) and other.kind == "amount" else other.start

    def _alternative(self, span: Passage) -> Passage | None:
        return next((alternative for alternative in self._alternatives if alternative.holds(span)), None)

    def _clause(self, span: Passage) -> Clause:
        return next(clause for clause in self._clauses if clause.holds(span))


def _values(clauses: list[Clause]) -> list[Value]:
    """Those that are terms. The "today" of "your total today" offers no day."""

    def is_idle(value: Value, clause: Clause) -> bool:
        is_placed = clause.options or any(other.kind in ("time", "part_of_day") for other in clause.values)
        return value.day is not None and value.day.days_ahead == 0 and not is_placed

    kinds = ("time", "day", "part_of_day", "amount")
    return [v for clause in clauses for v in clause.values if v.kind in kinds and v.stands and not is_idle(v, clause)]


def _part(clause: Clause, start: int, end: int) -> Passage:
    start, end = max(start, clause.start), min(end, clause.end)
    return Passage(clause.text[start - clause.start : end - clause.start], start, end)


def _is_same(one: Option, other: Option) -> bool:
    """Whether an option is only named again."""
    same_day = not (one.day and other.day) or one.day.day == other.day.day
    if one.start and other.start and one.start is not other.start:
        return same_day and not set(one.start.readings).isdisjoint(other.start.readings)
    return bool(one.day and other.day and one.day is not other.day and one.start is other.start) and same_day
