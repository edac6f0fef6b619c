"""English as it is written and as it is said."""

from pytest_voiceeval.spoken.speak import spell, to_speech

__all__ = ["spell", "to_speech"]
