"""Guesses at a code or a name that someone spelled, from what a recogniser made of it.

Unlike ``mentions``, which must never be wrong, this is generous: it serves a listener who can try a candidate and ask
again. Each word has readings at a cost ("to" may be a 2), and the cheapest whole readings come first.

    >>> heard_codes("It's, um, Q X 7, sorry, Q X 9, M as in Mary, to, kilo.", 6)[0]
    'QX9M2K'
"""

import re
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz

from pytest_voiceeval.language.english.tokens import Tokens, tokenize
from pytest_voiceeval.language.english.words import NATO_LETTERS, REPEATS, word_set

MAX_CANDIDATES = 12
#: No one spells more characters than this in one go; it keeps the work linear.
MAX_RUN = 40
#: How alike (0 to 100) a word must be to a NATO word to pass for its misspelling.
MIN_LIKENESS = 73
_CLOSE_LIKENESS = 81

# What a guess costs. Only their order matters.
_SOUND_ALIKE, _DROPPED_WORD, _SWAP, _DROPPED_CHARACTER, _WRONG_LENGTH = 0.3, 0.2, 1.0, 2.0, 10.0


def _table(spellings: dict[str, str]) -> dict[str, str]:
    return {word: char for char, words in spellings.items() for word in words.split()}


#: The other names of characters.
_OTHER_NAMES = _table({"F": "fox", "M": "mic", "Z": "zed zee", "9": "niner"})
#: Spellings of one sound, in the order in which they are replaced.
_SOUNDS = (("ph", "f"), ("c(?=[eiy])|z", "s"), ("qu|kw|ch?", "k"), ("[aeiouy]+h?", "a"), (r"(.)\1", r"\1"))
#: Everyday words that sound like a character. They count inside a spelled run, and at its ends only as a second guess.
_HOMOPHONES = _table(
    {
        "A": "ay eh hey",
        "B": "be bee",
        "C": "see sea cee",
        "D": "dee",
        "E": "ee",
        "F": "ef eff",
        "G": "gee",
        "H": "aitch age",
        "I": "eye aye",
        "J": "jay",
        "K": "kay cay okay",
        "L": "el ell elle",
        "M": "em am im",
        "N": "en and in",
        "O": "oh owe",
        "P": "pee pea",
        "Q": "cue queue",
        "R": "are ar our or",
        "S": "es ess as",
        "T": "tea tee",
        "U": "you ewe",
        "V": "vee",
        "X": "ex",
        "Y": "why",
        "1": "won",
        "2": "to too",
        "3": "tree free",
        "4": "for fore",
        "6": "sex sicks",
        "8": "ate",
    }
)
_TWO_WORDS = {("fox", "trot"): "F", ("x", "ray"): "X", ("ex", "ray"): "X", ("double", "you"): "W", ("key", "low"): "K"}
_CONFUSED = {"O": "0", "0": "O", "F": "S", "S": "F", "M": "N", "N": "M"}
_FILLERS = word_set("um uh er erm ah hmm mm like then dash hyphen space letter number capital the thats its")
_CORRECTIONS = word_set("sorry no wait actually correction mean meant scratch rather oops")
#: Words that only sometimes are a character even in the middle of a run.
_CONNECTIVES = word_set("and or okay as in")


class _Slot(NamedTuple):
    """The readings of one spoken character or chunk with their costs; ``doubtful`` if it may be a plain word."""

    readings: tuple[tuple[str, float], ...]
    doubtful: bool = False


class _Run(NamedTuple):
    slots: list[_Slot]
    corrects: bool


def heard_codes(text: str, length: int | None = None) -> list[str]:
    """Upper-case strings that the text may spell, best first. With ``length``, those of that length lead."""
    costs: dict[str, float] = {}
    before: tuple[str, float] | None = None
    for run in _runs(tokenize(text)):
        readings = _readings(run.slots)
        if run.corrects:
            costs = {code: cost + _DROPPED_CHARACTER for code, cost in list(costs.items())[-MAX_RUN:]}
        if before:
            readings += _continuations(before, readings[0], corrects=run.corrects)
        ranked = sorted(_rank(readings, length), key=lambda reading: reading[1])
        for code, cost in ranked[:MAX_CANDIDATES]:
            costs[code] = min(cost, costs.get(code, cost))
        before = (ranked[0][0] if run.corrects and ranked else readings[0][0], 0.0)
    return sorted(costs, key=costs.__getitem__)[:MAX_CANDIDATES]


