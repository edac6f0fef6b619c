"""A lending library's own code. It knows nothing of tests."""

import sqlite3

SCHEMA = """
CREATE TABLE loans (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    due TEXT NOT NULL,
    renewals INTEGER NOT NULL CHECK (renewals <= 2)
)
"""


class Refused(Exception):
    pass


def find_loan(db: sqlite3.Connection, words: str) -> dict:
    row = db.execute("SELECT * FROM loans WHERE instr(lower(?), lower(title))", [words]).fetchone()
    if row is None:
        raise Refused("I cannot find that book among your loans.")
    return dict(row)


def renew(db: sqlite3.Connection, loan_id: str) -> dict:
    db.execute("UPDATE loans SET due = date(due, '+21 days') WHERE id = ?", [loan_id])
    try:
        row = db.execute("UPDATE loans SET renewals = renewals + 1 WHERE id = ? RETURNING *", [loan_id]).fetchone()
    except sqlite3.IntegrityError:
        raise Refused("A book can be renewed only twice.") from None
    if row is None:
        raise Refused("There is no such loan.")
    return dict(row)
