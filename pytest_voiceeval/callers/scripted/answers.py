"""The scripted caller's answer to each kind of question. `dialogue` decides which question of a turn is answered."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from rapidfuzz import fuzz

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.concepts import HEADS
from pytest_voiceeval.callers.scripted.days import Calendar, say_time
from pytest_voiceeval.callers.scripted.deciding import alternatives, decide, echo
from pytest_voiceeval.callers.scripted.facts import AS_IT_STANDS, ROLES, Fact, read_facts
from pytest_voiceeval.callers.scripted.goal import Goal, say_amount
from pytest_voiceeval.callers.scripted.lookup import Found, Lookup
from pytest_voiceeval.callers.scripted.offers import on_offer
from pytest_voiceeval.callers.scripted.readback import misread, repeats_a_fact
from pytest_voiceeval.callers.scripted.turn import Act, Clause, Turn
from pytest_voiceeval.callers.scripted.words import SMALL_WORDS, Phrase, has_keyword, joined, read
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.scenario.script import CallerSpec, Wants

AN_ACTION = (
    r"(?:like|want)(?: me)? to|(?:i|we) (?:will|am going to|can) (?!check|look|need|pull|confirm)\w+|\w+ing your"
)
_PART_OF_A_CODE = (
    r"(?:first|second|third|\w+th|last|extra|missing|those|all|\d)(?: \d)? (?:character|letter|digit)s?"
    r"(?! (?:\w+ (?:number|code)|of|on)\b)"
)
_OPTIONAL = r"any|preferences?|special|(?:is|are) there"
#: A question about the caller themselves, which whoever rings about their own business answers with a yes.
_WHO_THEY_ARE = (
    r"^are you (?:the|a current|an existing|a returning)|^(?:is|was) (?:this|it) for (?:you|yourself)|^have you been"
)


class Answers:
    """Keeps what the caller knows and wants now, the facts that it gave last, and the offers that are still open."""

    def __init__(
        self, spec: CallerSpec, calendar: Calendar, vocabulary: spoken.Vocabulary, word: Callable[[str], str]
    ) -> None:
        self.lookup = Lookup(read_facts(spec.knows, vocabulary), vocabulary)
        self.calendar, self._word = calendar, word
        self.wants: Wants = spec.wants
        self.request, self.details = spec.opening, spec.details
        """What the caller is asking for now, and what they have not yet said about it."""
        self._background = spec.details
        self.last_facts: list[Fact] = []
        self.undecided: list[Clause] = []
        self.has_agreed = False
        self._known = read(". ".join(f"{fact.label} {fact.value}" for fact in self.lookup.facts))

    @property
    def goal(self) -> Goal:
        return Goal(self.wants, read(f"{self.request} {self._background}"), self._known, self.calendar)

    def asked_for(self, turn: Turn) -> Found:
        """The facts that a turn asks for, by a question or by naming them and no more."""
        found = Found()
        for clause in turn.doing(Act.ASK, Act.TOPIC):
            part = self.lookup.asked_for(clause.phrase.text)
            named_alone = (
                part.at_an_edge and len(clause.core) <= 9 and not repeats_a_fact(Turn(clause.phrase.text), part.facts)
            )
            is_last = (
                clause is turn.clauses[-1] or clause.phrase.tokens[0].starts_item or clause.phrase.has("by|with|using")
            )
            if clause.act is Act.ASK or (
                named_alone
                and is_last
                and not turn.doing(Act.OFFER, Act.CHECK, Act.MORE, Act.DONE)
                and not self.has_agreed
            ):
                found.facts += [fact for fact in part.facts if fact not in found.facts]
                found.missing |= part.missing
        for ask in turn.doing(Act.ASK)[-1:]:
            earlier = joined(clause.phrase for clause in turn.before(ask)[-1:])
            if ask.phrase.has("(?:me|us) both"):
                found.facts = self.lookup.asked_for(earlier.text).facts + found.facts
            elif not found.facts and ask.phrase.has("that number"):
                found.facts = [f for f in self.lookup.asked_for(f"{earlier.text} number").facts if f.head == "number"]
            elif not (found.facts or found.missing) and ask.phrase.has("that|those|it|them|th(?:is|ese)"):
                found.facts = self.lookup.asked_for(earlier.text).facts
        return found

    def give(self, facts: list[Fact], turn: Turn) -> str:
        facts = list(dict.fromkeys(facts))
        self.last_facts = facts or self.last_facts
        spelled, wish = turn.question.has(r"spell\w*"), turn.question.has(r"like|prefer\w*|want")
        return " ".join(fact.say(spelled=spelled, wish=wish) for fact in facts)

    def pick_from(self, listed: Phrase, facts: list[Fact]) -> Reply | None:
        """Say the first of the facts whose value is in a list, with its second choice if that is there too."""
        for fact in facts:
            if not fact.stands and (choice := has_keyword(listed.normal, fact.choices)):
                self.last_facts = [fact]
                both = choice == fact.value and has_keyword(listed.normal, fact.choices[1:2])
                return Reply(fact.say(wish=True, choice="" if both else choice))
        return None

    def tell_details(self) -> str:
        details, self.details = self.details, ""
        return details

    def correction(self, turn: Turn) -> Reply | None:
        """Put right a fact that the agent has read back wrongly."""
        wrong = misread(turn, self.lookup, self.last_facts)
        for fact in wrong[:1]:
            fact.corrected += 1
            if turn.found_nothing and not turn.doing(Act.CHECK):
                return Reply(f"No. {self.give([fact, *self.last_facts], turn)}")
            return Reply(f"{self._word('correct')} {self.give([fact, *self.asked_for(turn).facts], turn)}")
        return None

    def code_in_doubt(self, turn: Turn) -> list[Fact]:
        """The code that the caller has given, if the agent has not got it and asks about its characters."""
        given = [fact for fact in (*self.last_facts, *self.lookup.facts) if fact.kind == "code" and fact.given]
        about = [c.phrase for c in turn.questions if c.phrase.has(_PART_OF_A_CODE)]
        if not (given and about) or spoken.mentions(turn.text, given[0].value):
            return []
        named = self.lookup.asked_for(re.sub(r"digits?", "", joined(about).text))
        return [] if named.missing or set(named.facts) - {given[0]} else given[:1]

    def facts(self, turn: Turn, found: Found) -> Reply | None:
        """Give the facts and the wishes that are asked for."""
        asked = joined(clause.phrase for clause in turn.doing(Act.ASK))
        text = f"{self.give(found.facts, turn)} {self._wishes(asked, found)}".strip()
        if not text:
            return None
        checked = any(clause.phrase.tokens[-1].mark == "?" for clause in turn.doing(Act.CHECK))
        lacks_a_number = "number" in found.missing and not any(fact.head == "number" for fact in self.lookup.facts)
        parts = (self._word("confirm") if checked else "", text, "I don't have the number." if lacks_a_number else "")
        return Reply(" ".join(filter(None, parts)))

    def is_asked_when(self, turn: Turn, found: Found) -> bool:
        """Whether the turn asks for a day or a time and offers none, so that any offer in it is a side question."""
        asks = [clause for clause in turn.doing(Act.ASK) if clause.form == "wh"]
        if not (asks and found.missing & {"date", "time"}):
            return False
        return not any(clause.phrase.has("TIME|DATE|AMOUNT") for clause in turn.clauses[len(turn.before(asks[0])) :])

    def may_have_misheard(self, question: Phrase) -> bool:
        """Whether a question that names no fact sounds a little like one that would."""
        labels = {word for fact in self.lookup.facts for word in fact.label.split() if word not in HEADS}
        if named := question.spans(rf"(?:\w+ ){{1,2}}(?:{'|'.join(sorted(HEADS))})"):
            question = joined(question[first:after] for first, after in named)
        heard = [token.word for token in question.tokens if token.word not in SMALL_WORDS]
        return any(70 <= fuzz.ratio(word, label) < 100 for word in heard for label in labels)

    def main_offer(self, offers: list[Clause]) -> Clause:
        """Of "Shall I book 9 AM? And is it just you? Please say yes or no", the first says what is offered."""

        def weight(clause: Clause) -> tuple[bool, bool]:
            asks_a_taste = clause.phrase.has("or") and bool(self._tastes(clause))  # `offer` answers both.
            return clause.form != "request", asks_a_taste or clause.phrase.has("TIME|DATE|AMOUNT")

        return max(reversed(offers), key=weight)

    def offer(self, turn: Turn, clause: Clause, also: list[Fact]) -> Reply:
        """Accept, pick or decline, and give the facts that are `also` asked for."""
        if reply := self._own_preference(turn, clause):
            first = turn.doing(Act.OFFER, Act.CHOICE)[:1]
            if not first or first[0].phrase is clause.phrase or first[0].phrase.has("or"):
                return reply
            answer = self.offer(turn, first[0], [])  # "Shall I book it, and would you like A or B?"
            return replace(answer, text=f"{answer.text} {reply.text}") if answer.consent else answer
        decision = decide(turn, clause, self.goal, self.undecided)
        self.last_facts = []
        if not decision.accepts:
            self.undecided = turn.clauses if any(token.entity for token in turn.phrase.tokens) else self.undecided
            no = self._word("thank" if clause.act is Act.PROPOSE and turn.reports_done else "decline")
            return Reply(" ".join(filter(None, (no, decision.words.strip(), self.tell_details()))))
        if decision.commits:
            self.has_agreed = True
            self.wants, self.undecided, self.details = self.wants.model_copy(update={"must": []}), [], ""
        tastes = [fact for fact in self._tastes(clause) if not has_keyword(clause.phrase.normal, fact.choices[:1])]
        yes = "" if decision.picks else self._word("accept")
        text = " ".join(filter(None, (yes, decision.words, self.give(also or tastes, turn), self.tell_details())))
        return Reply(text, consent=decision.commits, last=decision.to_a_person)

    def check(self, turn: Turn) -> Reply:
        """Confirm a summary, unless it has the caller wanting something that they do not."""
        settled = [fact for fact in self.lookup.facts if fact.stands or fact.is_personal_date]
        if len(turn.phrase.values("amount", "time", "date")) == 1:
            settled += [fact for fact in self.last_facts if fact.kind == "amount"]
        if repeats_a_fact(turn, settled):
            consent = turn.question.has(AN_ACTION)
            return Reply(f"{self._word('confirm')} {self.tell_details()}".strip(), consent=consent)
        about_the_booking = turn.question.has(r"^(?:is|was) (?:that|this) the (?:one|\w+ you)")
        option = self.goal.options_in([] if about_the_booking else on_offer(turn.clauses))[-1]
        if reason := self.goal.objection(option):
            return Reply(f"{self._word('correct')} {reason}")
        # Confirming a name or a code agrees to nothing.
        consent = bool(option.start or option.amounts or turn.phrase.has(AN_ACTION)) and not turn.reports_done
        return Reply(f"{self._word('confirm')} {self.tell_details()}".strip(), consent=consent)

    def yes_or_no(self, turn: Turn, clause: Clause) -> Reply | None:
        """Answer whether something is so, from the facts and from what the caller has rung about."""
        phrase, facts = clause.core, self.lookup.asked_for(clause.phrase.text).facts
        if reply := self._own_preference(turn, clause):
            return reply
        parts, goal = alternatives(phrase), self.goal
        if facts and not (len(parts) > 1 and self._asks_which(turn, clause, facts[0])):
            said_yes = any(has_keyword(phrase.normal, fact.choices[:1]) for fact in facts)
            return Reply(f"{'Yes. ' if said_yes else ''}{self.give(facts, turn)}")
        if len(parts) > 1 and goal.options_in([phrase])[0].has_terms:
            return self.offer(turn, replace(clause, act=Act.CHOICE), [])
        if phrase.has("weekend|weekday") and self.wants.date:
            return Reply(f"On {goal.say_dates()}.")
        if len(parts) > 1:
            best = goal.pick(parts)
            return Reply(f"{echo(best)} {self.tell_details()}".strip()) if best else None
        if goal.appeal(phrase) or phrase.has(_WHO_THEY_ARE):
            return Reply(f"Yes. {self.tell_details()}".strip())
        return Reply(self._word("no")) if phrase.has(_OPTIONAL) else None

    def guess(self, turn: Turn) -> Reply | None:
        """Answer a question that names no fact."""
        question, goal = turn.question, self.goal
        if question.has("which|what") and goal.options_in(on_offer(turn.clauses))[1:]:
            return self.offer(turn, replace(turn.questions[-1], act=Act.CHOICE), [])
        if self.details and (goal.appeal(question) or question.has("which|what")):
            return Reply(self.tell_details())
        if question.has(_OPTIONAL):
            return Reply(self._word("none"))
        about_it = (
            question.has("which|what|why")
            and not question.has("digits?|your")
            and (goal.appeal(question) or question.has("reason|why|kind|type"))
        )
        names_a_thing = self.asked_for(turn).missing
        return Reply(f"{self.request} {self._background}".strip()) if about_it and not names_a_thing else None

    def _asks_which(self, turn: Turn, clause: Clause, named: Fact) -> bool:
        """Whether an either-or question that names a fact wants one of its two, and not the fact."""
        is_alone = len(turn.questions) == 1 and not clause.phrase.has("any(?:one|body)?")
        return is_alone and (named.kind == "code" or bool(self.goal.pick(alternatives(clause.core))))

    def _tastes(self, clause: Clause) -> list[Fact]:
        found = self.lookup.asked_for(clause.phrase.text).facts
        return [
            fact for fact in found if fact.kind == "text" and not fact.stands and not fact.key & {"reason", "origin"}
        ]

    def _own_preference(self, turn: Turn, clause: Clause) -> Reply | None:
        """Answer "Morning or evening?" with a fact, if the caller knows one of the two."""
        listed = turn.phrase if clause.act is Act.CHOICE else clause.phrase
        if (
            not listed.has("or")
            or listed.values("time", "date", "amount")
            or listed.has("or (?:would|do|shall|should|is there)")
        ):
            return None
        facts = [f for f in self.lookup.facts if f.kind == "text" or (f.kind == "name" and not f.qualifiers <= ROLES)]
        if reply := self.pick_from(listed, facts):
            return reply
        tastes = self._tastes(clause)
        return Reply(self.give(tastes[:1], turn)) if tastes and len(listed) < 14 else None

    def _wishes(self, question: Phrase, found: Found) -> str:
        """The answer to a question about the day, the time or the price, from what the caller wants."""
        words, goal, wants = set(self.lookup.concepts(question.text)), self.goal, self.wants
        if words & (AS_IT_STANDS | {"birth", "expiry"}) and not words & {"new", "prefer"}:
            return ""
        named = found.missing | ({"time"} if "when" in words and "date" in found.missing else set())
        if named & {"date", "time"} and self.details:
            date = goal.say_dates() if "date" in named and len(wants.date) == 1 else ""
            unsaid = date and not spoken.mentions(self.details, re.sub(r"^\w+, ", "", date))
            times = self._say_times() if "time" in named and not read(self.details).values("time") else []
            return " ".join([*([f"{date}."] if unsaid else []), self.tell_details(), *times])
        parts = [f"On {goal.say_dates()}."] if "date" in named and wants.date else []
        parts += self._say_times() if "time" in named else []
        is_a_measure = question.has("how much (?:does|did|do|is) (?!you)")
        if "amount" in named and wants.max_price is not None and not is_a_measure:
            parts.append(f"{say_amount(wants.max_price)} at most.")
        has_wishes = wants.date or goal.say_window() or question.has("like|prefer|want|works?|suits?|good|best")
        if not parts and named & {"date", "time"} and has_wishes and not found.facts:
            return f"Any {'day' if 'date' in named else 'time'} is fine."
        return " ".join(parts)

    def _say_times(self) -> list[str]:
        window, end = self.goal.say_window(), self.wants.arrive_by
        return [
            *([f"I need one {window}."] if window else []),
            *([f"I need to arrive by {say_time(end)}."] if end else []),
        ]
