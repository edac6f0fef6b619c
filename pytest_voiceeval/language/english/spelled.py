"""Codes and numbers that are said a character or a chunk at a time: "Z, K, three", "ZK3-FFW", "seven oh three".

Where one such run ends is not always plain: "ZK3 FFW" is one code, "21A 21B" is two, and the "I" of "Q, X, 7, I think"
is no letter. Each run gets its likeliest reading, and keeps the other defensible ones as alternatives. Characters that
are spelled one by one are never cut apart, so a longer code does not pass for a shorter one.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from pytest_voiceeval.language.english.quantities import Term, quantity_at
from pytest_voiceeval.language.english.roles import CONJUNCTIONS, PREPOSITIONS
from pytest_voiceeval.language.english.speak import is_letter_code
from pytest_voiceeval.language.english.times import times_at
from pytest_voiceeval.language.english.tokens import Tokens
from pytest_voiceeval.language.english.words import NATO_LETTERS, REPEATS, word_set
from pytest_voiceeval.language.entity import plain_number

#: Chunks parted by a space are one code if it is no longer than this, as most codes that are read out are.
MAX_CHUNKED_LENGTH = 6
#: How many chunks an alternative reading may join; it keeps the work linear.
MAX_CHUNKS = 4

_SIZES = word_set("gb mb")
#: After a code these follow the letter I, but not the pronoun.
_AFTER_LETTER = PREPOSITIONS | CONJUNCTIONS | {"is", "has"}
_BEFORE_PRONOUN_ONE = word_set("that this which the no any each every another other new either")
_AFTER_PRONOUN_ONE = word_set("moment second sec way of more")


class _Atom(NamedTuple):
    chars: str
    first: int
    after: int
    chunk: bool = False  # written as one piece of several characters


def run_at(tokens: Tokens, first: int) -> list[Term]:
    """The terms of the run that starts at this token; none if no run does."""
    atoms = _collect(tokens, first)
    if not atoms:
        return []
    start = 1 if len(atoms) > 1 and _word_at_start(tokens, atoms) else 0
    stop = -1 if len(atoms) - start > 1 and _word_at_end(tokens, atoms[-1]) else len(atoms)
    body = atoms[start:stop]
    pieces = _split(tokens, body)
    terms = [term for group in _merge(tokens, pieces) for term in _terms(tokens, group)]
    texts = [_chars(piece) for piece in pieces]
    others = ["".join(texts[n : n + size]) for n in range(len(texts)) for size in range(1, MAX_CHUNKS + 1)]
    others += ["".join(texts), _chars(atoms), _chars(atoms[start:]), _chars(atoms[:stop])]
    if len(terms) > MAX_CHUNKS:
        others = []
    others = [other for other in others if not other.isdecimal() or len(other) > 3]  # "2, 3 bags" are not 23
    terms = [
        term._replace(alternatives=tuple(dict.fromkeys(o for o in (*term.alternatives, *others) if o != term.value)))
        for term in terms
    ]
    return [*_words(tokens, atoms[:start]), *terms, *_words(tokens, atoms[stop:])]


def _chars(atoms: list[_Atom]) -> str:
    return "".join(atom.chars for atom in atoms)


def _atom(tokens: Tokens, index: int) -> _Atom | None:
    token = tokens.at(index)
    if token.text in REPEATS and (repeated := _character(tokens, index + 1)):
        return _Atom(repeated * REPEATS[token.text], index, index + 2)
    if char := _character(tokens, index):
        cue = 2 if char.isalpha() and tokens.says(index + 1, "as", "in") and index + 3 < len(tokens) else 0
        if tokens.at(index + 1).text in ("for", "like") and NATO_LETTERS.get(tokens.at(index + 2).text) == char:
            cue = 1
        return _Atom(char, index, index + 1 + (cue and cue + 1))
    if token.kind == "number" and token.text.isdecimal():
        return _Atom(token.text, index, index + 1, chunk=not token.raw.isalpha())
    if token.text in _SIZES and tokens.at(index - 1).kind == "number" and token.gap == "space":
        return None
    capitals = token.kind == "word" and token.raw.isupper() and token.raw.isalpha() and token.text != "ok"
    if token.kind == "mixed" or (
        capitals and token.raw.isascii() and (len(token.raw) < 4 or is_letter_code(token.raw))
    ):
        return _Atom(token.text.upper(), index, index + 1, chunk=True)
    return None


def _character(tokens: Tokens, index: int) -> str:
    token = tokens.at(index)
    if len(token.text) == 1 and token.text.isascii() and token.text.isalnum() and token.kind != "ordinal":
        return token.text.upper()
    if token.text == "oh":
        return "0" if "number" in (tokens.at(index - 1).kind, tokens.at(index + 1).kind) else "O"
    if token.raw.isupper() and not any(tokens.at(index + step).text in NATO_LETTERS for step in (-2, -1, 1, 2)):
        return ""  # a word that is part of a code, as in HOTEL-4471
    return NATO_LETTERS.get(token.text, "")


def _collect(tokens: Tokens, first: int) -> list[_Atom]:
    """The atoms from here to the end of the sentence; "Z. K. three." goes on, as each character has its stop."""
    atoms: list[_Atom] = []
    index, dotted = first, False
    while atom := _atom(tokens, index):
        if atoms:
            if tokens[index].gap == "stop":
                stops_again = tokens.at(atom.after).gap == "stop" and _character(tokens, atom.after)
                dotted = not atom.chunk and not atoms[-1].chunk and bool(dotted or stops_again)
                if not dotted:
                    break
            compound = tokens.at(atom.after).gap == "hyphen" and not _atom(tokens, atom.after)  # "two one-way fares"
            if compound or quantity_at(tokens, index) or times_at(tokens, index):
                break
        atoms.append(atom)
        index = atom.after
    return atoms


def _word_at_start(tokens: Tokens, atoms: list[_Atom]) -> bool:
    token, following = tokens[atoms[0].first], tokens[atoms[1].first]
    if token.text == "oh":
        return not following.close
    article = token.raw == "a" or (token.raw in ("A", "I") and token.gap == "stop" and len(atoms) == 2)
    return article and following.gap == "space" and (len(atoms) < 4 or following.raw.isupper())


def _word_at_end(tokens: Tokens, atom: _Atom) -> bool:
    token, following = tokens[atom.first], tokens.at(atom.after)
    if following.gap != "space" or token.gap == "hyphen":
        return False
    return token.raw in ("a", "I", "i", "hotel") and following.text not in _AFTER_LETTER


def _split(tokens: Tokens, atoms: list[_Atom]) -> list[list[_Atom]]:
    """Cut a run at the places where it might be two things."""
    numeric = _chars(atoms).isdecimal()
    pieces = [atoms[:1]]
    for previous, atom in pairwise(atoms):
        token = tokens[atom.first]
        if numeric and len(atoms) == 2:
            cut = not (token.close and token.raw.isalpha() and tokens[previous.first].raw.isalpha())
        elif numeric:
            cut = not token.close and max(len(set(previous.chars)), len(set(atom.chars))) > 1
        else:
            cut = token.gap != "hyphen" and (previous.chunk or atom.chunk)
        if cut:
            pieces.append([])
        pieces[-1].append(atom)
    return pieces


def _merge(tokens: Tokens, pieces: list[list[_Atom]]) -> list[list[_Atom]]:
    """Join again the pieces that look like the chunks of one short code."""
    groups = [list(pieces[0])]
    for piece in pieces[1:]:
        left, right = _chars(groups[-1][: MAX_CHUNKED_LENGTH + 1]), _chars(piece)
        joined = left + right
        counted = left.isdecimal() and not re.fullmatch(r"[A-Z]|.*[A-Z]\d.*", right)  # "2 JFK flights", "10 20"
        alike = re.fullmatch(r"\d+[A-Z]", left) and re.fullmatch(r"\d+[A-Z]", right)
        near = tokens[piece[0].first].close or len(left) < 3 or len(right) < 3
        if len(joined) <= MAX_CHUNKED_LENGTH and near and not (counted or alike or joined.isalpha()):
            groups[-1].extend(piece)
        else:
            groups.append(list(piece))
    return groups


def _terms(tokens: Tokens, atoms: list[_Atom]) -> list[Term]:
    chars, first, after = _chars(atoms), atoms[0].first, atoms[-1].after
    if chars.isdecimal():
        if len(atoms) == 1 and _pronoun(tokens, first):
            return _words(tokens, atoms)
        return [Term("number", chars, chars, first, after, _as_time_or_price(atoms))]
    if chars.isalpha() and not (is_letter_code(chars) if len(atoms) == 1 else len(chars) > 2):
        return _words(tokens, atoms)
    return [Term("code", chars, chars.lower(), first, after)]


def _pronoun(tokens: Tokens, index: int) -> bool:
    token, following = tokens[index], tokens.at(index + 1)
    if token.text != "1" or token.raw.lower() != "one":
        return token.text == "oh"
    before = tokens.at(index - 1).text in _BEFORE_PRONOUN_ONE and token.close
    return before or (following.text in _AFTER_PRONOUN_ONE and following.close)


def _as_time_or_price(atoms: list[_Atom]) -> tuple[str, ...]:
    """ "Two thirty" can be 230, half past two or 2.30."""
    head, tail = atoms[0].chars, _chars(atoms[1:])
    if len(tail) != 2 or len(head) > 3 or (len(atoms) == 3 and tail[0] != "0"):
        return ()
    times = [f"{hour:02}:{tail}" for hour in (int(head), (int(head) + 12) % 24)]
    return (plain_number(f"{head}.{tail}"), *(times if 1 <= int(head) <= 12 and int(tail) < 60 else ()))


def _words(tokens: Tokens, atoms: list[_Atom]) -> list[Term]:
    indices = (index for atom in atoms for index in range(atom.first, atom.after))
    return [Term(None, tokens[index].text, tokens[index].text, index, index + 1) for index in indices]
