"""Each trial gets a new SQLite database, seeded from its scenario."""

import sqlite3

import library
import pytest


def connect(seed):
    db = sqlite3.connect(":memory:", check_same_thread=False)  # Tools run in a worker thread, one at a time.
    db.row_factory = sqlite3.Row
    with db:
        db.execute(library.SCHEMA)
        rows = [{"id": key, **loan} for key, loan in seed["loans"].items()]
        db.executemany("INSERT INTO loans VALUES (:id, :title, :due, :renewals)", rows)
    return db


def snapshot(db):
    rows = [dict(row) for row in db.execute("SELECT * FROM loans")]
    return {"loans": {row.pop("id"): row for row in rows}}


@pytest.fixture
def tool_db(scenario):
    db = scenario.open_db(connect=connect, snapshot=snapshot)
    yield db
    db.close()
