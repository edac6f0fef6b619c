"""A language's tag, and the words that its file lists.

English has code of its own. Any other language is one file: `languages/es.toml` here, or
`voiceeval-languages/es.toml` in a project.
"""

from __future__ import annotations

import sys
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import read_toml
from pytest_voiceeval.secrets import excerpt

_FIX = "follow the file in docs/languages.md"
DEFAULT = "en-US"


class Lexicon(BaseModel):
    """A language's tag and its words. One with no file has no words."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tag: str
    name: str
    voice: str = ""
    caller_voice: str = ""
    yes: list[str] = []
    no: list[str] = []
    farewell: list[str] = []
    person: list[str] = []
    denials: list[str] = []
    joiners: list[str] = []
    """Words between a day and its month, or between an amount and its cents."""
    cents: list[str] = []
    point: list[str] = []
    hours: list[str] = []
    currencies: dict[str, list[str]] = {}
    """The words for each ISO code. The last is the one to say."""
    remarks: dict[str, list[str]] = {}


def checked_tag(tag: str) -> str:
    """A tag such as `es-ES`, however it was typed. Raises `ValueError`."""
    if tag == DEFAULT:
        return tag
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(tag.strip().replace("_", "-"), sep="-")
    except (ValueError, UnknownLocaleError):
        raise ValueError("write a language's tag, such as es-ES, pt-BR or en-GB") from None
    return "-".join(filter(None, (locale.language, locale.territory)))


def load_lexicon(tag: str) -> Lexicon:
    code = tag.partition("-")[0]
    if code == "en":
        return Lexicon(tag=tag, name="English")
    folders = [*(Path(entry, "voiceeval-languages") for entry in sys.path), Path(__file__).with_name("languages")]
    for path in (folder / f"{code}.toml" for folder in folders):
        if path.is_file():
            try:
                return Lexicon.model_validate(read_toml(path, _FIX) | {"tag": tag})
            except ValidationError as error:
                raise InputError(path, None, excerpt(error), _FIX) from None
    from babel import Locale

    return Lexicon(tag=tag, name=Locale.parse(code).english_name or tag)
