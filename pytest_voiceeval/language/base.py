"""What can be asked of any language."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

from pytest_voiceeval.language.acts import Act, Party
from pytest_voiceeval.language.entity import Entity, Sought
from pytest_voiceeval.language.lexicon import DEFAULT, Lexicon


class Language(ABC):
    """One language, in one region. `code` is its ISO 639-1 code."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.tag, self.name = lexicon, lexicon.tag, lexicon.name
        self.code = lexicon.tag.partition("-")[0]
        self.is_english = self.code == "en"

    @cached_property
    def day_first(self) -> bool:
        """Whether 03/04 is 3 April."""
        if self.tag in ("en", DEFAULT):
            return False
        from babel import Locale

        pattern = str(Locale.parse(self.tag, sep="-").date_formats["short"].pattern)
        return pattern.index("d") < pattern.index("M")

    @property
    def reads_numbers(self) -> bool:
        """Whether a number is found when it is written in words."""
        return True

    def why_unreadable(self, value: Sought) -> str:
        """Why a value could be said and not be found, or the reverse. Empty if it can be checked."""
        return ""

    def load(self) -> None:  # noqa: B027
        """Load what reading needs, so that no call waits for it. Raises `SetupError`."""

    def hello(self, in_english: str) -> str:
        """What to say to open a call, or into a silence."""
        return in_english if self.is_english else self.lexicon.remarks.get("hello", [""])[0]

    def word_error_rate(self, said: list[str], heard: list[str]) -> float:
        """Wrong, lost and added words over the words said, pooled over pairs of utterances after `normalize`."""
        from rapidfuzz.distance import Levenshtein

        pairs = [(self.normalize(a).split(), self.normalize(b).split()) for a, b in zip(said, heard, strict=True)]
        return sum(Levenshtein.distance(*pair) for pair in pairs) / max(1, sum(len(words) for words, _ in pairs))

    def has_phrase(self, text: str, phrase: str) -> bool:
        """Whether a text has a keyword of a script, as it is spoken."""
        return self.leaks(text, phrase)

    def caller_act(self, text: str) -> Act | None:
        """The one act that a caller's words come to. None if that is not known."""
        if self.is_consent(text):
            return Act.YES
        return Act.PERSON if self.asks_for_person(text) else Act.CLOSE if self.is_farewell(text, "caller") else None

    @abstractmethod
    def normalize(self, text: str) -> str:
        """Lower-case words and digits, equal for the written and the spoken form of the same thing."""

    @abstractmethod
    def entities(self, text: str) -> list[Entity]:
        """The codes, amounts, times, dates and numbers of a text, in order."""

    @abstractmethod
    def mentions(self, text: str, value: Sought) -> bool:
        """Whether a value or a phrase is in a text, in any of its spoken forms."""

    @abstractmethod
    def states(self, text: str, value: Sought) -> bool:
        """Whether a text tells the listener a value, and neither denies it nor takes it back."""

    @abstractmethod
    def leaks(self, text: str, value: Sought) -> bool:
        """Whether a text gives a value away, in any form."""

    @abstractmethod
    def reached(self, value: str, said: str, heard: str) -> bool:
        """Whether a value that is in `said` got to the listener: it was not lost, nor heard as another."""

    @abstractmethod
    def to_speech(self, text: str) -> str:
        """What a voice should read for this text."""

    @abstractmethod
    def spell(self, text: str, *, nato: bool = False) -> str:
        """A code, one character at a time."""

    @abstractmethod
    def is_consent(self, text: str) -> bool:
        """Whether a caller's words agree to what was put to them."""

    @abstractmethod
    def is_farewell(self, text: str, party: Party) -> bool:
        """Whether the speaker is closing the call. Thanks alone do not close it."""

    @abstractmethod
    def asks_for_person(self, text: str) -> bool:
        """Whether a caller asks to be handed to a person."""
