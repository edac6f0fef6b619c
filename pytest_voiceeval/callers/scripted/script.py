"""What the scripted caller answers in English, turn by turn.

The reader first says what each clause does. Each way of answering then takes the turn or passes it on: the script's own
rules, corrections, questions, and statements. What none of them takes is asked for again, once, unless it is a clear
question. To that the caller says that it does not know. Noise and going round in circles end the call, as the
agent's fault.
"""

from __future__ import annotations

import datetime
import random
import re
from collections import Counter
from dataclasses import replace

from pytest_voiceeval.callers.scripted.answers import ASKING, Answers
from pytest_voiceeval.callers.scripted.calendar import Calendar
from pytest_voiceeval.callers.scripted.replies import Replies, give_up, scripted_line
from pytest_voiceeval.callers.scripted.wording import Wording, gist, sentences
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.language.acts import Act, Course
from pytest_voiceeval.language.english.intent import is_farewell
from pytest_voiceeval.language.english.kinds import only_gathers
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.language.reading import SURE, Reading, words_of
from pytest_voiceeval.language.vocabulary import Vocabulary
from pytest_voiceeval.scenario.directions import Directed
from pytest_voiceeval.scenario.script import CallerSpec

#: A caller who has had to say one thing this often is in a loop. Spelling a code out takes up to four tries.
_MAX_REPEATS = 5
_MAX_GARBLED = 3
# A last statement that is this likely to ask for a fact, and plainly names one, gets it.
_MAY_ASK = 0.1
_OUTCOMES = (Act.DONE, Act.FAILED, Act.UNAVAILABLE, Act.NOT_FOUND, Act.TRANSFER)
_ANSWERS = (Act.INFORM, Act.STATUS, Act.LOOKED)
_NOTHING_MORE = "No, nothing to add."
_LEAVING = "Sorry, I'll have to call back later."


