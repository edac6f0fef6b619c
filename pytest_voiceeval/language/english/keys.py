"""What the names that programmers give to facts, fields and tools say about them."""

from __future__ import annotations

import re
from typing import Literal

from pytest_voiceeval.language.english.listen import entities
from pytest_voiceeval.language.english.words import word_set

FactKind = Literal["name", "date", "time", "phone", "email", "address", "code", "amount", "count", "flag", "text"]

_PHONE = re.compile(r"phone|mobile|\bcell\b|call ?back|contact number")
_NUMBERED = re.compile(
    r"\b(?:number(?! of)|no|id|code|digits|reference|zip|post(?:al|code)|pin|card|ssn|cvv|account|extension"
    r"|last (?:four|4))\b"
)
_PRICED = re.compile(r"amount|price|cost|budget")
_NAMED = re.compile(r"name\b")
_WITH_A_YEAR = re.compile(r"birth|\bdob\b|born|expir")
_AS_IT_STANDS = re.compile(r"\b(?:original|current|old|existing|scheduled|booked|previous)(?:ly)?\b")
#: Words for the caller themselves.
_ROLES = word_set("customer caller client owner guest patient passenger holder contact member user account full legal")
_PART_OF_NAME = {
    "first": "first",
    "given": "first",
    "forename": "first",
    "last": "last",
    "family": "last",
    "surname": "last",
}
_MONEY = re.compile(
    r"amount|balance|charge|cost|credit|due|fare|fee|paid|pay|price|rate|refund|tax|total|limit|deposit|usd|eur(?![a-z])|gbp",
    re.IGNORECASE,
)
_FEE = re.compile(r"(?:^|[._])(?:fee|penalty|surcharge)$")
_IDENTIFYING = re.compile(r"(?:^|_)(?:ids?|number|code|name|email|zip|phone|reference)$", re.IGNORECASE)
_PERIOD = re.compile("days|nights|weeks", re.IGNORECASE)
_GIVES = re.compile("issue|send|grant|log|note|record", re.IGNORECASE)
_PAID, _PAID_BACK = word_set("amount total charged paid"), word_set("refund refunded")
_FAILED = word_set(
    "error fail failed failure declined rejected denied refused unsuccessful unavailable conflict invalid timeout "
    "unauthorized forbidden taken insufficient not"
)
_FREE_TEXT = (
    *("note", "summary", "description", "problem", "issue", "reason", "comment", "message", "detail", "instruction"),
    *("subject", "title", "request", "question", "complaint", "feedback", "body", "text", "symptom"),
)
_OF_A_WISH = re.compile(r" ?\b(?:preferred|preference|type|choice)\b ?")


def label_of(key: str) -> str:
    """A key in words. It may go on to say when to use it, as in "email if asked"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", key).lower().strip()
    return re.sub(r"^(?:your|my) | (?:if|when|unless) .*", "", words)


def kind_of(label: str, value: str) -> FactKind:
    digits = re.fullmatch(r"\+?\(?\d[\d ().-]+\d", value)
    found, numbered = entities(value), _NUMBERED.search(label)
    whole = found[0].kind if len(found) == 1 and found[0].text == value else None
    if re.fullmatch(r"\S+@\S+\.\w+", value):
        return "email"
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value) or (whole == "date" and not _NAMED.search(label)):
        return "date"
    if digits and (_PHONE.search(label) or (not numbered and re.fullmatch(r"\+.{9,}|\(?\d{3}\D+\d{3}\D\d{4}", value))):
        return "phone"
    if value.lower() in ("yes", "no", "true", "false"):
        return "flag"
    if whole == "time" and not numbered:
        return "time"
    if whole == "amount" or (whole == "number" and _PRICED.search(label)):
        return "amount"
    has_digit = re.search(r"\d", value)
    is_mixed = has_digit and re.search("[A-Za-z]", value) and re.fullmatch(r"#?[\w-]{4,}", value)
    if is_mixed or (numbered and (digits or (value.isupper() and (has_digit or " " not in value)))):
        return "code"
    if _NAMED.search(label):
        return "name"
    if "address" in label or re.fullmatch(r"\d+\w? +[A-Z].* .*", value):
        return "address"
    return "count" if value.isdecimal() else "text"


def says_none(value: str) -> bool:
    """Whether a fact's value is that there is no such thing, or that any will do."""
    return value.lower() in ("none", "any")


def is_where_they_live(label: str) -> bool:
    """Whether an address is only the caller's own, and is not where something is to go."""
    return set(label.split()) <= _ROLES | {"address", "home", "street", "mailing", "billing"}


def needs_year(label: str) -> bool:
    """Whether a date is a personal one, such as a birthday."""
    return _WITH_A_YEAR.search(label) is not None


def is_standing(label: str) -> bool:
    """Whether a fact is about things as they stand, and so no answer to "What would you like?"."""
    return _AS_IT_STANDS.search(label) is not None


