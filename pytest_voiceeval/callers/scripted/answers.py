"""The scripted caller's answer to each kind of question. `script` decides which question of a turn is answered."""

from __future__ import annotations

from dataclasses import replace

from pytest_voiceeval.callers.scripted.calendar import Calendar
from pytest_voiceeval.callers.scripted.echoes import SURELY_STATED
from pytest_voiceeval.callers.scripted.facts import IDENTIFYING, Fact, further_values, read_facts
from pytest_voiceeval.callers.scripted.flags import is_named, misread_flags
from pytest_voiceeval.callers.scripted.lookup import DATE, PRICE, REASON, TIME, Asked, Lookup
from pytest_voiceeval.callers.scripted.options import OFFERING, Option, read_options
from pytest_voiceeval.callers.scripted.readback import ReadBack, read_back
from pytest_voiceeval.callers.scripted.wants import Goal
from pytest_voiceeval.callers.scripted.wording import TAKING, Wording, say_amount, say_date, say_time, sentences
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.language.acts import Act, Course
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.english.topics import phrase_places, said_back, topics
from pytest_voiceeval.language.reading import Clause, Reading, words_of
from pytest_voiceeval.language.vocabulary import Vocabulary
from pytest_voiceeval.scenario.script import CallerSpec

ASKING = (Act.ASK, Act.SPELL, Act.ANY, Act.WHETHER)
_ASKS_FOR_A_YES = (*OFFERING, Act.CHECK, Act.RECAP)
# The caller agrees to no clause that is less likely than this to ask for a yes.
_UNDERSTOOD = 0.6


