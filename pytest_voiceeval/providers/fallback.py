"""The voice and the ears of a party for which none were chosen."""

from __future__ import annotations

import os

from pytest_voiceeval.providers.local.models import Kind, has_libraries
from pytest_voiceeval.providers.openai import KEY_VARIABLE


def local_or_hosted(kind: Kind, local: str = "local") -> str:
    """Local speech, which is free. Where that is not installed, an OpenAI key is enough to place a call."""
    return "openai" if os.environ.get(KEY_VARIABLE) and not has_libraries(kind) else local
