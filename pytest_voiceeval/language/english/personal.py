"""Where personal data stands: the keys that hold it, and the words that ask for it or introduce it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from itertools import count, product

from pytest_voiceeval.language.english.words import SYMBOL_NAMES, word_set

_PERSON = (
    r"first|last|given|family|full|middle|sur|user|customer|patient|passenger|caller|guest|contact|client|holder|member"
)
_NAME_KEY = re.compile(rf"(?:{_PERSON})\W?_?name|^(?:customer|patient|passenger|caller|guest|client)$", re.IGNORECASE)
_ABOUT_A_PERSON = re.compile(rf"{_PERSON}|e-?mail|phone|birth|dob|party|order|waitlist|account|^$", re.IGNORECASE)
_OF_A_PRODUCT = ("price", "sku", "product_id", "quantity")
_PHONE = re.compile(r"phone|mobile|cell|callback|(?:from|to)_?number", re.IGNORECASE)
_RINGING_BACK = re.compile(r"reach|call (?:me|you)|my number")
_BIRTH = re.compile(r"birth|\bborn\b|\bdob\b|_dob|dob_", re.IGNORECASE)
_EMAIL = re.compile(
    r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b\w+(?:(?: dot | underscore |\.)\w+)* at \w+(?: dot \w+)+", re.IGNORECASE
)
_SPOKEN_SIGNS = {f" {SYMBOL_NAMES[sign]} ": sign for sign in "._@"}
_CAPITALISED = r"[A-ZÀ-Þ][a-zß-ÿ]*['\u2019-]?[^\W\d_]+"
_INTRODUCED = re.compile(
    r"(?i:\b(?:(?P<own>this is|i am|i['\u2019]m)|name(?: is|'s|\u2019s)|under|speaking (?:with|to)"
    r"|(?:mr|mrs|ms|miss|dr)\.?|(?:thanks|thank you|hi|hello),?))"
    rf" (?P<name>{_CAPITALISED}(?: {_CAPITALISED}){{0,2}})"
)
_INSIDE_A_SENTENCE = re.compile(rf"(?<=[a-z,] ){_CAPITALISED}")
_NO_NAMES = word_set(
    "yes yeah no sure okay ok it it's its my the this that i i'm and is can could what how please thanks thank hi "
    "hello um uh oh well we you your for so sorry just let do there monday tuesday wednesday thursday friday saturday "
    "sunday mr mrs ms dr miss last first name good great of goodbye bye"
)
# Plain names, which a recogniser knows. Surnames are put together, so that there are enough.
_FIRST_NAMES = word_set(
    "Alice Brian Carol David Emma Frank Grace Henry Irene Jason Laura Martin Nancy Oliver Paula Robert"
)
_STEMS = word_set("Ash Black Brad Brook Green Hart King Lang Mill North Red Rich Stan Stone West White")
_ENDINGS = word_set("ford field wood ton ley well man more")


def meant_key(key: str, row: Collection[str], above: Collection[str]) -> str:
    """A key, but `full_name` for a bare `name` that is a person's, by the keys in its row and those above the row."""
    if key != "name" or any(other in row for other in _OF_A_PRODUCT):
        return key
    return "full_name" if any(_ABOUT_A_PERSON.search(other) for other in (*above, *row)) else key


def holds_a_name(key: str) -> bool:
    return _NAME_KEY.search(key) is not None


def holds_a_first_name(key: str) -> bool:
    return key.lower().startswith(("first", "given"))


def holds_a_phone(key: str) -> bool:
    return _PHONE.search(key) is not None


def is_about_a_phone(speech: str) -> bool:
    return bool(_PHONE.search(speech) or _RINGING_BACK.search(speech))


def is_about_birth(key_or_speech: str) -> bool:
    return _BIRTH.search(key_or_speech) is not None


def introduced_names(speech: str, *, with_own: bool) -> list[list[str]]:
    """The words of each name that follows such as "my name is" or "Mrs"; and `with_own`, such as "this is"."""
    return [found["name"].split() for found in _INTRODUCED.finditer(speech) if with_own or not found["own"]]


def answered_name(question: str, answer: str) -> list[str]:
    """The words of a name in an answer, if the question was about one."""
    if not re.search(r"\bname\b", question, re.IGNORECASE):
        return []
    words = re.findall(_CAPITALISED, answer) if len(answer.split()) <= 6 else _INSIDE_A_SENTENCE.findall(answer)
    words = [word for word in words if not word.isupper()]
    return words if len(words) <= 3 else []


def may_be_a_name(word: str) -> bool:
    """False for an everyday word that stands where a name would."""
    return word.lower() not in _NO_NAMES


def made_up_names(*, first: bool) -> Iterator[list[str]]:
    """Lists of ever longer surnames, without end. With `first`, a list of first names comes before them."""
    if first:
        yield sorted(_FIRST_NAMES)
    for endings in count(1):
        yield list(map("".join, product(sorted(_STEMS), *[sorted(_ENDINGS)] * endings)))


def replace_emails(text: str, replace: Callable[[str], str]) -> str:
    """The text with each address replaced, written or spoken. `replace` gets it as written, in lower case."""

    def written(address: str) -> str:
        return re.sub("|".join(_SPOKEN_SIGNS), lambda sign: _SPOKEN_SIGNS[sign[0]], address.lower())

    return _EMAIL.sub(lambda found: replace(written(found[0])), text)
