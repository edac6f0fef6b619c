"""Holding a call's arguments against a gate's."""

import pytest

from pytest_voiceeval.tooldb.patterns import fits
from tests.support.languages import ENGLISH


@pytest.mark.parametrize(("wanted", "does"), [("$500", True), ("$500.00", True), ("$50", False), ("over $500", False)])
def test_an_amount_with_its_sign_fits_the_number(wanted, does):
    assert fits({"amount": wanted}, {"amount": 500.0}, ENGLISH) is does
