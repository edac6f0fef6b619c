"""Text cut into tokens, with number words folded into digits.

"a hundred and fifteen" and "115" become the same token. Numbers that merely follow each other ("seven oh three",
"two thirty") stay apart: what they mean depends on their neighbours, which is for ``quantities`` and ``runs`` to say.
"""

import re
import unicodedata
from decimal import Decimal
from typing import Literal, NamedTuple

from anyascii import anyascii

from pytest_voiceeval.language.english.words import DIGIT_NAMES, SYMBOL_NAMES, word_set
from pytest_voiceeval.language.entity import plain_number

Gap = Literal["none", "space", "hyphen", "comma", "stop"]


class Token(NamedTuple):
    """A word, a number or a sign. ``text`` is canonical, ``raw`` is as found, and ``gap`` is what came before it."""

    kind: str  # word, number, ordinal, mixed (letters and digits), clock, offset, date, currency, meridiem or end
    text: str
    raw: str
    start: int
    end: int
    gap: Gap
    dashed: bool = False
    """A dash, and nothing else but spaces, came before it."""

    @property
    def close(self) -> bool:
        """Whether no comma or full stop parts it from the token before."""
        return self.gap not in ("comma", "stop")

    @property
    def whole(self) -> int:
        """The value of a small whole number, and -1 for any other token."""
        return int(self.text) if self.kind == "number" and self.text.isdecimal() and len(self.text) < 5 else -1


_END = Token("end", "", "", 0, 0, "stop")


class Tokens(list[Token]):
    """A list that a grammar can look beyond without checking its bounds."""

    def at(self, index: int) -> Token:
        return self[index] if 0 <= index < len(self) else _END

    def says(self, index: int, *words: str) -> bool:
        """Whether these words start here, with no pause before or among them."""
        return all(self.at(index + n).text == word and self.at(index + n).close for n, word in enumerate(words))


_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_CARDINALS = {
    **{word: value for value, word in enumerate((*DIGIT_NAMES, *_TEENS.split()))},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
}
_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth"}
_ORDINALS = {
    _IRREGULAR.get(word) or re.sub("ve$", "f", re.sub("y$", "ie", word)) + "th": value
    for word, value in _CARDINALS.items()
}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
#: After one of these, "point" is a noun.
_DETERMINERS = word_set("the this that which some any my your")
_SIGNS = {**SYMBOL_NAMES, "%": "percent", "&": "and", "°": "degrees"}

_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f])"
_HOUR = "(?:2[0-3]|[01]?[0-9])"
_OFFSET = "[+-](?:1[0-4]|0[0-9])(?::?[0-5][0-9])?(?![0-9:])"
_TOKEN = re.compile(
    r"(?P<email>(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5})"
    r"|(?P<date>[12][0-9]{3}-[01][0-9]-[0-3][0-9](?![0-9])T?|"
    r"(?<![0-9/])(?:1[0-2]|0?[1-9])/(?:[0-3]?[0-9]/(?:[12][0-9])?[0-9]{2}|(?:[1-3][0-9]|0[1-9]|[5-9]))(?![0-9/]))"
    r"|(?P<phone>(?:[0-9]{1,3}[ .-])?(?:\([0-9]{3}\) ?|[0-9]{3}[.-])[0-9]{3}[.-][0-9]{4}\b|[0-9]{3}-[0-9]{4}\b)"
    # Without seconds or a T before it, "9:00-10:00" is a range.
    rf"|(?P<clock>(?<=[0-9]T){_HOUR}:[0-5][0-9]{_OFFSET}|{_HOUR}:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?(?:Z| ?{_OFFSET})?"
    rf"|{_HOUR}(?::|\.(?=[0-9]{{2}} ?[ap]\.?m\b))[0-5][0-9](?![0-9])(?:Z| ?(?=\+){_OFFSET})?)"
    r"|(?P<offset>(?:UTC|GMT) ?[+\u2212-](?:1[0-4]|0?[0-9])(?::?[0-5][0-9])?(?![0-9]))"
    r"|(?P<meridiem>[ap]\.m\b(?!\.[a-z0-9]\b)|(?:(?<=[0-9])|(?<=[0-9] ))(?:[ap]m|(?-i:[ap]\.m))\b|pm\b)"
    r"|(?P<ordinal>[0-9]{1,4}(?:st|nd|rd|th)\b)"
    r"|(?P<number>(?:[0-9]{1,3}(?:,[0-9]{3}){1,4}(?![0-9])(?:\.[0-9]+)?|[0-9]+\.[0-9]+|[0-9]+(?![a-z0-9])"
    r"|[0-9]{1,4}(?=[ap]\.m\b)|(?:1[0-2]|[1-9])(?=[ap]m\b)))"
    r"|(?P<mixed>[a-z]*[0-9][a-z0-9]*)"
    rf"|(?P<word>x-ray\b|u\.s\.(?= dollar)|{_LETTER}+(?:['\u2019]{_LETTER}+)*|\d+)"
    r"|(?P<currency>[$€£¥₹])|(?P<sign>[%&°]|(?<=[^\W_])_(?=[^\W_]))",
    re.IGNORECASE,
)


