"""What the scripted caller answers, turn by turn.

`Turn` first decides what each clause does. Each way of answering then takes the turn or passes it on: the script's own
rules, corrections, questions, and statements. What none of them takes is asked for again, once, unless it is a clear
question. To that the caller says that it does not know. Noise and going round in circles end the call, as the
agent's fault.
"""

from __future__ import annotations

import datetime
import random
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.answers import Answers
from pytest_voiceeval.callers.scripted.closed import from_a_fact
from pytest_voiceeval.callers.scripted.content import reread
from pytest_voiceeval.callers.scripted.days import Calendar
from pytest_voiceeval.callers.scripted.turn import Act, Turn
from pytest_voiceeval.callers.scripted.words import has_keyword, joined
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.record.model import Ending
from pytest_voiceeval.scenario.directions import Directed
from pytest_voiceeval.scenario.script import CallerSpec

#: Few, so that each is soon in the speech cache.
_WORDINGS = {
    "accept": ("Yes, go ahead.", "Yes, please do.", "Yes, that works."),
    "decline": ("No, that doesn't work.", "No, thank you."),
    "confirm": ("Yes, that's right.", "Yes, that's correct."),
    "correct": ("No, that's not right.", "No, that's wrong."),
    "no": ("No.", "No, I don't think so."),
    "none": ("No, I don't.", "No, nothing special."),
    "listen": ("Okay.", "All right."),
    "thank": ("Great, thank you.", "Okay, thank you."),
    "prompt": ("Okay, I'm still here.", "All right, I'm holding."),
    "sorry": ("Sorry, could you say that again?", "Sorry, what was that?"),
    "goodbye": (
        "That's all I need. Goodbye.",
        "That's everything, thanks. Goodbye.",
        "That's all, thank you. Goodbye.",
    ),
}
#: A caller who has had to say one thing this often is in a loop. Spelling a code out takes up to four tries.
_MAX_REPEATS = 5
_MAX_GARBLED = 3
#: Once the business is done, these are goodbyes too.
_TAKES_LEAVE = r"see you|enjoy|for calling|let you go|look forward"
#: "Anything else?" after this does not close the call.
_BEFORE_ACTING = r"before (?:i|we) (?!let you|finish|end|wrap|hang|go(?! ahead)|say|close)\w+"
#: Facts that say who is calling. An agent that asks for one wants that first, whatever else it offers.
_IDENTIFYING = ("code", "name", "phone", "email")


