"""A text as the words, digits and letters that it spells, each with its place, and writing others in their manner.

"RTB-47", "R T B four seven" and "Romeo Tango Bravo forty-seven" all spell "rtb47".
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from num2words import num2words

from pytest_voiceeval.language.english.tokens import tokenize
from pytest_voiceeval.language.english.words import DIGIT_NAMES, NATO, NATO_LETTERS, REPEATS
from pytest_voiceeval.language.folding import fold

_LETTERS = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963])+"
_ATOM = re.compile(
    r"(?P<digits>\d+(?=T\d\d:)|(?<=\dT)\d\d(?=:))|(?P<skip>%(?:[23][\dA-F]|40)|(?<=\d)T(?=\d\d:)|(?<=\w)['\u2019][sS]\b)"
    r"|(?P<mixed>(?=[^\W_]*\d)[^\W_]+)"
    rf"|(?P<word>[xX]-ray\b|{_LETTERS}(?:['\u2019](?![sS]\b){_LETTERS})*)"
)
# A word with a number, as in a user's name, or a number after a prefix that all of its kind have.
_IN_TWO = re.compile(r"([^\W\d_]{0,4})(\d{5,})|([A-Za-z][a-z]{3,})(\d+)|(\d+)([A-Za-z][a-z]{3,})")
_MEASURE = re.compile(r"\d{1,3}[a-z]{1,3}")
_EXAMPLE = re.compile(r",? (?:as in|for|like) (x-ray|[a-z]+)", re.IGNORECASE)


class Piece(NamedTuple):
    """`chars` are in lower-case ASCII. A `chunk` has letters and digits; `said` digits were written as words."""

    chars: str
    start: int
    end: int
    kind: Literal["word", "digits", "said", "letter", "nato", "chunk"]


@lru_cache(maxsize=4096)
def pieces(text: str) -> tuple[Piece, ...]:
    found: list[Piece] = []
    said = {
        token.start: Piece(token.text, token.start, token.end, "said")
        for token in (tokenize(text) if " " in text else ())
        if token.kind == "number" and token.raw.isalpha() and token.text.isdecimal()
    }
    for piece in _written(text):
        if found and piece.start < found[-1].end:
            continue
        piece = said.get(piece.start, piece)
        example = _EXAMPLE.match(text, piece.end) if piece.kind == "letter" else None
        if example and example[1][0].lower() == piece.chars:
            piece = piece._replace(end=example.end(), kind="nato")
        if found and found[-1].chars in REPEATS and len(piece.chars) == 1:
            times = found.pop()
            piece = piece._replace(chars=piece.chars * REPEATS[times.chars], start=times.start)
        found.append(piece)
    return tuple(_with_spelling_words(text, found))


def rewritten(text: str, piece: Piece, chars: str) -> str:
    """Other characters, written as the piece is."""
    old = text[piece.start : piece.end]
    if piece.kind == "said" and len(chars) == 2 and chars.isdecimal() and chars[0] != "0":
        return str(num2words(int(chars)))
    if piece.kind == "said":
        return " ".join(DIGIT_NAMES[int(char)] if char.isdecimal() else char for char in chars)
    if piece.kind == "nato":
        return " ".join(NATO.get(char.upper(), char) for char in chars)
    if len(old) != len(chars):
        return (" " if " " in old else "").join(chars.upper())
    return "".join(new.upper() if was.isupper() else new for was, new in zip(old, chars, strict=True))


def _written(text: str) -> Iterator[Piece]:
    for atom in _ATOM.finditer(text):
        start, end = atom.span()
        if atom.lastgroup == "skip":
            continue
        cut = _IN_TWO.fullmatch(atom[0]) if atom.lastgroup == "mixed" else None
        middle = start + cut.start(cut.lastindex or 0) if cut else start
        for first, after in ((start, middle), (middle, end)):
            if chars := fold(raw := text[first:after]):
                is_word = _MEASURE.fullmatch(raw) or (chars.isalpha() and len(chars) > 1)
                other: Literal["letter", "chunk"] = "letter" if chars.isalpha() else "chunk"
                yield Piece(chars, first, after, "digits" if raw.isdecimal() else "word" if is_word else other)


def _with_spelling_words(text: str, found: list[Piece]) -> Iterator[Piece]:
    """In a row of characters, "oh" is a zero. So is "Oscar" a letter, if the row has other letters."""
    for spells, group in groupby(found, lambda one: one.kind != "word" or one.chars in (*NATO_LETTERS, "oh")):
        row = list(group)
        has_digits = any(one.chars.isdecimal() for one in row)
        letters = sum(one.kind in ("letter", "nato") or one.chars in NATO_LETTERS for one in row)
        for index, one in enumerate(row):
            beside = row[max(0, index - 1) : index + 2]
            is_among_digits = sum(other.kind == "said" for other in beside) == 2
            is_a_state = text[one.start : one.end] == "OH" and not text.isupper()
            if (one.chars == "oh" and has_digits and not is_a_state) or (one.chars == "o" and is_among_digits):
                yield one._replace(chars="0", kind="said")
            elif spells and one.chars in NATO_LETTERS and len(row) > 2 and letters > 1:
                yield one._replace(chars=NATO_LETTERS[one.chars].lower(), kind="nato")
            else:
                yield one