def _rank(readings: list[tuple[str, float]], length: int | None) -> list[tuple[str, float]]:
    """Prefer the wanted length, and else the longer of two strings; offer the ends of one that is too long."""
    ranked = []
    for code, cost in readings:
        if length is None or len(code) == length:
            ranked.append((code, cost + 4 / len(code)))
            continue
        ranked.append((code, cost + _WRONG_LENGTH + abs(len(code) - length)))
        if len(code) > length > 0:
            cut = cost + _DROPPED_CHARACTER * (2 - 1 / (len(code) - length))
            ranked += [(code[-length:], cut + 1), (code[:length], cut + 1)]
    return [(code, cost) for code, cost in ranked if len(code) > 1 or length == 1]


def _continuations(before: tuple[str, float], reading: tuple[str, float], *, corrects: bool) -> list[tuple[str, float]]:
    """A run may go on from the one before it; a correction may replace only that one's end."""
    head, (tail, cost) = before[0], reading
    if not corrects:
        return [(head + tail, cost + _SWAP + _DROPPED_WORD)]
    if head[0] == tail[0] and len(tail) >= len(head):
        return []
    restart = head.rfind(tail[0]) if len(tail) > 1 else -1
    cuts = dict.fromkeys(cut for cut in (restart, len(head) - len(tail), len(head) - 1) if cut > 0)
    return [(head[:cut] + tail, cost + _DROPPED_WORD * order) for order, cut in enumerate(cuts)]


def _readings(slots: list[_Slot]) -> list[tuple[str, float]]:
    sure = [index for index, slot in enumerate(slots) if not slot.doubtful]
    readings = []
    for start in range(max(0, sure[0] - 2), sure[0] + 1):
        for stop in range(sure[-1] + 1, min(len(slots), sure[-1] + 3) + 1):
            beam = [("", _SOUND_ALIKE * (sure[0] - start + stop - sure[-1] - 1))]
            for slot in slots[start:stop]:
                grown = [(code + chars, cost + extra) for code, cost in beam for chars, extra in slot.readings]
                beam = sorted(grown, key=lambda reading: reading[1])[:MAX_CANDIDATES]
            readings += beam
    return sorted(readings, key=lambda reading: reading[1])


def _runs(tokens: Tokens) -> list[_Run]:
    runs, index = [_Run([], corrects=False)], 0
    while index < len(tokens):
        slot, after = _slot(tokens, index, spelling=bool(runs[-1].slots) and not runs[-1].slots[-1].doubtful)
        word = tokens[index].text
        if slot and len(runs[-1].slots) < MAX_RUN:
            runs[-1].slots.append(slot)
        elif word not in _FILLERS:
            spelled = any(not slot.doubtful for slot in runs[-1].slots)
            corrects = word in _CORRECTIONS or (not spelled and runs[-1].corrects)
            runs[-1:] = [runs[-1], _Run([], corrects)] if spelled else [_Run([], corrects)]
        index = after
    return [run for run in runs if any(not slot.doubtful for slot in run.slots)]


def _slot(tokens: Tokens, index: int, *, spelling: bool) -> tuple[_Slot | None, int]:
    token, following = tokens[index], tokens.at(index + 1)
    if char := _TWO_WORDS.get((token.text, following.text)):
        return _Slot(((char, 0),)), index + 2
    if token.text in REPEATS and (slot := _one_word(tokens, index + 1, spelling=True)) and slot.readings[0][0]:
        times = REPEATS[token.text]
        readings = tuple((chars[:1] * times + chars[1:], cost) for chars, cost in slot.readings)
        return _Slot((("W", 0), ("UU", _SOUND_ALIKE)) if readings[0][0] == "UU" else readings), index + 2
    slot = _one_word(tokens, index, spelling=spelling)
    if slot and (example := _example(tokens, index + 1, slot.readings[0][0])):
        # The example word is heard more surely than the letter: "D as in boy" is a B.
        return _Slot(((slot.readings[0][0][:-1] + tokens[example].text[0].upper(), 0),)), example + 1
    return slot, index + 1


