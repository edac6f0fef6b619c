import pytest

from pytest_voiceeval.language.english.codes import heard_codes


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("My code is Q, X, seven, M, two, K.", "QX7M2K"),
        ("Sure, it's QX7 M2K and my last name is Turner.", "QX7M2K"),
        ("Q. X. 7. M. 2. K. I need a window seat.", "QX7M2K"),
        ("Quebec, X-ray, 7, Mike, 2, Kilo", "QX7M2K"),
        ("Zulu, Keelo, 3, Fox trot, Foxtrod, Whisky", "ZK3FFW"),
        ("Kwebek, Eko, 7, Tengo, 2, Yankie", "QE7T2Y"),
        ("Kibek, X, 7, Leemah, 2, K, date of birth to follow", "QX7L2K"),
        ("Z, K, three, double F, double you", "ZK3FFW"),
        ("D as in boy, um, 4, T for Tom, uh, 9, 9, A", "B4T99A"),
        ("Q, ex, 7, em, to, K", "QX7M2K"),
        ("Q X 7, sorry, Q X 9 M 2 K", "QX9M2K"),
        ("Q X 7 M 2 J, no wait, K", "QX7M2K"),
        ("Q X 7, I mean 9, M 2 K", "QX9M2K"),
        ("Turner, that's T-U-R-N-E-R.", "TURNER"),
        ("S K twelve forty", "SK1240"),
    ],
)
@pytest.mark.parametrize("length", [6, None])
def test_the_best_guess(text, code, length):
    assert heard_codes(text, length)[0] == code


def test_the_length_decides_whether_a_word_at_the_edge_is_a_letter():
    assert heard_codes("Q, X, 7, M, 2, you", 6)[0] == "QX7M2U"
    assert heard_codes("Q, X, 7, M, 2, you", 5)[0] == "QX7M2"


def test_characters_that_sound_alike_are_second_guesses():
    assert heard_codes("FAROUM", 6)[:2] == ["FAROUM", "FAR0UM"]


def test_a_code_may_come_in_two_parts():
    assert heard_codes("Q X 7, followed by M 2 K", 6)[0] == "QX7M2K"


def test_plain_speech_spells_nothing():
    assert heard_codes("Hi, I need to see if you are able to move a flight for me.") == []
