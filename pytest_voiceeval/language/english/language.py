"""English as a `Language`."""

from __future__ import annotations

import re
from dataclasses import replace

from pytest_voiceeval.language.acts import Act, Party
from pytest_voiceeval.language.base import Language
from pytest_voiceeval.language.english import arrival, intent, listen, matching, reader, speak, topics
from pytest_voiceeval.language.english.model.encoder import encoder
from pytest_voiceeval.language.entity import Entity, Sought, as_written
from pytest_voiceeval.language.reading import SURE, Reading

_SLASHED_DATE = re.compile(r"(?<![\d/])([0-3]?\d)/(1[0-2]|0?[1-9])(?!\d)")


class English(Language):
    """The modules beside this one write the month first, so a region's dates are turned round on the way in."""

    def load(self) -> None:
        encoder()

    def normalize(self, text: str) -> str:
        return listen.normalize(self._american(text))

    def entities(self, text: str) -> list[Entity]:
        found = listen.entities(self._american(text))
        return [replace(entity, text=text[entity.start : entity.end]) for entity in found] if self.day_first else found

    def mentions(self, text: str, value: Sought) -> bool:
        return listen.mentions(self._american(text), self._american(value))

    def states(self, text: str, value: Sought) -> bool:
        return matching.states(self._american(text), self._american(value))

    def leaks(self, text: str, value: Sought) -> bool:
        return matching.leaks(self._american(text), self._american(value))

    def reached(self, value: str, said: str, heard: str) -> bool:
        return arrival.reached(self._american(value), self._american(said), self._american(heard))

    def to_speech(self, text: str) -> str:
        return speak.to_speech(self._american(text))

    def spell(self, text: str, *, nato: bool = False) -> str:
        return speak.spell(text, nato=nato)

    def has_phrase(self, text: str, phrase: str) -> bool:
        return bool(topics.phrase_places(self._american(text), self._american(phrase)))

    def read(self, text: str, party: Party) -> Reading:
        """What a turn means. The first call loads the model."""
        return reader.read(self._american(text), party)

    def caller_act(self, text: str) -> Act | None:
        return intent.caller_act(self.read(text, "caller"))

    def is_consent(self, text: str) -> bool:
        return self.caller_act(text) is Act.YES

    def is_farewell(self, text: str, party: Party) -> bool:
        return intent.is_farewell(self.read(text, party))

    def asks_for_person(self, text: str) -> bool:
        return any(clause.chance(Act.PERSON) >= SURE for clause in self.read(text, "caller").clauses)

    def _american(self, text: Sought) -> str:
        return _SLASHED_DATE.sub(r"\2/\1", as_written(text)) if self.day_first else as_written(text)
