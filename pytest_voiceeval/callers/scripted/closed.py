"""Closed questions that one of the caller's facts settles, however they are worded."""

from __future__ import annotations

from pytest_voiceeval.callers.scripted.answers import Answers
from pytest_voiceeval.callers.scripted.deciding import alternatives, echo
from pytest_voiceeval.callers.scripted.lookup import Lookup
from pytest_voiceeval.callers.scripted.turn import Act, Clause, Turn
from pytest_voiceeval.callers.scripted.words import Phrase, joined
from pytest_voiceeval.conversation.converse import Reply


def from_a_fact(answers: Answers, turn: Turn) -> Reply | None:
    """Answer a question that names a yes-or-no fact, or a list that has one of the caller's values."""
    if turn.phrase.values("time", "date", "amount", "code") or turn.doing(Act.MORE):
        return None
    unmarked = [clause for clause in turn.clauses[-1:] if clause.act is Act.TOPIC and clause.phrase.has("or")]
    for clause in turn.questions or unmarked:
        # A tag or a bare "which?" is about what came before it.
        refers_back = clause.act in (Act.CHOICE, Act.ASK) or not clause.core.topics
        phrase = joined(c.phrase for c in turn.before(clause)[-1:] if refers_back and not c.asks) + clause.core
        if reply := _by_flag(answers.lookup, phrase, clause) or _from_a_list(answers, turn, phrase, clause):
            return reply
    return None


def _by_flag(lookup: Lookup, phrase: Phrase, clause: Clause) -> Reply | None:
    if clause.form in ("wh", "request") or phrase.has("(?:shall|should|can|may) (?:i|we)|me to"):
        return None
    flag = lookup.flag_in(phrase.text)
    if flag is None:
        return None
    parts, holds = alternatives(phrase), flag.value == "yes"
    if len(parts) != 2:
        return Reply(flag.say(), consent=holds and clause.act is Act.OFFER)
    return next((Reply(echo(part)) for part in parts if (lookup.flag_in(part.text) is flag) == holds), None)


def _from_a_list(answers: Answers, turn: Turn, phrase: Phrase, clause: Clause) -> Reply | None:
    before = phrase[: len(phrase) - len(clause.core)]
    follows_items = clause.form == "wh" and (before.has("and") or sum(t.mark == "," for t in before.tokens) > 1)
    if not (phrase.has("or(?! not)|between") or follows_items):
        return None
    if clause.act is Act.CHECK or phrase.has("or (?:would|do|shall|should)"):
        return None
    asked = set(answers.asked_for(turn).facts)
    facts = [f for kind in ("text", "count") for f in answers.lookup.facts if f.kind == kind and asked <= {f}]
    return answers.pick_from(phrase, facts)
