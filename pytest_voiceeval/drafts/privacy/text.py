"""A text that is searched for personal values, with what is known of its place in the call."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pytest_voiceeval.drafts.privacy.found import Found, Kind, starts_a_sentence
from pytest_voiceeval.language.english import personal
from pytest_voiceeval.language.english.characters import Piece, pieces
from pytest_voiceeval.language.english.personal import Field

# So many words after a word such as "PIN" may be its value.
_REACH = 6


@dataclass
class Text:
    """A turn, or a value or a key in a tool's data."""

    text: str
    source: Literal["caller", "agent", "args", "data", "key"]
    key: str = ""
    holds: Field = Field.UNKNOWN
    asked: set[Field] = field(default_factory=set)
    """What the question before a caller's turn was about."""

    @property
    def where(self) -> str:
        return self.key or ("speech" if self.is_speech else "a tool's data")

    @property
    def is_speech(self) -> bool:
        return self.source in ("caller", "agent")

    @property
    def is_own(self) -> bool:
        """Whether the call was about it, and a tool did not merely return it."""
        return self.is_speech or self.source == "args"

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        return pieces(self.text)

    @cached_property
    def common_nouns(self) -> list[str]:
        """Its words, less those with a capital inside a sentence: "Hill Street" asks for no street."""
        own = (one for i, one in enumerate(self.pieces) if not self.raw(i).istitle() or self.starts_a_sentence(i))
        return [piece.chars for piece in own]

    def starts_a_sentence(self, index: int) -> bool:
        return starts_a_sentence(self.text, self.pieces[index].start)

    def raw(self, index: int) -> str:
        return self.text[self.pieces[index].start : self.pieces[index].end]

    def chars(self, index: int) -> str:
        return self.pieces[index].chars if 0 <= index < len(self.pieces) else ""

    def cues(self, index: int) -> set[Field]:
        """What a piece may be, by its key, the question, and the words before it in its sentence."""
        start = self.pieces[index].start
        near = (one for one in self.pieces[max(0, index - _REACH) : index] if ". " not in self.text[one.end : start])
        return {self.holds, *self.asked, *personal.cues([one.chars for one in near])}

    def free(self, found: Found) -> list[int]:
        """The pieces that are in no known value."""
        taken = {index for match in found.matches(self.text) for index in range(match.first, match.after)}
        return [index for index in range(len(self.pieces)) if index not in taken]

    def mark(self, found: Found, indexes: Iterable[int], kind: Kind, *, weak: Iterable[int] = ()) -> None:
        """Take each of these pieces for a value of its own."""
        marked, weak = set(indexes), set(weak)
        for index in sorted(marked):
            found.add(self.chars(index), kind, self.where, weak=index in weak)
            found.places.add((self.text, self.pieces[index].start))
            if index + 1 in marked or self.chars(index + 1) in personal.STREETS:
                found.pairs.add((self.chars(index), self.chars(index + 1)))
            if self.chars(index - 1) in personal.UNITS:
                found.pairs.add((self.chars(index - 1), self.chars(index)))
