"""How a bot in a process of its own learns the call's language, for the speech services that it makes."""

from __future__ import annotations

import os

from pytest_voiceeval.language import Language, language_of
from pytest_voiceeval.language.lexicon import DEFAULT

VARIABLE = "VOICEEVAL_LANGUAGE"


def process_language() -> Language:
    """The language that this process was started for."""
    return language_of(os.environ.get(VARIABLE, DEFAULT))
