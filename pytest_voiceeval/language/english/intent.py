"""What a whole turn comes to. Of its clauses that bear on a question, the last decides."""

from __future__ import annotations

from itertools import takewhile

from pytest_voiceeval.language.acts import Act, Mark
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.language.reading import Clause, Reading

_ANSWERS = (Act.YES, Act.NO, Act.RETRACT, Act.WAIT)
_CLOSES = (Act.CLOSE, Act.FAREWELL)
# In the order in which they speak for a turn that neither agrees nor declines.
_OTHERS = (Act.REQUEST, Act.PROTEST, Act.REPEAT, Act.QUESTION, Act.TELL, Act.ACK, Act.SOCIAL)
# A yes that is less likely than this is no consent.
_AGREES = 0.6


def caller_act(reading: Reading) -> Act | None:
    """The one act that a caller's turn comes to. None for no words, and for a yes that is in doubt."""
    answers = reading.doing(*_ANSWERS)
    answer = answers[-1] if answers else None
    if agreeing := list(takewhile(lambda clause: clause.act is Act.YES, reversed(answers))):
        if any(clause.start > agreeing[0].start and _is_about_terms(clause) for clause in reading.doing(Act.QUESTION)):
            return Act.WAIT  # It has yet to hear whether the price is right.
        return Act.YES if max(clause.confidence for clause in agreeing) >= _AGREES else None
    if reading.doing(Act.PERSON):
        return Act.PERSON
    if answer and answer.act is not Act.NO:
        return answer.act
    if is_farewell(reading):
        return Act.CLOSE
    return answer.act if answer else next((act for act in _OTHERS if reading.doing(act)), None)


def _is_about_terms(question: Clause) -> bool:
    has_terms = any(value.kind == "amount" or Mark.LIMIT in value.marks for value in question.values)
    return has_terms or not topics(question.text).isdisjoint(("cost", "fee", "price"))


def is_farewell(reading: Reading) -> bool:
    going_on = (Act.REQUEST, Act.QUESTION, Act.WAIT, Act.PERSON, Act.HOLD)
    last = next((c for c in reversed(reading.clauses) if c.act in (*_CLOSES, *going_on) or c.asks), None)
    return last is not None and last.act in _CLOSES
