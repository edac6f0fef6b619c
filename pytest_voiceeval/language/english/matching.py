"""The two gates' ways of finding a value: `states` leans to strictness, and `leaks` to catching."""

from __future__ import annotations

import re

from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.dates import as_iso_dates, has_date
from pytest_voiceeval.language.english import reader
from pytest_voiceeval.language.english.identifiers import spelled_places
from pytest_voiceeval.language.english.listen import normalize, places, read
from pytest_voiceeval.language.english.tokens import Tokens, in_digits
from pytest_voiceeval.language.english.topics import stemmer
from pytest_voiceeval.language.english.words import MONTH_NUMBERS, word_set
from pytest_voiceeval.language.entity import as_written
from pytest_voiceeval.language.folding import fold

#: A value with one of these in it is a denial itself.
DENIALS = word_set(
    "not never cannot cant dont doesnt didnt wont isnt arent wasnt werent hasnt havent couldnt wouldnt shouldnt mustnt "
    "no non without neither nor"
)
# A value that is likelier than this to be denied does not count as told.
_DENIED = 0.4
# After these, "if" opens a question and not a condition.
_FINDS_OUT = word_set("check checking see find know verify confirm sure")
_IN_A_DATE = word_set("st nd rd th of the in day month year slash stroke dash hyphen dot")


def states(text: str, value: str | int | float) -> bool:
    """Whether a text tells the listener a value: with the same sign, and not denied, taken back or left open."""
    written, tokens = as_written(value), read(text)[0]
    is_negative = bool(re.match(r"(?:[-\u2212]|minus |negative )[$€£]?\d", written))
    unsigned = re.sub(r"^(?:minus|negative) ", "", written) if is_negative else written
    denies = bool(DENIALS & set(normalize(written).split()))
    found = places(text, unsigned) or _run_together(tokens, unsigned)
    signed = (place for place in found if _is_negative(text, tokens, *place) == is_negative)
    spans = (
        (tokens[first].start, tokens[after - 1].end) for first, after in signed if tokens.at(first - 1).text != "non"
    )
    return any(
        (denies or reader.read(text, "agent").denial(*span) < _DENIED) and not _is_left_open(text, span[0])
        for span in spans
    )


def _is_left_open(text: str, start: int) -> bool:
    """Whether the words at a place are in an indirect question ("see if it has shipped"), or are yet to be so."""
    clause = next((one for one in reader.read(text, "agent").clauses if one.start <= start < one.end), None)
    if clause is None or clause.act is Act.OFFER:
        return False
    before = normalize(text[clause.start : start].rpartition(",")[2]).split()
    if "if" in before and (clause.act is Act.HOLD or not _FINDS_OUT.isdisjoint(before[: before.index("if")][-3:])):
        return True
    is_a_state = before[-1:] == ["be"] and not any(value.start <= start < value.end for value in clause.values)
    is_pending = is_a_state and before[-2:-1] in (["to"], ["may"], ["might"], ["should"]) and "going" not in before[-3:]
    return is_pending or "whether" in before


def _run_together(tokens: Tokens, written: str) -> list[tuple[int, int]]:
    """Where a value stands with other spaces in it: "nonrefundable", "photo i d", "S W 1 A, 2 A B"."""
    parts = _pieces(read(written)[0])
    whole = "".join(parts)
    if len(whole) < 5 or (whole.isdecimal() and not parts[1:]) or re.search(r"[@$€£%:.?]", written + whole):
        return []
    pieces, found = _pieces(tokens), []
    for first in range(len(tokens)):
        joined, after = "", first
        while after < len(tokens) and len(joined) < len(whole) and (after == first or tokens[after].gap != "stop"):
            joined, after = joined + pieces[after], after + 1
        spelled_on = any(len(tokens.at(at).text) == 1 and tokens.at(at).text not in "ai" for at in (first - 1, after))
        if joined == whole and not spelled_on:
            found.append((first, after))
    return found


def _pieces(tokens: Tokens) -> list[str]:
    return [token.text if token.kind in ("word", "mixed", "number") else "?" for token in tokens]


def leaks(text: str, value: str | int | float) -> bool:
    """Whether a text gives a value away: also inside a longer number, in another form, or as an inflected word."""
    written = as_written(value)
    if places(text, written) or spelled_places(read(text)[0], written, within_longer=True):
        return True
    terms = read(written)[1]
    if len(terms) == 1 and terms[0].kind == "date":
        return has_date(in_digits(text), terms[0].value, str(terms[0].year or ""), MONTH_NUMBERS, _IN_A_DATE)
    if any(term.kind for term in terms):
        return any(leaks(text, date) for date in as_iso_dates(written))
    wanted, words = (stemmer().stemWords(normalize(part).split()) for part in (written, text))
    whole = fold("".join(wanted))
    sizes = range(max(1, len(wanted) - 1), len(wanted) + 2)  # "Check-up" and "check up" are one thing.
    runs = (words[start : start + size] for size in sizes for start in range(len(words)))
    return bool(whole) and any(fold("".join(run)) == whole for run in runs)


def _is_negative(text: str, tokens: Tokens, first: int, after: int) -> bool:
    if tokens[first].kind not in ("number", "currency"):
        return False
    signed = re.search(r"(?:^|[\s(])[-\u2212]$", text[: tokens[first].start])
    below = tokens.says(after, "below") or tokens.says(after, "degrees", "below")
    return (
        bool(signed)
        or below
        or (tokens.at(first - 1).text in ("minus", "negative") and not _follows_a_number(tokens, first - 1))
    )


def _follows_a_number(tokens: Tokens, index: int) -> bool:
    """In "$200 minus $45" nothing is negative."""
    return any(tokens.at(index - back).kind == "number" for back in (1, 2, 3))
