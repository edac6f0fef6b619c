"""Times of day in English: as a recogniser writes them, in lists, and with zones."""

from datetime import datetime

import pytest

from pytest_voiceeval.language.english.arrival import came_through
from pytest_voiceeval.language.english.listen import entities, mentions, normalize
from pytest_voiceeval.language.english.zones import offset_in, offset_of_now


def times(text):
    return [entity for entity in entities(text) if entity.kind == "time"]


@pytest.mark.parametrize(
    ("heard", "time"),
    [
        ("The vet can see her at 8.40, if that helps.", "8:40"),
        ("We close at 17.30 on Fridays.", "5:30 PM"),
        ("Come by at 9.00.", "9 AM"),
        ("We open at 815 and close at 545.", "17:45"),
        ("I can do 230, 305 or 4 o'clock.", "3:05 PM"),
        ("How about 1245?", "12:45"),
        ("Tuesday 1115 is free.", "11:15"),
        ("The 1050 train is late.", "10:50"),
        ("I have 9, 30 or 11, 30 free.", "9:30"),
        ("I have 9, 30 or 11, 30 free.", "11:30"),
        ("Shall we say 4 15 then?", "16:15"),
        ("Dinner is at 70m on Sunday.", "7 PM"),
        ("Dinner is at 7pm.", "19:00"),
        ("Dinner is at 715pm.", "19:15"),
        ("Dinner is at 7.pm.", "19:00"),
        ("Dinner is at 7 p. m. sharp", "19:00"),
        ("Dinner is at 7, p.m.", "19:00"),
        ("It starts at 3 p.m.c. ST.", "15:00"),
        ("See you at half-nine.", "9:30"),
        ("half six in the evening", "18:30"),
        ("at ten after four", "4:10"),
        ("a quarter to midnight", "23:45"),
        ("It landed at two at night.", "02:00"),
    ],
)
def test_a_time_is_found_as_a_recogniser_writes_it(heard, time):
    assert mentions(heard, time)


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("That is $8.40.", "8:40"),
        ("That is 8.40 euros.", "8:40"),
        ("It costs 8.40.", "8:40"),
        ("Your balance is 8.40.", "8:40"),
        ("The rate is 8.40%.", "8:40"),
        ("It sold for 1.25 million.", "1:25"),
        ("Go to locker 415.", "4:15"),
        ("Go to locker 410 or 415.", "4:15"),
        ("Your code is 1115.", "11:15"),
        ("the card ending in 1115", "11:15"),
        ("We are at 415 Elm Road.", "4:15"),
        ("You have 415 points.", "4:15"),
        ("It is four hundred fifteen.", "4:15"),
        ("It is about 400.", "4:00"),
        ("It takes 5, 15 or 30 minutes.", "5:15"),
        ("It opened around 2015.", "20:15"),
        ("Cut me 70m of rope.", "7 PM"),
        ("at 8.40", "8:04"),
        ("See you at half nine.", "9:00"),
        ("A table for two tonight.", "2 PM"),
    ],
)
def test_prices_labels_and_counts_are_not_times(text, time):
    assert not mentions(text, time)


def test_a_number_that_may_be_a_time_stays_a_number():
    [found] = entities("at 415")
    assert (found.kind, found.readings) == ("number", ("415", "04:15", "16:15"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I have 4, 5, 8, or 11 PM.", "16:00 17:00 20:00 23:00"),
        ("four, five, eight or eleven PM", "16:00 17:00 20:00 23:00"),
        ("4 5 8 or 11 pm", "16:00 17:00 20:00 23:00"),
        ("seven eight nine ten pm", "19:00 20:00 21:00 22:00"),
        ("nine ten or eleven am", "09:00 10:00 11:00"),
        ("6, 7, 8 p.m.", "18:00 19:00 20:00"),
        ("at 5, 5:30 or 6 in the evening", "17:00 17:30 18:00"),
        ("five thirty, six fifteen and seven PM", "17:30 18:15 19:00"),
        ("at 545, 6.15 or 7pm", "17:45 18:15 19:00"),
        ("8:45 or 11:20 AM", "08:45 11:20"),
        ("10 or 2 PM", "10:00 14:00"),
        ("11 or 12 PM", "11:00 12:00"),
        ("8 or 7 PM", "20:00 19:00"),
        ("1 or 9 PM", "13:00 21:00"),
        ("9, 11, 1 or 3 PM", "09:00 11:00 13:00 15:00"),
        ("9 or 10 a.m., or 2 or 3 p.m.", "09:00 10:00 14:00 15:00"),
        ("The window is 10 to 2 PM.", "10:00 14:00"),
        ("open 1-3 PM", "13:00 15:00"),
        ("open 8-11 AM", "08:00 11:00"),
        ("open 9:00\u201311:00 AM", "09:00 11:00"),
        ("between 11 and 2 AM", "23:00 02:00"),
        ("from 9 until noon", "09:00 12:00"),
        ("five ten PM", "17:10"),
        ("A table for 2, 6 or 7 PM?", "18:00 19:00"),
        ("a party of four, 5 PM", "17:00"),
        ("Which one, 2 or 3 PM?", "14:00 15:00"),
        ("Option 1: 2 PM, option 2: 3 PM", "14:00 15:00"),
        ("1) 2 PM, 2) 3 PM", "14:00 15:00"),
        ("on June 4, 5 or 6 PM", "17:00 18:00"),
        ("Move order 1130 to 4 PM.", "16:00"),
        ("at 7 PM, 4 people", "19:00"),
        ("2, 3 or 4 nights", ""),
    ],
)
def test_listed_times_share_their_half_of_the_day(text, expected):
    assert [time.readings for time in times(text)] == [(value,) for value in expected.split()]


