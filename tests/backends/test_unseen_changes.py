"""A change that is easy to overlook does not pass."""

import pytest
import sqlalchemy as sa

from pytest_voiceeval.errors import InputError, SetupError
from pytest_voiceeval.tooldb.copy_on_write import touched_rows
from pytest_voiceeval.trial import backend
from tests.backends.bots import execute, place, problems, runs


def test_true_is_not_one():
    assert touched_rows({"t": {"1": {"on": True}}}, {"t": {"1": {"on": 1}}})[1] == {"t": {"1": {"on": 1}}}


async def test_a_dropped_table_that_had_no_rows(empty):
    execute(empty, "CREATE TABLE orders (id {key})", "CREATE TABLE refunds (id {key})")
    trial = await place(empty, runs(empty, "DROP TABLE refunds"), {"orders": {"1": {}}}, db="unchanged")
    assert "refunds: expected {}, found None" in problems(trial)


async def test_a_removed_row_must_have_been_there(empty):
    execute(empty, "CREATE TABLE orders (id {key})")
    with pytest.raises(InputError, match=r"the seed has no row orders\.11"):
        await place(empty, seed={"orders": {"1": {}}}, db={"orders.11": None})
    assert (await place(empty, runs(empty, "DELETE FROM orders"), {"orders": {"1": {}}}, db={"orders.1": None})).passed


async def test_a_transaction_that_stays_open(empty, monkeypatch):
    monkeypatch.setattr(backend, "_MAX_COMMIT_SECONDS", 0.3)
    execute(empty, "CREATE TABLE orders (id {key})")
    with sa.create_engine(empty, poolclass=sa.NullPool).connect() as db, pytest.raises(SetupError, match="still open"):
        await place(empty, lambda _: db.exec_driver_sql("DELETE FROM orders"), {"orders": {"1": {}}}, db="unchanged")


@pytest.mark.parametrize("expect", [{"db": "unchanged"}, {"state": {"path": "refunds.*", "equals": None}}])
async def test_a_gate_on_the_state_is_refused_where_nothing_could_change_it(expect):
    with pytest.raises(InputError, match="no domain and no backend"):
        await place(None, seed={"refunds": {}}, **expect)
