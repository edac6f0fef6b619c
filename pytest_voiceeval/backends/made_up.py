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
from pytest_voiceeval.backends.present import NOW, Present, is_bare_clock
from pytest_voiceeval.backends.structure import Structure
from pytest_voiceeval.language.english import fields

PLACEHOLDER = re.compile(rf"<({NOW}|id\d*|[^<>\s]+[.\]]new[-_]?\d*)>")

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
# What a program writes for an id that it failed to get.
_NO_ID = ("none", "null", "nil", "undefined", "nan", "error", "unknown", "false", "0")


def is_label(key: object) -> bool:
    """Whether a key only names a new row: `new`, `new2`."""
    return isinstance(key, str) and re.fullmatch(r"new[-_]?\d*", key) is not None


def label(number: int) -> str:
    return f"new{number if number > 1 else ''}"


def is_uuid(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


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
            return self.present.fills(placeholder, value, field)
        text = str(value)
        # A short one is in any text by chance, so it must be a whole key or value; and the shortest are in any seed.
        is_given = self.was_given(text) if len(text) >= 5 else len(text) > 2 and f'"{text}"' in self._given_text
        return text.lower() not in _NO_ID and not is_given

    def time_placeholder(self, value: Any, field: object = "") -> str | None:
        """Such as `<now>` or `<now+10m>`, for a time that the bot took from its clock."""
        moment = self.present.placeholder(value, field)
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
        if text.isdecimal() and fields.snake_case(field).endswith("_id"):  # Such as an account's, which somebody chose.
            return False
        return (long or (short and fields.names_an_id(field))) and not self.was_given(text)

    def was_given(self, text: str) -> bool:
        """Whether the seed, the caller, the database or the bot's code had it, however it was spaced."""
        return _letters(text) in self._given_text or self.structure.held(text) or is_in_code(text, self._root)

    @cached_property
    def _given_text(self) -> str:
        return _letters(json.dumps(self._given, default=str))


def _letters(text: str) -> str:
    """Without case, or the marks that group a code's characters. Values stay apart."""
    return re.sub(r"[-_ ().+]", "", text).lower()
