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
from pytest_voiceeval.callers.scripted.words import SMALL_WORDS

_ABOUT_WHAT_WAS_SAID = r"that|this|it|these|those|everything|i|we|right|correct|yes|yeah|confirm"
_ABOUT_TO = r"(?:i|we) (?:will|am going to|can)|say yes"
_IF_RIGHT = r"(?<!all )right|correct(?:ly)?|accurate(?:ly)?"
_WHICH_ONE = r"^which (?:\w+ ){1,4}you (?:want|like|prefer)"
#: The end of a question whose mark was lost.
_TAG = r"(?:is|are|was|do|does|did) not (?:it|you|that)$|is that it$|\w+ (?:yes|yeah)$"
_TO_BE_HAD = (
    r"(?<!you )(?<!do )(?:have|has|got)(?! you| your| been| to| no)|there (?:is|are)|open(?! from| until| at| on)"
    r"|available|free|next|earliest|soonest|(?:can|could) (?:do|fit|get|see|take|squeeze)|if you (?:want|like)"
    r"|any good|with you$|you in$|works?(?= for you|$)|suits?|choose|pick(?! up)"
)
#: After one of these a fact is being used, kept or acknowledged, and not asked for.
_IN_USE = (
    r"(?:to|on|at|by|in|from|with|under|of|via|using|(?<!ask )(?<!you )for|found|(?<!you )have|has|(?<!you have )got"
    r"|see|keep|update|change|check|bring|sent|get|receive|(?:send|text|give|email)(?: you)?|(?!need)\w+ed)$"
)
#: A fact's own name. "Your claim" and "the phone" are only things.
_A_LABEL = (
    r"(?<!the )number|number (?:on|off|of|from)|(?<!the )(?:phone|mobile|cell|email)|id|code|zip|postcode|pin|digits"
    r"|last 4"
    r"|name|surname|birth\w*|address"
)
#: These want a fact, although "have" or "with" comes before it.
_WANTED = (
    r"(?:once|as soon as|if|when|until) (?:i|we) (?:have|get)$|you (?:\w+ )?not have$"
    r"|(?:look|find|pull|trace|search|locate|verify|start)(?: \w+){0,3} (?:by|with|using)$"
)


def reread(turn: Turn, answers: Answers) -> None:
    """Change the acts of a turn's clauses to fit what they hold."""
    if not turn.clauses or (len(turn.phrase) > 8 and not turn.intelligible):
        return
    for clause in turn.questions[:-1]:  # "Which one do you want, and would you like A or B?"
        if clause.act is Act.ASK and clause.core.has(_WHICH_ONE) and _offer(turn, clause, answers) is Act.CHOICE:
            turn.revise(clause, Act.CHOICE)
    last = (turn.questions or turn.clauses)[-1]
    acts = (way(turn, last, answers) for way in (_wait, _read_back, _closing, _offer))
    if act := next(filter(None, acts), None):
        turn.revise(last, act)
    elif requests := _requests(turn, last, answers):
        for clause in turn.questions:
            turn.revise(clause, Act.INFORM)
        for clause in requests:
            turn.revise(clause, Act.ASK)


