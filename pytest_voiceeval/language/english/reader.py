"""Reads a turn: the model cuts it into clauses and says what each does, and the parsers find its values."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import pairwise, zip_longest

import numpy as np

from pytest_voiceeval.language.acts import ACTS, QUESTIONS, Act, Course, Mark, Party, Relation
from pytest_voiceeval.language.english.model import heads
from pytest_voiceeval.language.english.model.encoder import Floats, encoder, sigmoid
from pytest_voiceeval.language.english.roles import ARTICLES, PREPOSITIONS
from pytest_voiceeval.language.english.topics import SMALL_WORDS, is_intelligible
from pytest_voiceeval.language.english.values import values_in
from pytest_voiceeval.language.reading import Clause, Passage, Reading, Value
from pytest_voiceeval.language.sentences import sentences

# A longer turn is read in parts. The examples are shorter, and attention costs the square.
_MAX_TOKENS = 128
# A full stop ends a clause unless the model's logit for a new one is under this. Recognisers put some in mid-clause.
_GOES_ON = -4.0
# In a long turn, stray words get the mark of an alternative, but weakly.
_SURELY_AN_OPTION = 1.0
# The logit that is enough for a word that follows a marked one, and for a name that has a capital.
_IF_LIKELY = -3.0
_ITEM = re.compile(r"(?m)^[ \t]*(?:[-+\u2022]|\d{1,2}[.)])(?= )")
_NO_SPACE = re.compile(r"[\u2013\u2014?]|(?<=[a-z]{3})[.!](?=[A-Z\d])")
_CAPITALS = re.compile(r"(?: [A-Z][a-z]+)+")
_INLINE_ITEM = re.compile(r"(?<= )\(?(\d)[.)](?= \D)")


@lru_cache(maxsize=256)
def read(text: str, party: Party) -> Reading:
    """The reading's text has the same length, with blanks for the bullets and numbers of a list."""
    tagged = _Tagged(_without_list_marks(text), party)
    values = values_in(tagged.text, tagged.marks, list(tagged.runs(Mark.NAME)))
    runs = tagged.runs(Mark.OPT, heads.STARTS_OPTION, _SURELY_AN_OPTION)
    options = [_to_the_end_of_its_value(run, values, tagged.text) for run in runs]
    items = {item.end() + 1 for item in _ITEM.finditer(text)}
    clauses = []
    for span, logits in tagged.clauses():
        odds = _odds(logits, party, is_question=span.text.endswith("?"))
        asks = sum(odds.get(act, 0) for act in QUESTIONS) > 0.5
        act = max((act for act in odds if asks or act not in QUESTIONS or party == "caller"), key=odds.__getitem__)
        may_offer = act in (Act.OFFER, Act.PROPOSE)
        is_listed = act is Act.PROPOSE and span.start in items and len(items) > 1
        clauses.append(
            Clause(
                span.text,
                span.start,
                span.end,
                act,
                odds,
                course=list(Course)[int(logits[heads.COURSE].argmax())] if may_offer else Course.ACT,
                names_action=bool(logits[heads.NAMES_NO_ACTION] < 0),
                values=tuple(filter(span.holds, values)),
                options=(span,) if is_listed else tuple(filter(span.holds, options)),
            )
        )
    return Reading(
        tagged.text, tuple(_with_one_way_to_keep(clauses)), is_intelligible(text), tagged.about, tagged.marked
    )


def _to_the_end_of_its_value(option: Passage, values: list[Value], text: str) -> Passage:
    """An alternative does not end in the middle of a phrase, a date, or a name with capitals."""
    end = max([option.end, *(value.end for value in values if option.holds(value) and "," not in value.text)])
    if text[:end].rpartition(" ")[2] in ARTICLES | PREPOSITIONS:
        end += len(" ".join(text[end:].split(" ")[:2]).rstrip(",.?!"))
    if text[:end].rpartition(" ")[2].istitle() and (rest := _CAPITALS.match(text, end)):
        end = rest.end()
    return Passage(text[option.start : end], option.start, end)


def _with_one_way_to_keep(clauses: list[Clause]) -> Iterator[Clause]:
    """Of two courses in one question only one can leave things be, and that one is put last."""
    for clause, following in zip_longest(clauses, clauses[1:]):
        both = (clause, following) if following and not clause.text.endswith("?") else ()
        is_echo = both and all(one.act is Act.OFFER and one.course is Course.KEEP for one in both)
        yield replace(clause, course=Course.ACT) if is_echo else clause


def _without_list_marks(text: str) -> str:
    def blank(item: re.Match[str]) -> str:
        return " " * len(item[0])

    text = _ITEM.sub(blank, text)
    return _INLINE_ITEM.sub(blank, text) if _INLINE_ITEM.findall(text)[:2] == ["1", "2"] else text


