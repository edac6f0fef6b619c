"""The caller is blamed for keeping a value back only if the agent asked for it."""

import pytest

from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.verdict.values import trace
from tests.judges.calls import agent, caller, record_of


@pytest.mark.parametrize(
    ("language", "words", "asked"),
    [
        ("en-US", "What is your hire code?", True),
        ("en-US", "Go ahead and read me the hire code.", True),
        ("en-US", "I don't need your hire code for that.", False),
        ("en-US", "Please keep your hire code safe. Is there anything else?", False),
        ("es-ES", "¿Cuál es su hire code?", True),
        ("es-ES", "No hace falta su hire code.", False),
    ],
)
def test_a_value_that_the_caller_never_gave(language, words, asked):
    record = record_of([agent(words), caller("Hmm.")], language=language)
    record = record.model_copy(update={"scenario": Scenario(caller={"knows": {"hire_code": "QX7M2K"}})})
    cause = trace(record, "QX7M2K")
    assert (cause and cause.kind) == ("caller" if asked else None)
