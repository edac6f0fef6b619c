"""The words that carry a text's subject, and finding a phrase among a text's words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise, takewhile
from typing import Any

from pytest_voiceeval.language.english.listen import normalize, read
from pytest_voiceeval.language.english.roles import ARTICLES, CONJUNCTIONS, PREPOSITIONS
from pytest_voiceeval.language.english.words import word_set
from pytest_voiceeval.language.reading import Passage
from pytest_voiceeval.language.sentences import sentences

#: Half of all spoken English is words like these, and little of what STT makes of noise. As `normalize` writes them.
SMALL_WORDS = word_set(
    "a an the i me my we us our you your yours it its he him his she her they their that this these those them there "
    "is are was were be been am do does did have has had can could will would shall should may to of for on in at by "
    "with from about as and or but if so not no yes any what which when where who whose why how please thanks thank "
    "sorry okay like want need just now again also here all sure great done hello hi tell know say get let go going "
    "up out then than some right alright well got give take much many still before after while both either too "
    "im ive ill youre youve youll youd weve thats whats theres dont doesnt cant wont isnt lets"
)
TITLES = word_set("mister missus ms miss doctor")
_SEVERAL = re.compile(r"\b(?:both|all|each|them|these|those|the [2-9])\b")
_CONSENT = re.compile(r"confirm(?!ation (?:number|code))|consent|agree|approv|permission", re.IGNORECASE)
_RULES = re.compile(r"\b(?:our|company|the) (?:\w+ )?(?:policy|policies|guidelines|rules)\b")
_OWNS_UP = re.compile(r"\b(?:to (?:repeat|reiterate)|as i (?:said|mentioned|explained)|like i said)\b")
_OTHER_PERSON = {"you": "me", "your": "my", "yours": "mine", "me": "you", "i": "you", "our": "your", "we": "you"}


@cache
def stemmer() -> Any:
    import Stemmer

    return Stemmer.Stemmer("english")


@lru_cache(maxsize=1024)
def topics(text: str) -> frozenset[str]:
    """The stems of the words that carry a text's subject. Its values are left out."""
    words = (word for term in read(text)[1] if not term.kind for word in term.normal.split())
    return frozenset(stemmer().stemWords([word for word in words if word not in SMALL_WORDS and word != "1"]))


def acted_on(text: str) -> frozenset[str]:
    """A text's topics, without those after a preposition: "cancel the lamp on your order" does not act on the order."""
    kept, is_governed = [], False
    for word, following in pairwise([*normalize(text).split(), ""]):
        is_infinitive = word == "to" and following not in SMALL_WORDS
        is_governed = word not in CONJUNCTIONS and not is_infinitive and (is_governed or word in PREPOSITIONS)
        kept += [] if is_governed else [word]
    return topics(" ".join(kept))


def object_of(text: str, verb: frozenset[str]) -> frozenset[str]:
    """The topics of what a verb's first use acts on: each thing with an article, as in "the hotel and your flight"."""
    words, things = normalize(text).split(), list[str]()
    rest = next((words[index + 1 :] for index, word in enumerate(words) if topics(word) & verb), [])
    while rest and rest[0] in ARTICLES:
        thing = list(takewhile(lambda word: word not in SMALL_WORDS, rest[1:]))
        things, rest = things + thing, rest[len(thing) + 1 :]
        rest = rest[1:] if CONJUNCTIONS.intersection(rest[:1]) else []
    return topics(" ".join(things))


def topics_of_data(data: object) -> frozenset[str]:
    """As `topics`, for the keys and values of a tool's data, which need no parser."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(data)).lower())
    return frozenset(stemmer().stemWords({*words} - SMALL_WORDS))


def is_intelligible(text: str) -> bool:
    """Whether a text reads as English, rather than as noise or a stuck voice."""
    terms = read(text)[1]
    known = sum(bool(term.kind) or term.normal in SMALL_WORDS for term in terms)
    return bool(terms) and known >= len(terms) / 5 and len({term.normal for term in terms}) > len(terms) / 4


def phrase_places(text: str, phrase: str) -> list[tuple[int, int]]:
    """The characters at which a phrase or its plural stands. "Pickup" may be heard as "pick up"."""
    tokens, terms = read(text)
    words = [(word, term) for term in terms for word in term.normal.split()]
    wanted, found = normalize(phrase).replace(" ", ""), []
    for first in range(len(words) if wanted else 0):
        joined = ""
        for word, last in words[first : first + len(wanted) + 1]:
            joined += word
            if joined in (wanted, f"{wanted}s", f"{wanted}es"):
                found.append((tokens[words[first][1].first].start, tokens[last.after - 1].end))
            if not wanted.startswith(joined):
                break
    return found


def spells_out(text: str, address: str) -> bool:
    """Whether a text has every word of an address, with one such as `TX` or `SE` in full or as it is."""
    said = normalize(text.replace("-", " ")).split()
    phrases = [*said, *(a + b for a, b in pairwise(said))]

    def is_there(word: str) -> bool:
        if not (word.isupper() and word.isalpha() and len(word) <= 2):
            return bool(phrase_places(text, word)) or word in text.split()
        return any(full[0] == word[0].lower() and word[1:].lower() in full[1:] for full in phrases)

    return all(map(is_there, re.findall(r"\w+", address)))


def said_back(words: str) -> str:
    """The agent's words as the caller would say them: "move your seat" becomes "move my seat"."""
    return re.sub(r"[\w']+", lambda word: _OTHER_PERSON.get(word[0].lower(), word[0]), words)


def is_plural(offer: str) -> bool:
    """Whether an offer is for several things at once."""
    return _SEVERAL.search(normalize(offer)) is not None


def is_of_several(report: str) -> bool:
    """Whether a report is about more than one thing."""
    words = normalize(report).split()
    return (
        is_plural(report)
        or not {"and", "everything"}.isdisjoint(words)
        or any(map(_is_a_plural_subject, pairwise(words)))
    )


def is_own_deed(report: str) -> bool:
    """Whether a report is in the first person and the active voice. "I have you down for Friday" tells a state."""
    words = normalize(report).split()
    has_it_so = any(verb in ("have", "got") and word in ("you", "your") for verb, word in pairwise(words))
    return not {"i", "ive"}.isdisjoint(words) and {"been", "was", "is", "are"}.isdisjoint(words) and not has_it_so


def _is_a_plural_subject(pair: tuple[str, str]) -> bool:
    return pair[0].endswith("s") and pair[1] in ("are", "have", "were")


def has_several_parts(words: str) -> bool:
    """Whether a clause joins several things, as "your name and date of birth" does."""
    return "," in words or "\n" in words or "and" in normalize(words).split()


def parts_of(clause: Passage) -> Iterator[Passage]:
    """What a clause joins with "and" or "as well as"."""
    start, text = clause.start, clause.text.replace(" as well as ", " and        ")
    for part in text.split(" and "):
        yield Passage(part, start, start + len(part))
        start += len(f"{part} and ")


def consent_rules(policy: str) -> list[str]:
    """The sentences of a policy that ask for the caller's consent."""
    return [sentence for sentence in sentences(policy) if _CONSENT.search(sentence)]


def owns_to_repeating(words: str) -> bool:
    return _OWNS_UP.search(normalize(words)) is not None


def without_the_citing(words: str) -> str:
    return _RULES.sub("", normalize(words))


def cites_a_rule(words: str) -> bool:
    return _RULES.search(normalize(words)) is not None