def _example(tokens: Tokens, index: int, chars: str) -> int:
    """The index of the word in "as in boy", "like boy" or "for boy", or 0."""
    cue, word = tokens.at(index).text, tokens.at(index + 1)
    if cue == "as" and word.text in ("in", "an", "and") and tokens.at(index + 2).text:
        return index + 2 if tokens[index + 2].kind == "word" else 0
    matches = len(word.text) > 2 and word.text[0].upper() == chars[-1:]
    return index + 1 if cue in ("for", "like", "as") and matches else 0


def _one_word(tokens: Tokens, index: int, *, spelling: bool) -> _Slot | None:
    token, following = tokens.at(index), tokens.at(index + 1)
    word = token.text
    if char := NATO_LETTERS.get(word) or _OTHER_NAMES.get(word):
        return _Slot(((char, 0),), doubtful=token.raw == "hotel" and not spelling)
    if token.kind in ("number", "mixed", "meridiem", "clock") or _letters(token.raw, word):
        chars = re.sub(r"[^A-Z0-9]", "", (word if token.raw.isalpha() else token.raw).upper())
        doubtful = token.raw in ("a", "I", "i", "OK") and (following.gap == "space" or word == "ok")
        return (
            _Slot(_with_swaps(chars, fixed=token.kind == "number" and token.raw.isalpha()), doubtful) if chars else None
        )
    if char := _HOMOPHONES.get(word):
        if word == "oh" and "number" in (tokens.at(index - 1).kind, following.kind):
            char = "0"
        if word in _CONNECTIVES:
            return _Slot((("", 0), (char, _SWAP)), doubtful=True)
        return _Slot((*_with_swaps(char), ("", _SWAP)), doubtful=True)
    return _misspelled_nato(tokens, index, spelling=spelling)


def _misspelled_nato(tokens: Tokens, index: int, *, spelling: bool) -> _Slot | None:
    """The letter of a word that is close to a NATO word. It must be closer if no NATO word is near."""
    word, following = tokens.at(index).text, tokens.at(index + 1)
    among_nato = any(tokens.at(index + step).text in NATO_LETTERS for step in (-2, -1, 1, 2))
    is_listed = following.gap in ("comma", "hyphen")
    opens_run = is_listed and (len(following.text) == 1 or _nearest_nato(following.text)[0] >= _CLOSE_LIKENESS)
    if not (spelling or among_nato or opens_run) or len(word) < 3 or word in _FILLERS | _CORRECTIONS:
        return None
    likeness, char = _nearest_nato(word)
    if likeness < (MIN_LIKENESS if among_nato else _CLOSE_LIKENESS):
        return None
    return _Slot(((char, 0),), doubtful=likeness < _CLOSE_LIKENESS)


@lru_cache(maxsize=4096)
def _nearest_nato(word: str) -> tuple[float, str]:
    """How alike the nearest NATO word is, in its letters and in its sound, and the letter that it stands for."""
    scores = []
    for name, char in NATO_LETTERS.items():
        sounds = fuzz.ratio(_sound(word), _sound(name))
        is_homophone = sounds == 100 and len(_sound(word)) > 4
        scores.append((100 if is_homophone else (fuzz.ratio(word, name) + 2 * sounds) / 3, char))
    return max(scores)


@lru_cache(maxsize=4096)
def _sound(word: str) -> str:
    """A word with each sound spelled one way, and all vowels alike: "keelo" and "kilo" are both "kala"."""
    for spelling, sound in _SOUNDS:
        word = re.sub(spelling, sound, word)
    return word


def _letters(raw: str, word: str) -> bool:
    """Whether a word is letters run together: one letter, capitals, or no vowel."""
    if not (raw.isascii() and raw.isalpha()) or raw == "ID":
        return False
    return len(word) == 1 or raw.isupper() or not (re.search("[aeiouy]", word) or word in ("hmm", "mm", "mr", "mrs"))


def _with_swaps(chars: str, *, fixed: bool = False) -> tuple[tuple[str, float], ...]:
    """The characters as heard, then with each one that a phone line confuses swapped."""
    swaps = [
        (chars[:index] + _CONFUSED[char] + chars[index + 1 :], _SWAP * (1 if char in "O0" else 1.5))
        for index, char in enumerate(chars[:MAX_RUN])
        if char in _CONFUSED and not fixed
    ]
    return ((chars, 0), *swaps)
