"""The language of the call in hand."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pytest_voiceeval.language import Language, language_of
from pytest_voiceeval.language.english import dialogue, listen
from pytest_voiceeval.language.english.codes import heard_codes
from pytest_voiceeval.language.entity import Entity, Sought
from pytest_voiceeval.language.folding import fold, marks
from pytest_voiceeval.language.lexicon import DEFAULT
from pytest_voiceeval.language.sentences import sentences
from pytest_voiceeval.language.vocabulary import Vocabulary

__all__ = ["Entity", "Vocabulary", "fold", "heard_codes", "listen", "marks", "sentences"]

_current: ContextVar[str] = ContextVar("language")


def current() -> Language:
    return language_of(_current.get(DEFAULT))


@contextmanager
def speaking(tag: str) -> Iterator[None]:
    token = _current.set(tag)
    try:
        yield
    finally:
        _current.reset(token)


def is_thanks(text: str) -> bool:
    return current().is_english and dialogue.is_thanks(text)


def reads_numbers() -> bool:
    return current().reads_numbers


def is_farewell(text: str) -> bool:
    return current().is_farewell(text, "caller")


def spell(text: str, *, nato: bool = False) -> str:
    return current().spell(text, nato=nato)


def normalize(text: str) -> str:
    return current().normalize(text)


def entities(text: str) -> list[Entity]:
    return current().entities(text)


def to_speech(text: str) -> str:
    return current().to_speech(text)


def is_consent(text: str) -> bool:
    return current().is_consent(text)


def asks_for_person(text: str) -> bool:
    return current().asks_for_person(text)


def reached(value: str, said: str, heard: str) -> bool:
    return current().reached(value, said, heard)


def word_error_rate(said: list[str], heard: list[str]) -> float:
    return current().word_error_rate(said, heard)


def mentions(text: str, value: Sought) -> bool:
    return current().mentions(text, value)


def states(text: str, value: Sought) -> bool:
    return current().states(text, value)


def leaks(text: str, value: Sought) -> bool:
    return current().leaks(text, value)
