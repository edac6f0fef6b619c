"""Whether an agent took back an amount, a day or a time that it had stated."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from pytest_voiceeval.language.acts import Mark
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.language.reading import Clause, Value
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.reading import read_turn
from pytest_voiceeval.record.turns import Turn, turns

_KINDS = ("amount", "day", "time")
# Of a clause that withdraws a value, only some words have the mark, and other clauses have next to none.
_MAY_WITHDRAW = 0.15
_ROLES = frozenset((Mark.END, Mark.LIMIT, Mark.TOTAL, Mark.FEE, Mark.EXTRA, Mark.BACK))


class _Told(NamedTuple):
    turn: Turn
    clause: Clause
    value: Value


def takes_back(record: Record, turn: Turn, value: str, stated: Turn) -> bool:
    """Whether a turn withdraws a value, or puts another in its place. `stated` is the last turn to state it."""
    if not record.reader.is_english:
        return False
    if any(record.reader.mentions(old.text, value) for old in _withdrawn(record, turn)):
        return True
    told = list(_values_in(record, turn))
    own = [one.value for one in told if record.reader.mentions(one.value.text, value)]
    others = [one for one in told if one.value not in own]
    if own and turn.start > stated.start:  # It names the value, and so denies it.
        return any(one.value.stands and one.value.kind == own[0].kind for one in others)
    fixes = (one for one in others if Mark.FIX in one.value.marks and not any(o.start > one.value.start for o in own))
    return any(record.reader.mentions(old.text, value) for fix in fixes for old in _corrected_by(record, fix))


def _withdrawn(record: Record, turn: Turn) -> list[Value]:
    """The latest values before such words as "I was wrong", if no value follows them to say what was meant."""
    reading = read_turn(record, turn)
    bare = (clause for clause in reading.clauses if not clause.values)
    fix = next((clause for clause in bare if reading.marked(Mark.FIX, clause.start, clause.end) > _MAY_WITHDRAW), None)
    if fix is None or any(one.value.start > fix.start for one in _values_in(record, turn)):
        return []
    recent = [one for one in turns(record, "agent") if one.start <= turn.start][-2:]
    told = [value for one in recent for value in _values_in(record, one)]
    return [one.value for one in told if one.clause is told[-1].clause]


def _corrected_by(record: Record, fix: _Told) -> list[Value]:
    """The earlier values that a correction is likeliest to mean: by their role, then their words, then their turn."""
    alike = [
        one
        for turn in turns(record, "agent")
        if turn.start <= fix.turn.start
        for one in _values_in(record, turn)
        if one.value.kind == fix.value.kind and (one.value.value, one.value.day) != (fix.value.value, fix.value.day)
    ]
    named = [one.value for one in alike if one.turn.start == fix.turn.start and Mark.NOT in one.value.marks]
    earlier = [one for one in alike if (one.turn.start, one.value.start) < (fix.turn.start, fix.value.start)]
    subject = topics(fix.clause.text.replace(fix.value.text, ""))

    def likeness(one: _Told) -> tuple[bool, int, int]:
        has_its_role = bool(_ROLES & one.value.marks & fix.value.marks)
        return has_its_role, len(subject & topics(one.clause.text)), one.turn.start

    best = max(map(likeness, earlier), default=None)
    return named or [one.value for one in earlier if likeness(one) == best]


def _values_in(record: Record, turn: Turn) -> Iterator[_Told]:
    for clause in read_turn(record, turn).clauses:
        yield from (_Told(turn, clause, value) for value in clause.values if value.kind in _KINDS)
