"""Turns an example into tokens and their labels, with the damage that a recogniser does."""

from __future__ import annotations

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from examples import FOLDER, Block, Clause, Example, read_file
from pytest_voiceeval.language.acts import QUESTIONS, Act, Mark
from pytest_voiceeval.language.english.listen import entities
from pytest_voiceeval.language.english.model import heads
from pytest_voiceeval.language.english.model.pieces import Piece, WordPieces
from pytest_voiceeval.language.english.speak import to_speech

_SOUNDS = [*("ae", "ei", "ou", "bp", "dt", "mn", "sz", "fv", "ck", "gk")]
# How often a turn loses all its punctuation, or only its question marks; and how often it has misheard words.
_UNPUNCTUATED, _UNASKED, _MISHEARD = 0.25, 0.12, 0.15
# How often a full stop between two statements becomes a comma or an "and".
_RUN_ON = 0.3
# A recogniser often writes these after a comma.
_TAGGED_ON = (Act.MORE, Act.FAREWELL)
# How often a turn has its numbers in words, as an agent writes them for speech.
_IN_WORDS = 0.25
# How often its amounts lose their sign, as in "That'll be 45". They keep the mark of money.
_UNSIGNED, _UNIT = 0.35, re.compile(r"[$£€]| (?:dollars|euros)(?! and)")
_SUMS = (Mark.TOTAL, Mark.FEE, Mark.EXTRA, Mark.BACK)
# How often the caller's name is another's.
_RENAMED = 0.5


@dataclass(frozen=True)
class Token:
    id: int
    clause: Clause
    marks: frozenset[Mark]
    option: int
    """Where its alternative starts in the text, or -1."""


def tokens(tokenizer: WordPieces, example: Example, chance: random.Random | None) -> list[Token]:
    """With no `chance`, as it was written."""
    found = []
    example = _renamed(example, chance) if chance and chance.random() < _RENAMED else example
    example = _with_money(example)
    example = (
        _reworded(example, lambda part: _UNIT.sub("", part)) if chance and chance.random() < _UNSIGNED else example
    )
    example = _reworded(example, _in_words) if chance and chance.random() < _IN_WORDS else example
    for piece in tokenizer.pieces(example.text):
        clause = next(clause for clause in reversed(example.clauses) if clause.start <= piece.start)
        marks = {mark: start for mark, start, end in example.marks if start <= piece.start < end}
        found.append((piece, Token(piece.id, clause, frozenset(marks), marks.get(Mark.OPT, -1))))
    if chance is None:
        return [token for _, token in found]
    if chance.random() < _RUN_ON:
        found = _run_on(found, tokenizer, chance)
    draw, text = chance.random(), example.text
    lost = r"[.,?!;:\u2013\u2014](?!\w)" if draw < _UNPUNCTUATED else r"\?" if draw < _UNPUNCTUATED + _UNASKED else "$^"
    mishears, damaged = chance.random() < _MISHEARD, []
    for piece, token in found:
        word = text[piece.start : piece.end]
        if re.match(lost, text[piece.start : piece.end + 1]):
            damaged += [replace(token, id=tokenizer.id_of("."))] if draw >= _UNPUNCTUATED else []
        elif mishears and word.isalpha() and len(word) > 3 and chance.random() < 0.15:
            damaged += [replace(token, id=new.id) for new in tokenizer.pieces(_misheard(word.lower(), chance))]
        elif not (mishears and word in ("the", "a", "to", "is", "for") and chance.random() < 0.3):
            damaged.append(token)
    return damaged or [token for _, token in found]


def _with_money(example: Example) -> Example:
    """With the mark of money on each amount: those that the parser finds, and those that have an amount's role."""
    parsed = [(one.start, one.end) for one in entities(example.text) if one.kind == "amount"]
    spans = parsed + [(start, end) for mark, start, end in example.marks if mark in _SUMS]
    return replace(example, marks=[*example.marks, *((Mark.MONEY, *span) for span in spans)])


def _in_words(part: str) -> str:
    return part.replace(part.strip(), to_speech(part.strip())) if any(map(str.isdigit, part)) else part


def _renamed(example: Example, chance: random.Random) -> Example:
    """With another person's name for the one that the caller knows. The turn still states that fact, if wrongly."""
    own = {word for key, (_, value) in example.block.facts.items() if "name" in key for word in value.split()}
    marked = {example.text[start:end] for mark, start, end in example.marks if mark is Mark.NAME}

    def other(part: str) -> str:
        is_own = part in marked and own.issuperset(part.split())
        return " ".join(chance.choice(_people())[-len(part.split()) :]) if is_own else part

    return _reworded(example, other)


@cache
def _all_examples() -> list[Example]:
    return [example for path in sorted(FOLDER.glob("*.txt")) for example in read_file(path, [])]


@cache
def closings() -> list[Example]:
    """The turns that only ask whether there is anything else."""
    return [example for example in _all_examples() if [clause.act for clause in example.clauses] == [Act.MORE]]


@cache
def _people() -> list[list[str]]:
    blocks = (example.block for example in _all_examples())
    names = {value for block in blocks for keys, value in block.facts.values() if "full_name" in keys}
    return [name.split() for name in sorted(names)]


def _reworded(example: Example, change: Callable[[str], str]) -> Example:
    """With each stretch between two labels changed."""
    edges = {clause.start for clause in example.clauses} | {edge for _, *span in example.marks for edge in span}
    text, moved = "", {0: 0}
    for start, end in pairwise(sorted(edges | {len(example.text)})):
        text += change(example.text[start:end])
        moved[end] = len(text)
    clauses = [replace(clause, start=moved[clause.start]) for clause in example.clauses]
    marks = [(mark, moved[start], moved[end]) for mark, start, end in example.marks]
    return replace(example, text=text, clauses=clauses, marks=marks)


def _run_on(
    found: list[tuple[Piece, Token]], tokenizer: WordPieces, chance: random.Random
) -> list[tuple[Piece, Token]]:
    stop, comma, conjunction = map(tokenizer.id_of, (".", ",", "and"))
    joined = list(found)
    for index, ((piece, token), (_, following)) in enumerate(pairwise(found)):
        acts = {token.clause.act, following.clause.act}
        if token.id == stop and token.clause is not following.clause and following.clause.act in _TAGGED_ON:
            joined[index] = piece._replace(end=piece.start - 1), replace(token, id=comma)
        elif token.id == stop and token.clause is not following.clause and acts.isdisjoint((*QUESTIONS, Act.SOCIAL)):
            word = (
                Token(conjunction, following.clause, frozenset(), -1)
                if chance.random() < 0.6
                else replace(token, id=comma)
            )
            joined[index] = piece._replace(end=piece.start - 1), word
    return joined


def phrases(block: Block, of_tools: bool, chance: random.Random) -> dict[str, str]:
    """Each fact or tool under one of its names. Some lack their value or description, as a user's may."""
    named, bare = (block.tools, 0.35) if of_tools else (block.facts, 0.1)
    return {
        key: heads.phrase(chance.choice(names), "" if chance.random() < bare else detail)
        for key, (names, detail) in named.items()
    }


def _misheard(word: str, chance: random.Random) -> str:
    swaps = [(one, other) for pair in _SOUNDS for one, other in (pair, pair[::-1]) if one in word]
    return word.replace(*chance.choice(swaps), 1) if swaps and chance.random() < 0.7 else word[:-1]
