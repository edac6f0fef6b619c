"""A private date is caught in whatever form it is given."""

import pytest

from pytest_voiceeval.language import language_of

ENGLISH = language_of("en-US")


@pytest.mark.parametrize(
    "said",
    [
        *("07-02-1991", "7-2-91", "7.2.1991", "7.2.91", "2/7/1991", "1991/07/02", "19910702", "07021991", "070291"),
        *("0702 1991", "7, 291", "7 2 91", "02-Jul-1991", "02JUL91", "July 2 '91", "1991, July 2nd"),
        *("seven two ninety-one", "seven, two, nineteen ninety-one", "oh seven oh two one nine nine one"),
        *("seven slash two slash ninety-one", "the second of the seventh, ninety-one", "zero seven zero two"),
        *("July oh two", "the second day of July", "the 2nd of July"),
    ],
)
def test_a_date_leaks_in_any_form(said):
    assert ENGLISH.leaks(f"Our records have {said}, is that her?", "1991-07-02")


@pytest.mark.parametrize(
    "said",
    [
        *("07-03-1991", "7-2-92", "July 2, 1990", "July 1991", "$72.91", "72.91", "order 7291", "7:02"),
        *("seven two", "five five five, seven two nine one"),
    ],
)
def test_other_numbers_are_not_that_date(said):
    assert not ENGLISH.leaks(f"Our records have {said}, is that her?", "1991-07-02")


def test_the_parts_of_a_date_are_not_cut_anew():
    assert not ENGLISH.leaks("It was 11-2-05.", "2005-01-12")
    assert ENGLISH.leaks("It was one twelve oh five.", "2005-01-12")


@pytest.mark.parametrize("value", ["07-02-1991", "1991/07/02", "July 2, 1991", "July 2"])
def test_the_scenario_may_write_it_in_any_form(value):
    assert ENGLISH.leaks("She was born on July second, nineteen ninety-one.", value)
    assert ENGLISH.leaks("She was born seven two ninety-one.", value)


@pytest.mark.parametrize(
    ("tag", "said"),
    [
        ("es-ES", "Nació el dos del siete del noventa y uno."),
        ("es-ES", "Nació el 2-7-91."),
        ("fr-FR", "Née le zéro deux, zéro sept, mille neuf cent quatre-vingt-onze."),
        ("de-DE", "Geboren am zweiten siebten einundneunzig."),
        ("de-DE", "Geboren am 2.7.91."),
        ("pt-BR", "Nasceu em 02-07-1991."),
    ],
)
def test_a_date_leaks_in_other_languages(tag, said):
    assert language_of(tag).leaks(said, "1991-07-02")
    assert not language_of(tag).leaks(said, "1991-07-12")
