"""Finds the facts that a question asks for.

A question names kinds of thing (a number, a name, a date), and the words just before each say which one: "your order
number", "the dog's name". So "your passport number" is not answered with a phone number. Facts of no such kind are
found by the words of their keys.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.concepts import HEADS, alike, concept_set, concepts
from pytest_voiceeval.callers.scripted.facts import AS_IT_STANDS, ROLES, Fact
from pytest_voiceeval.callers.scripted.words import SMALL_WORDS

#: Words before a noun that do not say which one is meant.
_NEUTRAL = concept_set(
    "best good full complete exact valid correct new preferred specific particular character digit letter approximate "
    "primary home mailing confirm verify provide share state spell enter repeat read grab use start ask catch whatever"
)
#: Numbers that people take for one another, if they have only one of the group.
_INTERCHANGEABLE = (
    concept_set("confirmation order ticket case claim appointment tracking"),
    concept_set("account customer member user client patient subscriber policy insurance loyalty"),
)
#: Words that make a key a yes-or-no one.
_OF_A_FLAG = concept_set("needs wants requires uses")
_DETERMINERS = frozenset(("the", "your", "a", "an", "this", "that", "his", "her"))
_PAST = frozenset(("did", "was"))
_PLACES = "address location city place branch"
_TITLES = ("Dr", "Mr", "Ms")
_WHO_RINGS = concept_set("driver renter tenant policyholder applicant traveler cardholder")
_WHERE = frozenset(("where", "origin", "destination"))
#: How alike (0 to 100) a word must be to one of a key to pass for its mishearing.
_MISHEARD = 80


@dataclass
class Found:
    """The facts that a question asks for."""

    facts: list[Fact] = field(default_factory=list)
    missing: set[str] = field(default_factory=set)
    """The kinds of thing that were asked for and are not known, such as "date"."""
    at_an_edge: bool = False
    """The question starts or ends with the words of a fact."""


@dataclass(frozen=True)
class _Mention:
    head: str
    modifiers: list[str]
    places: range
    """Its words in the question, with any "on the account" that follows."""


class Lookup:
    """Finds which of the caller's facts a question asks for."""

    def __init__(self, facts: list[Fact], vocabulary: spoken.Vocabulary) -> None:
        self.facts, self._vocabulary = facts, vocabulary

    def concepts(self, text: str) -> list[str]:
        return concepts(text, self._vocabulary)

    def asked_for(self, question: str) -> Found:
        """The facts that a question asks for, in the order in which it names them."""
        words = self.concepts(question)
        if place := self._place(words):
            return Found([place])
        found = Found()
        chosen: dict[Fact, int] = {}
        used: set[int] = set()
        mentions = list(_mentions(words))
        for mention in mentions:
            facts = self._for_mention(mention, words, [fact for fact in self.facts if fact not in chosen])
            if not facts and not any(fact.head == mention.head and not mention.modifiers for fact in chosen):
                found.missing.add(mention.head)
            for fact in facts:
                chosen[fact] = mention.places.start
                used.update(index for index, word in enumerate(words) if _hits(fact.key, [word]))
            used.update(mention.places)
        rest = {index: word for index, word in enumerate(words) if index not in used and word not in SMALL_WORDS}
        by_key = self._by_key(rest, words, only_whole=bool(mentions))
        chosen |= {fact: at for fact, at in by_key.items() if fact not in chosen}
        chosen |= self._by_question_word(words, chosen)
        found.facts = sorted(chosen, key=chosen.__getitem__)
        content = [word for word in words if word not in SMALL_WORDS]
        edges = content[:1] + content[-1:]
        found.at_an_edge = any(_hits({*fact.key, fact.head or ""}, edges) for fact in chosen)
        return found

    def flag_in(self, text: str) -> Fact | None:
        """The yes-or-no fact that a text names, by half of its key's words or more."""
        words = self.concepts(text)

        def share(fact: Fact) -> float:
            key = fact.key - _OF_A_FLAG
            return len(_hits(key, words)) / len(key) if key else 0

        best = max((fact for fact in self.facts if fact.kind == "flag"), key=share, default=None)
        others = {word for fact in self.facts if fact is not best for word in fact.key}
        return best if best and share(best) >= 0.5 and _hits(best.key - _OF_A_FLAG - others, words) else None

    def _place(self, words: list[str]) -> Fact | None:
        """For a lone "where", the place whose key it names. "Where will you pick up the car?" asks for no car."""
        if "where" not in words[:2] or "and" in words:
            return None
        places = concept_set(_PLACES)
        return next((fact for fact in self.facts if fact.key & places and _hits(fact.key - places, words)), None)

    def _by_question_word(self, words: list[str], chosen: dict[Fact, int]) -> dict[Fact, int]:
        """For a "where", a "who" or a "how many" that no fact has answered, the likeliest fact of its kind."""
        places = [fact for place in concept_set(_PLACES) for fact in self.facts if place in fact.key]
        places.sort(key=lambda fact: fact.kind != "address")
        people = (fact for fact in self.facts if fact.head == "name" or fact.value.startswith(_TITLES))
        names = sorted(people, key=lambda fact: fact.qualifiers <= ROLES)
        if "your" in words:  # "Who is your dentist?"
            names = [fact for fact in names if not fact.qualifiers <= ROLES]
        counts = [fact for fact in self.facts if fact.kind == "count" and not fact.given and "party" in fact.key]
        standing = bool(AS_IT_STANDS.intersection(words)) or "origin" in words
        found: dict[Fact, int] = {}
        for index, word in enumerate(words):
            able = places if word in _WHERE else names if word == "who" else counts if word == "count" else []
            opens_a_part = not chosen or "and" in words[index - 1 : index] or (index < 2 and "and" in words)
            ends = words.index("and", index) if "and" in words[index:] else len(words)
            answered = any(fact in able or index <= at < ends for fact, at in (chosen | found).items())
            if able and opens_a_part and not answered:
                found[max(able, key=lambda fact: (len(_hits(fact.qualifiers, words)), fact.stands == standing))] = index
        return found

    def _for_mention(self, mention: _Mention, words: list[str], facts: list[Fact]) -> list[Fact]:
        head, modifiers = mention.head, mention.modifiers
        standing = bool(AS_IT_STANDS.intersection(words) or _PAST.intersection(words))
        if head in ("date", "time") and not standing:
            facts = [fact for fact in facts if not fact.stands]
        same = [fact for fact in facts if fact.head == head]

        def score(fact: Fact) -> float:
            hit = _hits(fact.qualifiers, words)
            unnamed = len(fact.qualifiers - hit - ROLES)
            closeness = 2 * len(_hits(fact.qualifiers, modifiers)) + len(hit) + (fact.head == head)
            return closeness - unnamed / 2 - (fact.stands != standing) / 4 - bool(fact.given) / 8

        # A plate is known as `license_plate`, and asked for as "plate number".
        able = [fact for fact in facts if fact.head in (head, None) or (head == "number" and fact.head == "phone")]
        if named := [fact for fact in able if _hits(fact.qualifiers, modifiers)]:
            return [max(named, key=score)]
        specific = [word for word in modifiers if word not in AS_IT_STANDS and (head == "number" or word not in ROLES)]
        if head == "address" and {"mac", "ip", "web"}.intersection(modifiers):
            return []
        if head == "number":
            return self._number(specific, words, same, facts)
        if head == "name" and (specific or {"his", "her", "its"}.intersection(words[: mention.places.stop])):
            others = [fact for fact in same if not fact.qualifiers <= ROLES]
            if specific and specific[-1] in _WHO_RINGS:
                return [fact for fact in same if fact.qualifiers <= ROLES][:1]
            return [] if specific else others[:1] or same[:1]
        in_context = [fact for fact in same if _hits(fact.qualifiers, words)]
        if head in ("date", "time", "amount") and not in_context:
            if "and" not in words and any(
                _hits(fact.key, words) == fact.key for fact in facts if fact.head is None and fact.kind != "flag"
            ):
                return [fact for fact in same if not fact.qualifiers]  # "How much does he weigh?"
            same = [] if {"birth", "expiry"}.intersection(modifiers) else [f for f in same if not f.is_personal_date]
        if head == "date" and "dates" in words:
            return sorted(in_context if len(in_context) > 1 else same, key=score, reverse=True)[:2]
        if head in ("name", "surname", "forename") and not in_context:
            same = [fact for fact in same if fact.qualifiers <= ROLES] or same
        return [max(in_context or same, key=score)] if same else []

    def _number(self, modifiers: list[str], words: list[str], numbers: list[Fact], facts: list[Fact]) -> list[Fact]:
        if modifiers:
            group = next((group for group in _INTERCHANGEABLE if modifiers[-1] in group), frozenset())
            alternatives = [fact for fact in numbers if fact.qualifiers <= group] if group else []
            return alternatives if len(alternatives) == 1 else []
        if in_context := [fact for fact in numbers if _hits(fact.qualifiers, words)]:
            return [max(in_context, key=lambda fact: len(_hits(fact.qualifiers, words)))]
        phones = [fact for fact in facts if fact.kind == "phone"]
        if "that" in words or "it" in words:
            return []  # It refers to something said before.
        return phones[:1] if phones and ("your" in words or len(numbers) != 1) else numbers[:1]

    def _by_key(self, rest: dict[int, str], words: list[str], *, only_whole: bool) -> dict[Fact, int]:
        """Facts named by the words that no mention took. Each word goes to the fact that it fits best."""
        standing = bool(AS_IT_STANDS.intersection(words))
        counting = "count" in words

        def rank(fact: Fact) -> tuple[int, bool, float, bool]:
            hit = _hits(fact.qualifiers, rest.values())
            return (
                len(hit),
                counting == (fact.kind == "count"),
                len(hit) / len(fact.qualifiers),
                fact.stands == standing,
            )

        chosen: dict[Fact, int] = {}
        for fact in sorted((fact for fact in self.facts if fact.qualifiers), key=rank, reverse=True):
            hit = _hits(fact.qualifiers, rest.values())
            own = _hits(self.concepts(fact.label), hit)
            whole = hit == fact.qualifiers or (own and len(own) == len(self.concepts(fact.label)))
            if fact.head in HEADS and fact.head in fact.key:
                # "Your order" stands for its number only if nothing else is asked, and never for a name or a date.
                enough = whole and not (only_whole or chosen) and fact.kind in ("code", "address", "text")
            else:
                shared = {word for other in self.facts if other is not fact for word in other.key}
                whole = whole and not (fact.key <= shared and _WHERE.intersection(words[:3]) and not fact.key & _WHERE)
                listed = any(
                    {"and", "plus", "together"} & {*words[max(0, at - 2) : at + 3]}
                    for at, word in rest.items()
                    if _hits(own, [word])
                )
                own = own - shared if len(fact.key) > 1 or not whole else own  # "The dog" does not pick out its weight.
                enough = whole or (own and (listed or not (only_whole or chosen)))
            if enough and hit:
                places = [index for index, word in rest.items() if _hits(hit, [word])]
                chosen[fact] = places[0]
                rest = {index: word for index, word in rest.items() if index not in places}
        return chosen


