"""Holds what the agent reads back against what the caller knows, in the way that suits each kind of fact."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from rapidfuzz import fuzz

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.concepts import alike
from pytest_voiceeval.callers.scripted.facts import ROLES, Fact, Kind
from pytest_voiceeval.callers.scripted.lookup import Lookup
from pytest_voiceeval.callers.scripted.turn import Act, Turn
from pytest_voiceeval.callers.scripted.words import SMALL_WORDS, joined, read, stem
from pytest_voiceeval.language.english.words import word_set

#: Our own STT errs too. After this many corrections of a name or an address, the caller lets it pass.
_MAX_CORRECTIONS = 2
#: How alike (0 to 100) a code or a name must be to the caller's to be a wrong read-back of it, and not another one.
_LIKENESS = 60
_OF_A_CHECK = {stem(word) for word in word_set("correct correctly confirm check spell said hear heard")}
_ROAD = "street|avenue|road|boulevard|lane|drive|court|way|place|circle|terrace|highway|parkway|square|trail|close"


@dataclass(frozen=True)
class _Reading:
    fact: Fact
    turn: Turn
    lookup: Lookup
    words: list[str]
    """The turn's concepts."""
    just_given: bool

    @property
    def checks(self) -> bool:
        return bool(self.turn.doing(Act.CHECK))

    @property
    def named(self) -> bool:
        """Whether the turn says which fact it means."""
        key = self.fact.qualifiers or self.fact.key
        return any(alike(concept, word) for concept in key for word in self.words)

    def others(self, *kinds: Kind) -> list[Fact]:
        return [fact for fact in self.lookup.facts if fact.kind in kinds and fact is not self.fact]


def misread(turn: Turn, lookup: Lookup, just_given: list[Fact]) -> list[Fact]:
    """The facts that the turn gets wrong, first those that the caller has just given."""
    facts = sorted(lookup.facts, key=lambda fact: fact not in just_given)
    words = lookup.concepts(turn.text)
    readings = (_Reading(fact, turn, lookup, words, fact in just_given) for fact in facts)
    return [r.fact for r in readings if r.fact.kind in _IS_WRONG and _IS_WRONG[r.fact.kind](r)]


def repeats_a_fact(turn: Turn, facts: list[Fact]) -> bool:
    """Whether the turn has one of the facts in it. A name alone is only a form of address."""
    return any(fact.kind not in ("name", "flag") and spoken.mentions(turn.text, fact.value) for fact in facts)


def _phone(reading: _Reading) -> bool:
    def is_(heard: str, fact: Fact) -> bool:
        digits = _digits(fact.value).lstrip("0")
        return digits.endswith(heard.lstrip("0")) or heard.endswith(digits)

    meant = reading.checks or reading.just_given
    runs = [_digits(run) for run in re.findall(r"\b\d[\d ]{5,}\d\b", reading.turn.normal)]
    runs = [run for run in runs if len(run) > 6]
    mine = _digits(reading.fact.value)
    if any(
        mine[-10:] in run or is_(run, fact)
        for run in runs
        for fact in (reading.fact, *reading.others("phone", "code"))
        if _digits(fact.value)
    ):
        return False
    if reading.turn.phrase.has("(?:call|reach|text|contact) us|our (?:\\w+ )?(?:number|line)"):
        return False
    about_a_phone = reading.named or reading.just_given or "number" in reading.words
    if runs:
        return any(
            fuzz.ratio(run, mine) >= _LIKENESS + 10 or (meant and about_a_phone and len(run) > 9) for run in runs
        )
    return _ends_otherwise(reading, mine, reading.named or reading.just_given)


def _code(reading: _Reading) -> bool:
    fact, turn = reading.fact, reading.turn
    wanted = re.sub(r"[\W_]", "", fact.value).upper()
    # An agent that has moved on has found the record, so a code that sounds wrong then is our STT's slip.
    moved_on = turn.questions or turn.reports_done
    if (turn.doing(Act.OFFER, Act.ASK) and not reading.just_given) or (
        fact.head == "zip" and not (reading.named or reading.just_given)
    ):
        return False
    if (moved_on and not (reading.checks or turn.found_nothing)) or spoken.mentions(turn.text, fact.value):
        return False
    meant = reading.just_given or (reading.named and len(wanted) > 3)
    if _ends_otherwise(reading, wanted, meant and fact.head != "zip"):
        return True
    if (
        not (fact.given or reading.checks)
        or turn.phrase.has("ending|ends")
        or wanted in turn.normal.upper().replace(" ", "")
    ):
        return False
    heard = spoken.heard_codes(turn.text, len(wanted))
    if wanted in (heard if fact.corrected >= _MAX_CORRECTIONS else heard[:1]):
        return False
    known = [re.sub(r"[\W_]", "", other.value).upper() for other in reading.others("code", "phone", "address", "date")]
    heard = [code for code in heard[:1] if len(code) > 3 and not any(code in other for other in known)]
    same_shape = reading.checks and (reading.just_given or reading.named)
    any_shape = reading.checks and reading.just_given and reading.named
    return any(
        fuzz.ratio(code, wanted) >= _LIKENESS
        or ((any_shape or (same_shape and _shape(code) == _shape(wanted))) and _is_code(code, turn))
        for code in heard
    )


