"""The language that tests pass where there is no call to give one."""

from pytest_voiceeval.language import language_of

ENGLISH = language_of("en-US")
