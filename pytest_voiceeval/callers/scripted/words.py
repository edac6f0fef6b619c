"""An agent's words as tokens, which are the same whether or not STT kept the punctuation.

    "I'd need $75 by 4 PM, okay?"  ->  i would need AMOUNT by TIME okay

Contractions are written out, and each value that `spoken.entities` finds is one token. The patterns of this package
are written for that form.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_voiceeval import spoken
from pytest_voiceeval.language.english.speak import strip_markup
from pytest_voiceeval.language.english.words import word_set

#: Half of all spoken English is words like these, and little of what STT makes of noise.
SMALL_WORDS = word_set(
    "a an the i me my we us our you your yours it its he him his she her they their that this these those them there "
    "is are was were be been am do does did have has had can could will would shall should may to of for on in at by "
    "with from about as and or but if so not no yes any what which when where who whose why how please thanks thank "
    "one "
    "sorry okay like want need just now again also here all sure great done hello hi tell know say get let go going "
    "up out then than some right alright well got give take much many still before after while both either too"
)

_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+")
_INLINE_ITEM = re.compile(r"(?:(?<=[:,;] )|(?<=, and )|(?<=, or ))\(?(\d)[.)] ")
#: The full stop of "John F. Kennedy" ends no sentence.
_INITIAL = re.compile(r"([A-Z][a-z]+ [A-Z])\.(?= ([A-Z][a-z]+))")
_WORD = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\w+(?:['\u2019]\w+)?")
_ENDINGS = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would"}
_WHOLE = {
    "cant": "can not",
    "cannot": "can not",
    "wont": "will not",
    "lets": "let us",
    "ok": "okay",
    "gonna": "going to",
    "gimme": "give me",
    "lemme": "let me",
    "wanna": "want to",
    "whereabouts": "where",
}
_CONTRACTED = re.compile(
    r"(?P<stem>is|are|was|were|do|does|did|have|has|could|would|should)(?P<ending>nt)"
    r"|(?P<subject>i(?=m|ve|ll)|you(?=re|ve|ll|d)|we(?=ve)|they|(?:what|that|there|here|who|where|how|when)|it)"
    r"(?P<verb>m|re|ve|ll|d|s)"
)
#: Without its apostrophe each of these is another word, so the next word decides.
_AMBIGUOUS = {
    "id": ("i would", word_set("like love need be have just recommend suggest")),
    "well": ("we will", word_set("need be have send see get call text email mail just take")),
    "were": ("we are", word_set("fully open closed sorry all going out booked")),
}
_NEGATED = r"\b(?:not|no|without|than|cant|cannot|wont|isnt|instead of) (?:\w+ ){0,3}$|\bnon $"


@dataclass(frozen=True)
class Token:
    """One word of a turn."""

    word: str
    """In lower case; digits for a number; or TIME, DATE, AMOUNT or CODE."""
    raw: str
    entity: spoken.Entity | None = None
    mark: str = ""
    """The punctuation after it, if STT gave any: a comma, colon, full stop or question mark."""
    starts_item: bool = False
    """It is the first word of an item in a written list."""


@dataclass(frozen=True)
class Phrase:
    """A run of tokens, which patterns can search and cut."""

    tokens: tuple[Token, ...] = ()

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, part: slice) -> Phrase:
        return Phrase(self.tokens[part])

    def __add__(self, other: Phrase) -> Phrase:
        return Phrase(self.tokens + other.tokens)

    @cached_property
    def words(self) -> str:
        return " ".join(token.word for token in self.tokens)

    @cached_property
    def text(self) -> str:
        return " ".join(token.raw + token.mark for token in self.tokens)

    @cached_property
    def normal(self) -> str:
        """As `spoken.normalize` gives it, with the values left in."""
        return spoken.normalize(self.text)

    @cached_property
    def topics(self) -> set[str]:
        """The stems of the words that carry its subject."""
        return {stem(token.word) for token in self.tokens if token.word not in SMALL_WORDS and not token.entity}

    def word(self, index: int) -> str:
        return self.tokens[index].word if 0 <= index < len(self.tokens) else ""

    def has(self, pattern: str) -> bool:
        """Whether a pattern matches whole words of it."""
        return bool(re.search(rf"\b(?:{pattern})\b", self.words))

    def spans(self, pattern: str) -> list[tuple[int, int]]:
        """For each match, the index of its first token and of the one after its last."""
        found = []
        for match in re.finditer(rf"\b(?:{pattern})\b", self.words):
            first = self.words.count(" ", 0, match.start())
            found.append((first, first + len(match[0].split())))
        return found

    def without_leading(self, pattern: str) -> Phrase:
        match = re.match(rf"(?:{pattern})\b", self.words)
        return self[len(match[0].split()) :] if match else self

    def values(self, *kinds: str) -> list[spoken.Entity]:
        return [token.entity for token in self.tokens if token.entity and token.entity.kind in kinds]


def joined(phrases: Iterable[Phrase]) -> Phrase:
    return Phrase(tuple(token for phrase in phrases for token in phrase.tokens))


def read(text: str) -> Phrase:
    return joined(read_sentences(text))


def read_sentences(text: str) -> Iterator[Phrase]:
    """The sentences and list items of a text. Without punctuation, all of it is one."""
    for line in text.splitlines():
        is_item = bool(_ITEM.match(line))
        plain = _INITIAL.sub(lambda m: m[0] if m[2].lower() in SMALL_WORDS else m[1], strip_markup(line))
        if _INLINE_ITEM.findall(plain)[:2] == ["1", "2"]:
            plain = _INLINE_ITEM.sub("", plain)
        for sentence in spoken.sentences(plain):
            if tokens := list(_tokens(sentence)):
                ending = re.search(r"[?:.!]", sentence[-2:])
                tokens[-1] = replace(tokens[-1], mark=ending[0].replace("!", ".") if ending else "")
                tokens[0] = replace(tokens[0], starts_item=is_item)
                is_item = False
                yield Phrase(tuple(tokens))


def _tokens(sentence: str) -> Iterator[Token]:
    entities = {entity.start: entity for entity in spoken.entities(sentence)}
    position = 0
    while match := _WORD.search(sentence, position):
        entity = next((entities[at] for at in range(position, match.start() + 1) if at in entities), None)
        if entity and "@" not in match[0]:
            position, tokens = entity.end, [Token(_name_of(entity), entity.text, entity)]
        else:
            following = _WORD.search(sentence, match.end())
            position, tokens = match.end(), _written_out(match[0], following[0].lower() if following else "")
        gap = re.match(r"\s?([,:;\u2013\u2014]|- )", sentence[position : position + 3])
        yield from tokens[:-1]
        yield replace(tokens[-1], mark=(":" if gap[1] == ":" else ",") if gap else "")


def _name_of(entity: spoken.Entity) -> str:
    if entity.kind != "number":
        return entity.kind.upper()
    return "one" if entity.text.lower() == "one" else re.sub(r"\W", "", entity.value)


def _written_out(raw: str, following: str) -> list[Token]:
    if "@" in raw:
        return [Token("EMAIL", raw)]
    head, apostrophe, tail = raw.lower().replace("\u2019", "'").partition("'")
    plain = head + tail
    if plain in _AMBIGUOUS and (apostrophe or following in _AMBIGUOUS[plain][1]):
        words = _AMBIGUOUS[plain][0]
    elif (plain, following) == ("its", "own"):
        words = plain
    elif plain in _WHOLE:
        words = _WHOLE[plain]
    elif match := _CONTRACTED.fullmatch(plain):
        verb = "not" if match["ending"] else _ENDINGS.get(match["verb"], "is")
        words = f"{match['stem'] or match['subject']} {verb}"
    elif tail in _ENDINGS:
        words = f"{head} {_ENDINGS[tail]}"
    else:
        return [Token(head if tail == "s" else plain, raw)]
    return [Token(word, "I" if word == "i" else word) for word in words.split()]


def stem(word: str) -> str:
    """A word without its ending, so that "moving", "moved" and "moves" meet."""
    word = re.sub(r"(?<=...)(?:ies|ied)$", "y", word)
    word = re.sub(r"(?<=...)(?:ings?|ed|(?<![su])s)$", "", word)
    return re.sub(r"(?<=...)e$|(?<=..([b-df-hj-np-rt-z]))\1$", "", word)


def has_keyword(normal: str, keywords: Iterable[str], *, affirmed: bool = False) -> str | None:
    """The first of a script's keywords that is in normalised text. With `affirmed`, "not a refund" has no refund."""

    def holds(phrase: str) -> bool:
        # "pickup" may be heard as "pick up", and "non-stop" as "nonstop".
        pattern = " ?".join(map(re.escape, spoken.normalize(phrase).replace(" ", "")))
        found = re.finditer(rf"\b{pattern}(?:e?s)?\b", normal) if pattern else ()
        return any(not (affirmed and re.search(_NEGATED, normal[: match.start()])) for match in found)

    return next((keyword for keyword in keywords if all(map(holds, keyword.split(" + ")))), None)
