"""Finds the facts that a question asks for. The reader scores each, and one that is named there gains."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from pytest_voiceeval.callers.scripted.facts import IDENTIFYING, Fact
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.listen import mentions
from pytest_voiceeval.language.english.topics import has_several_parts, phrase_places, topics
from pytest_voiceeval.language.reading import Clause, Reading
from pytest_voiceeval.language.vocabulary import Vocabulary

#: What any caller can be asked for without a fact: the answers come from `wants` and from the request.
DATE, TIME, PRICE, REASON = WISHES = (
    Fact("preferred date", ["2026-03-24"], "date"),
    Fact("preferred time", ["14:30"], "time"),
    Fact("budget", ["$120"], "amount"),
    Fact("reason for calling", ["a problem"], "text"),
)
#: True of whoever rings about their own business, each with the word by which a question has to name it.
_TAKEN_AS_READ = {"is account holder": "holder", "is existing customer": "existing", "is calling for self": "yourself"}

# All in logits. With no fact over 0, the likeliest is given if it is over this. A wrong code or name misleads more.
_IN_DOUBT, _IDENTITY_IN_DOUBT = -4.0, -2.0
# The agent has no need of one that it was given, unless it asks plainly.
_IDENTITY_AGAIN = -1.0
# A question of several parts also gets those that are within this of the likeliest.
_AS_LIKELY = 1.0
# It gets any that is over this.
_SURELY = 4.0
# How far a fact may trail a likelier one: by whether the clause has several parts, and the two are of one kind.
_BEHIND = {(False, False): 4.0, (False, True): 2.0, (True, False): 12.0, (True, True): 8.0}
_NAMED, _NAMED_IN_A_WORD, _NAMED_BY_SYNONYM, _LISTED, _GIVEN_BEFORE = 3.0, 1.5, 8.0, 3.0, -0.5


@dataclass
class Asked:
    """What a turn asks for."""

    facts: list[Fact] = field(default_factory=list)
    wishes: list[Fact] = field(default_factory=list)
    is_guess: bool = False


class Lookup:
    """Keeps the caller's facts."""

    def __init__(self, facts: list[Fact], vocabulary: Vocabulary) -> None:
        self.facts, self._vocabulary = facts, vocabulary
        self._as_read = {Fact(label, ["yes"], "flag"): topics(word) for label, word in _TAKEN_AS_READ.items()}

    def asked_for(self, turn: Reading, clauses: list[Clause]) -> Asked:
        found: list[Fact] = []
        guessed: list[Fact] = []
        for clause in clauses:
            scores, several = self.scores(turn, clause), has_several_parts(clause.text)
            sure = _distinct(_leading(scores, several=several))
            found += (sure := [*sure, *self._named_codes(clause, scores), *self._referred_to(turn, clause)])
            if clause.act is Act.ASK and not sure:
                guessed += _likeliest(scores, several=several)
            elif clause.act is Act.WHETHER and not sure:  # "Is this for delivery?" is answered by "It is a pickup."
                texts = {one: scores[one] for one in self.facts if one.kind == "text"}
                named = [one for one in texts if topics(one.label) & topics(clause.text)]
                guessed += _likeliest(texts, several=False) or named[:1]
        chosen = list(dict.fromkeys([*self._whole_name(turn, found), *found, *guessed]))
        wishes = [fact for fact in chosen if fact in WISHES]
        return Asked([fact for fact in chosen if fact not in wishes], wishes, is_guess=bool(chosen) and not found)

    def _whole_name(self, turn: Reading, found: list[Fact]) -> list[Fact]:
        """Both parts of the name, if one was found and the turn has only the word that their labels share."""
        parts, words = [fact for fact in self.facts if fact.name_part in ("first", "last")], topics(turn.text)
        if len(parts) != 2 or sum(part in found for part in parts) != 1:
            return []
        first, last = (topics(part.label) for part in parts)
        return parts if first & last & words and not (first ^ last) & words else []

    def _named_codes(self, clause: Clause, scores: dict[Fact, float]) -> list[Fact]:
        """The codes that a question names without their value. It may say "number" where the key has "code"."""

        def is_named(fact: Fact) -> bool:
            key = fact.label.rpartition(" ")[0] if scores[fact] > _IDENTITY_IN_DOUBT else fact.label
            return bool(phrase_places(clause.text, key)) and not mentions(clause.text, fact.value)

        codes = [fact for fact in self.facts if fact.kind == "code" and " " in fact.label]
        return list(filter(is_named, codes)) if clause.act is Act.ASK else []

    def _referred_to(self, turn: Reading, clause: Clause) -> list[Fact]:
        """The facts that the statement before names, if a question names none: "Could you give me those?"."""
        before = turn.before(clause)[-1:]
        if clause.act is not Act.ASK or len(topics(clause.text)) > 1 or not before or before[0].act is not Act.INFORM:
            return []
        if turn.doing(Act.PROPOSE) or any(topics(fact.label) & topics(clause.text) for fact in self.facts):
            return []
        words, scores = topics(before[0].text), self.scores(turn, before[0])
        return _distinct({fact: scores[fact] for fact in self.facts if scores[fact] > 0 and topics(fact.label) & words})

    def scores(self, turn: Reading, clause: Clause) -> dict[Fact, float]:
        """In the order of `knows`."""
        words, terms = topics(clause.text), topics(self._vocabulary.canonical(clause.text))
        is_known = any(topics(fact.label) & words for fact in self.facts if fact.kind in ("flag", "text"))
        as_read = [fact for fact, word in self._as_read.items() if word <= words and not (is_known or clause.options)]
        facts = [*self.facts, *(as_read if clause.act is Act.WHETHER else WISHES)]
        scores = dict(zip(facts, turn.about(clause, "asks", [fact.phrase for fact in facts]), strict=True))
        named = {
            fact: key for fact in self.facts if (key := topics(self._vocabulary.canonical(fact.label))) and key <= terms
        }
        for fact, key in named.items():
            if not topics(fact.label) <= words:
                scores[fact] += _NAMED_BY_SYNONYM
            elif not any(key < other for other in named.values()):
                scores[fact] += _NAMED if len(key) > 1 else _NAMED_IN_A_WORD
        for fact in self.facts:
            is_listed = fact.kind == "text" and any(phrase_places(one.text, fact.value) for one in clause.options)
            scores[fact] += (_LISTED if is_listed else 0) + (_GIVEN_BEFORE if fact.given else 0)
        return scores | {fact: -math.inf for fact in self.facts if _is_only_its_subject(fact, clause)}


