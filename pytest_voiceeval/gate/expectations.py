"""Checks that the expected outcomes did not move with the code under test.

The reference is replayed through the team's own tools, so a bug in a tool changes the call and its expectation alike,
and every trial still passes. Only the baseline knows what was expected before. An edit excuses a moved outcome only
if it could have moved it.
"""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.errors import listed
from pytest_voiceeval.gate.figures import Conclusion, Figures
from pytest_voiceeval.record.basis import Basis, changed_rows_edited, same_writes, unexplained_parts
from pytest_voiceeval.record.expectation import Expectation
from pytest_voiceeval.tooldb.reads import ABSENT

_MAX_SCENARIOS = 5
_MAX_DIFFERENCES = 3


def moved_expectations(baseline: Figures, figures: Figures) -> Iterator[Conclusion]:
    moved, broken, unknown, excused = (dict[str, str]() for _ in range(4))
    gone = [found for key, old in baseline.scenarios.items() if key not in figures.scenarios for found in old.expected]
    for key, new in figures.scenarios.items():
        old = baseline.scenarios.get(key)
        if old and new.reference_error and old.trials and not new.trials:
            broken[key] = f"The reference of {key} worked in the baseline, and fails now: {new.reference_error}."
        for now in new.expected:
            # One that was renamed and edited at once is known by its reference.
            earlier = old.expected if old else [found for found in gone if _has_the_same_reference(found, now)]
            if not earlier or now.digest in {before.digest for before in earlier}:
                continue
            before = earlier[-1]
            difference = _difference(before, now)
            change = f"its reference has another outcome than in the baseline: {difference}"
            if any(_is_excused(found, now) for found in earlier):
                is_sure = not (before.basis and now.basis and _seed_alone_excuses_unseen(before.basis, now.basis))
                (excused if is_sure else unknown)[key] = f"{key} ({difference})"
            elif before.source == now.source:
                moved[key] = f"{key} was not edited, but {change}."
            elif before.basis and now.basis:
                seen = before.basis.reads is not None and now.basis.reads is not None
                data = "a field that they read" if seen else "a row that they change (their other reads are not seen)"
                moved[key] = f"{key} had no edit to its writes, or to {data}, that explains why {change}."
            else:
                unknown[key] = f"{key} ({difference})"
    for found, more in ((broken, "More references that fail"), (moved, "More outcomes that changed")):
        yield from (Conclusion("failed", text) for text in list(found.values())[:_MAX_SCENARIOS])
        if rest := list(found)[_MAX_SCENARIOS:]:
            yield Conclusion("failed", f"{more}: {listed(rest)}.")
    if moved:
        cause = "A tool has changed, or a row that it only searches."
        yield Conclusion("failed", f"{cause} If that is intended, accept it with `voiceeval pin PATH`.")
    if excused:
        yield Conclusion(
            "passed", f"Outcomes that moved with an edit: {listed(list(excused.values()), _MAX_SCENARIOS)}."
        )
    if unknown:
        text = "Outcomes moved, and the stored figures do not tell whether by an edit or by a change in a tool"
        fix = "Make the baseline again, or accept them with `voiceeval pin PATH`."
        yield Conclusion("inconclusive", f"{text}: {listed(list(unknown.values()), _MAX_SCENARIOS)}. {fix}")


def _has_the_same_reference(before: Expectation, now: Expectation) -> bool:
    return bool(before.basis and now.basis and before.basis.writers and same_writes(before.basis, now.basis))


def _seed_alone_excuses_unseen(before: Basis, now: Basis) -> bool:
    """Whether the excuse is an edit to the seed, and the baseline does not say which of its fields the tools read."""
    is_unseen = before.reads is None and now.reads is not None
    return is_unseen and changed_rows_edited(before, now) and same_writes(before, now) and not now.pinned


def _is_excused(before: Expectation, now: Expectation) -> bool:
    """Whether an edit could have moved the outcome."""
    if before.source == now.source or now.basis is None:
        return False
    if before.basis:
        return not unexplained_parts(before.basis, now.basis)
    owes_nothing_to_tools = "db" not in now.basis.parts and set(now.basis.parts.values()) <= {ABSENT}
    return now.basis.pinned or owes_nothing_to_tools


def _difference(before: Expectation, now: Expectation) -> str:
    """As far as the values that both runs keep show it."""
    changed = [
        f"{path} was {value}, now {now.values[path]}"
        for path, value in before.values.items()
        if now.values.get(path, value) != value
    ]
    gone = [f"{path} was {value}" for path, value in before.values.items() if path not in now.values]
    new = [f"{path} is now {value}" for path, value in now.values.items() if path not in before.values]
    shown = (changed or gone + new)[:_MAX_DIFFERENCES]
    return "; ".join(shown) or "compare `db` in the two runs' record.json to see where"
