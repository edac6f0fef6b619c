"""A value that a parser finds in a text."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["code", "amount", "time", "date", "number"]
#: A value to look for, as a scenario or a tool gives it.
Sought = str | int | float


@dataclass(frozen=True)
class Entity:
    """A code, amount, time, date or number in a text, at ``text[start:end]``.

    ``value`` is canonical: "ZK3FFW", "75.5", "16:00", "03-25", "703". ``alternatives`` are the other values that the
    same words can stand for: "2:30" is also "14:30". ``year`` is that of a date, if it was given.

    A time that names its zone has ``offset``, in minutes east of UTC ("EST", "Z", "+05:30"), or else ``zone``, the IANA
    name of one whose offset depends on the date ("Eastern"). ``value`` is the time in that zone.
    """

    kind: Kind
    value: str
    text: str
    start: int
    end: int
    alternatives: tuple[str, ...] = field(default=(), compare=False)
    year: int | None = field(default=None, compare=False)
    offset: int | None = field(default=None, compare=False)
    zone: str = field(default="", compare=False)

    @property
    def readings(self) -> tuple[str, ...]:
        """Every value that it can stand for, the likeliest first."""
        return (self.value, *self.alternatives)


def as_written(value: Sought) -> str:
    return value if isinstance(value, str) else plain_number(f"{value:f}") if isinstance(value, float) else str(value)


def plain_number(digits: str) -> str:
    """A decimal without needless zeros: "75.50" is "75.5" and "20.00" is "20"."""
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
