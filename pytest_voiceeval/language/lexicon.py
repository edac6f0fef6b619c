"""A language's tag, and the words that its file lists.

English has code of its own. Any other language is one file: `languages/es.toml` here, or
`voiceeval-languages/es.toml` in a project.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import read_toml
from pytest_voiceeval.secrets import excerpt

_FIX = "follow the file in docs/languages.md"
DEFAULT = "en-US"


class ClockWords(BaseModel):
    """The words in a time of day. docs/languages.md has an example of each."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    at: list[str] = []
    past: list[str] = []
    to: list[str] = []
    after: list[str] = []
    before: list[str] = []
    listed: list[str] = []
    minutes: list[str] = []
    durations: list[str] = []
    """Those of the lexicon's `hours` that also tell a length of time."""
    fractions: dict[str, int] = {}
    toward: dict[str, int] = {}
    """Words for the minutes into the hour before the one named: "halb fünf" is 4:30."""
    noon: list[str] = []
    midnight: list[str] = []
    parts: dict[Literal["morning", "noon", "afternoon", "evening", "night"], list[str]] = {}


class Lexicon(BaseModel):
    """A language's tag and its words. One with no file has no words."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tag: str
    name: str
    voice: str = ""
    caller_voice: str = ""
    yes: list[str] = []
    """Phrases that agree when they are all of the first clause."""
    firm_yes: list[str] = []
    """Phrases that agree when they open any clause."""
    no: list[str] = []
    ifs: list[str] = []
    """Words that open a condition or an objection."""
    courtesy: list[str] = []
    farewell: list[str] = []
    person: list[str] = []
    reach: list[str] = []
    """Verbs for being put through to a `person`."""
    denials: list[str] = []
    joiners: list[str] = []
    """Words between a day and its month, or between an amount and its cents."""
    cents: list[str] = []
    before_cents: list[str] = []
    point: list[str] = []
    minus: list[str] = []
    not_minus: list[str] = []
    below_zero: list[str] = []
    not_nouns: list[str] = []
    """Words and endings that look like a plural or a noun, and are not what a number before them counts."""
    hours: list[str] = []
    clock: ClockWords = ClockWords()
    units: dict[str, list[str]] = {}
    """Everyday words for a unit, by CLDR's name for it. Babel has the formal ones."""
    spellings: dict[str, str] = {}
    """Number words that text2num misses, each with a form that it knows."""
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
