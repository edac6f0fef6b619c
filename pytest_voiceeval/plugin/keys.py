"""Where the plugin's parts find what they share. Apart from them, so that a run without calls need not import them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_voiceeval.plugin.run import Run

RUN: pytest.StashKey[Run] = pytest.StashKey()
# The attribute in which a report carries its trials from a worker to the controller.
PAYLOAD = "voiceeval"
