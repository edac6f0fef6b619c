"""The scripted caller in a language other than English: it follows `replies`, and understands nothing else."""

from __future__ import annotations

import random
from collections import Counter

from pytest_voiceeval import spoken
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.record.model import Ending
from pytest_voiceeval.scenario.script import CallerSpec

_MAX_REPEATS = 3


class Replies:
    """Keeps how often each rule has been used, the requests that are still to come, and the turns that none fitted."""

    def __init__(self, spec: CallerSpec, wording: random.Random) -> None:
        self._spec, self._wording, self.requests = spec, wording, list(spec.then)
        self._used: Counter[int] = Counter()
        self._opened, self._leaving, self._puzzles = False, False, 0

    async def answer(self, heard: str | None) -> Reply:
        if not self._opened:
            self._opened = True
            return Reply(self._spec.opening)
        if heard is None:
            return Reply()
        if self._leaving:
            return Reply(self._remark("goodbye"), hang_up=True)
        for number, rule in enumerate(self._spec.replies):
            if _has(heard, rule.when) and not _has(heard, rule.unless) and not (rule.once and self._used[number]):
                text = self._wording.choice(rule.again if self._used[number] and rule.again else rule.say)
                self._used[number] += 1
                if self._used[number] > _MAX_REPEATS:
                    return _give_up(f'the agent went round in circles, ending with "{heard}"')
                consent = spoken.is_consent(text) if rule.consent is None else rule.consent
                self._leaving = rule.hang_up
                return Reply(text, consent=consent, hang_up=rule.hang_up or spoken.is_farewell(text))
        if heard and not heard.rstrip().endswith("?"):
            while self.requests:
                if not _has(heard, (request := self.requests.pop(0)).unless):
                    return Reply(self._wording.choice(request.say))
            if spoken.is_farewell(heard):
                return Reply(self._remark("goodbye"), hang_up=True)
        self._puzzles += 1
        if self._puzzles > _MAX_REPEATS:
            return _give_up(f'the agent kept saying what no rule of `replies` answers: "{heard}"')
        return Reply(self._remark("sorry") or self._spec.opening, unanswered=heard)

    def _remark(self, kind: str) -> str:
        return self._wording.choice(spoken.current().lexicon.remarks.get(kind, [""]))


def _has(heard: str, keywords: list[str]) -> bool:
    return any(all(spoken.leaks(heard, part.strip()) for part in keyword.split("+")) for keyword in keywords)


def _give_up(detail: str) -> Reply:
    return Reply(give_up=Ending(reason="caller_lost", fault="agent", detail=detail))
