"""Accepting, picking or declining: an offer held against what the caller wants."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, replace

from pytest_voiceeval.callers.scripted.calendar import Calendar
from pytest_voiceeval.callers.scripted.facts import Fact
from pytest_voiceeval.callers.scripted.options import Option
from pytest_voiceeval.callers.scripted.wording import say_amount, say_time
from pytest_voiceeval.language.acts import Act, Course, Mark
from pytest_voiceeval.language.english.actions import GIVES_ONE_UP, has_its_verb
from pytest_voiceeval.language.english.kinds import follows_from_it, gives_one_up, is_instead_of_cancelling
from pytest_voiceeval.language.english.listen import entities, mentions
from pytest_voiceeval.language.english.offers import Offer
from pytest_voiceeval.language.english.spans import rules_out, steps_aside
from pytest_voiceeval.language.english.topics import has_several_parts, phrase_places, said_back, topics
from pytest_voiceeval.language.english.values import PARTS_OF_DAY
from pytest_voiceeval.language.reading import SURE, Passage, Reading, Value, words_of
from pytest_voiceeval.scenario.script import Wants

# An end this long before its start is on the next day. Anything less is a change of time zone.
_MAX_ZONE_HOURS = 6
_MAX_ECHO_WORDS = 12
# A time with no AM or PM is the one that is this near to a time that the caller has named.
_NEAR_HOURS = 3
# The logit from which an offer is surely of what the caller asked for.
_NAMES_IT = 2.0


@dataclass(frozen=True)
class Decision:
    """The caller's answer to an offer."""

    option: Option | None
    """The one that it takes."""
    words: str = ""
    """Which one that is, or why it takes none."""
    picks: bool = False
    """It chooses among several, so a yes would say nothing."""

    @property
    def commits(self) -> bool:
        """Whether it lets the agent change something, and not just look."""
        option = self.option
        is_vague = bool(option and self.picks and option.part_of_day and not (option.start or option.day))
        return option is not None and option.course not in (Course.LOOK, Course.KEEP) and not is_vague


