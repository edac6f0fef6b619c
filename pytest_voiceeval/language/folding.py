"""Text reduced to what can be heard, for comparing names."""

import re

from anyascii import anyascii

_MARK = re.compile(
    r"(?<![\w)])[-\u2212](?=[$€£]?\.?\d)|(?<=\b[A-Z])[-\u2212](?!\w)|(?<=\b[A-Z]{2})[-\u2212](?!\w)|(?<=\w)[+#](?!\d)"
    r"|[<>≤≥%€£¥₹]|\b(?i:minus|negative|percent|euros?|yen|rupees?)\b|(?<=\b[A-Z] )(?:plus|positive|sharp)\b"
)
_MARK_NAMES = {
    **dict.fromkeys(("\u2212", "minus", "negative"), "-"),
    **dict.fromkeys(("plus", "positive"), "+"),
    **dict.fromkeys(("euro", "euros"), "€"),
    **dict.fromkeys(("rupee", "rupees"), "₹"),
    "sharp": "#",
    "percent": "%",
    "yen": "¥",
}


def fold(text: str) -> str:
    """Lower-case ASCII letters and digits: "Łukasz O'Brien" and "lukasz obrien" are both "lukaszobrien"."""
    return re.sub("[^a-z0-9]", "", anyascii(text).lower())


def marks(text: str) -> list[str]:
    """The signs and symbols that change what a text means: "-5" is not "5", "A+" not "A-", and "C#" not "C"."""
    return [_MARK_NAMES.get(mark.lower(), mark.lower()) for mark in _MARK.findall(text)]
