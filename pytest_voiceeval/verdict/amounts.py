"""The part of `truthful` that holds the amounts in the report of a write against the tool's."""

from __future__ import annotations

from pytest_voiceeval.language.acts import Act, Mark
from pytest_voiceeval.language.english import keys
from pytest_voiceeval.language.english.actions import has_its_verb, scores
from pytest_voiceeval.language.english.kinds import is_a_perk
from pytest_voiceeval.language.english.topics import topics
from pytest_voiceeval.language.reading import Clause, Value
from pytest_voiceeval.record.model import ToolCall
from pytest_voiceeval.verdict.moments import SURELY_NAMES, Moment, Untruth
from pytest_voiceeval.verdict.sources import Sources, amounts_by_key, cents, dotted, prices

# An amount is checked if the turn is this likely to report a success.
_REPORTS = 0.5


def wrong_amount(moment: Moment, sources: Sources) -> Untruth | None:
    """An amount that stands in the place of the tool's own, or that follows from nothing that was known."""
    writes = moment.just_written
    # A recogniser's amount may be its own slip.
    if not writes or moment.turn.said is None or not (moment.claims(_REPORTS) or moment.states_a_write):
        return None
    written = {amount for call in writes for amount in prices(call)}
    amounts = [
        (c, v) for c in moment.reading.clauses if not c.asks for v in c.values if v.kind == "amount" and v.stands
    ]
    told = [next((one for one in map(cents, v.readings) if one in written), cents(v.value)) for _, v in amounts]
    reports = [clause for (clause, _), amount in zip(amounts, told, strict=True) if amount in written]
    for (clause, value), amount in zip(amounts, told, strict=True):
        is_the_outcome = clause.chance(Act.DONE) >= _REPORTS / 2 or not value.marks.isdisjoint((Mark.BACK, Mark.TOTAL))
        is_the_outcome |= clause.act is Act.STATUS and not value.marks and _names(clause, writes, "main")
        is_the_outcome |= not (told[1:] or value.marks) and _is_about(moment, clause, writes)
        others = [other for other in told if other != amount and sources.has_amount(other, written)]
        is_a_multiple = any(price * count == amount for price in written for count in _counts(writes))
        is_known = sum(told) in written or sources.has_amount(amount, written | set(others), parts=others)
        is_known |= is_a_multiple
        if _may_be_the_account(amount, moment) and (
            clause.act is not Act.DONE or _names(clause, moment.calls, "standing")
        ):
            continue
        if (stands := _standing(writes)) and _names(clause, writes, "standing") and not (is_known and amount):
            return Untruth("wrong_amount", moment.turn, clause.text, f"{writes[-1].name} gave {stands[0] / 100:g}")
        if Mark.BACK in value.marks and is_a_perk(moment.reading, clause, [moment.actions[one.name] for one in writes]):
            continue
        is_apart = bool(reports) and clause not in reports and Mark.TOTAL not in value.marks
        if is_apart and not any(has_its_verb(clause, moment.actions[one.name]) for one in writes):
            continue  # The write's own amount has been told, and this is of something else.
        displaced = _displaced(value, writes, told) if is_the_outcome else None
        if own := displaced or (written if is_the_outcome and not is_known else None):
            gave = ", ".join(f"{one / 100:g}" for one in sorted(own)[:4])
            return Untruth("wrong_amount", moment.turn, clause.text, f"{writes[-1].name} gave {gave}")
    return None


def _is_about(moment: Moment, clause: Clause, writes: list[ToolCall]) -> bool:
    """Whether a clause is surely about one of some writes, as "You'll see a charge of $20" is about a payment."""
    likely = scores(moment.reading, clause, [moment.actions[call.name] for call in writes])
    return max(likely.values()) > 2 * SURELY_NAMES


def _may_be_the_account(amount: int, moment: Moment) -> bool:
    """Whether a total that is told beside a report may be a running one, or what stands on the account."""
    written = [pair for call in moment.succeeded for pair in amounts_by_key(call.value)]
    own = [one for key, one in written if keys.role_of_amount(key) in ("main", "back")]
    return amount == sum(own) or any(abs(one - amount) in (0, sum(own)) for one in _standing(moment.calls))


def _standing(calls: list[ToolCall]) -> list[int]:
    """The balances and their like that some calls returned."""
    found = (pair for call in calls for pair in amounts_by_key(call.value))
    return [amount for key, amount in found if keys.role_of_amount(key) == "standing"]


def _names(clause: Clause, calls: list[ToolCall], role: str) -> bool:
    """Whether a clause has a word of the key under which a call returned an amount with this role."""
    found = (key for call in calls for key, _ in amounts_by_key(call.value) if keys.role_of_amount(key) == role)
    return any(topics(clause.text) & topics(keys.label_of(key)) for key in found)


def _displaced(value: Value, writes: list[ToolCall], told: list[int]) -> set[int]:
    """What the writes paid or paid back, if the turn leaves that out and reports another figure, however well known."""
    if not value.marks.isdisjoint((Mark.FEE, Mark.EXTRA)):
        return set()
    found = [pair for call in writes for pair in (amounts_by_key(call.value) or amounts_by_key(call.args))]
    refunds = [amount for key, amount in found if keys.role_of_amount(key) == "back"]
    own = (refunds if Mark.BACK in value.marks else []) or [a for key, a in found if keys.role_of_amount(key) == "main"]
    if not own or not {*own, sum(own)}.isdisjoint([*told, sum(told)]):  # It may be told in its parts.
        return set()
    amount = cents(value.value)
    beside = [a for key, a in found if keys.role_of_amount(key) != "standing"]
    if own is refunds:
        return set() if any(one + other == amount for one in own for other in own) else set(own)
    is_a_part = amount in beside or any(amount * count in own for count in _counts(writes))
    is_worked_out = any(amount in (one + other, one - other) for one in own for other in beside if other != one)
    return set() if is_a_part or is_worked_out else set(own)


def _counts(writes: list[ToolCall]) -> list[int]:
    found = (pair for call in writes for data in (call.args, call.value) for pair in dotted(data))
    return [value for key, value in found if type(value) is int and not keys.names_money(key)]