def tokenize(text: str) -> Tokens:
    """The tokens of a text, each with its place in it."""
    raw = Tokens(_scan(text))
    tokens, index = Tokens(), 0
    while index < len(raw):
        token, index = _fold_number(raw, index)
        tokens.append(token)
    return tokens


def in_digits(text: str) -> str:
    """The text with each number word, and each "oh", written in digits."""
    for token in reversed(tokenize(text)):
        is_zero = token.text in ("oh", "o")
        if is_zero or (token.kind in ("number", "ordinal") and token.raw.isalpha()):
            text = f"{text[: token.start]}{'0' if is_zero else token.text}{text[token.end :]}"
    return text


def _scan(text: str) -> list[Token]:
    tokens: list[Token] = []
    position = 0
    for match in _TOKEN.finditer(text):
        between = text[position : match.start()]
        if tokens and tokens[-1].kind == "meridiem" and "." in tokens[-1].raw and not match[0][0].isupper():
            between = between.removeprefix(".")  # The stop of "p.m." ends no sentence here.
        gap = _gap(between) if position else "stop"
        position = match.end()
        if match.lastgroup != "email":
            token = _token(str(match.lastgroup), match[0], match.start(), gap)
            tokens.append(token._replace(dashed=True) if between.strip() in ("-", "\u2013") else token)
            continue
        for piece in re.finditer(r"(?P<number>[0-9]+)|(?P<word>[^\W0-9_]+)|(?P<sign>.)", match[0]):
            tokens.append(_token(str(piece.lastgroup), piece[0], match.start() + piece.start(), gap))
            gap = "space"
    return tokens


def _gap(between: str) -> Gap:
    if between == " ":
        return "space"
    if between in ("-", "\u2010", "\u2011"):
        return "hyphen"
    if re.search(r"[.!?;\n…]", between):
        return "stop"
    if re.search(r"[,:()/|\u2013\u2014-]", between):
        return "comma"
    return "space" if between else "none"


def _token(kind: str, raw: str, start: int, gap: Gap) -> Token:
    text = raw.lower()
    if kind == "sign":
        kind, text = "word", _SIGNS[raw]
    elif kind in ("phone", "ordinal"):
        kind, text = "number" if kind == "phone" else kind, re.sub(r"\D", "", raw)
    elif kind == "number":
        text = plain_number(raw.replace(",", ""))
    elif kind == "meridiem":
        text = text[0] + "m"
    elif not (text.isascii() and text.isalnum()) and kind in ("word", "mixed"):
        text = "".join(char for char in unicodedata.normalize("NFKD", text).casefold() if char.isalnum())
        text = "".join(anyascii(char) if "LATIN" in unicodedata.name(char, "") else char for char in text)
    return Token(kind, text, raw, start, start + len(raw), gap)


