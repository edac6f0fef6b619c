import pytest

from pytest_voiceeval.language.sentences import sentences
from tests.support.languages import ENGLISH


def test_sentences():
    text = "Hi, Ms. Lee. It is $7.50 at 4 p.m. today! Is it Q. X. 7.\nGood"
    assert sentences(text) == ["Hi, Ms. Lee.", "It is $7.50 at 4 p.m. today!", "Is it Q. X. 7.", "Good"]
    assert sentences("Your seat is 21 A. Anything else?") == ["Your seat is 21 A.", "Anything else?"]


@pytest.mark.parametrize(
    ("text", "closes"),
    [
        ("No, that's all, thanks.", True),
        ("Goodbye", True),
        ("no im all set thank you", True),
        ("Thanks for calling. Have a great day!", True),
        ("Thank you.", False),
        ("Thanks for calling. How can I help?", False),
        ("That's all wrong.", False),
        ("That's all. Oh wait, one more thing.", False),
        ("You're all set. Is there anything else", False),
        ("I'll take care of it.", False),
    ],
)
def test_farewell(text, closes):
    assert (
        ENGLISH.is_farewell(text, "agent" if "calling" in text or "You're" in text or "I'll" in text else "caller")
        is closes
    )


@pytest.mark.parametrize(
    ("text", "agrees"),
    [
        ("Yes, go ahead.", True),
        ("Sure, no problem", True),
        ("That works for me.", True),
        ("I'll take the 4 PM one. Can I get a window seat?", True),
        ("yes but wait, don't", False),
        ("No, that's fine.", False),
        ("Okay. How much is it?", False),
        ("okay so what is the fee", False),
        ("That's not correct.", False),
        ("Don't do it.", False),
        ("My name is Turner.", False),
        ("", False),
    ],
)
def test_consent(text, agrees):
    assert ENGLISH.is_consent(text) is agrees


def test_word_error_rate_is_pooled_and_ignores_form():
    assert ENGLISH.word_error_rate(["It is $75."], ["it is seventy-five dollars"]) == 0
    assert ENGLISH.word_error_rate(["a window seat", "yes"], ["a win though seat", ""]) == 3 / 4
    assert ENGLISH.word_error_rate(["", "yes please"], ["you", "yes please"]) == 1 / 2
    assert ENGLISH.word_error_rate([], []) == 0