class Answers:
    """Keeps what the caller knows and wants now, the facts that it gave last, and the terms that are still open."""

    def __init__(
        self,
        spec: CallerSpec,
        english: English,
        calendar: Calendar,
        vocabulary: Vocabulary,
        word: Wording,
        *,
        may_mishear: bool,
    ) -> None:
        self._may_mishear = may_mishear
        self.lookup = Lookup(read_facts(spec.knows, vocabulary), vocabulary)
        self._english, self._calendar, self._word = english, calendar, word
        self.wants, self.request, self.details = spec.wants, spec.opening, spec.details
        """What the caller is asking for now, and what they have not yet said about it."""
        self._background, self._further = spec.details, further_values(spec.knows)
        self.last_facts: list[Fact] = []
        self.undecided = ""
        """What the agent has last set out, if the caller has not accepted it."""
        self.has_agreed = self.is_done = False
        self.has_guessed = False
        """Its last answer was a guess, so that the next is none."""
        self._picks = 0

    @property
    def goal(self) -> Goal:
        return Goal(self.wants, sentences(self.request, self._background), self.lookup.facts, self._calendar)

    def asked_for(self, turn: Reading) -> Asked:
        asked = self.lookup.asked_for(turn, turn.doing(*ASKING))
        return Asked() if asked.is_guess and self.has_guessed else asked

    def give(self, facts: list[Fact], turn: Reading) -> str:
        facts = list(dict.fromkeys(facts))
        self.last_facts = facts or self.last_facts
        spelled, listed = bool(turn.doing(Act.SPELL)), any(clause.options for clause in turn.clauses)
        return " ".join(fact.say(spelled=spelled, as_wish=listed) for fact in facts)

    def tell_details(self) -> str:
        details, self.details = self.details, ""
        return details

    def correction(self, turn: Reading) -> Reply | None:
        """Put right what the agent has read back wrongly."""
        goal = self.goal
        wishes = [*self.wants.date, *filter(None, (self.wants.earliest, self.wants.latest))]
        said = " . ".join([goal.request, *wishes, *self._further])
        heard = ReadBack(turn, self.lookup.facts, self.last_facts, said, self._calendar, may_mishear=self._may_mishear)
        wrong = heard.misread()
        # What it wants is held against `wants`, whatever other day or time it knows.
        wished = {"date": self.wants.date, "time": goal.say_window()}
        wrong = [fact for fact in wrong if fact.stands or fact.given or not wished.get(fact.kind)]
        flags = misread_flags(turn, read_back(turn), self.lookup.facts)
        for fact in (*wrong, *flags):
            fact.corrected += 1
            fact.denied |= heard.strays[fact]
        if not (wrong or flags):
            return None
        wrong = [fact for fact in wrong if not fact.name_part or fact is next(f for f in wrong if f.name_part)]
        if _failed_look_ups(turn) and not turn.doing(Act.CHECK):
            return Reply(f"No. {self.give([*wrong, *self.last_facts], turn)}", act=Act.NO)
        asked = self.asked_for(turn)
        facts = wrong if asked.is_guess else [*wrong, *(fact for fact in asked.facts if fact not in flags)]
        return Reply(sentences(self._word("correct"), self.give(facts, turn), *map(_by_name, flags)), act=Act.NO)

    def again(self, turn: Reading) -> Reply | None:
        """Repeat facts that did not arrive, whatever else is asked. After a failed look-up: all that it gave."""
        requests, failed = turn.doing(Act.REPEAT, Act.SPELL), _failed_look_ups(turn)
        if not (requests or failed) or (failed and turn.doing(Act.OFFER, Act.CHOICE, Act.MORE) and not requests):
            return None
        named, asked = self.lookup.asked_for(turn, requests).facts, self.asked_for(turn)
        other = [] if asked.is_guess else asked.facts
        if self.last_facts and turn.questions == turn.doing(Act.SPELL) and len(topics(words_of(requests))) < 2:
            named, other = [], []  # "Could you spell that?" has no subject of its own.
        is_its_own_question = not named and any(clause.text.endswith("?") for clause in requests)
        repeats = not (named or other) or (failed and requests) or is_its_own_question
        facts = [*(self.last_facts if repeats else ()), *named, *other]
        return Reply(self.give(facts, turn), act=Act.TELL) if facts else None

    def facts(self, turn: Reading, asked: Asked) -> Reply | None:
        """Give the facts and the wishes that are asked for."""
        for clause in turn.doing(Act.WHETHER, Act.ASK):
            if len(asked.facts) == 1 and not asked.wishes and (reply := self._by_flag(turn, clause, asked.facts[0])):
                return reply
        is_so = any(
            phrase_places(c.text, f.value) for c in turn.doing(Act.WHETHER) if not c.options for f in asked.facts
        )
        picked = self._pick_from(turn, asked.facts) if len(asked.facts) == 1 else ""
        text = sentences(picked or self.give(asked.facts, turn), *map(self._wish, asked.wishes))
        is_checked = turn.doing(Act.CHECK) and any(clause.values for clause in read_back(turn))
        lead = self._word("confirm") if is_checked else "Yes." if is_so else ""
        guessed = words_of(turn.questions) if asked.is_guess else ""
        return Reply(sentences(lead, text), act=Act.TELL, unanswered=guessed) if text else None

    def offer(self, turn: Reading, also: list[Fact]) -> Reply | None:
        """Accept, pick or decline, and give the facts that are `also` asked for. None if the offer is in doubt."""
        asking = turn.doing(Act.OFFER, Act.CHOICE) or turn.doing(Act.PROPOSE) or turn.questions
        if reply := self._from_a_fact(turn, asking):
            return reply
        if not turn.is_intelligible and len(turn.text.split()) > 4:
            return None
        if max(clause.chance(*_ASKS_FOR_A_YES, Act.ASK) for clause in asking) < _UNDERSTOOD:
            return None
        terms, options = self._on_offer(turn)
        if not options:
            return None
        if self.is_done and self.has_agreed and not options[1:] and self.goal.is_beside_the_point(terms, options[0]):
            return Reply("No, thank you.", act=Act.NO)
        is_choice = len(options) > 1 and any(c.act is not Act.OFFER or c.options or asking[1:] for c in asking)
        decision = self.goal.decide(terms, options, is_choice=is_choice, taking=TAKING[self._picks % len(TAKING)])
        self._picks = self._picks + 1 if decision.picks else 0
        self.last_facts = []
        if decision.option is None:
            self.undecided = turn.text if turn.values("time", "day", "amount") else self.undecided
            no = self._word("thank" if not turn.questions and turn.doing(Act.DONE) else "decline")
            return Reply(sentences(no, decision.words, self.tell_details()), act=Act.NO)
        if decision.commits:
            self.has_agreed = True
            self.wants, self.undecided, self.details = self.wants.model_copy(update={"must": []}), "", ""
        yes = "" if decision.picks else self._word("accept")
        which = decision.words or (self.request if turn.doing(Act.OPEN) else "")
        text = sentences(yes, which, self.give(also, turn), self.tell_details())
        option = decision.option
        accepted = (option.alternative or option.clause).text if decision.picks else words_of(self._main(turn, asking))
        return Reply(
            text, consent=decision.commits, last=option.course is Course.PERSON, act=Act.YES, accepted=accepted
        )

    def second_thoughts(self, turn: Reading) -> Reply | None:
        """Take a yes back on hearing a price that is too high, unless the thing is done."""
        priced = [clause for clause in turn.doing(Act.INFORM, Act.DOING) if clause.values]
        if not (self.has_agreed and priced) or self.is_done or turn.doing(Act.DONE):
            return None
        costs = [replace(option, day=None, start=None, end=None, part_of_day="") for option in read_options(priced)]
        reason = self.goal.objection(costs[0]) if len(costs) == 1 else ""
        return Reply(sentences("Wait, please don't do that.", reason), act=Act.RETRACT) if reason else None

    def check(self, turn: Reading) -> Reply | None:
        """Confirm a read-back, unless it has the caller wanting something that they do not."""
        checks, clauses = turn.doing(Act.CHECK, Act.RECAP), read_back(turn)
        if max(clause.chance(*_ASKS_FOR_A_YES) for clause in checks) < _UNDERSTOOD:
            return None
        if flag := self._flag_in_other_words(turn, clauses):
            return Reply(_by_name(flag), act=Act.TELL)
        summary = [
            clause
            for clause in clauses
            if clause.act not in (Act.STATUS, Act.LOOKED) and not self._is_settled(turn, clause)
        ]
        options = read_options(summary) if summary else []
        reasons = [self.goal.objection(option) for option in options]
        if reasons and all(reasons):
            return Reply(sentences(self._word("correct"), reasons[0]), act=Act.NO)
        # Confirming a name or a code agrees to nothing.
        worded = (clause for clause in summary if len(topics(clause.text)) > 1)
        names_action = any(turn.about(clause, "names", [self.request])[0] > 0 for clause in worded)
        consent = (names_action or any(one.start or one.amounts for one in options)) and not turn.doing(Act.DONE)
        text = sentences(self._word("confirm"), self.tell_details())
        return Reply(text, consent=consent, act=Act.YES, accepted=words_of(clauses))

    def guess(self, turn: Reading) -> Reply | None:
        """Answer a question that no fact does, from what the caller has rung about."""
        goal, clause = self.goal, turn.doing(*ASKING)[-1]
        if best := max(clause.options, key=lambda option: goal.appeal(option.text), default=None):
            words = said_back(best.text)
            text = sentences(f"{words[:1].upper()}{words[1:]}, please.", self.tell_details())
            return Reply(text, act=Act.TELL) if goal.appeal(best.text) else None
        if clause.act is Act.ANY:
            return Reply(self._word("none"), act=Act.NO)
        if clause.act is Act.WHETHER:
            names = topics(" . ".join(fact.value for fact in self.lookup.facts if fact.kind == "name"))
            is_its_matter = goal.appeal(" ".join(word for word in clause.text.split() if not topics(word) & names))
            return Reply(self.tell_details() or goal.request, act=Act.TELL) if is_its_matter else None
        return Reply(self.tell_details(), act=Act.TELL) if self.details else None

    def is_choice(self, turn: Reading, asked: Asked) -> bool:
        """Whether a question for a day, a time or nothing that it knows follows several on offer."""
        first = self.lookup.asked_for(turn, turn.doing(Act.ASK)[:1]) if turn.doing(Act.ASK) else asked
        wants_a_fact = any(fact.kind not in ("date", "time") for fact in first.facts) and not first.is_guess
        listing = [clause for clause in turn.clauses if clause.options or not clause.asks]
        options = read_options(listing) if turn.doing(Act.ASK, Act.WHETHER) and not wants_a_fact else []
        return len(options) > 1 and options[0].has_terms and bool(turn.doing(Act.PROPOSE) or not asked.facts)

    def comes_first(self, turn: Reading, asked: Asked) -> bool:
        """Whether what is asked for matters more than the offer beside it: who is calling, or a day that it lacks."""
        if asked.is_guess:
            return False
        unsaid = [fact for fact in asked.facts if not self._english.mentions(turn.text, fact.value)]
        asks_when = any(fact.kind in ("date", "time") for fact in (*unsaid, *asked.wishes)) and not turn.values(
            "time", "day"
        )
        return asks_when or any(fact.kind in IDENTIFYING for fact in unsaid)

    def _main(self, turn: Reading, asking: list[Clause]) -> list[Clause]:
        return [clause for clause in asking if clause.course is Course.ACT] or asking

    def _on_offer(self, turn: Reading) -> tuple[Reading, list[Option]]:
        """The words of an offer and its options. One that names no terms is about those of an earlier turn."""
        options = read_options(_offered(turn))
        acting = [option for option in options if option.course is Course.ACT]
        lacks_terms = acting and not any(option.has_terms for option in acting) and len(acting) == 1
        if lacks_terms and self.undecided and not turn.doing(Act.PROPOSE):
            earlier = self._english.read(self.undecided, "agent")
            both = self._english.read(
                f"{words_of([c for c in earlier.clauses if not c.asks or c.values])} {turn.text}", "agent"
            )
            return both, read_options(_offered(both)) or options
        priced = read_options(list(self._english.read(self.undecided, "agent").clauses)) if self.undecided else []
        for option in (option for option in acting if option.start and not option.amounts):  # It keeps its price.
            same = (old for old in priced if old.start and option.start and old.start.value == option.start.value)
            option.amounts = next((old.amounts for old in same), {})
        return turn, options

    def _is_settled(self, turn: Reading, clause: Clause) -> bool:
        """Whether a clause only has a fact that is so already, such as a birthday, or the amount just given."""
        facts = [
            fact for fact in self.lookup.facts if fact.stands or (fact.kind == "amount" and fact in self.last_facts)
        ]
        terms = [value for value in clause.values if value.kind in ("day", "time", "amount")]
        return bool(terms) and all(
            any(self._english.mentions(value.text, fact.value) for fact in facts) for value in terms
        )

    def _from_a_fact(self, turn: Reading, asking: list[Clause]) -> Reply | None:
        """Answer an offer that a yes-or-no fact settles, or a list that has one of the caller's own values."""
        if turn.values("time", "day") or not turn.questions:
            return None
        for clause in asking if any(fact.kind == "flag" for fact in self.lookup.facts) else ():
            scores = self.lookup.scores(turn, clause)
            best = max(scores, key=scores.__getitem__)
            least = 0 if topics(best.label) & topics(clause.text) else SURELY_STATED
            if scores[best] > least and (reply := self._by_flag(turn, clause, best)):
                return reply
        listed = self._pick_from(turn, [fact for fact in self.lookup.facts if fact.kind in ("text", "count", "name")])
        is_offered = any(clause.act is Act.OFFER for clause in asking) or bool(turn.values("amount"))
        accepted = self.last_facts[0].value if listed else ""
        return Reply(listed, consent=is_offered, act=Act.YES, accepted=accepted) if listed else None

    def _flag_in_other_words(self, turn: Reading, clauses: list[Clause]) -> Fact | None:
        """The yes-or-no fact that a check is of, if it lacks the key's words and so may put the opposite."""
        flags = [fact for fact in self.lookup.facts if fact.kind == "flag" and not fact.given]
        for clause in clauses if flags and not any(one.values for one in clauses) else ():
            scores = self.lookup.scores(turn, clause)
            best = max(scores, key=scores.__getitem__)
            if best in flags and scores[best] > SURELY_STATED and not is_named(clause, best):
                return best
        return None

    def _by_flag(self, turn: Reading, clause: Clause, fact: Fact) -> Reply | None:
        if fact.kind != "flag":
            return None
        if len(clause.options) == 2:
            named, other = sorted(clause.options, key=lambda one: -turn.about(one, "asks", [fact.phrase])[0])
            words = said_back((named if fact.is_true else other).text)
            return Reply(f"{words[:1].upper()}{words[1:]}, please.", act=Act.TELL)
        is_own = fact in self.lookup.facts
        if clause.act is Act.WHETHER and is_own and not is_named(clause, fact):  # It may ask the opposite.
            return Reply(_by_name(fact), act=Act.TELL)
        agrees = fact.is_true and clause.act is Act.OFFER
        return Reply(
            fact.say(), consent=agrees, act=Act.YES if fact.is_true else Act.NO, accepted=clause.text if agrees else ""
        )

    def _pick_from(self, turn: Reading, facts: list[Fact]) -> str:
        """Say the first of the facts whose value is among the alternatives, with its second choice if that is too."""
        alternatives = [option.text for clause in turn.clauses for option in clause.options]
        for fact in (fact for fact in facts if not fact.stands and not fact.name_part and alternatives[1:]):
            having = {one: sum(bool(phrase_places(text, one)) for text in alternatives) for one in fact.choices}
            most = 1 if turn.values("amount") else len(alternatives) - 1  # Of things with prices, it has to pick one.
            if there := [choice for choice, count in having.items() if 0 < count <= most]:
                self.last_facts = [fact]
                return fact.say(as_wish=True, choice="" if there[:2] == fact.choices[:2] else there[0])
        return ""

    def _wish(self, wish: Fact) -> str:
        """The answer to a question about the day, the time, the price or the reason, from what the caller wants."""
        goal, wants = self.goal, self.wants
        if wish is REASON:
            return self.tell_details() or goal.request
        if wish is PRICE:
            return "" if wants.max_price is None else f"{say_amount(wants.max_price)} at most."
        details = self._english.read(self.details, "agent")
        if wish is DATE:
            is_told = len(goal.dates) != 1 or self._english.mentions(self.details, say_date(goal.dates[0]))
            date = f"On {goal.say_dates()}." if wants.date and not (self.details and is_told) else ""
            return sentences(date, self.tell_details()) or self._as_requested("day") or "Any day is fine."
        assert wish is TIME
        window = f"I need one {goal.say_window()}." if goal.say_window() else ""
        arrival = f"I need to arrive by {say_time(wants.arrive_by)}." if wants.arrive_by else ""
        times = "" if details.values("time") else sentences(window, arrival)
        return sentences(self.tell_details(), times) or self._as_requested("time") or "Any time is fine."

    def _as_requested(self, kind: str) -> str:
        """The request again, if it has a day or a time."""
        request = self.goal.request
        return (
            request
            if any(value.kind == kind for value in self._english.read(request, "caller").values("day", "time"))
            else ""
        )


def _by_name(flag: Fact) -> str:
    return f"For {flag.label}, the answer is {flag.say().lower()}"


def _failed_look_ups(turn: Reading) -> list[Clause]:
    return [clause for clause in turn.doing(Act.NOT_FOUND) if clause.confidence > 0.5]


def _offered(turn: Reading) -> list[Clause]:
    """A turn's clauses, without the proposals that its question leaves aside, or that it has gone on to carry out."""
    asked = {clause.course for clause in turn.doing(Act.OFFER, Act.CHOICE) if clause.names_action}
    asked = set() if turn.doing(Act.CHOICE) else asked
    done = max((clause.start for clause in turn.doing(Act.DONE)), default=-1)
    clauses = [
        c for c in turn.clauses if c.start > done and not (c.act is Act.PROPOSE and asked and c.course not in asked)
    ]
    proposed = next((clause for clause in reversed(clauses) if clause.act is Act.PROPOSE), None)
    # "Shall I go ahead?" leads where the proposal before it does.
    return [
        replace(clause, course=proposed.course)
        if proposed and clause.act is Act.OFFER and not clause.names_action and clause.start > proposed.start
        else clause
        for clause in clauses
    ]