def _fold_number(tokens: Tokens, start: int) -> tuple[Token, int]:
    """The number that is said from here on and the index after it, or else the token as it is."""
    first = tokens[start]
    if first.kind == "number" and tokens.at(start + 1).text in _SCALES and tokens.at(start + 1).close:
        whole, _, fraction = first.text.partition(".")
        zeros = len(str(_SCALES[tokens[start + 1].text])) - 1
        text, kind, index = whole + fraction.ljust(zeros, "0"), "number", start + 2
    elif first.text == "half" and tokens.says(start + 1, "a") and tokens.at(start + 2).text in _SCALES:
        text, kind, index = str(_SCALES[tokens[start + 2].text] // 2), "number", start + 3
    elif first.text == "quarter" and tokens.says(start + 1, "of", "a") and tokens.at(start + 3).text in _SCALES:
        text, kind, index = str(_SCALES[tokens[start + 3].text] // 4), "number", start + 4
    elif first.text == "a" and tokens.says(start + 1, "dozen"):
        text, kind, index = "12", "number", start + 2
    elif first.text == "per" and tokens.says(start + 1, "cent"):
        text, kind, index = "percent", "word", start + 2
    elif tokens.at(start - 1).kind == "currency" and re.fullmatch(r"\d{1,4}k", first.text):
        text, kind, index = f"{first.text[:-1]}000", "number", start + 1
    elif first.text == "point" and tokens.at(start - 1).text not in _DETERMINERS and _fraction(tokens, start + 1):
        fraction = _fraction(tokens, start + 1)
        text, kind, index = plain_number(f"0.{fraction}"), "number", start + 1 + len(fraction)
    elif first.kind != "word":
        return first, start + 1
    else:
        value, index = _cardinal(tokens, start)
        if index == start:
            return first, start + 1
        text, kind = str(value), "ordinal" if tokens[index - 1].text in _ORDINALS else "number"
        if kind == "number" and tokens.says(index, "and", "a", "half"):
            scale = _SCALES.get(tokens.at(index + 3).text, 1)
            text, index = plain_number(f"{(value + 0.5) * scale:f}"), index + 3 + (scale > 1)
        elif kind == "number" and tokens.says(index, "point") and (fraction := _fraction(tokens, index + 1)):
            text, index = plain_number(f"{text}.{fraction}"), index + 1 + len(fraction)
            if tokens.at(index).text in _SCALES and tokens[index].close:
                text, index = str(int(Decimal(text) * _SCALES[tokens[index].text])), index + 1
    return first._replace(kind=kind, text=text, end=tokens[index - 1].end), index


def _fraction(tokens: Tokens, index: int) -> str:
    """The digits that are said one by one from here on."""
    fraction = ""
    while (digit := _digit(tokens.at(index + len(fraction)))) is not None:
        fraction += digit
    return fraction


def _digit(token: Token) -> str | None:
    value = 0 if token.text == "oh" else _CARDINALS.get(token.text, 10)
    return str(value) if value < 10 and token.close else None


def _cardinal(tokens: Tokens, index: int) -> tuple[int, int]:
    """Groups of up to three digits, each followed by a smaller scale than the last."""
    total, ceiling = 0, 10**15
    while True:
        start = index + (total > 0 and tokens.says(index, "and"))
        group, after = _hundreds(tokens, start)
        scale = _SCALES.get(tokens.at(after).text, 1) if tokens.at(after).close else 1
        paused = tokens.at(index).gap == "stop" or (tokens.at(index).gap == "comma" and group * scale < 100)
        if after == start or group * scale >= ceiling or (total and (paused or not group)):
            return total, index
        if scale == 1 or not group or tokens[after - 1].text in _ORDINALS:
            return total + group, after
        total, ceiling, index = total + group * scale, scale, after + 1


def _hundreds(tokens: Tokens, start: int) -> tuple[int, int]:
    value, index = _tens(tokens, start)
    following = tokens.at(start + 1)
    if tokens.at(start).text == "a" and following.close and (following.text == "hundred" or following.text in _SCALES):
        value, index = 1, start + 1
    elif tokens.at(start).text == "hundred":
        value = 1
    if not value or tokens.at(index).text != "hundred" or (index > start and tokens[index - 1].text in _ORDINALS):
        return value, index
    rest_start = index + 1 + tokens.says(index + 1, "and")
    rest, after = _tens(tokens, rest_start)
    # In "one eight hundred five five five" the digits go on.
    goes_on = rest < 10 and rest_start == index + 1 and _digit(tokens.at(after)) is not None
    if not rest or goes_on or not tokens.at(rest_start).close or tokens.says(after, "hundred"):
        return value * 100, index + 1
    return value * 100 + rest, after


def _tens(tokens: Tokens, index: int) -> tuple[int, int]:
    word, following = tokens.at(index).text, tokens.at(index + 1)
    if word in _ORDINALS:
        return _ORDINALS[word], index + 1
    if word not in _CARDINALS:
        return 0, index
    unit = _CARDINALS.get(following.text) or _ORDINALS.get(following.text, 0)
    if _CARDINALS[word] >= 20 and 0 < unit < 10 and following.close:
        return _CARDINALS[word] + unit, index + 2
    return _CARDINALS[word], index + 1
