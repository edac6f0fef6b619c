"""A time that the agent read off its clock is no choice of the caller's."""

import pytest

from pytest_voiceeval.drafts.call import LogEntry
from pytest_voiceeval.drafts.choices import choices
from pytest_voiceeval.language import language_of


def gated(moment, offered=()):
    events = [
        LogEntry("caller", "Please have the doctor call me back."),
        LogEntry("tool", "list_slots", {}, list(offered)),
        LogEntry("tool", "take_message", {"at": moment}, {"ok": True}),
    ]
    return [one.value for one in choices(events, language_of("en"), {2})]


@pytest.mark.parametrize("moment", ["2026-03-16T17:01:12Z", "2026-03-16 17:01:00.250", "2026-03-16T09:00:30-05:00"])
def test_a_timestamp_is_free(moment):
    assert gated(moment) == []


@pytest.mark.parametrize("moment", ["2026-03-16T17:30:00Z", "2026-03-16T17:30:00.000+05:30", "2026-03-16T23:59:59"])
def test_a_time_that_could_be_chosen_is_gated(moment):
    assert gated(moment) == [moment]


def test_a_time_that_a_tool_gave_is_gated_to_the_second():
    assert gated("2026-03-16T17:01:12Z", ["2026-03-16T17:01:12Z"]) == ["2026-03-16T17:01:12Z"]
