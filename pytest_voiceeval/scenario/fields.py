"""What all parts of a scenario share: unknown keys are errors, and text stays as it was typed."""

from __future__ import annotations

import unicodedata
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from pytest_voiceeval.scenario.documents import as_typed

_T = TypeVar("_T")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def as_words(value: Any) -> Any:
    """Text with its accents composed, as a recogniser or a keyboard gives them. Data, such as a seed, never is."""
    return unicodedata.normalize("NFC", value) if type(value) is str else value


Text = Annotated[str, BeforeValidator(lambda value: as_words(as_typed(value)))]
OneOrMore = Annotated[list[_T], BeforeValidator(_listed)]


class Part(BaseModel):
    """A mapping in a scenario file. A field's `description` is what an editor shows for it."""

    model_config = ConfigDict(extra="forbid", defer_build=True, populate_by_name=True)


def on_a_keypad(keys: str) -> str:
    if keys.strip("0123456789*#"):
        raise ValueError('write only digits, * and #, in quotes: "1234#"')
    return keys


Keys = Annotated[Text, AfterValidator(on_a_keypad)]