def _wait(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """A bare question after "one moment"."""
    return Act.PRESENCE if last.act is Act.YES_NO and turn.doing(Act.HOLD) and not last.core.topics else None


def _read_back(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """A short question about what the agent has just said, when that was one of the caller's facts."""
    phrase, just_given = last.phrase, answers.last_facts
    if not last.asks:
        return Act.CHECK if just_given and phrase.has(_TAG) and not turn.phrase.has(_ABOUT_TO) else None
    is_bare = last.act is Act.ASK and last.form == "fragment"
    is_that_it = last.act is Act.MORE and last.core.has("^is that it$") and not turn.reports_done
    if not (last.act in (Act.YES_NO, Act.OFFER) or is_bare or is_that_it) or not phrase.has(_ABOUT_WHAT_WAS_SAID):
        return None
    if phrase.has("or(?! not)") or (turn.reports_done and not just_given):
        return None
    said = [fact for fact in answers.lookup.facts if fact.kind != "flag" and spoken.mentions(turn.text, fact.value)]
    if not (repeats_a_fact(turn, said) or (just_given and (turn.before(last) or len(phrase) < 6))):
        return None
    if any(fact not in said + just_given for fact in answers.lookup.asked_for(phrase.text).facts):
        return None
    if last.act is Act.OFFER:
        asks_if_right = turn.phrase.has(_IF_RIGHT) or (last.core.has("^(?:please )?confirm$") and just_given)
        return Act.CHECK if asks_if_right and not turn.phrase.has(f"{AN_ACTION}|TIME|AMOUNT") else None
    own = {entity.value for fact in just_given + said for entity in spoken.entities(fact.value)}
    has_terms = any(entity.value not in own for entity in turn.phrase.values("time", "amount"))
    return None if has_terms and not any(fact.kind == "amount" for fact in just_given) else Act.CHECK


def _closing(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """A vague question once the business is done."""
    if not last.asks:
        return Act.MORE if turn.phrase[-7:].has("(?<!if there is )(?<!need )anything (?:else|more|further)") else None
    vague = last.act in (Act.YES_NO, Act.CHECK) and last.phrase.has("that|everything|all|anything")
    about_a_value = last.act is Act.CHECK and any(token.entity for token in turn.phrase.tokens)
    if not vague or about_a_value or last.phrase.has(_IF_RIGHT) or answers.lookup.asked_for(last.phrase.text).facts:
        return None
    return Act.MORE if turn.reports_done else None


def _offer(turn: Turn, last: Clause, answers: Answers) -> Act | None:
    """Days, times or prices, with a question after them or words that say that they are to be had."""
    options = answers.goal.options_in(on_offer(turn.clauses))
    if not options[0].has_terms or turn.holds:
        return None
    first, several = options[0], len(options) > 1
    if last.asks:
        if several and first.start and last.core.has(_WHICH_ONE):
            return Act.CHOICE
        if answers.lookup.asked_for(last.phrase.text).facts:
            return None
        if several and last.act is Act.ASK and last.phrase.has("which|what" if first.start else "which|what(?! time)"):
            return Act.CHOICE
        if turn.doing(Act.OFFER, Act.CHOICE):
            return None
        if several and last.act is Act.CHECK and turn.phrase.has("or"):
            return Act.CHOICE
        vague = last.act is Act.YES_NO or (last.act is Act.ASK and last.form in ("fragment", "statement"))
        proposed = turn.before(last) or ((first.start or first.day) and last.core.has("^(?:can|could|would|will)"))
        if vague and proposed and not turn.reports_done and "number" not in answers.asked_for(turn).missing:
            return Act.CHOICE if several and not last.phrase.has("TIME|DATE|instead") else Act.OFFER
        return None
    if last.act not in (Act.TOPIC, Act.INFORM) or turn.reports_done or answers.has_agreed:
        return None
    only_times = len(turn.clauses) == 1 and last.form == "fragment" and first.start and len(last.phrase.topics) < 4
    if not (first.start or first.day) or not (only_times or turn.phrase.has(_TO_BE_HAD)):
        return None
    if several:
        return Act.CHOICE if turn.phrase.has("or|choose|pick") else None
    return Act.OFFER if first.start else None


def _requests(turn: Turn, last: Clause, answers: Answers) -> list[Clause]:
    """In a turn with no plain question, the clauses that name facts which the caller has not given."""
    may_i = last.act is Act.OFFER and last.core.has("^(?:may|can|could|might) (?:i|we)")
    is_a_tag = last.act is Act.YES_NO and not last.core.topics
    if (turn.questions and not (may_i or is_a_tag)) or answers.has_agreed or turn.phrase.values("time", "amount"):
        return []
    clauses = [last] if may_i else turn.clauses[-3:]
    return [clause for clause in clauses if _names_a_fact(clause, turn, answers)]


def _names_a_fact(clause: Clause, turn: Turn, answers: Answers) -> bool:
    phrase = clause.core
    starts = [after for _, after in phrase.spans("your|the|an?")]
    if clause.form == "fragment" and phrase.word(0) not in SMALL_WORDS:
        starts.insert(0, 0)
    for start in starts:
        lead, noun = phrase[: max(0, start - 1)], phrase[start : start + 7]
        found = answers.lookup.asked_for(noun.text)
        facts = [fact for fact in found.facts[:1] if fact.head in HEADS and not fact.given]
        opens_with_it = answers.lookup.asked_for(noun[:3].text).facts or noun.has("^number (?:on|off|of|from)")
        if not (facts and opens_with_it and phrase[max(0, start - 1) : start + 5].has(_A_LABEL)) or spoken.mentions(
            turn.text, facts[0].value
        ):
            continue
        is_the_subject = noun.has("is|are|was|will|has|should") and not noun.has("and|(?:is|be)$")
        if lead.has(_WANTED) or not (lead.has(_IN_USE) or is_the_subject or lead.has("not need|no need")):
            return True
    return False