def own_name_part(label: str) -> str | None:
    """`first`, `last` or `whole` for the caller's own name. None for another's."""
    words = [word for word in label.split() if word not in _ROLES and word != "name"]
    return _PART_OF_NAME.get(" ".join(words)) if words else "whole"


def wished_thing(label: str) -> str:
    """`seat` for `seat preference`."""
    return _OF_A_WISH.sub("", label)


def names_money(key: str) -> bool:
    return _MONEY.search(key) is not None


def names_a_currency(path: str) -> bool:
    return "currency" in _last_words(path)


def is_in_cents(path: str) -> bool:
    return not _last_words(path).isdisjoint(("cents", "pence", "minor"))


def role_of_amount(path: str) -> Literal["back", "main", "standing"] | None:
    """Whether a write paid an amount back, or was for that amount; or whether it only stands on the account."""
    words = _last_words(path) - {"cents", "pence", "minor", "usd", "eur", "gbp"}
    if not words.isdisjoint(("balance", "limit", "remaining", "due")):
        return "standing"
    if words & _PAID_BACK and words <= _PAID_BACK | _PAID:
        return "back"
    return "main" if words and words <= _PAID and path.count(".") < 2 else None


def _by_label(result: object) -> dict[str, object]:
    return {label_of(str(key)): value for key, value in result.items()} if isinstance(result, dict) else {}


def has_an_error(result: object) -> bool:
    """Whether a tool's result has an `error`, a false `success`, or `status: error`."""
    fields = _by_label(result)
    is_marked = any(fields.get(key) for key in ("error", "errors", "is error", "error message", "error code"))
    is_denied = any(fields.get(key) is False for key in ("success", "successful", "ok"))
    return is_marked or is_denied or str(fields.get("status")).lower() == "error"


def outcome_in(result: object) -> str | None:
    """The `status` of a result, or of the one record that it holds. That may be the call's own, or the record's."""
    fields = _by_label(result)
    own = (value for key, value in fields.items() if key.rpartition(" ")[2] in ("status", "outcome", "state"))
    inner = [value for value in fields.values() if isinstance(value, dict)]
    found = next((value for value in own if isinstance(value, str | int)), fields.get("status code"))
    return str(found) if found is not None else outcome_in(inner[0]) if len(inner) == 1 else None


def is_a_failure(outcome: str) -> bool:
    """Such as `card_declined`, or HTTP's 402."""
    return not _FAILED.isdisjoint(label_of(outcome).split()) or re.fullmatch(r"[45]\d\d", outcome) is not None


def tells_a_state(path: str, value: object) -> str:
    """The words in which a field of a result says how a record stands: `status: frozen`, or `refunded: true`."""
    words = _last_words(path)
    if not words.isdisjoint(("status", "state")):
        return str(value).replace("_", " ")
    return " ".join(words) if value is True and len(words - {"is"}) == 1 else ""


def _last_words(path: str) -> set[str]:
    return set(label_of(path.rpartition(".")[2]).split())


def names_a_fee(path: str) -> bool:
    return _FEE.search(path) is not None


def identifies(key: str) -> bool:
    """Whether an argument names one particular thing, and so must have been read or heard, and not worked out."""
    return _IDENTIFYING.search(key) is not None


def is_free_text(key: str) -> bool:
    """Whether an argument is one that an agent fills with its own words."""
    return label_of(key).rpartition(" ")[2].removesuffix("s") in _FREE_TEXT


def is_a_bound(label: str) -> bool:
    """Whether a fact is a limit, such as `latest arrival`, which no read-back has to equal."""
    return label.partition(" ")[0] in ("latest", "earliest", "max", "maximum", "min", "minimum")


def names_an_order(key: str) -> bool:
    """Whether a free text, such as `order_details`, holds what was ordered."""
    return label_of(key).partition(" ")[0].removesuffix("s") in ("order", "item") and not may_be_a_title(key)


def holds_a_wish(key: str) -> bool:
    """Whether a free text may pass on how the caller wants a thing, as `special_instructions` does."""
    return label_of(key).rpartition(" ")[2].removesuffix("s") in ("instruction", "request", "note", "comment")


def may_be_a_title(key: str) -> bool:
    """Whether a free text may also be the name of a thing, such as a book or a school subject."""
    return label_of(key).rpartition(" ")[2] in ("title", "subject")


def names_a_period(text: str) -> bool:
    return _PERIOD.search(text) is not None


def names_a_search(key: str) -> bool:
    return not {"query", "q", "search", "keyword", "keywords", "topic"}.isdisjoint(label_of(key).split())


def only_gives(tool: str) -> bool:
    """Whether a tool, by its name, only hands something out or keeps a note, and takes nothing from the caller."""
    return _GIVES.match(tool) is not None
