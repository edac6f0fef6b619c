"""Reduces a fact's key and an agent's question to the same concepts, so that `dob` and "When were you born?" meet.

The synonyms here are those of any business on the phone. A trade's own come from its `Domain`.
"""

from __future__ import annotations

import re

from pytest_voiceeval.callers.scripted.words import SMALL_WORDS, stem
from pytest_voiceeval.spoken import Vocabulary

_PLACE = r"(?:city|cities|town|station|airport|location|place|point|address)s?"
_PEOPLE = r"(?:people|persons?|guests?|diners?|passengers|travell?ers|adults?|attendees?)"
_REACH = r"(?:reach|call|text|contact)"
#: What a longer form of a word adds to it. "Seattle" is no form of "seat".
_ENDING = re.compile(r"\w|\w?[aeiouy]\w?|[aeiouy]\w\w")
#: Applied in order to normalised text.
_SYNONYMS = [
    (re.compile(rf"\b(?:{phrases})\b"), concept)
    for phrases, concept in (
        (r"(?:zip|postal|post) ?code", "zip"),
        (r"at a time|from(?: \w+){0,3} (?:your|the) e ?mail(?! address)", ""),  # These say how, or where to look.
        (
            r"e ?mail(?: address)?|(?:where|address)(?= (?:\w+ ){1,3}(?:send|email) (?!it|the (?:tech|driver|new)))",
            "email",
        ),
        (
            r"(?:(?:tele)?phone|mobile|cell|call ?back)(?: phone)?(?: number)?|(?:contact|best|good|daytime) number",
            "phone",
        ),
        (rf"number(?= (?:\w+ ){{0,4}}{_REACH}\w*)|(?:how|where|way)(?= (?:\w+ ){{1,3}}{_REACH} you)", "phone"),
        (
            r"(?:confirmation|booking|reservation|reference) (?:number|reference|id|code)s?|reference",
            "confirmation number",
        ),
        (r"id|identifier|code|digits", "number"),
        (r"1st (?:name )?(?:and )?last names?|(?:full|whole|legal) name", "name"),
        (r"who(?= (?:\w+ ){1,6}(?:speaking|talking|calling))|who is (?:this|it for)|(?:should|may) i call you", "name"),
        (r"last names?|family name", "surname"),
        (r"(?:given|1st) name", "forename"),
        (r"date of birth|birth ?date|birthday|dob|d o b|(?:when|what year) (?:\w+ ){1,2}born|born", "birth date"),
        (r"social(?: security)?(?: number)?|s s n", "ssn"),
        (r"(?:last|final) 4|4 number(?= it ends)", "lastfour"),
        (r"(?:(?<=what )|(?<=which ))card(?! number| type)", "card number"),
        (r"(?:party|table|reservation|group) (?:of|for) (\d+)(?![\d ]*(?:[ap]m|oclock))", r"\1 party"),
        (
            rf"(?:party|group) size|(?:number of |how many )?{_PEOPLE}(?! name)|how many(?= (?:in|will|are|of you)|$)",
            "party",
        ),
        (r"head ?count|how (?:big|large)(?= is (?:the|your) (?:party|group))", "party"),
        (r"check(?:ing)? ?in", "checkin"),
        (r"check(?:ing)? ?out", "checkout"),
        (r"pick(?:ing)?(?: it| you| that| them)? ?up", "pickup"),
        (r"drop(?:ping)?(?: it| you| that| them)? ?off", "dropoff"),
        (rf"route|from and to|departure and (?:arrival|destination)(?: {_PLACE})?|city pair", "origin destination"),
        (rf"from (?:which|what) {_PLACE} to (?:which|what)(?: {_PLACE})?|from where to where", "origin destination"),
        (rf"(?:departure|departing|starting) {_PLACE}|(?:where|{_PLACE})(?: \w+){{2,5}} (?:from|out of)", "origin"),
        (r"^\w+ing from$|where from", "origin"),
        (
            rf"arrival {_PLACE}|(?:where|{_PLACE})(?: \w+){{2,3}} (?:\w+ing (?:to|into)(?! \w+ (?:the|it))|going$"
            r"|head\w+)|where to",
            "destination",
        ),
        (r"(?=make and model)make", "vehicle make"),
        (r"cars?|truck|automobile", "vehicle"),
        (r"who makes|manufacturer|(?<=what )make|(?<=which )make", "brand make"),
        (r"(?:do )?for (?:a living|work)|line of work|job title|profession", "occupation"),
        (r"(?:dog|cat|puppy|kitten|animal)s?", "pet"),
        (r"(?:son|daughter|kid|student|pupil)s?(?! number)", "child"),
        (r"physician|dr", "doctor"),
        (r"medicine|drug|meds", "medication"),
        (r"rx", "prescription"),
        (r"insurer|insured|coverage", "insurance"),
        (r"rewards?|loyalty", "loyalty"),
        (r"membership", "member"),
        (r"allerg\w+|diet\w*", "dietary"),
        (r"expir\w+|exp", "expiry"),
        (r"pay(?:ing)?(?= (?:for (?:\w+ ){1,2})?(?:with|today|$))|pay$|paying", "payment"),
        (r"why|purpose|problem|issue|symptoms?|coming in for|(?:visit|appointment) (?:is )?for$|seen for", "reason"),
        (r"how old", "age"),
        (r"how heavy", "weight"),
        (r"called$|go(?:es)? by$", "name"),
        (r"(?:sort|kind|type) of pet", "breed"),
        (r"what (?:do|are) you driv\w+", "what vehicle"),
        (r"how many|number of|quantity", "count"),
        (r"max", "maximum"),
        (r"budget|spend|price range", "maximum amount"),
        (r"how much|cost|price", "amount"),
        (r"time (?:of (?:the )?day|window|frame|slot|range)|hour|(?:latest|earliest)(?= you)|how late", "time"),
        (r"(?<!these )(?:days|dates)", "date dates"),
        (r"day|(?<=which )(?:evening|night|morning)|(?<=what )(?:evening|night)", "date"),
        (r"(?<!\w )when|(?<=and )when|(?<=me )when|(?<=know )when|how soon", "when date"),
        (r"street(?: address)?|where(?= (?:\w+ ){1,3}(?:live|located|based|deliver\w*|ship\w*|come|mail))", "address"),
        (r"town", "city"),
    )
]


def concepts(text: str, vocabulary: Vocabulary) -> list[str]:
    """The words of a text, in order, with one spelling for each concept. Small words are left as they are."""
    words = vocabulary.canonical(text)
    for pattern, concept in _SYNONYMS:
        words = pattern.sub(concept, words)
    return [word if word in SMALL_WORDS or word in _KEPT else stem(word) for word in words.split()]


def concept_set(words: str) -> frozenset[str]:
    """Words as `concepts` spells them."""
    return frozenset(word if word in _KEPT else stem(word) for word in words.split())


def alike(one: str, other: str) -> bool:
    """Whether two concepts are forms of one word, as "weigh" and "weight" are."""
    short, long = sorted((one, other), key=len)
    if short in _KEPT or long in _KEPT:
        return short == long
    is_a_stem = len(short) > 2 + (len(long) < 6) and long.startswith(short)
    return short == long or (is_a_stem and bool(_ENDING.fullmatch(long[len(short) :])))


#: The kinds of thing that are asked for. They are never stemmed.
HEADS = frozenset(
    ("name", "surname", "forename", "number", "phone", "email", "zip", "address", "date", "time", "amount")
)
_KEPT = HEADS | {"dates", "count", "party", "age", "origin"}
