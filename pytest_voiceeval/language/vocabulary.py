"""A domain's own words: its synonyms and the shapes of its codes."""

import re
from functools import cached_property

from pydantic import BaseModel, ConfigDict, field_validator

from pytest_voiceeval.language.english.listen import normalize


class Vocabulary(BaseModel):
    """What generic code cannot know about a trade. A `Domain` declares it, and each record keeps a copy."""

    model_config = ConfigDict(frozen=True)

    synonyms: dict[str, list[str]] = {}
    """Each term, and the other words for it."""
    codes: dict[str, str] = {}
    """Each kind of code, and a regular expression for a whole one."""

    @field_validator("synonyms", mode="before")
    @classmethod
    def _listed(cls, synonyms: dict[str, object]) -> dict[str, object]:
        return {term: [others] if isinstance(others, str) else others for term, others in synonyms.items()}

    @field_validator("codes")
    @classmethod
    def _valid_patterns(cls, codes: dict[str, str]) -> dict[str, str]:
        for name, pattern in codes.items():
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"the shape of {name!r} is not a regular expression: {error}") from None
        return codes

    @cached_property
    def _terms(self) -> dict[str, str]:
        terms = {normalize(other): normalize(term) for term, others in self.synonyms.items() for other in others}
        # A term stands for itself, so that a synonym inside it is left alone.
        return terms | {normalize(term): normalize(term) for term in self.synonyms}

    def canonical(self, text: str) -> str:
        """The text normalised, with each synonym replaced by its term."""
        words = normalize(text)
        phrases = sorted(filter(None, self._terms), key=len, reverse=True)
        if not phrases:
            return words
        return re.sub(rf"\b(?:{'|'.join(map(re.escape, phrases))})\b", lambda match: self._terms[match[0]], words)

    def code_name(self, value: str) -> str | None:
        """The first kind of code whose shape the value has. Case matters, so that a word is not taken for a code."""
        return next((name for name, pattern in self.codes.items() if re.fullmatch(pattern, value)), None)
