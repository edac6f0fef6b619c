import pytest

from pytest_voiceeval.language.english.speak import spell, to_speech


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("$75.50", "seventy-five dollars and fifty cents"),
        ("$1,250.", "one thousand two hundred fifty dollars."),
        ("$1 or $0.05", "one dollar or five cents"),
        ("2026-03-25", "March twenty-fifth, twenty twenty-six"),
        ("on Mar 3 at 4:00 PM", "on March third at four PM"),
        ("14:05, 08:30 or 10:00", "two oh five PM, eight thirty AM or ten o'clock"),
        ("the 21st, 15% off", "the twenty-first, fifteen percent off"),
        ("555-0199", "five five five, zero one nine nine"),
        ("sara.doe12@example.com", "sara dot doe one, two at example dot com"),
        ("seat 21A on SK703", "seat two, one, A on S, K, seven, zero, three"),
        ("#W2378", "W, two, three, seven, eight"),
        ("sara_doe_496", "sara, underscore, doe, underscore, four, nine, six"),
        ("JFK in main_cabin", "J, F, K in main cabin"),
        ("2-3 hours", "two to three hours"),
        ("card ending in 7447", "card ending in seven, four, four, seven"),
        ("## Options\n- **early** 😀\n- [late](https://example.com)", "Options. early. late"),
    ],
)
def test_written_forms_are_written_out(written, said):
    assert to_speech(written) == said


@pytest.mark.parametrize("prose", ["I can't do that. OK?", "It's a one-way fare; PLEASE don't worry (really)."])
def test_plain_prose_is_unchanged(prose):
    assert to_speech(prose) == prose


def test_spelling():
    assert spell("qx7-m2k") == "Q, X, seven, M, two, K"
    assert spell("QX7", nato=True) == "Quebec, X-ray, seven"
    assert spell("O'Né") == "O, N, E"