@dataclass(frozen=True)
class Goal:
    """What the caller rang about."""

    wants: Wants
    request: str
    facts: list[Fact]
    calendar: Calendar

    @property
    def dates(self) -> list[datetime.date]:
        return [datetime.date.fromisoformat(date) for date in self.wants.date]

    def decide(self, turn: Reading, options: list[Option], *, is_choice: bool, taking: str) -> Decision:
        """`turn` has the offer, with the words of earlier turns that it refers to. `taking` leads into a pick."""
        if not is_choice and self._is_talked_round(turn, options[-1]):
            return Decision(None, self.request)
        reasons = {option: self._against(turn, option, options) for option in options}
        fitting = [option for option in options if not reasons[option]]
        timed = [option for option in options if option.is_timed and option.course is Course.ACT]
        has_wishes = bool(self.wants.date or self.say_window() or self.wants.arrive_by)
        if timed and has_wishes:  # "Book it" is then one of the times, and no way round them.
            fitting = [
                one for one in fitting if one in timed or one.course is not Course.ACT or self._is_a_must(turn, one)
            ]
        if at_times := [one.day for one in options if one.start]:  # Their day alone is then no further option.
            fitting = [one for one in fitting if one.start or not (one in timed and one.day in at_times)]
        refused = next((option for option in reversed(timed) if reasons[option]), options[0])
        if not fitting:
            return Decision(None, reasons[refused])
        best = max(fitting, key=lambda option: self._rank(turn, option))
        if best.course in (Course.LOOK, Course.KEEP) and reasons[refused] and refused.course is Course.ACT:
            return Decision(None, f"{reasons[refused]} {_echo(best)}")
        if best.course is Course.PERSON:
            return Decision(best, "Please transfer me.")
        by_day = {
            one.day.day: one for one in sorted(fitting, key=lambda o: self._rank(turn, o)) if one.day and one.start
        }
        if is_choice and len(by_day) == len(self.dates) > 1:  # One for each day that it wants.
            names = (self._name(option, options) for option in fitting if option in by_day.values())
            return Decision(best, f"{taking} {', and '.join(names)}.", picks=True)
        if not is_choice and len(fitting) == len(options):
            return Decision(best)
        name = self._name(best, options)
        words = f"{taking} {name}." if name else _echo(best) if options[1:] else ""
        return Decision(best, words, picks=bool(words))

    def is_beside_the_point(self, turn: Reading, option: Option) -> bool:
        """Whether an offer is of something new that the caller has not spoken of, and that is no gift or receipt."""
        clause = option.clause
        if option.course is not Course.ACT or option.has_terms or not clause.names_action or turn.doing(Act.PROPOSE):
            return False
        is_wanted = self.appeal(clause.text) or self._is_a_must(turn, option) or follows_from_it(turn, clause)
        return not is_wanted and turn.about(clause, "names", [self.request])[0] < 0

    def objection(self, option: Option) -> str:
        """Why the caller declines the option's day, times or price, as they would say it. Empty if they do not."""
        wants, start = self.wants, self._time(option.start, option)
        if wants.date and option.day and not any(self.calendar.can_be(option.day, date) for date in self.dates):
            return f"I need it on {self.say_dates()}."
        opens, closes = (start, start) if start else PARTS_OF_DAY.get(option.part_of_day, ("", ""))
        latest = wants.latest or "24:00"
        if opens and (closes < (wants.earliest or "") or opens > latest or (opens == latest and opens < closes)):
            return f"I need one {self.say_window()}."
        if wants.arrive_by and option.end:
            end = (
                min((at for at in option.end.readings if at > start), default=option.end.value)
                if start
                else option.end.value
            )
            if int(end[:2]) < int(start[:2] or 0) - _MAX_ZONE_HOURS or end > wants.arrive_by:
                return f"I need to arrive by {say_time(wants.arrive_by)}."
        if wants.max_price is not None and self._cost(option) > wants.max_price:
            return (
                f"I can't pay more than {say_amount(wants.max_price)}."
                if wants.max_price
                else "I won't pay anything for it."
            )
        return ""

    def appeal(self, words: str) -> int:
        """How much of the caller's own wording, and how many of its values, some words have."""
        mine = " . ".join([self.request, *(f"{fact.label} {fact.value}" for fact in self.facts)])
        shared_values = sum(mentions(mine, entity.text) for entity in entities(words) if entity.value != "1")
        return len(topics(words) & topics(self.request)) + len(topics(words) & topics(mine)) + shared_values

    def say_dates(self) -> str:
        return " or ".join(map(self.calendar.say, self.dates))

    def say_window(self) -> str:
        """Such as "between 6 PM and 7:30 PM"; empty if any time will do."""
        earliest, latest = (say_time(time) if time else "" for time in (self.wants.earliest, self.wants.latest))
        if earliest and latest:
            return f"at {earliest}" if earliest == latest else f"between {earliest} and {latest}"
        return f"no earlier than {earliest}" if earliest else f"no later than {latest}" if latest else ""

    def _against(self, turn: Reading, option: Option, options: list[Option]) -> str:
        if option.course is Course.PERSON:
            return "" if self.wants.transfer else "Please don't transfer me."
        if keyword := _named(turn, _own_words(turn, option), self.wants.avoid):
            return f"I don't want that. No {keyword.replace(' + ', ' and ').removesuffix(' you')}, please."
        words = words_of(option.places)
        if option.course is Course.EXTRA and not (self._rang_about(turn, option) or self._is_a_must(turn, option)):
            return "I don't need that."
        is_about_it = topics(words) & topics(self.request) or len(topics(words)) < 3
        if option.course is Course.KEEP and not options[1:] and is_about_it:
            return self.request
        if reason := self.objection(self._with_penalty(turn, option)):
            return reason
        if option.course is Course.ACT and option.day is None and self._is_another_day(turn):
            return f"I need it on {self.say_dates()}."
        is_open = option.course is not Course.ACT or (option.part_of_day and not option.start)
        lacking = "" if is_open else self._lacking(turn, option, options)
        return lacking and f"I need it to be {lacking.replace(' + ', ' and ')}."

    def _cost(self, option: Option) -> float:
        """To cancel something costs only a fee. Any other price beside it is what the thing itself had cost."""
        return option.amounts.get(Mark.FEE, 0) if gives_one_up(self.request) else option.cost or 0

    def _with_penalty(self, turn: Reading, option: Option) -> Option:
        """What is due only on a cancellation is due now, if that is what the caller rang for."""
        told = (clause for clause in turn.clauses if has_its_verb(clause, GIVES_ONE_UP))
        amounts = (value for clause in told for value in clause.values if value.kind == "amount")
        due = [float(one.value) for one in amounts if Mark.LIMIT in one.marks and Mark.NOT not in one.marks]
        is_due = due and option.course is Course.ACT and gives_one_up(self.request)
        return replace(option, amounts={Mark.FEE: due[0]} | option.amounts) if is_due else option

    def _is_another_day(self, turn: Reading) -> bool:
        """Whether an offer that names no day is for a month or a stretch of time that has none of the caller's."""
        acts = (Act.OFFER, Act.PROPOSE, Act.UNAVAILABLE, *(() if turn.values("time", "amount") else [Act.INFORM]))
        words = words_of([clause for clause in turn.clauses if clause.chance(*acts) > 1 - SURE])
        is_its_own = all(any(self.calendar.can_be(day, date) for date in self.dates) for day in turn.values("day"))
        if len(self.dates) == 1 and turn.doing(Act.UNAVAILABLE, Act.FAILED) and is_its_own and steps_aside(words):
            return True
        return bool(self.dates) and all(rules_out(words, date, self.calendar.today) for date in self.dates)

    def _is_talked_round(self, turn: Reading, option: Option) -> bool:
        """Whether a caller who rang to cancel, and could, is asked to stay or to take something in its place."""
        if turn.doing(Act.UNAVAILABLE, Act.FAILED) or self._is_a_must(turn, option) or not gives_one_up(self.request):
            return False
        if option.course is not Course.ACT:
            return option.course is Course.KEEP
        offer = Offer(turn, option.clause, option.clause, tuple(turn.doing(Act.PROPOSE)))
        return not (self.wants.date or self.say_window()) and is_instead_of_cancelling(offer, self.request)

    def _lacking(self, turn: Reading, option: Option, options: list[Option]) -> str:
        """Something that the offer has to name and does not. It may have been said once, for all the options."""
        lead_in: list[Passage] = [one for one in turn.doing(Act.PROPOSE) if one.end <= options[0].places[0].start]
        for either in self.wants.must:
            is_of_one = any(_named(turn, other.places, either) for other in options[1:])
            is_general = option.is_timed and (not is_of_one or _named(turn, lead_in, either))
            if not _named(turn, list(turn.clauses) if is_general or not options[1:] else option.places, either):
                return either[0]
        return ""

    def _is_a_must(self, turn: Reading, option: Option) -> bool:
        return any(_named(turn, option.places, either) for either in self.wants.must)

    def _rang_about(self, turn: Reading, option: Option) -> bool:
        """The reader cannot know that what sounds like an extra is what this caller asked for."""
        offered = [clause for clause in turn.clauses if clause.course is Course.EXTRA]
        scores = [turn.about(clause, "names", [self.request])[0] for clause in offered if clause.names_action]
        own = topics(
            " ".join([self.request, *(f"{f.label} {f.value}" for f in self.facts if f.kind != "flag" or f.is_true)])
        )
        words = topics(words_of(offered))
        shared, is_named = len(words & own), any(score > _NAMES_IT for score in scores)
        return shared > 2 or (is_named and shared > 0) or (shared == 2 and len(words) <= 4)

    def _rank(self, turn: Reading, option: Option) -> tuple[object, ...]:
        own = option.alternative or option.clause
        appeal = (
            self._asked_for(option)
            if option.is_timed
            else self.appeal(words_of([own] if option.alternative else option.places))
        )
        meant = 0 if option.is_timed else turn.about(own, "names", [self.request])[0] > 0
        acts = option.course not in (Course.LOOK, Course.KEEP)
        price = (-(option.cost or 0), -option.amounts.get(None, 0))
        return (
            option.course is Course.PERSON,
            acts,
            self._is_a_must(turn, option),
            has_its_verb(own, GIVES_ONE_UP) == gives_one_up(self.request),
            appeal + meant,
            option.is_timed,
            price,
        )

    def _asked_for(self, option: Option) -> int:
        """Whether the caller has named this day or time, or knows it as a fact."""
        mine = " . ".join([self.request, *(fact.value for fact in self.facts if not fact.stands)])
        dates = [fact.date for fact in self.facts if fact.date and not fact.stands]
        day, start = option.day, self._time(option.start, option)
        same_day = day and (mentions(mine, day.text) or any(self.calendar.can_be(day, date) for date in dates))
        return bool(same_day) + bool(start and mentions(mine, start))

    def _time(self, value: Value | None, option: Option) -> str:
        """Without AM or PM, a time goes by the part of the day that is named, and then by the caller's own hours."""
        if value is None:
            return ""
        opens, closes = PARTS_OF_DAY.get(option.part_of_day, (self.wants.earliest or "", self.wants.latest or "24:00"))
        if closes <= "12:00" and (option.part_of_day or closes <= "08:00"):
            return min(value.readings)
        if opens >= ("12:00" if option.part_of_day else "17:00"):
            return max(value.readings)
        mine = " . ".join([*(fact.value for fact in self.facts if not fact.stands), self.request])
        hours = [int(one.value[:2]) for one in entities(mine) if one.kind == "time" and len(one.readings) == 1]
        near = [at for at in value.readings if any(abs(int(at[:2]) - hour) <= _NEAR_HOURS for hour in hours)]
        return near[0] if near and not option.part_of_day else value.value

    def _name(self, option: Option, options: list[Option]) -> str:
        """What to call an option, so that the agent can tell it from the others. Empty if its values do not."""
        others = [other for other in options if other is not option and other.course is Course.ACT]
        start, day = self._time(option.start, option), option.day.text if option.day else ""
        same_day = [other for other in others if not other.day or (option.day and other.day.day == option.day.day)]
        if any(
            other.is_timed and self._time(other.start, other) == start and other.part_of_day == option.part_of_day
            for other in same_day
        ):
            return ""
        if start:
            return f"{day} at {say_time(start)}" if day and same_day != others else say_time(start)
        if option.is_timed and others:
            return f"{day or 'the'} {option.part_of_day}".strip()
        price = option.amounts.get(None) or option.amounts.get(Mark.TOTAL)
        return f"the one for {say_amount(price)}" if price and others and not option.alternative else ""


