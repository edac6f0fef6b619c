"""Refuses unquoted values that YAML may read otherwise than they were meant: cut at a comma or a `#`, or run together.

Nothing is repaired. A file that is accepted holds the same lists and mappings here as in any other reader.
"""

from __future__ import annotations

import re
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.language.english import writing
from pytest_voiceeval.tooldb.paths import Address

_SENTENCES = {"lines", "say", "again", "then", "claims"}
_KEYWORDS = {"says", "never_says", "must", "avoid", "when", "unless"}
# `#7531`, `#4B`, `#B` and `# 7531` belong to a value. `#dollars`, `#TODO` and `# 3 of them` are comments.
_NUMBER_SIGN = re.compile(r" #(?:[\w-]*\d|[A-Z]\b(?! [a-z])|(?!TODO|FIXME)[A-Z]{3,}\W*$| \d[\w-]*\W*$)")
_THOUSANDS = re.compile(r"(?<![\w.:/-])\d{1,3}\0\d{3}(?![\w:/-])")
_CENTS = re.compile(r"[€£$] ?[\d.]+\0\d\d$|\d\0\d\d ?[€£$]")


class Cuts:
    """Checks the nodes of one YAML file against its text."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text

    @cached_property
    def _lines(self) -> list[str]:
        return re.split("[\n\x85\u2028\u2029]", self._text)

    def _after(self, node: Any) -> str:
        """The rest of the line on which a node ends."""
        return "".join(self._lines[node.end_mark.line : node.end_mark.line + 1])[node.end_mark.column :]

    def _error(self, node: Any, problem: str, fix: str) -> InputError:
        return InputError(self._path, node.start_mark.line + 1, problem, fix)

    def check_text(self, node: Any, address: Address) -> None:
        """Refuse text that is cut at a `#`, and several keywords typed as one."""
        rest = self._after(node) if node.plain else ""
        if _NUMBER_SIGN.match(rest) or (address[:1] in (("caller",), ("reference",)) and _goes_on(node.value, rest)):
            whole = f"{node.value}{rest}".strip()
            fix = f'put quotes around it: "{whole}"; or, for a comment, put two spaces before the #'
            raise self._error(node, f"YAML cuts {whole!r} at the #", fix)
        if address and address[-1] in _KEYWORDS and address[0] in ("caller", "expect"):
            text = node.value.strip()
            several_lines = node.style in ("|", "", None) and node.end_mark.line > node.start_mark.line
            parted = node.plain and re.search(r"(?<!\d),|,(?!\d)|;", text) and not writing.is_typed_date(text)
            if parted or (several_lines and (node.plain or "\n" in text)):
                fix = "for several values write a list, [a, b]; for one phrase, put quotes around it"
                raise self._error(node, f"`{address[-1]}` takes {text!r} as one phrase", fix)

    def check_mapping(self, node: Any) -> None:
        """Refuse `{address: 12 Oak St, Boston}` and `{status:open}`, each of which has a key with no value."""
        for key, value in node.value:
            if key.plain and ":" in key.value and value.value == "" and not self._after(key).lstrip().startswith(":"):
                fix = f"put a space after the colon: {key.value.replace(':', ': ', 1)}; or quotes around a whole value"
                raise self._error(key, f"YAML reads {key.value!r} as a key with no value", fix)
        for (_, before), (key, value) in pairwise(node.value):
            if value.value == "" and before.plain and before.value and not self._after(key).lstrip().startswith(":"):
                whole = f"{before.value}{self._comma(before)}{key.value}"
                raise self._error(key, f"YAML cuts {whole!r} at the comma", f'put quotes around it: "{whole}"')

    def check_list(self, node: Any, address: Address) -> None:
        """Refuse a `[...]` list in which a comma may belong to an amount, a date or a sentence."""
        key = next((step for step in reversed(address) if isinstance(step, str)), "")
        key = key if address and address[0] in ("caller", "expect") else ""
        for index, (first, second) in enumerate(pairwise(node.value), 1):
            if not (first.plain and second.plain) or first.end_mark.line != second.start_mark.line:
                continue
            pair, nearby = f"{first.value}\0{second.value}", node.value[max(0, index - 9) : index + 9]
            if self._comma(first) == "," and self._may_be_an_amount(pair, nearby, key):
                apart = "put a space after the comma"
            elif _may_be_one_phrase(first.value, second.value, key):
                apart = "put quotes around each"
            else:
                continue
            whole = pair.replace("\0", self._comma(first))
            fix = f"if that comma is part of a value, put quotes around the whole value; if it parts two, {apart}"
            raise self._error(second, f"YAML cuts {whole!r} at the comma", fix)

    def _comma(self, node: Any) -> str:
        return ", " if self._after(node)[1:2] in ("", " ") else ","

    def _may_be_an_amount(self, pair: str, nearby: list[Any], key: str) -> bool:
        """Bare numbers in data, with no space after any comma, are just a list: `[100,200,300]`."""
        if not (_THOUSANDS.search(pair) or _CENTS.search(pair)):
            return False
        bare = re.fullmatch(r"[-\d.\0]+", pair)
        return not bare or key in _KEYWORDS or any(self._after(item).startswith(", ") for item in nearby)


def _may_be_one_phrase(first: str, second: str, key: str) -> bool:
    """Whether two items may be one date, or one sentence."""
    return writing.is_day_then_year(first, second) or (key in _SENTENCES and writing.runs_on(first, second))


def _goes_on(text: str, rest: str) -> bool:
    """Whether a sentence that begins before a `#` ends only after it, as in `My order # is 7531.`"""
    return bool(re.fullmatch(r"[A-Z].*\w", text, re.DOTALL) and re.fullmatch(r" # ?[a-z\d].*[.?!] *", rest))