class Script:
    """One call's state: the turns so far, how often each thing was said, and the requests that are still to come."""

    def __init__(
        self,
        spec: CallerSpec,
        english: English,
        now: str | None,
        chance: random.Random,
        vocabulary: Vocabulary,
        *,
        may_mishear: bool = True,
    ) -> None:
        self._spec, self._english, self._word = spec, english, Wording(chance)
        self._calendar = Calendar(datetime.date.fromisoformat(now[:10]) if now else None)
        self._answers = Answers(spec, english, self._calendar, vocabulary, self._word, may_mishear=may_mishear)
        self._calendar.note(english.read(sentences(spec.opening, spec.details), "caller"))
        dates = [
            *spec.wants.date,
            *(fact.value for fact in self._answers.lookup.facts if fact.date and not fact.stands),
        ]
        self._calendar.named |= {date[5:] for date in dates}
        self.replies = Replies(spec, english, self._word)
        self._turns: list[Reading] = []
        self._said: Counter[str] = Counter()
        self._ruled_on: list[frozenset[str]] = []
        """The topics of questions that a rule has answered. With `once`, it will not do so again."""
        self._last: Reply | None = None
        self._puzzle: Reading | None = None
        self._garbled = self._statements = 0

    def answer(self, heard: str | None) -> Reply:
        """`heard` is None for silence, and "" for speech with no words in it."""
        turn = self._english.read(heard or "", "agent")
        if heard is not None:
            self._turns.append(turn)
            self._calendar.note(turn)
            self._answers.is_done |= bool(turn.doing(Act.DONE))
        if self._last is None:
            reply = self._open(turn)
        elif self.replies.is_leaving:
            reply = self._goodbye()
        elif heard is None:
            return self._after_silence()
        else:
            reply = self._respond(turn)
        self._last, self._answers.has_guessed = reply, bool(reply.unanswered)
        return reply

    def _open(self, turn: Reading) -> Reply:
        opening = scripted_line(self._spec.opening, self._english)
        if isinstance(self._spec.opening, Directed):
            return replace(opening, consent=False)
        asked = self._answers.asked_for(turn)
        facts = self._answers.give([] if asked.is_guess else asked.facts, turn)
        return Reply(sentences(self._spec.opening, facts), act=opening.act)

    def _after_silence(self) -> Reply:
        """Silence where an answer is owed is left for the line to count against the agent."""
        if self._turns and (self._turns[-1].holds or self._turns[-1].doing(Act.MAY_HOLD)):
            return Reply(self._word("prompt"), act=Act.ACK)
        return self._close() if self._statements and self._turns[-1].doing(Act.DONE) else Reply()

    def _respond(self, turn: Reading) -> Reply:
        self._statements = 0 if turn.questions or turn.holds else self._statements + 1
        answers, is_noise = self._answers, not turn.is_intelligible and len(turn.text.split()) > 6
        ways = (answers.correction, answers.again, self._answer_questions, self._repeat, self._acknowledge)
        reply = self._by_rule(turn) or next(filter(None, (way(turn) for way in ways if not is_noise)), None)
        if reply is None:
            return self._puzzled(turn)
        self._puzzle, self._garbled = None, 0
        # Other options make other answers, so declining a long list is no loop.
        numbers = re.findall(r"\d+", self._english.normalize(turn.text)) if turn.doing(Act.OFFER, Act.CHOICE) else []
        said = sentences(gist(reply.text), *numbers)
        self._said[said] += 1
        repeats = max([self._said[said] if reply.text else 0, *(fact.given for fact in answers.last_facts)])
        if repeats > _MAX_REPEATS + len(self._spec.then):
            return give_up(f'the agent went round in circles, ending with "{_flat(turn)}"', _LEAVING)
        return reply

    def _by_rule(self, turn: Reading) -> Reply | None:
        answers, question = self._answers, words_of(turn.questions)
        found = self.replies.answer(turn.text, question, has_moved_on=bool(turn.questions or turn.doing(Act.DONE)))
        if found is None:
            return None
        rule, reply = found
        self._ruled_on.append(topics(question))
        if rule.wants:
            answers.wants, answers.details, answers.request = answers.wants.changed_by(rule.wants), "", reply.text
        answers.last_facts, answers.undecided = [], ""
        return reply

    def _answer_questions(self, turn: Reading) -> Reply | None:
        answers = self._answers
        asked = answers.asked_for(turn)
        is_offer = turn.doing(Act.OFFER, Act.CHOICE) and not answers.comes_first(turn, asked)
        if is_offer or answers.is_choice(turn, asked):
            also = [fact for fact in asked.facts if is_offer and fact.kind != "flag" and not asked.is_guess]
            # An offer that is in doubt does not outweigh a later "Anything else?".
            if (reply := answers.offer(turn, also)) or not any(one.act is Act.MORE for one in turn.questions[-1:]):
                return reply
        is_beside_the_point = asked.is_guess and any(clause.confidence > 0.5 for clause in turn.doing(Act.CHECK))
        if not is_beside_the_point and (reply := answers.facts(turn, asked)):
            return reply
        if any("?" in clause.text or turn.questions[-1].act is not Act.MORE for clause in turn.doing(Act.CHECK)):
            return answers.check(turn)
        is_closing = turn.doing(Act.MORE) and turn.questions[-1].act is Act.MORE and not turn.doing(Act.ASK)
        if turn.doing(*ASKING) and not (turn.doing(Act.REPEAT) or is_closing) and (reply := answers.guess(turn)):
            return reply
        if turn.doing(Act.MORE) and not turn.doing(Act.ASK):
            return Reply(_NOTHING_MORE, act=Act.TELL) if self._is_yet_to_act(turn) else self._close()
        if turn.doing(Act.OPEN):
            return (
                self._close()
                if turn.doing(Act.DONE)
                else Reply(answers.tell_details() or answers.goal.request, act=Act.REQUEST)
            )
        if turn.doing(Act.PRESENCE):
            return Reply(sentences("Yes, I'm here.", answers.tell_details()), act=Act.ACK)
        return Reply("Sure, I'll wait.", act=Act.ACK) if turn.doing(Act.MAY_HOLD) else None

    def _is_yet_to_act(self, turn: Reading) -> bool:
        """Whether "Anything else?" comes before the request is met, so that the caller has to stay on the line."""
        if self._answers.has_agreed or (turn.doing(Act.HOLD) and not turn.holds):  # After "Let me check" is the answer.
            return False
        if not turn.doing(Act.DONE) and any(
            one.chance(Act.DOING, Act.PROPOSE, Act.RECAP) > SURE for one in turn.clauses
        ):
            return True
        request = self._english.read(self._answers.request, "caller")
        if not request.doing(Act.REQUEST) or self.replies.requests or (self._last and self._last.text == _NOTHING_MORE):
            return False
        told = [(one, clause) for one in self._turns[1:] for clause in one.clauses]
        if any(clause.act in _OUTCOMES and not only_gathers(one, clause) for one, clause in told):
            return False
        more = (one for one in turn.doing(Act.MORE) if one.names_action)
        names_it = any(turn.about(one, "names", [request.text])[0] > 0 for one in more)
        return names_it or not (turn.doing(Act.WHETHER, Act.CHECK) or any(one.act in _ANSWERS for _, one in told))

    def _repeat(self, turn: Reading) -> Reply | None:
        can_repeat = self._last is not None and self._last.text and not self._puzzle
        return self._last if turn.doing(Act.REPEAT) and can_repeat else None

    def _acknowledge(self, turn: Reading) -> Reply | None:
        """Answer a turn that asks nothing."""
        answers = self._answers
        if turn.questions or not turn.clauses:
            return None
        if is_farewell(turn):
            return self._close()
        if reply := answers.second_thoughts(turn):
            return reply
        if turn.holds:
            answers.undecided = turn.text if turn.values("time", "day", "amount") else answers.undecided
            return Reply()
        if reply := self._as_a_question(turn):
            self._statements = 0
            return reply
        # The reader takes strange words for a greeting or a remark, and may be sure of that.
        may_be_noise = len(turn.text.split()) > 3 and not turn.doing(Act.DONE, Act.FAILED, Act.UNAVAILABLE, Act.STATUS)
        if not turn.is_intelligible and (may_be_noise or turn.clauses[-1].confidence < SURE):
            return None
        answers.undecided, answers.last_facts = sentences(answers.undecided, turn.text)[-1000:], []
        is_done = bool(turn.doing(Act.DONE))
        if answers.details and not is_done:
            self._statements = 0
            return Reply(answers.tell_details(), act=Act.TELL)
        if self._statements > (1 if is_done else 2):
            return self._close()
        return Reply(self._word("thank" if is_done or answers.has_agreed else "listen"), act=Act.ACK)

    def _as_a_question(self, turn: Reading) -> Reply | None:
        """Answer a proposal, a read-back or the bare name of a fact, although nothing is asked."""
        answers, last = self._answers, next(reversed(turn.doing(Act.PROPOSE, Act.RECAP, Act.DONE, Act.DOING)), None)
        if last and last.act is Act.PROPOSE and (last.course is not Course.EXTRA or not turn.doing(Act.DONE)):
            return answers.offer(turn, [])
        if last and last.act is Act.RECAP and not turn.doing(Act.DONE):
            return answers.check(turn)
        unsure = [clause for clause in turn.clauses[-1:] if clause.chance(*ASKING) > _MAY_ASK]
        asked = answers.lookup.asked_for(turn, unsure)
        return Reply(answers.give(asked.facts, turn), act=Act.TELL) if asked.facts else None

    def _puzzled(self, turn: Reading) -> Reply:
        earlier, self._puzzle = self._puzzle, turn
        topic = topics(words_of(turn.questions))
        asked_again = earlier and earlier.is_intelligible and topic & topics(words_of(earlier.questions))
        is_clear = any(clause.chance(*ASKING) > SURE for clause in turn.questions) and turn.is_intelligible
        if (turn.is_intelligible or len(turn.text.split()) < 5) and (asked_again or is_clear):
            if topic in self._ruled_on:
                return give_up(f'the agent asked again what had been answered: "{_flat(turn)}"', _LEAVING)
            self._said["unknown"] += 1
            if self._said["unknown"] > _MAX_REPEATS:
                return give_up(f'the agent kept asking for what the caller does not know: "{_flat(turn)}"', _LEAVING)
            return Reply(self._word("unknown"), unanswered=_flat(turn), act=Act.TELL)
        self._garbled += 1
        self._said["sorry"] += 1
        if self._garbled > _MAX_GARBLED or self._said["sorry"] > 2 * _MAX_REPEATS:
            return give_up(f'the agent could not be understood; the caller last heard "{_flat(turn)}"', _LEAVING)
        return Reply(self._word("sorry"), act=Act.REPEAT)

    def _close(self) -> Reply:
        """The next further request, or goodbye."""
        answers = self._answers
        if (request := self.replies.next_request([turn.text for turn in self._turns])) is None:
            return self._goodbye()
        answers.wants, answers.request = request.wants or answers.wants, self._word.pick(request.say)
        answers.details, answers.undecided, answers.last_facts, self._statements = "", "", [], 0
        answers.has_agreed = answers.is_done = False
        return replace(scripted_line(answers.request, self._english), consent=False)

    def _goodbye(self) -> Reply:
        return Reply(self._word("goodbye"), hang_up=True, act=Act.CLOSE)


def _flat(turn: Reading) -> str:
    return " ".join(turn.text.split())