def _shape(code: str) -> str:
    return re.sub(r"\d", "0", re.sub("[A-Z]", "A", code))


def _is_code(code: str, turn: Turn) -> bool:
    return any(code in entity.readings for entity in turn.phrase.values("code", "number"))


def _ends_otherwise(reading: _Reading, wanted: str, meant: bool) -> bool:
    """Whether "ending in 0123" is meant for this fact, and fits none."""
    ending = re.search(r"\b(?:ending|ends)(?: in| with)? (\d[\d ]*)", reading.turn.normal)
    if not (ending and meant):
        return False
    known = [wanted, *(_digits(fact.value) for fact in reading.others("code", "phone"))]
    return not any(value.endswith(_digits(ending[1])[:4]) for value in known)


def _email(reading: _Reading) -> bool:
    def squashed(normal: str) -> str:
        return re.sub(r"\b(?:dot|underscore|dash|hyphen)\b|\W|_", "", normal)

    turn = reading.turn
    said = re.search(r"\w at(?: \w+){1,3} dot \w", turn.normal)
    if not said or reading.fact.corrected >= _MAX_CORRECTIONS or turn.phrase.has("us at|from EMAIL|visit|website"):
        return False
    for fact in (reading.fact, *reading.others("email")):
        wanted = squashed(spoken.normalize(fact.value))
        words = turn.normal.split()
        if any(squashed(" ".join(words[index : index + 60])).startswith(wanted) for index in range(len(words))):
            return False
    return reading.checks or reading.just_given or reading.named


def _address(reading: _Reading) -> bool:
    pattern = rf"\b(\d[\d ]*) ((?:[a-z]\w* |\d+(?:st|nd|rd|th) ){{1,3}}?)({_ROAD})\b"
    wanted = re.search(pattern, spoken.normalize(reading.fact.value))
    heard = [match for match in re.finditer(pattern, reading.turn.normal) if not SMALL_WORDS & set(match[2].split())]
    if not (wanted and heard) or reading.fact.corrected >= _MAX_CORRECTIONS:
        return False
    if any(match[0] in spoken.normalize(other.value) for match in heard for other in reading.others("address")):
        return False
    if any(
        _digits(match[1]).endswith(_digits(wanted[1])) and match.groups()[1:] == wanted.groups()[1:] for match in heard
    ):
        unit = r"\b(?:apartment|unit|suite|flat) (\d+|[a-z]\b)"
        units = re.findall(unit, reading.turn.normal), re.findall(unit, spoken.normalize(reading.fact.value))
        return all(units) and units[0][0] != units[1][0]
    same_road = any(match[2] == wanted[2] for match in heard)
    ours = reading.turn.phrase.has("our|we are")
    return not ours and (same_road or reading.just_given or reading.checks)


def _date(reading: _Reading) -> bool:
    fact, turn = reading.fact, reading.turn
    mine = next(iter(spoken.entities(fact.value)), None)
    if mine is None or fact.stands or (turn.reports_done and not reading.checks):
        return False
    known = {entity.value for other in reading.others("date") for entity in spoken.entities(other.value)}
    verdicts = []
    since = 0
    for index, token in enumerate(turn.phrase.tokens):
        if token.entity and token.entity.kind == "date":
            lead = reading.lookup.concepts(turn.phrase[max(since, index - 7) : index].text)
            since = index + 1
            labelled = any(alike(concept, word) for concept in fact.qualifiers for word in lead)
            same = token.entity.value == mine.value and (not mine.year or token.entity.year in (None, mine.year))
            if fact.is_personal_date:
                long_ago = token.entity.year and mine.year and abs(token.entity.year - mine.year) < 100
                meant = labelled or (reading.just_given and (long_ago or reading.checks) and not turn.doing(Act.OFFER))
            else:
                meant = reading.checks and (labelled or reading.just_given or not known)
            if same or (meant and token.entity.value not in known):
                verdicts.append(same)
    return bool(verdicts) and not any(verdicts)


