"""The outright break: a scenario that never passes, although it was reliable in the baseline or is new to it.

One broken feature in fifty hardly moves the overall pass rate. Three failures prove little either, since a flaky
scenario often has them, so a suspect gets further calls until one passes or the run of failures is long enough.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from pytest_voiceeval.errors import listed
from pytest_voiceeval.gate.figures import Conclusion, Figures, Tally
from pytest_voiceeval.gate.rules import DEFAULT_ALPHA

# The share of a baseline's trials that makes a scenario reliable. Up to four trials that is all of them; in a longer
# baseline one slip must not hide a break.
_RELIABLE = 0.8
# After three passes, twelve straight failures raise a false alarm in about 0.3% of runs of 50 flaky scenarios.
_STRAIGHT = 12
# One or two passes, a record with a slip in it, or none, say less about a scenario, so the failures must say more.
_STRAIGHT_AFTER_FEW = 24
# A long baseline needs fewer: as many as make the split this unlikely by Fisher's exact test.
_ODDS = 10_000
_NO_RECORD = Tally(trials=0, passes=0)


def is_suspect(old: Tally | None, new: Tally) -> bool:
    """Whether a scenario passed no trial, and nothing says that it was bound to fail.

    The baseline says so of a scenario that was unreliable there, and `xfail` of one that the baseline does not know.
    An edit to one that never passed has lost nothing, but removing its `xfail` says that it should pass now.
    """
    if new.passes or not new.trials:
        return False
    if _is_new(old):
        return not new.xfail
    assert old
    if old.xfail and not new.xfail:
        return True
    if old.content and new.content and old.content != new.content:
        return old.passes > 0 and not new.xfail
    return _is_reliable(old)


def failures_needed(old: Tally | None, false_alarms: float) -> int:
    """How many failures in a row confirm a break. A gate that allows fewer false alarms asks for more."""
    old = old if old and _is_reliable(old) else _NO_RECORD
    stricter = max(1.0, DEFAULT_ALPHA / false_alarms)
    # After three passes, the chance of n straight failures falls with about the fourth power of n.
    most = round((_STRAIGHT if old.passes == old.trials >= 3 else _STRAIGHT_AFTER_FEW) * stricter**0.25)
    enough = round(_ODDS * stricter) * math.comb(old.trials, old.passes)
    return next((n for n in range(1, most) if math.comb(old.trials + n, old.passes) >= enough), most)


def calls_to_confirm(old: Tally | None, new: Tally, false_alarms: float) -> int:
    """How many more failures in a row would confirm a break; 0 if there is no suspicion, or it is settled."""
    if not is_suspect(old, new) or new.confirmations.passes or new.not_run:
        return 0
    return max(0, failures_needed(old, false_alarms) - _failures(new))


def outright_breaks(baseline: Figures, figures: Figures, false_alarms: float) -> Iterator[Conclusion]:
    """A suspect that the run's calls leave open is no pass."""
    unconfirmed, accepted = [], []
    for key, new in figures.scenarios.items():
        old = baseline.scenarios.get(key)
        if not is_suspect(old, new):
            if new.xfail and is_suspect(old, new.model_copy(update={"xfail": False})):
                accepted.append(key)
            continue
        further, before, needed = new.confirmations, _history(old), failures_needed(old, false_alarms)
        if further.passes:
            text = f"{key} is flaky, not broken: it {before} and passed 0/{new.trials} now, but a further call passed."
            yield Conclusion("passed", text)
        elif _failures(new) >= needed:
            placed = f", {further.trials} of them placed to confirm it" if further.trials else ""
            fix = " If it is not meant to pass yet, mark it xfail." if _is_new(old) else ""
            text = f"{key} is broken: it {before}, and now failed {_failures(new)} calls in a row{placed}.{fix}"
            yield Conclusion("failed", text)
        else:
            unconfirmed.append(f"{key} ({_failures(new)} of the {needed} failures needed)")
    if unconfirmed:
        text = f"Never passing now, but unconfirmed as broken: {listed(unconfirmed)}."
        yield Conclusion("inconclusive", text)
    if accepted:
        yield Conclusion("passed", f"New or edited and never passing, but marked xfail: {listed(accepted)}.")


def _is_new(old: Tally | None) -> bool:
    return old is None or not old.trials or old.former_name is not None


def _is_reliable(old: Tally) -> bool:
    return old.passes >= _RELIABLE * old.trials > 0


def _history(old: Tally | None) -> str:
    if old is None or not old.trials:
        return "is new" if old is None else "had no scored trial in the baseline"
    return f"passed {old.passes}/{old.trials} in the baseline" + (f" as {old.former_name}" if old.former_name else "")


def _failures(new: Tally) -> int:
    return new.trials + new.confirmations.trials