def _own_words(turn: Reading, option: Option) -> list[Passage]:
    """The words in which something to avoid counts against an option.

    Those that only explain a rule do not, nor do the courses that were proposed before the one with a time.
    """

    def places(act: Act) -> list[Passage]:
        return [place for place in option.places if any(clause.holds(place) for clause in turn.doing(act))]

    head = option.start or option.day
    if head is None or any(place.holds(head) for place in places(Act.LOOKED)):
        return [place for place in option.places if place not in places(Act.INFORM)]
    earlier = [place for place in option.places if place.end <= head.start]
    are_several = earlier[1:] or has_several_parts(words_of(earlier))
    return [place for place in option.places if not (are_several and place in earlier)]


def _named(turn: Reading, places: list[Passage], keywords: list[str]) -> str:
    """The first of a script's keywords that is in some words and is not denied. `a + b` needs both."""

    def is_there(phrase: str) -> bool:
        found = (
            (place.start + start, place.start + end)
            for place in places
            for start, end in phrase_places(place.text, phrase)
        )
        return any(turn.denial(*where) < 0.5 for where in found)

    return next((keyword for keyword in keywords if all(map(is_there, keyword.split(" + ")))), "")


def _echo(option: Option) -> str:
    """The agent's words for a course, said back."""
    if option.alternative is None:
        return {Course.LOOK: "Please have a look.", Course.KEEP: "Leave it as it is, please."}.get(
            option.course, "Yes, please do that."
        )
    text = " ".join(said_back(option.alternative.text).split()[:_MAX_ECHO_WORDS]).rstrip(",")
    return f"{text[:1].upper()}{text[1:]}, please."