def _mentions(words: list[str]) -> Iterable[_Mention]:
    for index, head in enumerate(words):
        if head not in HEADS or (head == "number" and words[index + 1 : index + 2] == ["of"] and "lastfour" in words):
            continue
        start = index
        while start and words[start - 1] not in SMALL_WORDS | HEADS | {"dates"} and index - start < 3:
            start -= 1
        modifiers = words[start:index]
        end = index + 1
        if words[end : end + 1] in (["of"], ["on"], ["for"], ["under"]):
            after = end + 1 + (end + 1 < len(words) and words[end + 1] in _DETERMINERS)
            if after < len(words) and words[after] not in SMALL_WORDS | HEADS:
                modifiers += [words[after]] if words[end] == "of" else []
                end = after + 1
        telling = [word for word in modifiers if word not in _NEUTRAL and not word.isdigit()]
        yield _Mention(head, telling, range(start, end))


def _hits(key: Iterable[str], words: Iterable[str]) -> frozenset[str]:
    """The concepts of a key that are among the words."""
    heard = [word for word in words if word not in SMALL_WORDS]
    return frozenset(
        concept
        for concept in key
        if any(
            alike(concept, word) or (len(concept) > 6 and word != "count" and fuzz.ratio(concept, word) > _MISHEARD)
            for word in heard
        )
    )
