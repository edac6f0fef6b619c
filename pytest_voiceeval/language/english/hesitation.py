"""The words with which a speaker hesitates, puts a slip right, or points to the keypad."""

from __future__ import annotations

import random


def filler(rng: random.Random) -> str:
    return rng.choice(("um", "uh"))


def corrected(slip: str, rest: str, rng: random.Random) -> str:
    """A slip, an apology, and then the right words."""
    apology = rng.choice(("sorry", "no, sorry", "sorry, I mean"))
    return f"{slip}, {apology}, {rest}"


def pointing_to_keypad(before: str, after: str) -> str:
    """A sentence whose digits, between these two parts, are keyed in and not said."""
    return f"{before}on the keypad{after}"
