"""Written text to what a voice should read.

A speech engine reads "$75" as "dollar seventy-five" and runs "ZK3" together, so we write such things out first:

    >>> to_speech("**SK703** leaves at 14:05 and costs $75.50.")
    'S, K, seven, zero, three leaves at two oh five PM and costs seventy-five dollars and fifty cents.'

Characters are parted by commas because a recogniser then gets twice as many codes right as from the raw form.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from pytest_voiceeval.language.english.words import (
    CURRENCIES,
    DIGIT_NAMES,
    MONTH_NUMBERS,
    MONTHS,
    NATO,
    SYMBOL_NAMES,
    word_set,
)

#: A number with more digits than this is an identifier, not a quantity.
MAX_QUANTITY_DIGITS = 15

#: Words that people put in capitals for emphasis and that have the length of a common code.
_EMPHATIC = word_set(
    "THE AND NOT YES ALL ANY ARE BUT CAN DID FOR HAS HOW NEW NOW OFF ONE OUR OUT TWO WAS WHO WHY YOU TOO BAD BIG FEE "
    "PLEASE CANCEL REFUND URGENT NOTICE ALWAYS CANNOT BEFORE REALLY THANKS CHANGE CREDIT RETURN NEEDED"
)

_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d+)(?:\.\d+)?"
_MONTH = "|".join(sorted((name.capitalize() for name in MONTH_NUMBERS), key=len, reverse=True))
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_MERIDIEM = r"[AaPp](?:[Mm]\b|\.[Mm]\b(?:\.(?=\s*[a-z,?!]))?)"
#: After one of these words a number is a label, which people read digit by digit.
_LABEL_CUE = re.compile(r"\b(?:code|number|id|pin|zip|order|ending(?: in| with)?|digits)(?: is| are)?:? $", re.I)

_MARKDOWN = (
    (re.compile(r"^[ \t]*(?:```.*|[-*_=|: \t]{3,})$", re.M), ""),
    (re.compile(r"!?\[([^\[\]\n]*)\]\([^()\n]*\)"), r"\1"),
    (re.compile(r"^[ \t]*(?:#{1,6}|[-*+•>]|\d{1,2}[.)])[ \t]+", re.M), ""),
    (re.compile(r"(?<!\w)_{1,2}([^_\n]+)_{1,2}(?!\w)"), r"\1"),
    (re.compile(r"[*`]+|~~"), ""),
    (re.compile(r"^[ \t]*\||\|[ \t]*$", re.M), ""),
    (re.compile(r" ?\|"), ","),
)


def spell(text: str, *, nato: bool = False) -> str:
    """Spell a code or a name: "Q, X, seven", or with ``nato`` "Quebec, X-ray, seven".

    Spaces, hyphens and other separators are left out; the signs of an address or a user name are said.
    """
    names = []
    for char in unicodedata.normalize("NFKD", text).upper():
        if char.isdecimal():
            names.append(DIGIT_NAMES[int(char)])
        elif char.isalpha():
            names.append(NATO.get(char, char) if nato else char)
        elif char in "_@.+":
            names.append(SYMBOL_NAMES[char])
    return ", ".join(names)


def to_speech(text: str) -> str:
    """What a voice should read for this text: no markup, no digits, no signs. Plain prose comes back unchanged."""
    return " ".join(_WRITTEN.sub(_say, strip_markup(text)).split())


def strip_markup(text: str) -> str:
    """One line of text without Markdown or emoji; each line of a list becomes a sentence."""
    for pattern, replacement in _MARKDOWN:
        text = pattern.sub(replacement, text)
    if not text.isascii():
        text = "".join(c for c in text if c in "°" or (unicodedata.category(c) not in ("So", "Cs") and c != "\ufe0f"))
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    return " ".join([line + "." if line[-1].isalnum() else line for line in lines[:-1]] + lines[-1:])


def is_letter_code(word: str) -> bool:
    """Whether a word of capitals is said letter by letter: one of three or six letters, or one with no vowel."""
    if not (word.isascii() and word.isalpha() and word.isupper()) or len(word) < 3 or word in _EMPHATIC:
        return False
    return len(word) in (3, 6) or not re.search("[AEIOUY]", word)


@lru_cache(maxsize=4096)
def _words(number: int, form: str = "cardinal") -> str:
    from num2words import num2words

    return str(num2words(number, to=form)).replace(",", "").replace(" and ", " ").replace("oh-", "oh ")


def _quantity(written: str) -> str:
    whole, _, fraction = written.replace(",", "").partition(".")
    said = spell(whole) if len(whole) > MAX_QUANTITY_DIGITS else _words(int(whole))
    return f"{said} point {spell(fraction).replace(',', '')}" if fraction else said


def _amount(match: re.Match[str]) -> str:
    unit, cent, cents = CURRENCIES[match["currency"]]
    sign = "minus " if match["minus"] else ""
    whole, _, fraction = match["sum"].partition(".")
    if match["scale"] or len(fraction) > 2:
        return f"{sign}{_quantity(match['sum'])}{match['scale'] or ''} {unit}s"
    hundredths = int(fraction.ljust(2, "0"))
    parts = [f"{_quantity(whole)} {unit if whole == '1' else unit + 's'}"] if whole != "0" or not hundredths else []
    if hundredths:
        parts.append(f"{_words(hundredths)} {cent if hundredths == 1 else cents}")
    return sign + " and ".join(parts)


def _date(month: int, day: str, year: str | None) -> str:
    said = f"{MONTHS[month - 1]} {_words(int(day), 'ordinal')}"
    return f"{said}, {_words(int(year), 'year')}" if year else said


def _clock(hour: int, minute: int, meridiem: str) -> str:
    """Hours of 0 and over 12 show a 24-hour clock; people say those with AM or PM."""
    if not meridiem and (hour == 0 or hour > 12):
        meridiem = "PM" if hour else "AM"
    minutes = _words(minute) if minute > 9 else f"oh {_words(minute)}" if minute else "" if meridiem else "o'clock"
    return " ".join(filter(None, [_words(hour % 12 or 12), minutes, meridiem]))


def _time(match: re.Match[str]) -> str:
    hour = match["hour"] or match["bare_hour"]
    written = match["meridiem"] or match["bare_meridiem"] or ("A" if hour.startswith("0") else "")
    return _clock(int(hour), int(match["minute"] or 0), written and written[0].upper() + "M")


def _iso(match: re.Match[str]) -> str:
    date = _date(int(match["iso_month"]), match["iso_day"], match["iso_year"])
    if not match["iso_hour"]:
        return date
    hour = int(match["iso_hour"])
    return f"{date} at {_clock(hour, int(match['iso_minute']), 'AM' if hour < 12 else 'PM')}"


def _phone(match: re.Match[str]) -> str:
    """Digit by digit, with a pause after each group."""
    return ", ".join(spell(group).replace(",", "") for group in re.findall(r"\+?\d+", match[0]))


def _email(match: re.Match[str]) -> str:
    pieces = re.findall(r"[A-Za-z]+|\d+|.", match[0])
    return " ".join(spell(piece) if piece.isdecimal() else SYMBOL_NAMES.get(piece, piece) for piece in pieces)


def _joined(match: re.Match[str]) -> str:
    """A user name keeps its words and says its underscores; a mere snake_case word loses them."""
    parts = [part for part in match[0].split("_") if part]
    if all(part.isalpha() for part in parts):
        return " ".join(parts)
    return ", underscore, ".join(part if part.isalpha() and not part.isupper() else spell(part) for part in parts)


def _number(match: re.Match[str]) -> str:
    written = match[0]
    if not written.isdecimal():
        return _quantity(written)
    labelled = len(written) > 2 and _LABEL_CUE.search(match.string[max(0, match.start() - 20) : match.start()])
    if labelled or len(written) > 4 or (len(written) > 1 and written[0] == "0"):
        return spell(written)
    return _words(int(written), "year" if 1900 <= int(written) < 2100 else "cardinal")


def _capitals(match: re.Match[str]) -> str:
    around = (
        match.string[max(0, match.start() - 12) : match.start()] + "|" + match.string[match.end() : match.end() + 12]
    )
    shouted = re.search(r"\b[A-Z]{4,} \||\| [A-Z]{4,}\b", around)
    return spell(match[0]) if is_letter_code(match[0]) and not shouted else match[0]


#: Written forms and how each is said. The first that matches at a place wins.
_FORMS: dict[str, tuple[str, Callable[[re.Match[str]], str]]] = {
    "email": (r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}", _email),
    "amount": (
        rf"(?P<minus>(?<!\w)-)?(?P<currency>[$€£]) ?(?P<sum>{_NUMBER})(?P<scale> (?:thousand|million|billion)\b)?"
        r"(?: (?:dollars?|USD)\b)?",
        _amount,
    ),
    "iso": (
        r"\b(?P<iso_year>[12]\d{3})-(?P<iso_month>0[1-9]|1[0-2])-(?P<iso_day>3[01]|[12]\d|0[1-9])"
        r"(?:T(?P<iso_hour>[01]\d|2[0-3]):(?P<iso_minute>[0-5]\d)(?::\d\d)?Z?)?\b",
        _iso,
    ),
    "slashed": (
        rf"\b(?P<us_month>1[0-2]|0?[1-9])/(?P<us_day>{_DAY})/(?P<us_year>[12]\d{{3}})\b",
        lambda m: _date(int(m["us_month"]), m["us_day"], m["us_year"]),
    ),
    "date": (
        rf"\b(?P<month>{_MONTH})\.? (?P<day>{_DAY})(?:st|nd|rd|th)?\b(?![:.,]\d)(?:,? (?P<year>(?:19|20)\d\d)\b)?",
        lambda m: _date(MONTH_NUMBERS[m["month"].lower()], m["day"], m["year"]),
    ),
    "time": (
        rf"\b(?:(?P<hour>2[0-3]|[01]?\d)(?::|\.(?=\d\d ?{_MERIDIEM}))(?P<minute>[0-5]\d)(?::[0-5]\d)?(?!\d)"
        rf"(?: ?(?P<meridiem>{_MERIDIEM}))?|(?P<bare_hour>1[0-2]|[1-9]) ?(?P<bare_meridiem>{_MERIDIEM}))",
        _time,
    ),
    "phone": (
        r"(?<![\w-])(?:\+?\d{1,3}[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}\b|\b\d{3}-\d{4}\b"
        r"|(?<![\w$€£.,-])(?=(?:[ ()+-]{0,2}\d){8})(?:\+\d{1,3}[ -]?)?(?:\(\d{1,4}\) ?)?\d{1,5}(?:[ "
        r"-]\d{2,6}){1,4}\b(?![:,.]\d)",
        _phone,
    ),
    "ordinal": (r"\b(?P<rank>\d{1,4})(?:st|nd|rd|th)\b", lambda m: _words(int(m["rank"]), "ordinal")),
    "joined": (r"\b[A-Za-z\d]+_\w+", _joined),
    "code": (r"#\b[A-Za-z]*\d[A-Za-z\d]*|\b(?:[A-Za-z]+\d|\d+[A-Za-z])[A-Za-z\d]*", lambda m: spell(m[0])),
    "number": (_NUMBER, _number),
    "capitals": (r"\b[A-Z]{3,8}\b(?!['\u2019])", _capitals),
    "span": (r"(?<=\d)[-\u2013](?=[$€£]?\d)|→|->", lambda _: "to"),
    "sign": (r"[%&°]", lambda m: {"%": "percent", "&": "and", "°": "degrees"}[m[0]]),
}
_WRITTEN = re.compile("|".join(f"(?P<{name}>{pattern})" for name, (pattern, _) in _FORMS.items()), re.ASCII)


def _say(match: re.Match[str]) -> str:
    """The words for one written form, kept apart from a letter or digit that touches it."""
    said = _FORMS[str(match.lastgroup)][1](match)
    before = match.string[match.start() - 1 : match.start()]
    after = match.string[match.end() : match.end() + 1]
    pad = match.lastgroup in ("span", "sign")
    return (
        f"{' ' if pad or before.isalnum() else ''}{said}{' ' if after.isalnum() or match.lastgroup == 'span' else ''}"
    )
