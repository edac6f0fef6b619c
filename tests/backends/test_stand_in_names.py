"""A stand-in under a name that the bot lacks would let its real tool run."""

import pytest

from pytest_voiceeval.errors import InputError, SetupError
from tests.backends.bots import execute, place


@pytest.fixture
def ring(sqlite, tmp_path):
    execute(sqlite, "CREATE TABLE visits (id {key})")
    (tmp_path / "bot.py").write_text("def book_visit(): ...")

    def ring(stand_in, ran, **profile):
        scenario = {"caller": {"lines": ["Book it."]}, "tools": {stand_in: {"returns": "ok"}}}

        def act(phone):
            ran.append(phone.report_tool("book_visit"))

        return place(sqlite, act, profile={"reports_tools": True} | profile, scenario=scenario, root=tmp_path)

    return ring


@pytest.mark.parametrize("profile", [{}, {"own_tools": ["book_visit"]}])
async def test_a_misspelt_one_is_refused_before_the_call(ring, profile):
    with pytest.raises(InputError, match="did you mean 'book_visit'"):
        await ring("book_vsit", ran := [], **profile)
    assert ran == []


async def test_one_for_a_tool_that_was_renamed_stops_the_run(ring):
    with pytest.raises(SetupError, match="a tool 'reserve' to stand in for, and it ran its own book_visit"):
        await ring("reserve", [])
