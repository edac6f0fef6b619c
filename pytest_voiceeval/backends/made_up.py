"""Telling the values that a bot makes up, ids and the present time, from those that somebody chose.

An expected state writes them as placeholders: `<now>`, `<now+10m>`, `<id>`, and `<visits.new>` for that row's id.
"""

from __future__ import annotations

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_voiceeval.backends.own_code import is_in_code
from pytest_voiceeval.backends.present import NOW, WRITTEN_TIME, Present, is_bare_clock
from pytest_voiceeval.backends.structure import Structure
from pytest_voiceeval.tooldb.paths import Address

PLACEHOLDER = re.compile(rf"<({NOW}|id\d*|[^<>\s]+[.\]]new[-_]?\d*)>")
#: A time, or what could be an id, inside other text.
PART = re.compile(rf"{WRITTEN_TIME}|\d{{10}}\.\d+|[\w-]{{5,}}")

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_ID_FIELD = re.compile(
    r"(?:^|_)(?:id|ids|uuid|uid|guid|sid|token|ref|reference|pnr|locator)$|^code$|confirmation"
    r"|(?:booking|reservation|appointment|order|ticket|case|claim|reference|tracking)_(?:code|number|no)$"
)
# What a program writes for an id that it failed to get.
_NO_ID = ("none", "null", "nil", "undefined", "nan", "error", "unknown", "false", "0")


def is_label(key: object) -> bool:
    """Whether a key only names a new row: `new`, `new2`."""
    return isinstance(key, str) and re.fullmatch(r"new[-_]?\d*", key) is not None


def label(number: int) -> str:
    return f"new{number if number > 1 else ''}"


def is_uuid(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def snake_case(name: object) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|[\s-]", "_", str(name)).lower()


def singular(table: Address) -> str:
    """A table's name as a field that refers to it would have it: `order` for `shop.orders`."""
    return re.sub(r"(?:ie|(?<=ss)e|(?<=ch)e)?s$", "", snake_case(table[-1] if table else "").rpartition(".")[2])


def names_an_id(field: object) -> bool:
    return _ID_FIELD.search(snake_case(field)) is not None


class MadeUp:
    """Judges the values of one call. Keeps its time, and all that was given to the bot.

    Args:
        given: The seed, and what the caller knows. A value that stands there was not made up.
        root: The project's folder. Nor was one that stands in its code.
    """

    def __init__(self, given: list[Any], now: str | None, root: Path) -> None:
        self.structure, self.present = Structure(), Present(now)
        self._given, self._root = given, root

    def fills(self, placeholder: str, value: Any, field: object = "") -> bool:
        """Whether a value can stand for `id`, `now` or the like of `now+10m`."""
        if not placeholder.startswith("id"):
            return self.present.fills(placeholder, value, snake_case(field))
        text = str(value)
        # A short one is in any text by chance, so it must be a whole key or value; and the shortest are in any seed.
        is_given = self.was_given(text) if len(text) >= 5 else len(text) > 2 and f'"{text}"' in self._given_text
        return text.lower() not in _NO_ID and not is_given

    def time_placeholder(self, value: Any, field: object = "") -> str | None:
        """Such as `<now>` or `<now+10m>`, for a time that the bot took from its clock."""
        moment = self.present.placeholder(value, snake_case(field))
        is_sure = moment == "now" and not is_bare_clock(value)
        return f"<{moment}>" if moment and (is_sure or not self.was_given(str(value))) else None

    def is_id(self, value: Any, field: object = "") -> bool:
        """Whether a value looks random, and was not given. In a field that names an id, a short one counts too."""
        text = str(value) if isinstance(value, str) or type(value) is int else ""
        if not re.fullmatch(r"[\w-]+", text, re.ASCII) or re.match(r"\d{4}-\d\d-\d\d(?![\da-f])|\d{8}T\d{4}", text):
            return False
        switches = len(re.findall(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])", text))
        has_digit = re.search(r"\d", text) is not None
        long = is_uuid(text) or (len(text) >= 16 and switches >= (4 if has_digit else 5))
        short = len(text) >= 5 and (has_digit or switches >= 2 or bool(re.search(r"[A-Z]{6}|[a-f]{8}", text)))
        if text.isdecimal() and snake_case(field).endswith("_id"):  # Such as an account's, which somebody chose.
            return False
        return (long or (short and names_an_id(field))) and not self.was_given(text)

    def was_given(self, text: str) -> bool:
        """Whether the seed, the caller, the database or the bot's code had it, however it was spaced."""
        return _letters(text) in self._given_text or self.structure.held(text) or is_in_code(text, self._root)

    @cached_property
    def _given_text(self) -> str:
        return _letters(json.dumps(self._given, default=str))


def _letters(text: str) -> str:
    """Without case, or the marks that group a code's characters. Values stay apart."""
    return re.sub(r"[-_ ().+]", "", text).lower()
