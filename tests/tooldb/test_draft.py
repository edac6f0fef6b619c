import copy

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_voiceeval.tooldb.stores import MemoryStore

STEPS = {
    "search": lambda table, key: [row["n"] for row in table.values()],
    "change every row": lambda table, key: [row.update(n=row["n"] + 1) for row in table.values()],
    "change a row": lambda table, key: table.get(key, {}).update(n=-1),
    "set": lambda table, key: table.__setitem__(key, {"n": -2}),
    "set to an equal row": lambda table, key: table.__setitem__(key, dict(table.get(key, {"n": 0}))),
    "delete": lambda table, key: key in table and table.__delitem__(key),
    "pop": lambda table, key: table.pop(key, {}).update(n=-3),
    "popitem": lambda table, key: table and table.popitem()[1].update(n=-4),
    "setdefault": lambda table, key: table.setdefault(key, {"n": -5}),
    "update": lambda table, key: table.update({key: {"n": -6}}),
    "or": lambda table, key: table.__ior__({key: {"n": -7}}),
    "clear": lambda table, key: table.clear(),
}
steps = st.tuples(st.sampled_from([*STEPS, "search", "search"]), st.sampled_from(["0", "149", "new"]))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.lists(steps, max_size=3), max_size=4))
def test_a_large_table_behaves_as_a_plain_dict_and_leaves_the_seed_alone(calls):
    seed = {"rows": {str(n): {"n": n} for n in range(150)}}
    pristine, plain, store = copy.deepcopy(seed), copy.deepcopy(seed), MemoryStore(seed)
    for call in calls:
        with store.transaction() as db:
            for name, key in call:
                STEPS[name](db["rows"], key)
                STEPS[name](plain["rows"], key)
            assert set(db["rows"]) == set(plain["rows"])
        assert store.state() == plain
        plain = copy.deepcopy(store.state())  # A state that is equal to the last keeps the last one's order.
    assert seed == pristine