def _name(reading: _Reading) -> bool:
    fact, turn = reading.fact, reading.turn
    if not (reading.checks or turn.found_nothing) or fact.corrected >= _MAX_CORRECTIONS:
        return False
    if (len(turn.phrase) < 6 or not fact.qualifiers <= ROLES) and _is_echoed_wrongly(reading):
        return True
    parts = spoken.normalize(fact.value).split()
    names = {part for other in reading.others("name") for part in spoken.normalize(other.value).split()} | set(parts)
    spelled = [entity.value.lower() for entity in turn.phrase.values("code") if entity.value.isalpha()]
    if any(word not in names and fuzz.ratio(word, part) >= _LIKENESS for word in spelled for part in parts):
        return "".join(parts) not in spelled
    heard = turn.normal.split()
    for position, part in enumerate(parts):
        if part in heard or part in spelled:
            continue
        for index, word in enumerate(heard):
            if word in SMALL_WORDS or word in names or not word.isalpha():
                continue
            beside = heard[index - 1] in names if index and (position or fact.head == "surname") else False
            beside = beside or (position < len(parts) - 1 and heard[index + 1 : index + 2] == [parts[position + 1]])
            announced = re.search(r"\b(?:mister|missus|ms|miss|name (?:is|as)|under)$", " ".join(heard[:index]))
            likeness = fuzz.ratio(word, part)
            if likeness >= (45 if beside or announced else 70 if reading.just_given else 80) and (
                beside or announced or not turn.doing(Act.OFFER, Act.CHOICE)
            ):
                return True
    return False


def _amount(reading: _Reading) -> bool:
    mine = next((entity.value for entity in spoken.entities(reading.fact.value)), None)
    heard = [entity.value for entity in reading.turn.phrase.values("amount")]
    is_a_limit = "maximum" in reading.fact.key
    return (
        reading.checks
        and bool(mine and heard)
        and mine not in heard
        and not is_a_limit
        and not _has_terms(reading.turn)
    )


def _has_terms(turn: Turn) -> bool:
    return turn.phrase.has("fee|total|will be|would be|costs?")


def _count(reading: _Reading) -> bool:
    fact, words = reading.fact, reading.words
    if reading.turn.reports_done and not reading.checks:
        return False
    if _is_echoed_wrongly(reading):
        return True
    if fact.head or not (reading.checks or reading.turn.doing(Act.OFFER) or not reading.turn.questions):
        return False
    noun = reading.lookup.concepts(fact.label)[-1:] if len(fact.key) > 1 else fact.key
    heard = [
        word
        for index, word in enumerate(words)
        if word.isdigit() and any(_counts(words[index + 1 : index + 3], concept, fact) for concept in noun)
    ]
    return bool(heard) and fact.value not in heard


def _counts(following: list[str], noun: str, fact: Fact) -> bool:
    return following[:1] == [noun] or (following[1:] == [noun] and following[0] in fact.key)


def _text(reading: _Reading) -> bool:
    """A check that names the fact, of a value that has nothing in common with the caller's."""
    fact = reading.fact
    if not reading.checks or fact.stands or len(fact.value.split()) > 4:
        return False
    if _is_echoed_wrongly(reading):
        return True
    label = " ".join(reading.lookup.concepts(fact.label))
    named = re.search(
        rf"\b(?:is (?:that|this) (?:still )?(?:the|your) (?:right )?{label}|your {label} (?:is|as))\b",
        " ".join(reading.words),
    )
    shared = any(read(choice).topics & reading.turn.phrase.topics for choice in fact.choices)
    return bool(named) and not shared and not spoken.mentions(reading.turn.text, fact.value)


def _is_echoed_wrongly(reading: _Reading) -> bool:
    """A short check, straight after the fact was given, with another number or another name in its place."""
    fact, turn = reading.fact, reading.turn
    if not (reading.just_given and reading.checks) or repeats_a_fact(turn, [fact]):
        return False
    turn = Turn(joined(clause.phrase for clause in turn.clauses[-2:]).text)
    if len(turn.phrase) > 14:
        return False
    known = read(" ".join(other.value for other in reading.lookup.facts))
    if read(fact.value).values("number"):
        numbers = {entity.value for entity in turn.phrase.values("number") if entity.text != "one"}
        return bool(numbers) and not numbers & {entity.value for entity in known.values("number")}
    if read(fact.value).values("code") and (codes := {entity.value for entity in turn.phrase.values("code")}):
        return not codes & {entity.value for entity in known.values("code")}
    titled = re.search(r"\b(?:mister|missus|ms|miss|doctor|mrs?|dr) (\w+)", turn.normal)
    if not titled and len(fact.value.split()) < 3 and not turn.phrase.has("TIME|DATE|AMOUNT|CODE|\\d+"):
        heard = turn.phrase.topics
        is_there = any(fuzz.ratio(word, mine) >= _LIKENESS + 15 for word in heard for mine in read(fact.value).topics)
        is_another = any(spoken.mentions(turn.text, other.value) for other in reading.lookup.facts)
        return not (is_there or is_another or turn.phrase.has(r"to \w+")) and len(heard - _OF_A_CHECK) > 0
    return titled is not None and not known.has(titled[1].removesuffix("s") + "s?")


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


_IS_WRONG: dict[Kind, Callable[[_Reading], bool]] = {
    "phone": _phone,
    "code": _code,
    "email": _email,
    "address": _address,
    "date": _date,
    "name": _name,
    "amount": _amount,
    "count": _count,
    "text": _text,
}