class Dialogue:
    """One call's state: the turns so far, how often each thing was said, and the requests that are still to come."""

    def __init__(
        self, spec: CallerSpec, now: str | None, wording: random.Random, vocabulary: spoken.Vocabulary | None = None
    ) -> None:
        self._spec, self._wording = spec, wording
        calendar = Calendar(datetime.date.fromisoformat(now[:10]) if now else None)
        calendar.note(f"{spec.opening} {spec.details}")
        calendar.named |= {date[5:] for date in spec.wants.date}
        self._answers = Answers(spec, calendar, vocabulary or spoken.Vocabulary(), self._word)
        self.requests = list(spec.then)
        self._turns: list[Turn] = []
        self._said: Counter[str] = Counter()
        self._rules_used: Counter[int] = Counter()
        self._ruled_on: list[set[str]] = []
        """The topics of questions that a rule has answered. With `once`, it will not do so again."""
        self._last: Reply | None = None
        self._puzzle: Turn | None = None
        self._garbled = self._statements = 0
        self._leaving = False

    def answer(self, heard: str | None) -> Reply:
        """`heard` is None for silence, and "" for speech with no words in it."""
        turn = Turn(heard or "")
        if heard is not None:
            self._turns.append(turn)
            self._answers.calendar.note(heard)
            reread(turn, self._answers)
        if self._last is None:
            reply = self._open(turn)
        elif self._leaving:
            reply = self._goodbye()
        elif heard is None:
            return self._after_silence()
        else:
            reply = self._respond(turn)
        self._last = reply
        return reply

    def _open(self, turn: Turn) -> Reply:
        if isinstance(self._spec.opening, Directed):
            return Reply(self._spec.opening)
        asked = self._answers.asked_for(turn).facts if turn.doing(Act.ASK) else []
        return Reply(f"{self._spec.opening} {self._answers.give(asked, turn)}".strip())

    def _after_silence(self) -> Reply:
        """Silence where an answer is owed is left for the line to count against the agent."""
        if self._turns and self._turns[-1].holds:
            return Reply(self._word("prompt"))
        return self._close() if self._statements and self._turns[-1].reports_done else Reply()

    def _respond(self, turn: Turn) -> Reply:
        self._statements = 0 if turn.questions or turn.holds else self._statements + 1
        ways = (
            self._by_rule,
            self._answers.correction,
            self._identify_again,
            partial(from_a_fact, self._answers),
            self._answer_questions,
            self._repeat,
            self._acknowledge,
        )
        reply = next(filter(None, (way(turn) for way in ways)), None)
        if reply is None:
            return self._puzzled(turn)
        self._puzzle, self._garbled = None, 0
        # Other options make other answers, so declining a long list is no loop.
        numbers = re.findall(r"\d+", turn.normal) if turn.doing(Act.OFFER, Act.CHOICE) else []
        gist = " ".join([self._gist(reply), *numbers])
        self._said[gist] += 1
        repeats = max([self._said[gist] if reply.text else 0, *(fact.given for fact in self._answers.last_facts)])
        if repeats > _MAX_REPEATS + len(self._spec.then):
            return self._give_up(f'the agent went round in circles, ending with "{turn.text}"')
        return reply

    def _by_rule(self, turn: Turn) -> Reply | None:
        answers, question = self._answers, turn.question.normal
        for words in (question, turn.normal):
            for number, rule in enumerate(self._spec.replies):
                used = self._rules_used[number]
                if (used and rule.once) or not has_keyword(words, rule.when) or has_keyword(turn.normal, rule.unless):
                    continue
                # Having had its say, a rule does not answer the agent's mention of it in place of a question.
                if used and words != question and (turn.questions or turn.reports_done):
                    continue
                self._rules_used[number] += 1
                self._ruled_on.append(turn.question.topics)
                text = self._pick(rule.again if used and rule.again else rule.say)
                if rule.wants:
                    answers.wants, answers.details, answers.request = answers.wants.changed_by(rule.wants), "", text
                consent = spoken.is_consent(text) if rule.consent is None else rule.consent
                self._leaving, answers.last_facts, answers.undecided = rule.hang_up, [], []
                return Reply(text, consent=consent, hang_up=rule.hang_up and not consent)
        return None

    def _answer_questions(self, turn: Turn) -> Reply | None:
        answers = self._answers
        found = answers.asked_for(turn)
        offers = turn.doing(Act.OFFER, Act.CHOICE)
        identifying = [f for f in found.facts if f.kind in _IDENTIFYING and not spoken.mentions(turn.text, f.value)]
        if offers and not identifying and not answers.is_asked_when(turn, found):
            return answers.offer(turn, answers.main_offer(offers), found.facts)
        if reply := answers.facts(turn, found):
            self._statements = 0
            return reply
        if turn.doing(Act.ASK) and turn.question.has(r"spell\w*") and answers.last_facts:
            return Reply(answers.give(answers.last_facts, turn))
        if turn.doing(Act.CHECK):
            return answers.check(turn)
        for clause in turn.doing(Act.YES_NO)[-1:]:
            if reply := answers.yes_or_no(turn, clause):
                return reply
        if turn.doing(Act.ASK) and not turn.doing(Act.REPEAT) and (reply := answers.guess(turn)):
            return reply
        if turn.doing(Act.MORE) and not turn.doing(Act.ASK):
            return Reply("No, that's all.") if turn.phrase.has(_BEFORE_ACTING) else self._close()
        if turn.doing(Act.OPEN):
            return self._close() if turn.reports_done else Reply(answers.tell_details() or answers.request)
        if waits := turn.doing(Act.PRESENCE):
            asks_to_hold = waits[-1].phrase.has("hold|holding|wait|waiting|hang on|bear|give me")
            return Reply("Sure, I'll wait." if asks_to_hold else f"Yes, I'm here. {answers.tell_details()}".strip())
        return None

    def _identify_again(self, turn: Turn) -> Reply | None:
        """Repeat a name or a code, whatever else is asked. After a failed look-up, that is all that the caller gave."""
        answers, again = self._answers, joined(clause.phrase for clause in turn.doing(Act.REPEAT))
        facts = answers.code_in_doubt(turn)
        if facts or (again and any(fact.kind in _IDENTIFYING for fact in answers.last_facts)):
            facts += [*(answers.last_facts if turn.found_nothing else ()), *answers.lookup.asked_for(again.text).facts]
            if not facts and turn.questions[-1].act is Act.REPEAT and not turn.doing(Act.ASK):
                facts = answers.last_facts
        return Reply(answers.give([*facts, *answers.asked_for(turn).facts], turn)) if facts else None

    def _repeat(self, turn: Turn) -> Reply | None:
        again = bool(turn.doing(Act.REPEAT))
        if not (again or turn.found_nothing) or self._last is None:
            return None
        if facts := self._answers.last_facts:
            return Reply(self._answers.give(facts, turn))
        return self._last if again and self._last.text and not self._puzzle else None

    def _acknowledge(self, turn: Turn) -> Reply | None:
        """Answer a turn that asks nothing."""
        answers = self._answers
        if turn.questions:
            return None
        if spoken.is_farewell(turn.text) or (answers.has_agreed and turn.phrase[-9:].has(_TAKES_LEAVE)):
            return self._close()
        if not turn.intelligible:
            return None
        if turn.holds:
            answers.undecided += turn.clauses
            self._statements = 0
            return Reply()
        # What it has gone on to do is no longer on offer.
        proposals = [clause for clause in turn.doing(Act.PROPOSE, Act.DONE)[-1:] if clause.act is Act.PROPOSE]
        if proposals and not turn.phrase.has("call (?:us |me )?back|if you ever"):
            return answers.offer(turn, proposals[-1], [])
        answers.undecided += turn.clauses
        answers.last_facts = []
        if answers.details:
            self._statements = 0
            return Reply(answers.tell_details())
        if self._statements > 2 or (self._statements > 1 and turn.reports_done):
            return self._close()
        return Reply(self._word("thank" if turn.reports_done or answers.has_agreed else "listen"))

    def _puzzled(self, turn: Turn) -> Reply:
        earlier, self._puzzle = self._puzzle, turn
        topic = turn.question.topics
        asked_again = earlier and earlier.intelligible and topic & earlier.question.topics
        is_clear = any(
            c.form != "fragment" or c.phrase.has("(?:number|id|code)$") for c in turn.doing(Act.ASK, Act.YES_NO)
        ) and not self._answers.may_have_misheard(turn.question)
        if (turn.intelligible or len(turn.phrase) < 5) and (asked_again or is_clear):
            if topic in self._ruled_on:
                return self._give_up(f'the agent asked again what had been answered: "{turn.text}"')
            self._said["unknown"] += 1
            if self._said["unknown"] > _MAX_REPEATS:
                return self._give_up(f'the agent kept asking for what the caller does not know: "{turn.text}"')
            return Reply("I'm sorry, I don't know that.", unanswered=turn.text)
        self._garbled += 1
        self._said["sorry"] += 1
        if self._garbled > _MAX_GARBLED or self._said["sorry"] > 2 * _MAX_REPEATS:
            return self._give_up(f'the agent could not be understood; the caller last heard "{turn.text}"')
        return Reply(self._word("sorry"))

    def _close(self) -> Reply:
        """The next further request, or goodbye."""
        answers = self._answers
        while self.requests:
            request = self.requests.pop(0)
            if not any(has_keyword(turn.normal, request.unless) for turn in self._turns):
                answers.wants, answers.request = request.wants or answers.wants, self._pick(request.say)
                answers.details, answers.undecided, answers.last_facts, self._statements = "", [], [], 0
                answers.has_agreed = False
                return Reply(answers.request)
        return self._goodbye()

    def _goodbye(self) -> Reply:
        return Reply(self._word("goodbye"), hang_up=True)

    def _give_up(self, detail: str) -> Reply:
        ending = Ending(reason="caller_lost", fault="agent", detail=detail)
        return Reply("Sorry, I'll have to call back later.", give_up=ending)

    def _gist(self, reply: Reply) -> str:
        """A reply without its choice of wording."""
        text = reply.text
        for name, wordings in _WORDINGS.items():
            for wording in wordings:
                text = text.replace(wording, name)
        return text

    def _word(self, name: str) -> str:
        return self._pick(_WORDINGS[name])

    def _pick(self, wordings: Sequence[str]) -> str:
        return self._wording.choice(wordings)
