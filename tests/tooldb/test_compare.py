import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_voiceeval.tooldb.compare import Comparison, differences, exact_differences
from pytest_voiceeval.tooldb.copy_on_write import touched_rows
from pytest_voiceeval.tooldb.paths import assign, find, format_path, parse_path
from tests.support.languages import ENGLISH

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
keys = st.text('ab.[]"é 1', min_size=1, max_size=3)
leaves = st.integers(-5, 5) | st.text("xyz", max_size=2)
values = st.recursive(leaves, lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v, max_size=3), max_leaves=10)
states = st.dictionaries(keys, values, max_size=3)


def shown(expected, found, seed=None, **rules):
    return [str(difference) for difference in differences(expected, found, Comparison(**rules), seed, ENGLISH)]


def test_a_difference_names_its_path():
    expected, found = ({"r": {"Q": {"bookings": [{}, {"seat": seat}]}}} for seat in ("21A", None))
    assert shown(expected, found) == ["r.Q.bookings[1].seat: expected '21A', found None"]


@pytest.mark.parametrize(
    ("expected", "found", "same"),
    [(1, 1.0, True), (0.3, 0.1 + 0.2, True), (1, True, False), (1, "1", False), (10.0, 10.01, False), ([], {}, False)],
)
def test_values_compare_by_meaning(expected, found, same):
    assert (not shown({"a": expected}, {"a": found})) == same


def test_a_missing_key_is_null_but_a_missing_item_is_not():
    assert not shown({"a": None}, {})
    assert shown({"a": [None]}, {"a": []})


def test_an_unordered_list_still_counts_its_items_and_shows_the_nearest():
    assert shown({"l": [1, 1, 2]}, {"l": [2, 2, 1]}, unordered=["l"])
    expected, found = [{"id": 1, "n": 1}, {"id": 2, "n": 2}], [{"id": 2, "n": 3}, {"id": 1, "n": 1}]
    assert shown({"l": expected}, {"l": found}, unordered=["l"]) == ["l[0].n: expected 2, found 3"]


def test_generated_ids_pair_new_rows_by_content():
    rules = {"generated": ["t.*", "t.*.id"]}
    expected = {"t": {"R1": {"id": "R1", "sum": 5}}}
    assert not shown(expected, {"t": {"R2": {"id": "R2", "sum": 5}}}, **rules)
    assert shown(expected, {"t": {"R2": {"id": "R2", "sum": 6}}}, **rules) == ["t.R2.sum: expected 5, found 6"]
    assert shown(expected, {"t": {"R1": {"id": "R1", "sum": 5}, "R2": {"id": "R2", "sum": 5}}}, **rules)


def test_rows_of_the_seed_keep_their_keys():
    seed = {"t": {"A": {"on": 1}, "B": {"on": 1}}}
    assert shown(
        {"t": {"A": {"on": 0}, "B": {"on": 1}}}, {"t": {"A": {"on": 1}, "B": {"on": 0}}}, seed, generated=["t.*"]
    )


def test_spoken_text_is_the_same_when_it_sounds_the_same():
    expected = {"address": {"line": "12 Oak St."}}
    assert not shown(expected, {"address": {"line": "twelve oak street"}}, spoken=["address"])
    assert shown(expected, {"address": {"line": "twenty oak street"}}, spoken=["address"])
    assert shown(expected, {"address": {"line": "twelve oak street"}})


def test_at_least_allows_more_but_not_less():
    assert not shown({}, {"session": {"who": "A"}}, at_least=["session"])
    assert shown({"session": {"who": "A"}}, {}, at_least=["session"])


@seeded
@given(states, states)
def test_there_is_a_difference_exactly_when_states_differ(one, other):
    assert bool(exact_differences(one, other)) == (one != other)
    assert not exact_differences(one, copy.deepcopy(one))


@seeded
@given(states, states)
def test_cutting_down_to_touched_rows_loses_no_difference(one, other):
    assert sorted(map(str, exact_differences(*touched_rows(one, other)))) == sorted(
        map(str, exact_differences(one, other))
    )


@seeded
@given(st.lists(values, max_size=5).flatmap(lambda items: st.tuples(st.just(items), st.permutations(items))), values)
def test_order_never_matters_in_an_unordered_list_and_an_extra_item_always_does(pair, extra):
    items, shuffled = pair
    assert not shown({"l": items}, {"l": shuffled}, unordered=["l"])
    assert shown({"l": items}, {"l": [*shuffled, extra]}, unordered=["l"])


@seeded
@given(st.lists(keys, min_size=1, max_size=4), leaves)
def test_a_path_reads_back_as_written(address, value):
    assert parse_path(format_path(tuple(address))) == tuple(address)
    data = {}
    assign(data, tuple(address), value)
    assert list(find(data, tuple(address))) == [value]
