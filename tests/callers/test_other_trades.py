"""The scripted caller on everyday turns of five trades, with their punctuation and without."""

import random
import re
from pathlib import Path

import pytest
import yaml

from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.scenario.script import CallerSpec
from tests.support.languages import ENGLISH
from tests.support.scripted_call import script_of

TURNS = yaml.load(Path(__file__).with_name("turns.yaml").read_text(), yaml.BaseLoader)


def rows(part):
    return [(trade["caller"], *row) for trade in TURNS["trades"].values() for row in trade[part]]


def answer(caller, turn):
    dialogue = script_of(CallerSpec.model_validate(caller), TURNS["now"], random.Random(0))
    dialogue.answer("Hello, how can I help?")
    return dialogue.answer(turn).text


def has(text, values):
    def one(value):
        return ENGLISH.mentions(text, value) or (len(value) > 4 and fold(value) in fold(ENGLISH.normalize(text)))

    return any(map(one, values.split("|")))


def is_right(text, wanted, unwanted):
    return (not wanted or has(text, wanted)) and not (unwanted and has(text, unwanted))


@pytest.mark.parametrize(("caller", "turn", "wanted", "unwanted"), rows("turns"), ids=[row[1] for row in rows("turns")])
def test_a_turn_is_answered(caller, turn, wanted, unwanted):
    for heard in (turn, re.sub(r"[?.,](?= |$)", "", turn)):
        assert is_right(text := answer(caller, heard), wanted, unwanted), f"{heard!r}: {text}"


def test_turns_that_no_rule_was_fitted_to():
    right = [is_right(answer(caller, turn), *expected) for caller, turn, *expected in rows("held_out")]
    assert sum(right) >= 0.85 * len(right), sum(right)
