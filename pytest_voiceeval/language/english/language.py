"""English as a `Language`."""

from __future__ import annotations

import re
from dataclasses import replace

from pytest_voiceeval.language.acts import Party
from pytest_voiceeval.language.base import Language
from pytest_voiceeval.language.english import arrival, dialogue, listen, matching, speak
from pytest_voiceeval.language.entity import Entity, Sought, as_written

_SLASHED_DATE = re.compile(r"(?<![\d/])([0-3]?\d)/(1[0-2]|0?[1-9])(?!\d)")


class English(Language):
    """The modules beside this one write the month first, so a region's dates are turned round on the way in."""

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

    def is_consent(self, text: str) -> bool:
        return dialogue.is_consent(text)

    def is_farewell(self, text: str, party: Party) -> bool:
        return dialogue.is_farewell(text)

    def asks_for_person(self, text: str) -> bool:
        return dialogue.asks_for_person(text)

    def _american(self, text: Sought) -> str:
        return _SLASHED_DATE.sub(r"\2/\1", as_written(text)) if self.day_first else as_written(text)