def _is_only_its_subject(fact: Fact, clause: Clause) -> bool:
    """Whether a yes-or-no question has a name and asks something else, as "Is Emma a new patient?" does."""
    if fact.kind != "name" or clause.act is not Act.WHETHER or not topics(fact.value) & topics(clause.text):
        return False
    return not topics("name") & topics(clause.text) and bool(topics(clause.text) - topics(fact.value))


def _likeliest(scores: dict[Fact, float], *, several: bool) -> list[Fact]:
    possible = {fact: score for fact, score in scores.items() if score > _least(fact)}
    best = max(possible.values(), default=0)
    margin = _AS_LIKELY if several and best > _IDENTITY_IN_DOUBT else 0
    return [fact for fact in possible if possible[fact] >= best - margin]


def _least(fact: Fact) -> float:
    if fact.kind not in IDENTIFYING and not fact.stands:
        return _IN_DOUBT
    return _IDENTITY_AGAIN if fact.given else _IDENTITY_IN_DOUBT


def _leading(scores: dict[Fact, float], *, several: bool) -> dict[Fact, float]:
    """The facts that are asked for. One that only resembles a likelier one of its kind is not."""

    def is_behind(fact: Fact, other: Fact) -> bool:
        is_alike = fact.kind == other.kind and fact.name_part is None
        is_a_part = several and scores[fact] > _SURELY
        return not is_a_part and scores[other] - scores[fact] > _BEHIND[several, is_alike]

    least = (
        min(0, max(scores.values(), default=0) - _AS_LIKELY) if several and max(scores.values(), default=0) > 0 else 0
    )
    return {f: s for f, s in scores.items() if s > least and not any(is_behind(f, other) for other in scores)}


def _distinct(scores: dict[Fact, float]) -> list[Fact]:
    """Without those that another already answers: a wish beside a fact of its kind, or a name beside its parts."""
    parts = {fact.name_part: score for fact, score in scores.items()}
    by_parts = max(parts.get("first", 0), parts.get("last", 0)) > parts.get("whole", 0)

    def is_needless(fact: Fact) -> bool:
        if fact.kind == "flag":  # A yes or a no is an answer only by itself.
            return scores[fact] < max(scores.values())
        if fact in WISHES:
            others = [other for other in scores if other not in WISHES and (other.kind == fact.kind or fact is REASON)]
            return any(not other.stands or scores[other] > scores[fact] for other in others)
        if fact.stands and any(wish.kind == fact.kind and scores.get(wish, 0) > scores[fact] for wish in (DATE, TIME)):
            return True
        return fact.name_part is not None and (fact.name_part == "whole") == by_parts

    return [fact for fact in scores if not is_needless(fact)]
