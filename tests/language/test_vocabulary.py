import pytest

from pytest_voiceeval import Domain
from pytest_voiceeval.language.folding import fold


def test_synonyms_become_their_term():
    words = Domain("clinic", synonyms={"member number": ["subscriber ID", "number"]}).vocabulary
    assert words.canonical("Your Subscriber ID, or member number?") == "your member number or member number"


def test_a_code_is_known_by_its_shape():
    words = Domain("clinic", codes={"member number": "[A-Z]{2}[0-9]{3}"}).vocabulary
    assert [words.code_name(value) for value in ("AB123", "AB1234", "ab123")] == ["member number", None, None]


def test_a_bad_shape_is_named():
    with pytest.raises(ValueError, match="the shape of 'plate' is not a regular expression"):
        Domain("garage", codes={"plate": "[A-Z"})


@pytest.mark.parametrize(("one", "other"), [("Łukasz Søren", "lukasz soren"), ("Mc Đonald", "McDonald"), ("ß", "ss")])
def test_folding_drops_accents_and_spacing(one, other):
    assert fold(one) == fold(other) != ""