def test_a_half_of_the_day_that_is_a_guess_keeps_the_other():
    assert times("from 8 AM to 6.")[1].readings == ("18:00", "06:00")
    assert times("from 8 to 7 PM")[0].readings == ("08:00", "20:00")
    assert times("3 or 4 o'clock")[0].readings == ("03:00", "15:00")


def test_a_listed_time_is_heard_by_its_value():
    first = times("3 or 4 PM")[0]
    assert (first.text, normalize("3 or 4 PM")) == ("3", normalize("3 p.m. or 4 p.m."))
    assert came_through(first, "three or four p.m.")
    assert not came_through(first, "three or four a.m.")


@pytest.mark.parametrize(
    ("text", "value", "offset", "zone"),
    [
        ("2027-05-02T12:10:00Z", "12:10", 0, ""),
        ("2027-05-02T08:10:00.250+05:30", "08:10", 330, ""),
        ("2027-05-02T08:10-04:00", "08:10", -240, ""),
        ("2027-05-02 18:10:00 -0700", "18:10", -420, ""),
        ("18:10 UTC", "18:10", 0, ""),
        ("6 PM (GMT+2)", "18:00", 120, ""),
        ("6 PM GMT minus three", "18:00", -180, ""),
        ("6 p.m. EST", "18:00", -300, ""),
        ("six pm cdt", "18:00", -300, ""),
        ("six PM C, E, T", "18:00", 60, ""),
        ("6 PM BST", "18:00", 60, ""),
        ("6 PM IST", "18:00", 330, ""),
        ("6 PM AEST", "18:00", 600, ""),
        ("6 PM Pacific Daylight Time", "18:00", -420, ""),
        ("6 p.m. Eastern on Monday", "18:00", None, "America/New_York"),
        ("noon, Pacific time", "12:00", None, "America/Los_Angeles"),
        ("6 PM Central European Time", "18:00", None, "Europe/Paris"),
        ("6 PM New York time", "18:00", None, "America/New_York"),
        ("18:00 Europe/Madrid", "18:00", None, "Europe/Madrid"),
        ("6 PM, Central Station", "18:00", None, ""),
        ("6 PM, Irish", "18:00", None, ""),
        ("6 PM in Japan", "18:00", None, ""),
        ("6 PM local time", "18:00", None, ""),
    ],
)
def test_a_time_keeps_its_zone(text, value, offset, zone):
    assert [(time.readings, time.offset, time.zone) for time in times(text)] == [((value,), offset, zone)]


def test_a_zone_covers_its_list_and_a_range_is_no_offset():
    assert [time.offset for time in times("1 to 3 PM MST, 5 PM EST")] == [-420, -420, -300]
    assert [(time.value, time.offset) for time in times("09:00-10:00")] == [("09:00", None), ("10:00", None)]
    assert mentions("at 6 PM Eastern", "Eastern")


@pytest.mark.parametrize(
    ("now", "offset"),
    [
        ("2027-06-01 08:00 MDT", -360),
        ("2027-06-01 8:00 PM HST", -600),
        ("2027-06-01T08:00:00+09:00", 540),
        ("2027-06-01 UTC", 0),
        ("2027-06-01 08:00 America/New_York", -240),
        ("2027-01-01 08:00 Eastern", -300),
        ("2027-06-01 08:00", None),
        ("", None),
    ],
)
def test_the_offset_of_now(now, offset):
    assert offset_of_now(now) == offset


def test_a_zone_s_offset_depends_on_the_date():
    assert [offset_in("Europe/London", datetime(2027, month, 1)) for month in (1, 7)] == [0, 60]
