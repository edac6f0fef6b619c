"""A script's own rules: `replies` and `then`. In a language other than English they are all that the caller goes by."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from pytest_voiceeval.callers.scripted.wording import Wording
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.language import Language
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.record.model import Ending
from pytest_voiceeval.scenario.script import CallerSpec, Request, Rule

_MAX_REPEATS = 3


def scripted_line(text: str, language: Language, consent: bool | None = None) -> Reply:
    """A line that the user wrote, with what it means. `consent` is their own mark, if they gave one."""
    act = Act.YES if consent else language.caller_act(text)
    if consent is False and act in (Act.YES, Act.REQUEST):
        act = Act.TELL
    return Reply(text, consent=act is Act.YES, act=act)


def give_up(detail: str, text: str = "") -> Reply:
    return Reply(text, give_up=Ending(reason="caller_lost", fault="agent", detail=detail), act=Act.CLOSE)


class Replies:
    """Keeps how often each rule has been used, and the requests that are still to come."""

    def __init__(self, spec: CallerSpec, language: Language, word: Wording) -> None:
        self._rules, self._language, self._word = spec.replies, language, word
        self.requests = list(spec.then)
        self.used: Counter[int] = Counter()
        self.is_leaving = False

    def answer(self, heard: str, question: str, *, has_moved_on: bool = False) -> tuple[Rule, Reply] | None:
        """The first rule that fits the turn's question, or else the first that fits any of it.

        Args:
            has_moved_on: The agent asks or reports something, so a rule that has had its say leaves a mention alone.
        """
        for words in (question, heard):
            for number, rule in enumerate(self._rules):
                used = self.used[number]
                is_spent = used and (rule.once or (has_moved_on and words is not question))
                if not is_spent and self._has(words, rule.when) and not self._has(heard, rule.unless):
                    self.used[number] += 1
                    self.is_leaving = rule.hang_up
                    text = self._word.pick(rule.again if used and rule.again else rule.say)
                    reply = scripted_line(text, self._language, rule.consent)
                    return rule, replace(reply, hang_up=rule.hang_up and not reply.consent)
        return None

    def next_request(self, heard: list[str]) -> Request | None:
        while self.requests:
            request = self.requests.pop(0)
            if not any(self._has(text, request.unless) for text in heard):
                return request
        return None

    def _has(self, text: str, keywords: list[str]) -> bool:
        return any(all(self._language.has_phrase(text, part) for part in keyword.split(" + ")) for keyword in keywords)


class OnlyReplies:
    """A call in which the caller understands nothing but its rules. Keeps the agent's turns, and counts its puzzles."""

    def __init__(self, spec: CallerSpec, language: Language, word: Wording) -> None:
        self._opening, self._language, self._word = spec.opening, language, word
        self.replies = Replies(spec, language, word)
        self._heard: list[str] = []
        self._opened, self._puzzles = False, 0

    def answer(self, heard: str | None) -> Reply:
        self._heard.append(heard or "")
        if not self._opened:
            self._opened = True
            return replace(scripted_line(self._opening, self._language), consent=False)
        if heard is None:
            return Reply()
        if self.replies.is_leaving:
            return self._goodbye()
        if found := self.replies.answer(heard, heard):
            if max(self.replies.used.values()) > _MAX_REPEATS:
                return give_up(f'the agent went round in circles, ending with "{heard}"')
            return replace(found[1], hang_up=found[0].hang_up or found[1].act is Act.CLOSE)
        if heard and not heard.rstrip().endswith("?"):
            if request := self.replies.next_request(self._heard):
                return replace(scripted_line(self._word.pick(request.say), self._language), consent=False)
            if self._language.is_farewell(heard, "agent"):
                return self._goodbye()
        self._puzzles += 1
        if self._puzzles > _MAX_REPEATS:
            return give_up(f'the agent kept saying what no rule of `replies` answers: "{heard}"')
        return Reply(self._remark("sorry") or self._opening, unanswered=heard, act=Act.REPEAT)

    def _goodbye(self) -> Reply:
        return Reply(self._remark("goodbye"), hang_up=True, act=Act.CLOSE)

    def _remark(self, kind: str) -> str:
        return self._word.pick(self._language.lexicon.remarks.get(kind, [""]))