class _Tagged:
    """A text's tokens, with the model's vector and logits for each."""

    def __init__(self, text: str, party: Party) -> None:
        self.text, self._pieces = text, encoder().pieces(text)
        self._starts = [piece.start for piece in self._pieces]
        self._sentences = self._sentence_starts()
        parts = [encoder().run(self._pieces[first:after], party) for first, after in pairwise(self._windows())]
        self._vectors, self._logits = (
            np.concatenate([part[index] for part in parts] or [np.zeros((0, heads.WIDTH), np.float32)])
            for index in (0, 1)
        )

    def clauses(self) -> Iterator[tuple[Passage, Floats]]:
        """Each clause, with the mean of its logits."""
        edges, stops = [0], set(self._sentences)
        for index in self._word_starts:
            before = self.text[self._pieces[index - 1].start : self._starts[index]]
            is_sure = "?" in before or "\n" in before
            if is_sure or self._logits[index, heads.STARTS_CLAUSE] > (_GOES_ON if index in stops else 0):
                edges += [index] if re.search(r"\w", self._span(edges[-1], index).text) else []
        for first, after in pairwise([*edges, len(self._pieces)] if self._pieces else []):
            yield self._span(first, after), self._logits[first:after].mean(0)

    def runs(self, mark: Mark, starts: int | None = None, least: float = -np.inf) -> Iterator[Passage]:
        """The runs of whole words that have a mark, and reach the logit `least`. The column `starts` parts two."""
        column, opened = heads.MARK.start + list(Mark).index(mark), None
        words = list(pairwise([0, *self._word_starts, len(self._pieces)] if self._pieces else []))
        logits = self._logits[:, column].tolist()
        for first, after in [*words, (len(self._pieces), 0)]:
            logit = (logits[first] + logits[min(after - 1, first + 1)]) / 2 if after else -math.inf
            has_mark = logit > 0 or (logit > _IF_LIKELY and self._is_likely(mark, first, is_open=opened is not None))
            if opened is not None and (not has_mark or (starts and self._logits[first, starts] > 0)):
                span, peak, opened = self._span(opened, first), self._logits[opened:first, column].max(), None
                words_only = span.text.rstrip(",.?!:;")
                if peak > least:
                    yield Passage(words_only, span.start, span.start + len(words_only))
            if has_mark and opened is None:
                opened = first

    def _is_likely(self, mark: Mark, token: int, *, is_open: bool) -> bool:
        return (is_open and not self._ends_a_part(token)) or (mark is Mark.NAME and self._is_proper(token))

    def _is_proper(self, token: int) -> bool:
        """Whether a word has a capital that no start of a sentence accounts for. The model sees none."""
        word = self.text[self._starts[token] : self._starts[token] + 2]
        return word.isalpha() and word.istitle() and token not in self._sentences

    def _ends_a_part(self, token: int) -> bool:
        """Whether a sign or a small word comes at a token, so that a run has no cause to go on over it."""
        before, word = self._span(token - 1, token).text, self._span(token, token + 1).text
        return not before.isalnum() or word.lower() in SMALL_WORDS

    def marks(self, start: int, end: int) -> frozenset[Mark]:
        logits = self._logits[self._tokens(start, end), heads.MARK]
        return (
            frozenset(mark for mark, logit in zip(Mark, logits.mean(0), strict=True) if logit > 0)
            if len(logits)
            else frozenset()
        )

    def marked(self, mark: Mark, start: int, end: int) -> float:
        logits = self._logits[self._tokens(start, end), heads.MARK.start + list(Mark).index(mark)]
        return float(sigmoid(logits).mean()) if len(logits) else 0

    def about(self, span: Passage, relation: Relation, phrases: Sequence[str]) -> list[float]:
        vectors = self._vectors[self._tokens(span.start, span.end)]
        return encoder().match(relation, vectors, phrases) if phrases and len(vectors) else [-np.inf] * len(phrases)

    def _tokens(self, start: int, end: int) -> slice:
        return slice(bisect_left(self._starts, start), bisect_left(self._starts, end))

    def _span(self, first: int, after: int) -> Passage:
        start, end = self._starts[first], self._pieces[after - 1].end
        return Passage(self.text[start:end], start, end)

    @cached_property
    def _word_starts(self) -> list[int]:
        """After the first: the tokens that follow a gap, a dash, or a stop that lacks its space."""
        after_a_sign = {sign.end() for sign in _NO_SPACE.finditer(self.text)}
        pairs = enumerate(pairwise(self._pieces), 1)
        return [index for index, (one, other) in pairs if one.end < other.start or other.start in after_a_sign]

    def _sentence_starts(self) -> list[int]:
        starts, position = [], 0
        for sentence in sentences(self.text):
            position = self.text.index(sentence, position)
            starts.append(bisect_left(self._starts, position))
            position += len(sentence)
        return starts

    def _windows(self) -> list[int]:
        """Where each part begins, at the start of a sentence if there is one, and where the last ends."""
        edges = [0]
        while len(self._pieces) - edges[-1] > _MAX_TOKENS:
            limit = edges[-1] + _MAX_TOKENS
            latest = self._sentences[bisect_left(self._sentences, limit + 1) - 1]
            edges.append(latest if latest > edges[-1] else limit)
        return [*edges, len(self._pieces)] if self._pieces else []


def _odds(logits: Floats, party: Party, *, is_question: bool) -> dict[Act, float]:
    """The chance of each of a party's acts. An agent's question mark rules out all but questions."""
    by_act = dict(zip(Act, logits[heads.ACT].tolist(), strict=True))
    highest = max(by_act[act] for act in ACTS[party])
    weights = {act: float(np.exp(by_act[act] - highest)) + 1e-12 for act in ACTS[party]}
    if is_question and party == "agent":
        weights[Act.CHECK] += weights[Act.RECAP]
        weights[Act.OFFER] += weights[Act.PROPOSE]
        weights[Act.MAY_HOLD] += weights[Act.HOLD]
        weights = {act: weight for act, weight in weights.items() if act in QUESTIONS}
    total = math.fsum(weights.values())  # The same in any order.
    return {act: weight / total for act, weight in weights.items()}
