"""Tells what a turn does from what is in it, where its wording does not.

There is no end to the ways of asking "is that right?" or "does that suit you?". But a turn that has the caller's own
fact in it and ends on a question is a read-back, one that has times in it is an offer, and one that names facts and
does not give them is asking for them.
"""

from __future__ import annotations

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.answers import AN_ACTION, Answers
from pytest_voiceeval.callers.scripted.concepts import HEADS
from pytest_voiceeval.callers.scripted.offers import on_offer
from pytest_voiceeval.callers.scripted.readback import repeats_a_fact
from pytest_voiceeval.callers.scripted.turn import Act, Clause, Turn
from pytest_voiceeval.callers.scripted.words import joined

#: Acts that are given for want of a better one.
_UNSURE = (Act.YES_NO, Act.TOPIC, Act.INFORM)
_ABOUT_WHAT_WAS_SAID = r"that|this|it|these|those|everything|i|we|right|correct|yes|yeah"
_TO_BE_HAD = (
    r"(?<!you )(?<!do )(?:have|has|got)(?! you| your| been| to| no)|there (?:is|are)|open(?! from| until| at| on)"
    r"|available|free|can do"
    r"|next|earliest|soonest|(?:can|could) (?:fit|get|see|take|squeeze)|if you (?:want|like)|any good|with you$|you in$"
)
#: After one of these a fact is being used or acknowledged, and not asked for.
_IN_USE = (
    r"(?:to|on|at|by|in|from|with|under|of|via|using|(?<!you )for|found|(?<!you )have|has|(?<!you have )got|see|keep"
    r"|update|change|\w+ed"
    r"|send you|bring)(?: your| the| an?| that)?$"
)


def reread(turn: Turn, answers: Answers) -> None:
    """Change the acts of a turn's clauses to fit what they hold."""
    if not turn.clauses or not turn.intelligible:
        return
    last = (turn.questions or turn.clauses)[-1]
    acts = (way(turn, last, answers) for way in (_wait, _read_back, _closing, _request, _offer))
    if act := next(filter(None, acts), None):
        turn.revise(last, act)


def _wait(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """A bare question after "one moment"."""
    return Act.PRESENCE if last.act is Act.YES_NO and turn.doing(Act.HOLD) and not last.core.topics else None


def _closing(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """A vague question once the business is done."""
    if not last.asks:
        return Act.MORE if turn.phrase[-7:].has("(?<!if there is )(?<!need )anything (?:else|more|further)") else None
    vague = (
        last.act in (Act.YES_NO, Act.CHECK)
        and last.phrase.has("that|everything|all")
        and not last.phrase.has("correct\\w*|right|accurate\\w*")
    )
    about_a_value = any(token.entity for token in turn.phrase.tokens) and last.act is Act.CHECK
    is_new = bool(answers.lookup.asked_for(last.phrase.text).facts)
    return Act.MORE if vague and turn.reports_done and not about_a_value and not is_new else None


def _read_back(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """A short question about what the agent has just said, when that was one of the caller's facts."""
    is_bare = last.act is Act.ASK and last.form == "fragment"
    is_that_it = last.act is Act.MORE and last.core.has("^is that it$") and not turn.reports_done
    if not (last.act in (Act.YES_NO, Act.OFFER) or is_bare or is_that_it) or not last.phrase.has(_ABOUT_WHAT_WAS_SAID):
        return None
    if last.phrase.has("or(?! not)") or (turn.reports_done and not answers.last_facts):
        return None
    facts = [fact for fact in answers.lookup.facts if fact.kind != "flag"]
    said = [fact for fact in facts if spoken.mentions(turn.text, fact.value)]
    if not (repeats_a_fact(turn, said) or (answers.last_facts and turn.before(last))):
        return None
    if any(fact not in said + answers.last_facts for fact in answers.lookup.asked_for(last.phrase.text).facts):
        return None
    if last.act is Act.OFFER:
        asks_if_right = turn.phrase.has("right|correct(?:ly)?|accurate(?:ly)?") and not last.phrase.has("all right")
        return Act.CHECK if asks_if_right and not turn.phrase.has(f"{AN_ACTION}|TIME|AMOUNT") else None
    own = {entity.value for fact in answers.last_facts + said for entity in spoken.entities(fact.value)}
    has_terms = any(entity.value not in own for entity in turn.phrase.values("time", "amount"))
    return None if has_terms and not any(fact.kind == "amount" for fact in answers.last_facts) else Act.CHECK


def _request(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """Facts that the caller has not given, named without their values."""
    may_i = last.act is Act.OFFER and last.core.has("^(?:may|can|could|might) (?:i|we)")
    if not (may_i or (last.act in (Act.TOPIC, Act.INFORM) and not turn.questions)) or turn.holds:
        return None
    if turn.phrase.values("time", "amount"):
        return None
    phrase = joined(clause.phrase for clause in turn.before(last)[-1:] if clause.phrase.has("^if you")) + last.phrase
    for first, _ in phrase.spans("your|the|an?"):
        noun = phrase[first : first + 6]
        facts = answers.lookup.asked_for(noun.text).facts[:1]
        is_named = facts and facts[0].head in HEADS and not facts[0].given and not repeats_a_fact(turn, facts)
        if is_named and not phrase[: first + 1].has(_IN_USE) and not phrase[first:].has(r"is|are|was|will|has"):
            return None if phrase.has("send|text|not|bring|get an?|receive") else Act.ASK
    return None


def _offer(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """Days, times or prices, with a question after them or words that say that they are to be had."""
    options = answers.goal.options_in(on_offer(turn.clauses))
    if not options[0].has_terms or turn.holds:
        return None
    several = len(options) > 1
    if last.asks:
        asks_a_fact = bool(answers.lookup.asked_for(last.phrase.text).facts)
        if last.act is Act.ASK and several and not asks_a_fact and last.phrase.has("which|what"):
            return Act.CHOICE
        if last.act is Act.CHECK and several and turn.phrase.has("or"):
            return Act.CHOICE
        vague = last.act is Act.YES_NO or (last.act is Act.ASK and last.form in ("fragment", "statement"))
        if vague and not asks_a_fact and turn.before(last) and not turn.reports_done:
            return Act.CHOICE if several and not last.phrase.has("TIME|DATE|instead") else Act.OFFER
        return None
    if (
        last.act in _UNSURE
        and not turn.reports_done
        and not answers.has_agreed
        and (options[0].start or options[0].day)
    ):
        if several and turn.phrase.has("or"):
            return Act.CHOICE if turn.phrase.has(f"{_TO_BE_HAD}|choose|pick") else None
        return Act.OFFER if options[0].start and turn.phrase.has(_TO_BE_HAD) else None
    return None
